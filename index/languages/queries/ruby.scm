[(identifier) (constant)] @name
(call method: (_) @callee arguments: (_)? @arguments)
(call receiver: [(constant) (scope_resolution)] @callee method: (_) @_new arguments: (_)? @arguments (#eq? @_new "new"))
(superclass (_) @inherit)
(call method: (_) @_mixes arguments: (_ (_) @inherit) (#any-of? @_mixes "include" "prepend" "extend"))
(call method: (_) @_loads arguments: (_ (string) @import) (#any-of? @_loads "require" "require_relative"))
(call method: (_) @_attr arguments: (_ (simple_symbol) @attribute) (#match? @_attr "^attr_"))
(argument_list (simple_symbol) @string)
(block_argument (simple_symbol) @string)
(method_parameters (_) @parameter)
[(method_parameters (identifier) @local) (method_parameters (_ name: (_) @local)) (block_parameters (identifier) @local)]
[(assignment left: (identifier) @local) (left_assignment_list (identifier) @local) (exception_variable (_) @local)]
