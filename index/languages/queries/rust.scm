[(identifier) (field_identifier)] @name
(type_identifier) @type
(call_expression function: (_) @callee arguments: (arguments) @arguments)
(macro_invocation macro: (_) @callee)
(token_tree (identifier) @callee . (token_tree "("))
(impl_item trait: (_) @inherit)
(trait_item bounds: (trait_bounds (_) @inherit))
(use_declaration argument: (_) @import)
(attribute_item (attribute . (_) @decorator))
(parameters [(parameter) (self_parameter)] @parameter)
[(parameter pattern: (_) @local) (let_declaration pattern: (identifier) @local) (for_expression pattern: (_) @local)]
[(closure_parameters (identifier) @local) (tuple_pattern (identifier) @local) (type_parameter name: (_) @local)]
(lifetime) @ignored
