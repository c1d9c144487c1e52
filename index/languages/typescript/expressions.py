"""Expressions, calls, and what type tests prove about local variables."""

import re
from typing import Any

from tree_sitter import Node, Tree

from index.languages.facts import END_OF_FILE, Arguments, Binding, Expression, Op, Parameter
from index.languages.typescript.classes import ClassWalker
from index.languages.typescript.functions import FUNCTIONS, unwrapped
from index.languages.typescript.operations import NOTHING, Call, TsOp
from index.languages.walker import Place, Walker, either, first_of, parts, receiver_of

TEST_CALLEE = re.compile(
    r"(?:test\.(?=describe))?[xf]?(describe|suite|context|it|test|specify)"
    r"(?:\.(?:only|skip|concurrent|serial|parallel|sequential|failing|fails|fixme))*(?:\.(?:each|for|skipIf|runIf)\b.*)?",
    re.DOTALL,
)
# Calls that take an object and then the name of one of its members.
TAKE_A_NAME = {"spyOn", "spy", "stub", "method", "replaceProperty"}
EXITS = ("return_statement", "throw_statement", "continue_statement", "break_statement")
TAKE_CONTEXT = {*FUNCTIONS, "object", "array", "ternary_expression"}
MOST_ARGUMENTS = 10
MOST_PROOFS = 8


class ExpressionWalker(ClassWalker):
    def __init__(self, language: str, tree: Tree, source: bytes) -> None:
        super().__init__(language, tree, source)
        # By a test's id: the variables that it is about, each with its value once the test holds.
        self.proofs: dict[int, list[tuple[str, Expression]]] = {}
        # By an operation's id, the value of its last operand.
        self.last_operands: dict[int, Expression] = {}
        # The local variables that start as `[]`, and so take their type from what is pushed.
        self.growing: dict[tuple[int, str], list[Any]] = {}

    on_parenthesized_expression = on_sequence_expression = Walker.inner
    on_jsx_expression = on_expression_statement = Walker.inner
    on_statement_block = on_for_statement = on_switch_body = Walker.block

    def on_identifier(self, node: Node, at: Place) -> Expression:
        name = self.text(node)
        if self.is_local(at.scope, name):
            return [Op.NAME, at.scope, name, node.start_byte]
        if name == "arguments":
            function = self.facts.definitions[at.within]
            if function.kind in ("function", "method") and all(p.kind != "rest" for p in function.parameters):
                function.parameters.append(Parameter("arguments", "rest"))
            return None
        return self.refer(node, "read", at)

    def on_shorthand_property_identifier(self, node: Node, at: Place) -> Expression:
        return self.on_identifier(node, at)

    def on_this(self, node: Node, at: Place) -> Expression:
        return at.this

    def on_super(self, node: Node, at: Place) -> Expression:
        return [Op.SUPER, at.this]

    def on_null(self, node: Node, at: Place) -> Expression:
        return NOTHING

    on_undefined = on_null

    def on_string(self, node: Node, at: Place) -> Expression:
        return [Op.BUILTIN, "String"]

    def on_template_string(self, node: Node, at: Place) -> Expression:
        self.descend(node, at)
        return [Op.BUILTIN, "String"]

    def on_number(self, node: Node, at: Place) -> Expression:
        return [Op.BUILTIN, "Number"]

    on_true = on_false = on_number

    def on_unary_expression(self, node: Node, at: Place) -> Expression:
        self.last_operands[node.id] = self.inner(node, at)
        return [Op.BUILTIN, "Number"]

    def on_non_null_expression(self, node: Node, at: Place) -> Expression:
        # The grammar reads `a - b!.c` as `(a - b)!.c`.
        value = self.inner(node, at)
        return self.last_operands.get(node.children[0].id, value)

    def on_regex(self, node: Node, at: Place) -> Expression:
        return [Op.BUILTIN, "RegExp"]

    def on_array(self, node: Node, at: Place) -> Expression:
        context = self.contexts.pop(node.id, None)
        expected: Expression = context and [Op.ELEMENT, context]
        values = [self.expect(part, expected, at) for part in parts(node)]
        if values and len(values) <= MOST_ARGUMENTS and not first_of(node, "spread_element"):
            return [Op.BUILTIN, "tuple", *values]
        return [Op.BUILTIN, "Array", either(values[:MOST_ARGUMENTS]) if values else None]

    def on_spread_element(self, node: Node, at: Place) -> Expression:
        return [Op.ELEMENT, self.inner(node, at)]

    def on_await_expression(self, node: Node, at: Place) -> Expression:
        return [Op.AWAIT, self.inner(node, at)]

    def on_as_expression(self, node: Node, at: Place) -> Expression:
        value, *written = parts(node)
        declared = self.annotation(written[0], at) if written else None
        held = self.expect(value, declared, at)
        if not written or node.type == "satisfies_expression":
            return held
        # `as any` allows further members, and does not change those that the value has.
        return [TsOp.ALL, held, None] if self.text(written[0]) == "any" else declared

    on_satisfies_expression = on_as_expression

    def on_type_assertion(self, node: Node, at: Place) -> Expression:
        self.visit(parts(node)[-1], at)
        return self.inner(parts(node)[0], at)

    def on_instantiation_expression(self, node: Node, at: Place) -> Expression:
        return self.each(node, at)[0]

    def on_member_expression(self, node: Node, at: Place) -> Expression:
        receiver, name = self.field(node, "object", at), node.child_by_field_name("property")
        return self.refer(name, "read", at, receiver_of(receiver)) if name else None

    on_nested_identifier = on_member_expression

    def on_subscript_expression(self, node: Node, at: Place) -> Expression:
        receiver, index = self.field(node, "object", at), node.child_by_field_name("index")
        if (named := self.name_in_string(index, receiver, at)) is not None:
            return named
        if isinstance(self.visit(index, at), int) and index and index.type == "identifier":
            return [TsOp.KEYED, receiver, self.text(index)]
        return [Op.ITEM, receiver, int(text) if len(text := self.text(index)) == 1 and text in "0123456789" else None]

    def name_in_string(self, node: Node | None, receiver: Expression, at: Place) -> int | None:
        if node and node.type == "string" and self.name_of(node).isidentifier():
            return self.refer(parts(node)[0], "string", at, receiver_of(receiver))
        return None

    def on_binary_expression(self, node: Node, at: Place) -> Expression:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        operator = self.text(node.child_by_field_name("operator"))
        first = self.visit(left, at)
        if operator in ("&&", "||") and right:
            self.assume(left, operator == "&&", right.start_byte, right.end_byte, at)
        second = self.last_operands[node.id] = self.visit(right, at)
        if operator == "instanceof" and isinstance(first, list) and first[0] == Op.NAME:
            self.proofs[node.id] = [(first[2], [TsOp.NARROWED, first, [Op.INSTANCE, second]])]
        if operator == "in" and isinstance(second, list) and second[0] == Op.NAME:
            self.proofs[node.id] = [(second[2], [TsOp.ALL, second, None])]
        if operator in ("||", "??"):
            return either([first, second])
        return second if operator == "&&" else [Op.BUILTIN, "String" if operator == "+" else "Number"]

    def branch(self, node: Node, at: Place) -> list[Expression]:
        context = self.contexts.pop(node.id, None)
        condition = node.child_by_field_name("condition")
        self.visit(condition, at)
        values = []
        for name, holds in (("consequence", True), ("body", True), ("alternative", False)):
            if branch := node.child_by_field_name(name):
                self.assume(condition, holds, branch.start_byte, branch.end_byte, at)
                values.append(self.expect(branch, context, at))
        return values

    def on_ternary_expression(self, node: Node, at: Place) -> Expression:
        return either(self.branch(node, at))

    def on_if_statement(self, node: Node, at: Place) -> Expression:
        self.branch(node, at)
        last = node.child_by_field_name("consequence")
        last = next(reversed(parts(last)), None) if last and last.type == "statement_block" else last
        if last and last.type in EXITS:
            self.assume(node.child_by_field_name("condition"), False, node.end_byte, END_OF_FILE, at)
        return None

    on_while_statement = on_if_statement

    def assume(self, test: Node | None, holds: bool, start: int, end: int, at: Place) -> None:
        waiting = [(test, holds)] if self.proofs else []
        for _ in range(MOST_PROOFS):
            test, holds = waiting.pop() if waiting else (None, False)
            if not (test := unwrapped(test)):
                return
            operator = self.text(test.child_by_field_name("operator"))
            if operator == "!":
                waiting.append((test.child_by_field_name("argument"), not holds))
            elif operator == ("&&" if holds else "||"):
                waiting += [(test.child_by_field_name(side), holds) for side in ("right", "left")]
            for name, value in self.proofs.get(test.id, ()) if holds else ():
                proven = Binding([TsOp.LOCAL, value], start, end, temporary=True)
                self.facts.scopes[at.scope].bindings.setdefault(name, []).append(proven)

    def on_call_expression(self, node: Node, at: Place) -> Expression:
        function = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        # The grammar reads `await f<T>(x)` as a call to `await f`, and `!f<T>(x)` likewise.
        prefix = function.type if function and function.type in ("await_expression", "unary_expression") else ""
        function = next(iter(parts(function)), None) if prefix else function
        listed = node.child_by_field_name("arguments")
        is_tagged = listed is not None and listed.type != "arguments"
        given = [listed] if listed and is_tagged else parts(listed)
        spread = next((n for n, argument in enumerate(given) if argument.type == "spread_element"), None)
        shape = None if is_tagged else Arguments(len(given) if spread is None else spread, star=spread is not None)
        at = self.test_case(node, function, given, at)
        callee = self.callee(function, shape, at)
        entry = list(Call(callee, self.each(node.child_by_field_name("type_arguments"), at), [], False))
        number = self.enlist("calls", entry)
        values = [
            self.expect(argument, [TsOp.ARGUMENT, number, n] if argument.type in TAKE_CONTEXT else None, at)
            for n, argument in enumerate(given)
        ]
        entry[2:] = values[:MOST_ARGUMENTS], node.type == "new_expression", self.contexts.pop(node.id, None)
        if isinstance(callee, int):
            reference = self.facts.references[callee]
            if reference.name in TAKE_A_NAME and len(given) > 1:
                self.name_in_string(given[1], values[0], at)
            if (
                reference.name == "push"
                and values
                and isinstance(array := reference.receiver, list)
                and array[0] == Op.NAME
            ):
                pushed = self.growing.get((self.binder(at.scope, array[2]), array[2]), [])
                pushed += values[:1] if len(pushed) < MOST_ARGUMENTS else []
            subjects = [(-1, reference.receiver), *enumerate(values[:2])]
            self.proofs[node.id] = [
                (value[2], [TsOp.GUARDED, value, number, position])
                for position, value in subjects
                if isinstance(value, list) and value[0] == Op.NAME and not self.is_javascript
            ]
        return [Op.AWAIT, [Op.CALL, number]] if prefix == "await_expression" else [Op.CALL, number]

    on_new_expression = on_call_expression

    def callee(self, node: Node | None, shape: Arguments | None, at: Place) -> Expression:
        inner = unwrapped(node)
        if node and node.type == "super":
            return self.refer(node, "call", at, [Op.SUPER, at.this], shape)
        if node and node.type == "identifier":
            return self.refer(node, "call", at, None, shape)
        value = self.visit(node, at)
        if isinstance(value, int) and inner and inner.type in ("identifier", "member_expression"):
            self.facts.references[value].kind, self.facts.references[value].arguments = "call", shape
        return value

    def test_case(self, call: Node, function: Node | None, given: list[Node], at: Place) -> Place:
        """`it("digs", …)` is a definition of that name, and `extra["tests"]` has the id that runners print for it."""
        if len(given) < 2 or given[0].type not in ("string", "template_string") or not function:
            return at
        body = next((argument for argument in given if argument.type in FUNCTIONS), None)
        if not body or not (found := TEST_CALLEE.fullmatch(self.text(function))):
            return at
        title = " ".join(self.name_of(given[0]).split())
        title = re.sub(r"\\(['\"`\\])", r"\1", title)
        number = self.declare(given[0], "function", call, at, body, f'{found[1]}("{title}")')
        self.facts.definitions[number].modifiers = ["suite" if found[1] in ("describe", "suite", "context") else "test"]
        titles: dict[str, list[str]] = self.facts.extra.setdefault("tests", {})
        titles[str(number)] = [*titles.get(str(at.within), ()), title]
        return at._replace(within=number)

    def on_jsx_opening_element(self, node: Node, at: Place) -> Expression:
        name = node.child_by_field_name("name")
        component: Expression = None
        if (
            name
            and name.type != "jsx_namespace_name"
            and (name.type != "identifier" or not self.text(name)[0].islower())
        ):
            component = self.callee(name, None, at)
        self.each(node.child_by_field_name("type_arguments"), at)
        for attribute in node.children_by_field_name("attribute"):
            key, *value = parts(attribute) or [attribute]
            given = next(iter(parts(value[0])), None) if value and value[0].type == "jsx_expression" else None
            if given and component is not None and given.type in TAKE_CONTEXT:
                self.expect(given, [TsOp.MEMBER, [TsOp.PARAMETER, component, 0], self.text(key)], at)
            else:
                self.descend(attribute, at)
        return None

    on_jsx_self_closing_element = on_jsx_opening_element

    def on_jsx_closing_element(self, node: Node, at: Place) -> Expression:
        return None

    def written(self, target: Node | None, at: Place) -> Expression:
        value = self.visit(target, at)
        if isinstance(value, int) and self.facts.references[value].kind == "read":
            self.facts.references[value].kind = "write"
        return value

    def on_update_expression(self, node: Node, at: Place) -> Expression:
        self.written(node.child_by_field_name("argument"), at)
        return [Op.BUILTIN, "Number"]
