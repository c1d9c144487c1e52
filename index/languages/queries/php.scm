(name) @name
(named_type (_) @type)
(function_call_expression function: [(name) (qualified_name)] @callee arguments: (_) @arguments)
(member_call_expression name: (name) @callee arguments: (_) @arguments)
(nullsafe_member_call_expression name: (name) @callee arguments: (_) @arguments)
(scoped_call_expression name: (name) @callee arguments: (_) @arguments)
(object_creation_expression [(name) (qualified_name)] @callee (arguments)? @arguments)
[(base_clause (_) @inherit) (class_interface_clause (_) @inherit) (use_declaration [(name) (qualified_name)] @inherit)]
(namespace_use_clause . (_) @import)
(attribute . (_) @decorator)
(formal_parameters [(simple_parameter) (variadic_parameter) (property_promotion_parameter)] @parameter)
(property_promotion_parameter name: (variable_name (name) @attribute))
[(variable_name) (namespace_name)] @ignored
(argument name: (_) @ignored)
