"""TypeScript's types, and the simple ones of JSDoc."""

import re

from tree_sitter import Node, Tree

from index.languages.facts import UNKNOWN_RECEIVER, Expression, Op
from index.languages.typescript.operations import INDEXED, NOTHING, TsOp, is_op
from index.languages.walker import Place, Walker, either, first_of, parts, receiver_of

DOCUMENTED_TYPE = re.compile(r"[?!]?(?:(Array|Promise|Set)\.?<)?([A-Za-z_$][\w$]*(?:\.[\w$]+)*)(?(1)>|(\[\])?)=?")
SYMBOL_KEY = re.compile(r"\[(Symbol\.)?[A-Za-z_$][\w$]*\]")
PRIMITIVES = {"string": "String", "number": "Number", "boolean": "Boolean", "symbol": "Symbol", "bigint": "BigInt"}
EMPTY_TYPES = ("null", "undefined", "void", "never")


class TypeWalker(Walker):
    def __init__(self, language: str, tree: Tree, source: bytes) -> None:
        super().__init__(language, tree, source)
        self.is_javascript = language == "javascript"
        self.conditional_scopes = {0}

    def name_of(self, node: Node | None) -> str:
        """A property's name as others write it, or "" for one that is computed from more than a name."""
        if node is None or (node.type == "computed_property_name" and not SYMBOL_KEY.fullmatch(self.text(node))):
            return ""
        return self.text(node)[1:-1] if node.type in ("string", "template_string") else self.text(node)

    def local_value(self, scope: int, name: str) -> Expression:
        """What the nearest binding so far gives the name, unless that is the module's."""
        found = self.binder(scope, name)
        return self.facts.scopes[found].bindings[name][0].value if found > 0 else None

    def named_type(self, node: Node | None, at: Place, kind: str = "type") -> Expression:
        if node is None:
            return None
        if node.type == "generic_type":
            named = self.named_type(node.child_by_field_name("name"), at, kind)
            arguments = self.each(node.child_by_field_name("type_arguments"), at)
            return [*named, *arguments] if isinstance(named, list) and named[0] == Op.INSTANCE else named
        if node.type == "nested_type_identifier" and (name := node.child_by_field_name("name")):
            return [Op.INSTANCE, self.refer(name, kind, at, receiver_of(self.field(node, "module", at)))]
        if node.type != "type_identifier":
            return self.annotation(node, at)
        if is_op(variable := self.local_value(at.scope, self.text(node)), TsOp.VARIABLE):
            return variable
        return [Op.BUILTIN, "BigInt"] if self.text(node) == "bigint" else [Op.INSTANCE, self.refer(node, kind, at)]

    on_type_identifier = on_nested_type_identifier = on_generic_type = named_type

    def annotation(self, node: Node | None, at: Place) -> Expression:
        """None only where no type is written."""
        if node is None:
            return None
        value = self.visit(node, at)
        # `import("m").T` is parsed as an expression.
        return [Op.INSTANCE, value] if node.type == "member_expression" else receiver_of(value)

    def on_type_annotation(self, node: Node, at: Place) -> Expression:
        return self.annotation(next(iter(parts(node)), None), at)

    on_parenthesized_type = on_readonly_type = on_optional_type = on_type_annotation
    on_constraint = on_default_type = on_opting_type_annotation = on_type_annotation

    def on_type_query(self, node: Node, at: Place) -> Expression:
        return self.inner(node, at)

    def on_predefined_type(self, node: Node, at: Place) -> Expression:
        name = self.text(node)
        return [Op.BUILTIN, PRIMITIVES[name]] if name in PRIMITIVES else NOTHING if name in EMPTY_TYPES else None

    def on_literal_type(self, node: Node, at: Place) -> Expression:
        return self.inner(node, at)

    def on_index_type_query(self, node: Node, at: Place) -> Expression:
        self.descend(node, at)
        return [Op.BUILTIN, "String"]

    on_template_literal_type = on_index_type_query

    def on_this_type(self, node: Node, at: Place) -> Expression:
        return at.this

    def operands(self, node: Node, at: Place) -> list[Expression]:
        """Those of a chain such as `A | B | C`, which the grammar nests."""
        found: list[Expression] = []
        waiting = [node]
        while waiting:
            if (part := waiting.pop()).type == node.type:
                waiting += reversed(parts(part))
            elif (value := self.annotation(part, at)) not in found[-8:]:
                found.append(value)
        return found

    def on_union_type(self, node: Node, at: Place) -> Expression:
        return either(self.operands(node, at))

    def on_intersection_type(self, node: Node, at: Place) -> Expression:
        return [TsOp.ALL, *self.operands(node, at)]

    def on_array_type(self, node: Node, at: Place) -> Expression:
        return [Op.BUILTIN, "Array", self.on_type_annotation(node, at)]

    def on_tuple_type(self, node: Node, at: Place) -> Expression:
        return [
            Op.BUILTIN,
            "tuple",
            *(self.visit(part.child_by_field_name("type") or part, at) for part in parts(node)),
        ]

    def on_lookup_type(self, node: Node, at: Place) -> Expression:
        whole, *_ = self.each(node, at)
        key = parts(node)[-1]
        if literal := first_of(key, "string") if key.type == "literal_type" else None:
            return [TsOp.MEMBER, whole, self.name_of(literal)]
        return [Op.ITEM, whole, int(text) if (text := self.text(key)) in ("0", "1", "2", "3") else None]

    def on_conditional_type(self, node: Node, at: Place) -> Expression:
        at = self.enter(at)
        self.conditional_scopes.add(at.scope)
        _, _, *branches = [self.field(node, name, at) for name in ("left", "right", "consequence", "alternative")]
        return either(branches)

    def on_infer_type(self, node: Node, at: Place) -> Expression:
        name, *constraint = parts(node)
        while at.scope not in self.conditional_scopes:
            at = at._replace(scope=self.facts.scopes[at.scope].parent)
        self.type_variable(self.text(name), at, self.visit(constraint[0], at) if constraint else None)
        return None

    def type_variable(self, name: str, at: Place, constraint: Expression = None) -> int:
        number = self.enlist("type_parameters", [constraint, None])
        self.bind(at.scope, name, [TsOp.VARIABLE, number])
        return number

    def type_parameters(self, node: Node, at: Place) -> list[int]:
        """Binds them in the scope of `at`."""
        written = parts(node.child_by_field_name("type_parameters"))
        numbers = [self.type_variable(self.text(part.child_by_field_name("name")), at) for part in written]
        for part, number in zip(written, numbers, strict=True):
            self.facts.extra["type_parameters"][number] = [self.field(part, f, at) for f in ("constraint", "value")]
        return numbers

    def type_parameter_names(self, node: Node) -> list[str]:
        return [
            self.text(part.child_by_field_name("name")) for part in parts(node.child_by_field_name("type_parameters"))
        ]

    def index_signature(self, node: Node, scope: int, at: Place) -> None:
        if mapped := first_of(node, "mapped_type_clause"):
            at = self.enter(at)
            self.type_variable(self.text(mapped.child_by_field_name("name")), at, self.field(mapped, "type", at))
            self.field(mapped, "alias", at)
        self.field(node, "index_type", at)
        value = self.field(node, "type", at)
        self.bind(scope, INDEXED, None if mapped else value)

    def documented(self, comment: str, tag: str, name: str, node: Node, at: Place) -> Expression:
        """The type that a JSDoc comment gives, or None if it gives none or one that is not simple."""
        if not self.is_javascript or f"@{tag[:4]}" not in comment:
            return None
        named = rf"\s*\[?{re.escape(name)}(?![\w$.])" if name else ""
        found = re.search(rf"@{tag}\s*\{{\(?([^{{}}]*?)\)?\}}{named}", comment)
        matches = [DOCUMENTED_TYPE.fullmatch(part.strip()) for part in found[1].split("|")] if found else [None]
        alternatives = [self._documented_type(match, node, at) for match in matches if match]
        return either(alternatives) if all(matches) and UNKNOWN_RECEIVER not in alternatives else None

    def _documented_type(self, match: re.Match[str], node: Node, at: Place) -> Expression:
        container, name, brackets = match.groups()
        first, *rest = name.split(".")
        value: Expression = [Op.NAME, at.scope, first, node.start_byte]
        for member in rest:
            value = [TsOp.MEMBER, value, member]
        if name in ("any", "unknown", "object", "Object", "Function", "this"):
            return UNKNOWN_RECEIVER
        value = [Op.BUILTIN, PRIMITIVES[name]] if name in PRIMITIVES else [Op.INSTANCE, value]
        value = NOTHING if name in EMPTY_TYPES else value
        return [Op.BUILTIN, container or "Array", value] if container or brackets else value
