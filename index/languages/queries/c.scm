[(identifier) (field_identifier)] @name
(type_identifier) @type
(call_expression function: [(identifier) (field_expression)] @callee arguments: (_) @arguments)
(preproc_include path: (_) @import)
(parameter_list (parameter_declaration) @parameter)
(parameter_list (variadic_parameter) @parameter)
[(parameter_declaration declarator: (_) @local) (init_declarator declarator: (_) @local)]
[(declaration declarator: [(identifier) (pointer_declarator)] @local) (preproc_params (identifier) @local)]
