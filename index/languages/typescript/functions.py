"""Functions, their parameters, and the patterns that bind names."""

from collections.abc import Callable

from tree_sitter import Node, Tree

from index.languages.facts import Binding, Definition, Expression, Op, Parameter
from index.languages.typescript.operations import NOTHING, Signature, TsOp, is_op, operand
from index.languages.typescript.types import TypeWalker
from index.languages.walker import DEEPEST_RECURSION, Place, either, first_of, parts, receiver_of

FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
WRAPPERS = ("parenthesized_expression", "satisfies_expression", "as_expression", "non_null_expression")
MODIFIERS = {"async", "static", "readonly", "abstract", "override_modifier", "accessibility_modifier", "*", "?"}
MODIFIER_NAMES = {"*": "generator", "?": "optional"}
MOST_RETURNS = 12

# Takes a name that a pattern binds, and its value.
Declare = Callable[[Node, Expression], None]


def unwrapped(node: Node | None) -> Node | None:
    while node and node.type in WRAPPERS:
        node = next(iter(parts(node)), None)
    return node


class FunctionWalker(TypeWalker):
    def __init__(self, language: str, tree: Tree, source: bytes) -> None:
        super().__init__(language, tree, source)
        # By a node's id: the type that its place expects, and the definition and `this` of a function with a name.
        self.contexts: dict[int, Expression] = {}
        self.named: dict[int, tuple[int, Expression]] = {}
        # By the id of a declaration, the `export` or `declare` statement around it.
        self.wholes: dict[int, Node] = {}
        # Where `var` binds, each with the definition of its function or -1.
        self.function_scopes = {0: -1}

    def expect(self, node: Node | None, expected: Expression, at: Place) -> Expression:
        if expected is not None and (inner := unwrapped(node)):
            self.contexts[inner.id] = expected
        return self.visit(node, at)

    def declare(self, name: Node, kind: str, node: Node, at: Place, body: Node | None = None, called: str = "") -> int:
        whole = self.wholes.get(node.id, node)
        number = self.define(name, kind, whole, at.within, body, called or self.name_of(name))
        definition = self.facts.definitions[number]
        definition.exported = False
        if name.type == "computed_property_name":
            self.visit(name, at)
        words = [self.text(child) for child in node.children[:8] if child.type in MODIFIERS]
        definition.modifiers = [MODIFIER_NAMES.get(word, word) for word in words]
        definition.abstract = "abstract" in words
        decorators = [child for holder in {whole: 0, node: 0} for child in holder.children if child.type == "decorator"]
        if decorators:
            self.decorate(number, decorators, at)
            definition.signature = self.brief(decorators[-1].end_byte, body.start_byte if body else node.end_byte)
        return number

    def decorate(self, number: int, decorators: list[Node], at: Place) -> None:
        for decorator in decorators:
            self.facts.definitions[number].decorators.append(self.brief(decorator.start_byte + 1, decorator.end_byte))
            self.visit(decorator, at._replace(within=number))

    def on_decorator(self, node: Node, at: Place) -> Expression:
        value = self.inner(node, at)
        named = value if (call := operand(value, Op.CALL)) is None else self.facts.extra["calls"][call][0]
        if isinstance(named, int):
            self.facts.references[named].kind = "decorator"
        return None

    def earlier(self, scope: int, name: str, *kinds: str) -> tuple[int, Definition] | None:
        """The definition that a declaration merges with."""
        for binding in self.facts.scopes[scope].bindings.get(name, ())[-4:]:
            number = operand(binding.value, Op.DEFINITION)
            if number is not None and self.facts.definitions[number].kind in kinds:
                return number, self.facts.definitions[number]
        return None

    def define_function(self, name: Node, kind: str, node: Node, scope: int, at: Place, this: Expression = None) -> int:
        """Overloads are one definition, placed at the implementation."""
        body = node.child_by_field_name("body")
        is_static = first_of(node, "static") is not None
        found = self.earlier(scope, self.name_of(name), kind)
        if not found or "bodiless" not in found[1].modifiers or is_static != ("static" in found[1].modifiers):
            number = self.declare(name, kind, node, at, body)
            definition = self.facts.definitions[number]
            self.bind(scope, definition.name, [Op.DEFINITION, number])
            if this is None and self.is_javascript and definition.name[:1].isupper():
                this = [Op.SELF, number]
            definition.value = self.function(node, at._replace(this=this), number)
            definition.modifiers += [] if body else ["bodiless"]
            return number
        number, definition = found
        before = definition.parameters
        signature = self.function(node, at._replace(this=this), number)
        whole = self.wholes.get(node.id, node)
        definition.end_line = whole.end_point[0] + 1
        definition.fingerprint = self.fingerprint(whole.start_byte, whole.end_byte, definition.fingerprint)
        definition.modifiers += [] if "overloaded" in definition.modifiers else ["overloaded"]
        if body:
            definition.modifiers.remove("bodiless")
            definition.line, definition.column = self.position(name)
            definition.signature = self.brief(whole.start_byte, body.start_byte)
        else:
            definition.value = either([definition.value, signature])
            definition.parameters = _accepting_both(before, definition.parameters)
        return number

    def on_function_declaration(self, node: Node, at: Place) -> Expression:
        name = node.child_by_field_name("name")
        return [Op.DEFINITION, self.define_function(name, "function", node, at.scope, at)] if name else None

    on_generator_function_declaration = on_function_signature = on_function_declaration

    def name_function(self, name: Node, kind: str, holder: Node, value: Node, at: Place, called: str = "") -> int:
        """Defines the function that `value` is, under the name that it is assigned to. The caller visits `value`."""
        function = unwrapped(value) or value
        number = self.declare(name, kind, holder, at, function.child_by_field_name("body"), called)
        definition = self.facts.definitions[number]
        definition.signature = definition.signature.removesuffix("=>").rstrip()
        definition.modifiers += ["async"] if first_of(function, "async") and function != holder else []
        self.named[function.id] = (number, at.this)
        return number

    def on_function_expression(self, node: Node, at: Place) -> Expression:
        number, this = self.named.pop(node.id, (-1, None))
        if name := node.child_by_field_name("name"):
            at = self.enter(at)
            if number < 0:
                number = self.declare(name, "function", node, at, node.child_by_field_name("body"))
            self.bind(at.scope, self.text(name), [Op.DEFINITION, number])
        signature = self.function(node, at if node.type == "arrow_function" else at._replace(this=this), number)
        if number < 0:
            return signature
        self.facts.definitions[number].value = signature
        return [Op.DEFINITION, number]

    on_arrow_function = on_generator_function = on_function_expression

    def on_function_type(self, node: Node, at: Place) -> Expression:
        return self.function(node, at)

    on_constructor_type = on_function_type

    def function(self, node: Node, at: Place, number: int = -1) -> Expression:
        context = self.contexts.pop(node.id, None)
        returns: list[Expression] = []
        at = self.enter(Place(at.scope, at.within if number < 0 else number, at.this, None, returns))
        self.function_scopes[at.scope] = number
        comment = self.facts.definitions[number].docstring if number >= 0 else ""
        variables = self.type_parameters(node, at)
        written = parts(node.child_by_field_name("parameters")) or node.children_by_field_name("parameter")
        if written and first_of(written[0], "this"):
            at = at._replace(this=self.field(written.pop(0), "type", at))
        given = [self.parameter(part, n, context, comment, at) for n, part in enumerate(written)]
        parameters = [parameter for parameter, _ in given]
        if number >= 0:
            self.facts.definitions[number].parameters = parameters
            self.facts.definitions[number].type_parameters = self.type_parameter_names(node)
        result_node = node.child_by_field_name("return_type") or node.child_by_field_name("type")
        result, guard = self.result(result_node, parameters, at)
        if body := node.child_by_field_name("body"):
            result = result or self.documented(comment, "returns?", "", node, at)
            at = at._replace(expected=result or (context and [TsOp.RETURNED, context]))
            if body.type == "statement_block":
                self.descend(body, at)
            else:
                returns.append(self.expect(body, at.expected, at))
            if at.this is not None and returns and all(value == at.this for value in returns) and self.is_javascript:
                result = at.this
            result = result or _inferred_result(node, returns)
        required = sum(parameter.default is None and parameter.kind != "rest" for parameter in parameters)
        rest = bool(parameters) and parameters[-1].kind == "rest"
        signature = Signature(variables, [value for _, value in given], required, rest, result, guard)
        return [TsOp.SIGNATURE, self.enlist("signatures", list(signature))]

    def result(
        self, node: Node | None, parameters: list[Parameter], at: Place
    ) -> tuple[Expression, list[Expression] | None]:
        predicate = first_of(first_of(node, "asserts") or node, "type_predicate")
        predicate = node if node and node.type == "type_predicate" else predicate
        if not predicate:
            return (NOTHING if node and "asserts" in node.type else self.annotation(node, at)), None
        names = [parameter.name for parameter in parameters]
        subject = self.text(predicate.child_by_field_name("name"))
        guard = [names.index(subject) if subject in names else -1, self.field(predicate, "type", at)]
        return [Op.BUILTIN, "Boolean"], guard

    def parameter(
        self, node: Node, position: int, context: Expression, comment: str, at: Place
    ) -> tuple[Parameter, Expression]:
        pattern = node.child_by_field_name("pattern") or node.child_by_field_name("left") or node
        default = node.child_by_field_name("value") or node.child_by_field_name("right")
        written = node.child_by_field_name("type")
        is_rest = pattern.type == "rest_pattern"
        pattern = next(iter(parts(pattern)), pattern) if is_rest else pattern
        name = self.brief(pattern.start_byte, pattern.end_byte)
        for decorator in node.children_by_field_name("decorator"):
            self.visit(decorator, at)
        value = self.visit(written, at) or self.documented(comment, "param", name, node, at)
        fallback = self.expect(default, value, at)
        if value is None and context is not None and not is_rest:
            value = [TsOp.PARAMETER, context, position]
        elif value is None and not self.is_javascript:
            # TypeScript takes the type from the default. In JavaScript a caller may pass anything.
            value = [Op.UNION, fallback] if default else None
        self.pattern(pattern, value, at, lambda name, held: self.bind_local(at.scope, name, held))
        optional = "" if node.type == "optional_parameter" else None
        parameter = Parameter(
            name,
            "rest" if is_rest else "positional",
            self.brief(default.start_byte, default.end_byte) if default else optional,
            self.brief(written.start_byte + 1, written.end_byte) if written else None,
        )
        return parameter, value

    def bind_local(self, scope: int, name: Node, value: Expression) -> None:
        # Before what type tests prove, which must hide it.
        self.facts.scopes[scope].bindings.setdefault(self.text(name), []).insert(0, Binding([TsOp.LOCAL, value]))

    def pattern(self, node: Node | None, value: Expression, at: Place, declare: Declare, depth: int = 0) -> None:
        if node is None or depth > DEEPEST_RECURSION:
            return
        if node.type in ("assignment_pattern", "object_assignment_pattern"):
            self.field(node, "right", at)
            self.pattern(node.child_by_field_name("left"), value, at, declare, depth + 1)
        elif node.type in ("array_pattern", "object_pattern"):
            position = 0
            for part in node.children:
                position += part.type == ","
                if part.type == "rest_pattern":
                    self.pattern(next(iter(parts(part)), None), value, at, declare, depth + 1)
                elif part.is_named and not part.is_extra:
                    held = self.picked(part, value, at) if node.type == "object_pattern" else [Op.ITEM, value, position]
                    self.pattern(part.child_by_field_name("value") or part, held, at, declare, depth + 1)
        elif node.type in ("identifier", "shorthand_property_identifier_pattern", "undefined"):
            declare(node, value)
        else:
            self.visit(node, at)

    def picked(self, part: Node, value: Expression, at: Place) -> Expression:
        """The property that one part of an object pattern takes."""
        key = part.child_by_field_name("key") or part.child_by_field_name("left") or part
        if "identifier" not in key.type:
            self.visit(key, at)
            return None
        return self.refer(key, "read", at, receiver_of(value))

    def on_return_statement(self, node: Node, at: Place) -> Expression:
        for returned in parts(node):
            value = self.expect(returned, at.expected, at)
            if at.returns is not None and value not in at.returns[:MOST_RETURNS]:
                at.returns.append(value)
        return None

    def is_local(self, scope: int, name: str) -> bool:
        value = self.local_value(scope, name)
        return isinstance(value, int) or is_op(value, TsOp.LOCAL)


def _inferred_result(function: Node, returns: list[Expression]) -> Expression:
    if first_of(function, "*") or len(returns) > MOST_RETURNS:
        return None
    result = either(returns)
    return [Op.BUILTIN, "Promise", [Op.AWAIT, result]] if first_of(function, "async") else result


def _accepting_both(one: list[Parameter], other: list[Parameter]) -> list[Parameter]:
    """A list of parameters that takes as many or as few arguments as either overload does."""
    lists = (one, other)
    required = min(sum(p.default is None and p.kind != "rest" for p in parameters) for parameters in lists)
    longest = max(lists, key=lambda parameters: (any(p.kind == "rest" for p in parameters), len(parameters)))
    return [
        Parameter(p.name, p.kind, None if position < required or p.kind == "rest" else "", p.annotation)
        for position, p in enumerate(longest)
    ]
