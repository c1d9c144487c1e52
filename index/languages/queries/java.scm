(identifier) @name
(type_identifier) @type
(method_invocation name: (_) @callee arguments: (_) @arguments)
(object_creation_expression type: (_) @callee arguments: (_) @arguments)
[(superclass (_) @inherit) (super_interfaces (type_list (_) @inherit)) (extends_interfaces (type_list (_) @inherit))]
(import_declaration [(scoped_identifier) (identifier)] @import)
[(marker_annotation name: (_) @decorator) (annotation name: (_) @decorator)]
(formal_parameters [(formal_parameter) (spread_parameter)] @parameter)
[(formal_parameter name: (_) @local) (variable_declarator name: (_) @local) (enhanced_for_statement name: (_) @local)]
[(catch_formal_parameter name: (_) @local) (lambda_expression parameters: (identifier) @local)]
[(inferred_parameters (identifier) @local) (type_parameter . (type_identifier) @local)]
(package_declaration) @ignored
