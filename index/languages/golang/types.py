"""Go's types and the declarations that hold them. The expression of a type evaluates to a value of that type."""

from typing import Final

from tree_sitter import Node

from index.languages.facts import END_OF_FILE, Definition, Expression, Op, Parameter
from index.languages.walker import Place, Walker, first_of, parts, receiver_of


class GoOp:
    VARIABLE: Final = "variable"  # [type parameter]
    SIGNATURE: Final = "signature"  # [signature]
    RECORD: Final = "record"  # [scope]: a struct or interface without a name
    LOCAL: Final = "local"  # [value]
    RESULT: Final = "result"  # [value, position]: one of several values
    KEY: Final = "key"  # [type of a composite literal]: the receiver of one of its keys
    HELD: Final = "held"  # [type of a composite literal, 0 for a key or -1 for an element]
    CONSTRAINT: Final = "constraint"  # [generic type, position]: that of one of its type parameters
    RANGE: Final = "range"  # [iterable, position]


BASIC_TYPES = frozenset(
    [
        "any",
        "bool",
        "byte",
        "comparable",
        "complex64",
        "complex128",
        "error",
        "float32",
        "float64",
        "int",
        "int8",
        "int16",
        "int32",
        "int64",
        "rune",
        "string",
        "uint",
        "uint8",
        "uint16",
        "uint32",
        "uint64",
        "uintptr",
    ]
)
KIND_OF_TYPE = {"struct_type": "struct", "interface_type": "interface"}


class TypeWalker(Walker):
    def declare(
        self, name: Node, kind: str, whole: Node, at: Place, body: Node | None = None
    ) -> tuple[int, Definition]:
        number = self.define(name, kind, whole, at.within, body)
        definition = self.facts.definitions[number]
        definition.exported = definition.name[:1].isupper() and self.facts.scopes[at.scope].kind != "block"
        return number, definition

    def bind_local(self, name: Node, value: Expression, at: Place, start: int = 0) -> None:
        if self.text(name) != "_":
            self.bind(at.scope, self.text(name), [GoOp.LOCAL, value], start, END_OF_FILE)

    def named_type(self, node: Node | None, at: Place, kind: str = "type") -> Expression:
        if node is None:
            return None
        if node.type == "generic_type":
            named = self.named_type(node.child_by_field_name("type"), at, kind)
            arguments = self.each(node.child_by_field_name("type_arguments"), at)
            return [*named, *arguments] if isinstance(named, list) and named[0] == Op.INSTANCE else named
        if node.type == "qualified_type" and (name := node.child_by_field_name("name")):
            package = [Op.NAME, at.scope, self.text(node.child_by_field_name("package")), node.start_byte]
            return [Op.INSTANCE, self.refer(name, kind, at, package)]
        if node.type != "type_identifier":
            return self.visit(node, at)
        text = self.text(node)
        scope = self.binder(at.scope, text)
        if scope < 0 and text in BASIC_TYPES:
            return [Op.BUILTIN, text]
        meant = self.facts.scopes[scope].bindings[text][-1].value if scope > 0 else None
        if isinstance(meant, list) and meant[0] == GoOp.VARIABLE:
            return meant
        return [Op.INSTANCE, self.refer(node, kind, at)]

    on_type_identifier = on_qualified_type = on_generic_type = named_type
    on_pointer_type = on_parenthesized_type = on_negated_type = Walker.inner

    def on_type_elem(self, node: Node, at: Place) -> Expression:
        alternatives = self.each(node, at)
        return alternatives[0] if len(alternatives) == 1 else [Op.BUILTIN, "any"]

    on_type_constraint = on_type_elem

    def on_slice_type(self, node: Node, at: Place) -> Expression:
        self.field(node, "length", at)
        return [Op.BUILTIN, "slice", [Op.BUILTIN, "int"], self.field(node, "element", at)]

    on_array_type = on_implicit_length_array_type = on_slice_type

    def on_map_type(self, node: Node, at: Place) -> Expression:
        return [Op.BUILTIN, "map", self.field(node, "key", at), self.field(node, "value", at)]

    def on_channel_type(self, node: Node, at: Place) -> Expression:
        return [Op.BUILTIN, "chan", self.field(node, "value", at)]

    def on_function_type(self, node: Node, at: Place) -> Expression:
        return self.signature(node, at)[0]

    def on_struct_type(self, node: Node, at: Place) -> Expression:
        scope = self.open_scope("class", at.scope, at.within)
        embedded = self.members(node, scope, at, "type")
        self.facts.extra.setdefault("embedded", {})[str(scope)] = embedded
        return [GoOp.RECORD, scope]

    on_interface_type = on_struct_type

    def members(self, node: Node, scope: int, at: Place, embedding: str) -> list[Expression]:
        """Defines the fields or methods, and gives the embedded types."""
        embedded = []
        for member in parts(first_of(node, "field_declaration_list") or node):
            names, written = member.children_by_field_name("name"), member.child_by_field_name("type")
            kind = "method" if member.type == "method_elem" else "attribute"
            # An embedded type is also a field of that name.
            fields = [self.declare(name, kind, member, at) for name in names or filter(None, [type_name(written)])]
            inside = at._replace(within=fields[0][0]) if names else at
            value: Expression = None
            if kind == "method" and fields:
                method = fields[0][1]
                method.value, method.parameters = self.signature(member, inside)
                method.abstract = True
            elif names:
                value = self.visit(written, inside)
            elif written or len(parts(member)) == 1:
                embedded.append(value := self.named_type(written or parts(member)[0], at, embedding))
            else:
                self.descend(member, at)
            for number, definition in fields:
                definition.type = value
                self.bind(scope, definition.name, [Op.DEFINITION, number])
        return embedded

    def type_parameters(self, node: Node, at: Place) -> list[int]:
        declared = [
            (declaration, self.type_variable(name, at))
            for declaration in parts(node.child_by_field_name("type_parameters"))
            for name in declaration.children_by_field_name("name")
        ]
        constraints = {declaration: self.field(declaration, "type", at) for declaration in dict(declared)}
        for declaration, number in declared:
            self.facts.extra["type_parameters"][number] = constraints[declaration]
        return [number for _, number in declared]

    def type_variable(self, name: Node, at: Place) -> int:
        number = self.enlist("type_parameters", None)
        self.bind(at.scope, self.text(name), [GoOp.VARIABLE, number])
        self.facts.definitions[at.within].type_parameters.append(self.text(name))
        return number

    def signature(self, node: Node, at: Place) -> tuple[Expression, list[Parameter]]:
        """With a body, the parameters are bound in the scope of `at`."""
        variables = self.type_parameters(node, at)
        given = self.parameters(node.child_by_field_name("parameters"), at)
        result = node.child_by_field_name("result")
        returned = self.parameters(result, at) if result and result.type == "parameter_list" else []
        results = [value for _, value, _ in returned] if returned or not result else [self.visit(result, at)]
        body = node.child_by_field_name("body")
        for name, value, _ in given + returned:
            if name and body:
                self.bind_local(name, value, at, body.start_byte)
        parameters = [parameter for _, _, parameter in given]
        variadic = bool(parameters) and parameters[-1].kind == "rest"
        entry = [variables, [value for _, value, _ in given], variadic, results]
        return [GoOp.SIGNATURE, self.enlist("signatures", entry)], parameters

    def parameters(self, node: Node | None, at: Place) -> list[tuple[Node | None, Expression, Parameter]]:
        found = []
        for declaration in parts(node):
            written = declaration.child_by_field_name("type")
            value = self.visit(written, at)
            kind = "rest" if declaration.type == "variadic_parameter_declaration" else "positional"
            if kind == "rest":
                value = [Op.BUILTIN, "slice", [Op.BUILTIN, "int"], value]
            annotation = self.brief(written.start_byte, written.end_byte) if written else None
            names: list[Node | None] = [*declaration.children_by_field_name("name")]
            found += [
                (name, value, Parameter(self.text(name) or "_", kind, None, annotation)) for name in names or [None]
            ]
        return found

    def on_type_declaration(self, node: Node, at: Place) -> Expression:
        for spec in parts(node):
            name, written = spec.child_by_field_name("name"), spec.child_by_field_name("type")
            if not name or not written:
                continue
            kind = KIND_OF_TYPE.get(written.type, "type")
            body = first_of(written, "field_declaration_list", "{") if kind != "type" else None
            number, definition = self.declare(name, kind, spec if first_of(node, "(") else node, at, body)
            self.bind(at.scope, definition.name, [Op.DEFINITION, number], name.start_byte if at.scope else 0)
            inside = (self.enter(at) if spec.child_by_field_name("type_parameters") else at)._replace(within=number)
            # For a type, `value` lists its type parameters.
            definition.value = [Op.UNION, *([GoOp.VARIABLE, n] for n in self.type_parameters(spec, inside))]
            if kind == "type":
                definition.type = receiver_of(self.visit(written, inside))
                definition.modifiers = ["alias"] if spec.type == "type_alias" else []
            else:
                definition.abstract = kind == "interface"
                definition.scope = self.open_scope("class", inside.scope, number)
                definition.bases = self.members(written, definition.scope, inside, "inherit")
                for member in self.facts.definitions[number + 1 :]:
                    member.exported = member.name[:1].isupper() and not at.scope
        return None


def type_name(written: Node | None) -> Node | None:
    """The `T` of `*pkg.T[A]`."""
    while written and written.type != "type_identifier":
        written = written.child_by_field_name("name") or next(iter(parts(written)), None)
    return written
