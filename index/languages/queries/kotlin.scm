(simple_identifier) @name
(type_identifier) @type
(call_expression . [(simple_identifier) (navigation_expression)] @callee (call_suffix (value_arguments)? @arguments))
(delegation_specifier [(user_type) @inherit (constructor_invocation (user_type) @inherit)])
(import_header (identifier) @import)
(annotation [(user_type) @decorator (constructor_invocation (user_type) @decorator)])
(function_value_parameters (parameter) @parameter)
(class_parameter (binding_pattern_kind) (simple_identifier) @attribute)
[(parameter . (simple_identifier) @local) (class_parameter (simple_identifier) @local)]
[(variable_declaration . (simple_identifier) @local) (type_parameter (type_identifier) @local)]
[(package_header) @ignored (value_argument . (simple_identifier) @ignored . "=")]
