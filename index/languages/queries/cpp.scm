[(identifier) (field_identifier) (namespace_identifier)] @name
(type_identifier) @type
(call_expression
  function: [(identifier) (field_expression) (qualified_identifier) (template_function)] @callee
  arguments: (_) @arguments)
(new_expression type: (_) @callee arguments: (_)? @arguments)
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @inherit)
(preproc_include path: (_) @import)
(parameter_list [(parameter_declaration) (optional_parameter_declaration) (variadic_parameter_declaration) "..."] @parameter)
[(parameter_declaration declarator: (_) @local) (optional_parameter_declaration declarator: (_) @local)]
[(init_declarator declarator: (_) @local) (declaration declarator: [(identifier) (pointer_declarator)] @local)]
[(for_range_loop declarator: (_) @local) (type_parameter_declaration (_) @local) (preproc_params (identifier) @local)]
