(identifier) @name
[(variable_declaration type: (_) @type) (parameter type: (_) @type) (method_declaration returns: (_) @type)]
[(property_declaration type: (_) @type) (type_argument_list (_) @type)]
(invocation_expression function: (_) @callee arguments: (_) @arguments)
(object_creation_expression type: (_) @callee arguments: (_)? @arguments)
(base_list [(identifier) (generic_name) (qualified_name) (primary_constructor_base_type)] @inherit)
(using_directive (_) @import .)
(attribute name: (_) @decorator)
(parameter_list (parameter) @parameter)
(parameter_list name: (_) @parameter @local)
[(parameter name: (_) @local) (variable_declarator name: (_) @local) (foreach_statement left: (_) @local)]
(type_parameter name: (_) @local)
[(argument name: (_) @ignored) (file_scoped_namespace_declaration name: (_) @ignored)]
