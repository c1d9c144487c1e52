"""The facts of a Go file."""

import re

from tree_sitter import Node

from index.languages.facts import Arguments, Expression, Import, Op
from index.languages.golang.types import BASIC_TYPES, GoOp, TypeWalker, type_name
from index.languages.walker import Place, Walker, first_of, parts, receiver_of

BUILD_CONSTRAINT = re.compile(rb"^//go:build (.+)", re.MULTILINE)
TEST_FUNCTION = re.compile(r"(Test|Fuzz|Example|Benchmark)(?![a-z])")
REFLECTIVE = ("MethodByName", "FieldByName")
MOST_ARGUMENTS = 6


def usual_name(import_path: str) -> str:
    """What a package is called by convention: `gopkg.in/yaml.v3` is yaml, and `x/go-isatty/v2` is isatty."""
    last = re.sub(r"[/.]v\d+$", "", import_path).rpartition("/")[2]
    return re.sub(r"^go-|[-.]go$", "", last).replace("-", "")


class GoWalker(TypeWalker):
    # What the imported packages are called here, as far as this file shows.
    packages: frozenset[str] = frozenset()

    def on_package_clause(self, node: Node, at: Place) -> Expression:
        self.facts.package = self.text(first_of(node, "package_identifier"))
        self.facts.definitions[0].docstring = self.comment_before(node.start_byte)
        if found := BUILD_CONSTRAINT.search(self.source, 0, node.start_byte):
            self.facts.extra["build"] = found[1].decode().strip()
        return None

    def on_import_spec(self, node: Node, at: Place) -> Expression:
        if not (written := node.child_by_field_name("path")):
            return None
        path, alias = self.text(written)[1:-1], self.text(node.child_by_field_name("name"))
        dotted = alias == "."
        self.facts.imports.append(Import(path, "*" if dotted else "", "" if dotted else alias, node.start_point[0] + 1))
        self.packages |= {alias or usual_name(path)}
        imported = [Op.IMPORT, len(self.facts.imports) - 1]
        reference = self.facts.references[self.refer(written, "import", at, imported)]
        reference.name = path.rpartition("/")[2]
        reference.column += 1 + len(path) - len(reference.name)
        if alias not in ("", ".", "_"):
            self.bind(0, alias, imported)
        return None

    def on_function_declaration(self, node: Node, at: Place) -> Expression:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if not name:
            return self.descend(node, at)
        receiver = next(iter(parts(node.child_by_field_name("receiver"))), None)
        number, definition = self.declare(name, "method" if receiver else "function", node, at, body)
        inside = self.enter(at._replace(within=number))
        definition.scope = inside.scope
        if receiver:
            self.receiver(receiver, inside)
        elif definition.name not in ("init", "_"):
            self.bind(0, definition.name, [Op.DEFINITION, number])
        definition.value, definition.parameters = self.signature(node, inside)
        takes = [parameter.annotation or "" for parameter in definition.parameters]
        if not receiver and (test := TEST_FUNCTION.match(definition.name)):
            letter = test[1][0]
            if (len(takes) == 1 and takes[0].endswith(f".{letter}")) or (letter == "E" and not takes):
                definition.modifiers.append("benchmark" if letter == "B" else "test")
        if body:
            self.descend(body, inside)
        return None

    on_method_declaration = on_function_declaration

    def receiver(self, node: Node, at: Place) -> None:
        method = self.facts.definitions[at.within]
        written = node.child_by_field_name("type")
        owner = type_name(written)
        method.qualified = f"{self.text(owner)}.{method.name}"
        listed = owner.parent.child_by_field_name("type_arguments") if owner and owner.parent else None
        variables = [self.type_variable(name, at) for name in parts(listed)]
        # For a method, `type` is its receiver, whose type parameters it names anew.
        method.type = self.visit(written, at)
        for position, number in enumerate(variables):
            self.facts.extra["type_parameters"][number] = [GoOp.CONSTRAINT, method.type, position]
        if name := node.child_by_field_name("name"):
            self.bind_local(name, method.type, at, node.end_byte)

    def finish(self) -> None:
        definitions = self.facts.definitions
        top = {found.name: number for number, found in enumerate(definitions) if found.qualified == found.name}
        for definition in definitions:
            if definition.kind == "method" and not definition.parent:
                definition.parent = top.get(definition.qualified.partition(".")[0], 0)

    def on_func_literal(self, node: Node, at: Place) -> Expression:
        inside = self.enter(at)
        signature = self.signature(node, inside)[0]
        self.each(node.child_by_field_name("body"), inside)
        return signature

    def on_var_declaration(self, node: Node, at: Place) -> Expression:
        grouped = first_of(node, "var_spec_list", "(")
        value: list[Expression] = []
        for spec in parts(first_of(node, "var_spec_list") or node):
            names = [name for name in spec.children_by_field_name("name") if name.is_named]
            named = [name for name in names if not at.scope and self.text(name) != "_"]
            body = spec.child_by_field_name("value") if spec.end_point[0] > spec.start_point[0] else None
            defined = {name: self.declare(name, "variable", spec if grouped else node, at, body) for name in named}
            inside = at._replace(within=defined[named[0]][0]) if named else at
            declared = self.field(spec, "type", inside)
            given = self.each(spec.child_by_field_name("value"), inside)
            # A constant without a type or value repeats the one before it.
            value = [declared] * len(names) if declared is not None else given or value
            for name, held in zip(names, _spread(value, len(names)), strict=False):
                if name in defined:
                    number, definition = defined[name]
                    definition.value = held
                    definition.modifiers = ["const"] if node.type == "const_declaration" else []
                    self.bind(0, definition.name, [Op.DEFINITION, number])
                else:
                    self.bind_local(name, held, at, spec.end_byte)
        return None

    on_const_declaration = on_var_declaration

    def on_short_var_declaration(self, node: Node, at: Place) -> Expression:
        right, names = node.child_by_field_name("right"), parts(node.child_by_field_name("left"))
        values = self.each(right, at) if right and right.type == "expression_list" else [self.visit(right, at)]
        if not first_of(node, ":="):
            return self.assign(names, at)
        if node.type == "range_clause":
            values = [[GoOp.RANGE, values[0], position] for position in range(len(names))]
        for name, value in zip(names, _spread(values, len(names)), strict=False):
            # `:=` keeps a variable that the same block has, and so its type.
            if self.text(name) not in self.facts.scopes[at.scope].bindings:
                self.bind_local(name, value, at, node.end_byte)
        return None

    on_range_clause = on_receive_statement = on_assignment_statement = on_short_var_declaration

    def assign(self, targets: list[Node], at: Place) -> Expression:
        for target in targets:
            if isinstance(written := self.visit(target, at), int):
                self.facts.references[written].kind = "write"
        return None

    def on_inc_statement(self, node: Node, at: Place) -> Expression:
        return self.assign(parts(node), at)

    on_dec_statement = on_inc_statement
    on_block = on_if_statement = on_for_statement = on_expression_switch_statement = Walker.block
    on_expression_case = on_default_case = on_communication_case = Walker.block
    on_parenthesized_expression = on_literal_element = on_variadic_argument = Walker.inner

    def on_type_switch_statement(self, node: Node, at: Place) -> Expression:
        at = self.enter(at)
        self.field(node, "initializer", at)
        value = self.field(node, "value", at)
        for case in (part for part in parts(node) if part.type in ("type_case", "default_case")):
            inside = self.enter(at)
            types = [self.visit(written, at) for written in case.children_by_field_name("type") if written.is_named]
            for name in parts(node.child_by_field_name("alias")):
                self.bind_local(name, types[0] if len(types) == 1 else value, inside)
            self.visit(first_of(case, "statement_list"), self.enter(inside))
        return None

    def on_identifier(self, node: Node, at: Place) -> Expression:
        name = self.text(node)
        scope = self.binder(at.scope, name)
        if scope > 0 or name == "_" or (scope < 0 and name in BASIC_TYPES):
            return [Op.NAME, at.scope, name, node.start_byte]
        return self.refer(node, "read", at)

    def on_selector_expression(self, node: Node, at: Place) -> Expression:
        operand, name = node.child_by_field_name("operand"), node.child_by_field_name("field")
        if operand and operand.type == "identifier" and self.text(operand) in self.packages:
            receiver: Expression = [Op.NAME, at.scope, self.text(operand), operand.start_byte]
        else:
            receiver = self.visit(operand, at)
        return self.refer(name, "read", at, receiver_of(receiver)) if name else None

    def on_call_expression(self, node: Node, at: Place) -> Expression:
        function = node.child_by_field_name("function")
        given = parts(node.child_by_field_name("arguments"))
        if function and function.type == "identifier":
            callee: Expression = self.refer(function, "call", at)
        else:
            callee = self.visit(function, at)
        if explicit := self.each(node.child_by_field_name("type_arguments"), at):
            callee = [Op.ITEM, callee, *explicit]
        return self.called(callee, given, at)

    def on_type_conversion_expression(self, node: Node, at: Place) -> Expression:
        # The grammar cannot tell `F[T](x)` and `table[key](x)` from a conversion, so the resolver decides.
        written, operand = node.child_by_field_name("type"), node.child_by_field_name("operand")
        value = self.visit(written, at)
        if written and written.type == "generic_type" and isinstance(value, list) and value[0] == Op.INSTANCE:
            return self.called([Op.ITEM, *value[1:]], [operand] if operand else [], at)
        self.visit(operand, at)
        return value

    def called(self, callee: Expression, given: list[Node], at: Place) -> Expression:
        values = [self.visit(argument, at) for argument in given]
        named = callee[1] if isinstance(callee, list) and callee[0] == Op.ITEM else callee
        if isinstance(named, int):
            spread = bool(given) and given[-1].type == "variadic_argument"
            # The only argument may be a call that gives several values.
            open_ended = spread or (len(given) == 1 and given[0].type == "call_expression")
            reference = self.facts.references[named]
            reference.kind, reference.arguments = "call", Arguments(len(given) - spread, star=open_ended)
            if reference.name in REFLECTIVE and given and given[0].type == "interpreted_string_literal":
                for content in parts(given[0])[:1]:
                    self.refer(content, "string", at, receiver_of(None))
        return [Op.CALL, self.enlist("calls", [callee, *values[:MOST_ARGUMENTS]])]

    def on_index_expression(self, node: Node, at: Place) -> Expression:
        return [Op.ITEM, self.field(node, "operand", at), self.field(node, "index", at)]

    def on_type_instantiation_expression(self, node: Node, at: Place) -> Expression:
        named, *arguments = self.each(node, at)
        return [Op.ITEM, named[1], *arguments] if isinstance(named, list) and named[0] == Op.INSTANCE else None

    def on_slice_expression(self, node: Node, at: Place) -> Expression:
        return self.each(node, at)[0]

    def on_binary_expression(self, node: Node, at: Place) -> Expression:
        left, right = self.field(node, "left", at), self.field(node, "right", at)
        if self.text(node.child_by_field_name("operator")) in ("==", "!=", "<", "<=", ">", ">=", "&&", "||"):
            return [Op.BUILTIN, "bool"]
        return right if left is None or (isinstance(left, list) and left[0] == Op.BUILTIN) else left

    def on_unary_expression(self, node: Node, at: Place) -> Expression:
        value = self.field(node, "operand", at)
        return [GoOp.RANGE, value, 0] if first_of(node, "<-") else value

    def on_type_assertion_expression(self, node: Node, at: Place) -> Expression:
        self.field(node, "operand", at)
        return self.field(node, "type", at)

    def on_int_literal(self, node: Node, at: Place) -> Expression:
        return [Op.BUILTIN, "literal"]

    on_interpreted_string_literal = on_raw_string_literal = on_float_literal = on_rune_literal = on_int_literal

    def on_composite_literal(self, node: Node, at: Place) -> Expression:
        written = self.field(node, "type", at)
        self.visit(node.child_by_field_name("body"), at._replace(expected=written))
        return written

    def on_literal_value(self, node: Node, at: Place) -> Expression:
        for element in parts(node):
            if element.type == "keyed_element" and len(pair := parts(element)) == 2:
                key, element = next(iter(parts(pair[0])), None), pair[1]
                if key and key.type == "identifier":
                    self.refer(key, "write", at, [GoOp.KEY, at.expected])
                else:
                    self.visit(key, at._replace(expected=[GoOp.HELD, at.expected, 0]))
            elided = first_of(element, "literal_value")
            self.visit(element, at._replace(expected=[GoOp.HELD, at.expected, -1] if elided else None))
        return None


def _spread(values: list[Expression], count: int) -> list[Expression]:
    if len(values) == 1 and count > 1:
        return [[GoOp.RESULT, values[0], position] for position in range(count)]
    return values + [None] * (count - len(values))
