"""Classes, interfaces, enums, type aliases, namespaces and object literals: whatever has members."""

from tree_sitter import Node, Tree

from index.languages.facts import Expression, Op
from index.languages.typescript.functions import FUNCTIONS, FunctionWalker, unwrapped
from index.languages.typescript.operations import CALLED, CONSTRUCTED, TsOp, operand
from index.languages.walker import Place, either, first_of, parts

METHODS = ("method_definition", "method_signature", "abstract_method_signature")
FIELDS = ("public_field_definition", "field_definition", "property_signature")
NAMES = ("identifier", "member_expression", "shorthand_property_identifier")


class ClassWalker(FunctionWalker):
    def __init__(self, language: str, tree: Tree, source: bytes) -> None:
        super().__init__(language, tree, source)
        # The ids of object literals whose every property is a definition, and of those that list a module's exports.
        self.catalogues: set[int] = set()
        self.export_lists: set[int] = set()

    def members_scope(self, number: int) -> int:
        definition = self.facts.definitions[number]
        if definition.scope < 0:
            definition.scope = self.open_scope("class", 0, number)
        return definition.scope

    def open_type(self, node: Node, number: int, at: Place) -> Place:
        """For a type, `value` lists its type parameters, after one that stands for `this`."""
        definition = self.facts.definitions[number]
        at = self.enter(Place(at.scope, number))
        if definition.value is None:
            this = self.enlist("type_parameters", [[Op.SELF, number], None])
            definition.value = [Op.UNION, *([TsOp.VARIABLE, n] for n in (this, *self.type_parameters(node, at)))]
            definition.type_parameters = self.type_parameter_names(node)
        elif isinstance(definition.value, list):
            for name, variable in zip(self.type_parameter_names(node), definition.value[2:], strict=False):
                self.bind(at.scope, name, variable)
        return at._replace(this=operand(definition.value, Op.UNION))

    def define_type(self, name: Node, kind: str, node: Node, at: Place, *merging: str) -> int:
        if found := self.earlier(at.scope, self.name_of(name), *merging):
            found[1].fingerprint = self.fingerprint(node.start_byte, node.end_byte, found[1].fingerprint)
            return found[0]
        number = self.declare(name, kind, node, at, node.child_by_field_name("body"))
        self.bind(at.scope, self.name_of(name), [Op.DEFINITION, number])
        return number

    def on_class_declaration(self, node: Node, at: Place) -> Expression:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if node.type == "class":
            at = self.enter(at)
        if node.id in self.named:
            number = self.named.pop(node.id)[0]
        else:
            number = self.declare(name or first_of(node, "class") or node, "class", node, at, body)
        definition = self.facts.definitions[number]
        if name:
            if interface := self.earlier(at.scope, definition.name, "interface"):
                definition.bases.append([Op.SELF, interface[0]])
            self.bind(at.scope, self.text(name), [Op.DEFINITION, number])
        at = self.open_type(node, number, at)
        bases: list[Expression] = []
        for clause in parts(first_of(node, "class_heritage")):
            if clause.type == "implements_clause":
                bases += [self.named_type(part, at, "inherit") for part in parts(clause)]
                continue
            base = self.visit(clause.child_by_field_name("value") or clause, at)
            if isinstance(base, int):
                self.facts.references[base].kind = "inherit"
            bases.append([Op.INSTANCE, base, *self.each(clause.child_by_field_name("type_arguments"), at)])
            definition.modifiers.append("extends")
        definition.bases[:0] = bases
        self.members(body, self.members_scope(number), at, [Op.DEFINITION, number])
        return [Op.DEFINITION, number]

    on_abstract_class_declaration = on_class = on_class_declaration

    def on_interface_declaration(self, node: Node, at: Place) -> Expression:
        if not (name := node.child_by_field_name("name")):
            return None
        number = self.define_type(name, "interface", node, at, "interface", "class")
        definition = self.facts.definitions[number]
        at = self.open_type(node, number, at)
        definition.bases += [self.named_type(p, at, "inherit") for p in parts(first_of(node, "extends_type_clause"))]
        first = len(self.facts.definitions)
        self.members(node.child_by_field_name("body"), self.members_scope(number), at)
        if definition.kind == "interface":
            definition.abstract = True
            for member in self.facts.definitions[first:]:
                member.abstract = member.parent == number and "optional" not in member.modifiers
        return [Op.DEFINITION, number]

    def on_object_type(self, node: Node, at: Place) -> Expression:
        scope = self.open_scope("class", at.scope, at.within)
        self.members(node, scope, at)
        return [TsOp.RECORD, scope]

    def members(self, body: Node | None, scope: int, at: Place, static_this: Expression = None) -> None:
        decorators: list[Node] = []
        for member in parts(body):
            here = at._replace(this=static_this) if first_of(member, "static") else at
            if member.type == "decorator":
                decorators.append(member)
            elif member.type in METHODS:
                number = self.method(member, scope, here)
                if decorators and number >= 0:
                    definition = self.facts.definitions[number]
                    definition.start_line = decorators[0].start_point[0] + 1
                    definition.docstring = self.comment_before(decorators[0].start_byte)
                    definition.fingerprint = self.fingerprint(decorators[0].start_byte, member.end_byte)
                    self.decorate(number, decorators, at)
                decorators = []
            elif member.type in FIELDS:
                self.field_member(member, scope, here)
            elif member.type in ("call_signature", "construct_signature"):
                self.bind(scope, CALLED if member.type == "call_signature" else CONSTRUCTED, self.function(member, at))
            elif member.type == "index_signature":
                self.index_signature(member, scope, at)
            else:
                self.visit(member, here)

    def method(self, node: Node, scope: int, at: Place) -> int:
        name = node.child_by_field_name("name")
        if not name or not self.name_of(name):
            self.visit(name, at)
            self.function(node, at)
            return -1
        if accessor := first_of(node, "get", "set"):
            return self.accessor(node, name, accessor.type == "get", scope, at)
        number = self.define_function(name, "method", node, scope, at, at.this)
        if self.text(name) == "constructor" and node.child_by_field_name("body"):
            self.parameter_properties(node, scope, at)
        return number

    def accessor(self, node: Node, name: Node, is_getter: bool, scope: int, at: Place) -> int:
        if found := self.earlier(scope, self.name_of(name), "property"):
            number, definition = found
            definition.fingerprint = self.fingerprint(node.start_byte, node.end_byte, definition.fingerprint)
            if definition.end_line + 2 >= node.start_point[0]:
                definition.end_line = node.end_point[0] + 1
        else:
            number = self.declare(name, "property", node, at, node.child_by_field_name("body"))
            definition = self.facts.definitions[number]
            self.bind(scope, definition.name, [Op.DEFINITION, number])
        signature = self.function(node, at, number)
        definition.parameters = []
        if is_getter:
            definition.value = [TsOp.RETURNED, signature]
        return number

    def parameter_properties(self, constructor: Node, scope: int, at: Place) -> None:
        types = self.facts.extra["signatures"][-1][1]
        for parameter, value in zip(parts(constructor.child_by_field_name("parameters")), types, strict=False):
            name = parameter.child_by_field_name("pattern")
            if name and first_of(parameter, "accessibility_modifier", "readonly", "override_modifier"):
                number = self.define(name, "attribute", parameter, at.within)
                attribute = self.facts.definitions[number]
                attribute.type = value
                attribute.modifiers = [
                    self.text(word) for word in parameter.children if word.type.endswith("_modifier")
                ]
                self.bind(scope, attribute.name, [Op.DEFINITION, number])

    def field_member(self, node: Node, scope: int, at: Place) -> None:
        name = node.child_by_field_name("name") or node.child_by_field_name("property")
        if name and self.name_of(name):
            self.bind(scope, self.name_of(name), self.define_value(name, node, node.child_by_field_name("value"), at))
        else:
            self.descend(node, at)

    def define_value(
        self, name: Node, holder: Node, value: Node | None, at: Place, is_member: bool = True, called: str = ""
    ) -> Expression:
        """Defines a variable or field, or the function or class that it is set to."""
        inner = unwrapped(value)
        is_named = inner is not None and inner.type in (*FUNCTIONS, "class")
        if value and inner and is_named:
            kind = "class" if inner.type == "class" else "method" if is_member else "function"
            number = self.name_function(name, kind, holder, value, at, called)
        else:
            body = value if holder.end_point[0] > holder.start_point[0] else None
            number = self.declare(name, "attribute" if is_member else "variable", holder, at, body, called)
            if inner and inner.type == "object" and self.facts.definitions[number].qualified.count(".") < 2:
                self.catalogues.add(inner.id)
        definition = self.facts.definitions[number]
        inside = at._replace(within=number)
        declared = self.field(holder, "type", inside) or self.documented(definition.docstring, "type", "", name, at)
        held = self.expect(value, declared, at if is_named else inside)
        if definition.kind != "class":
            definition.type = declared
        if not is_named:
            definition.value = held if value else None
        return [Op.DEFINITION, number]

    def on_object(self, node: Node, at: Place) -> Expression:
        context = self.contexts.pop(node.id, None)
        scope = self.open_scope("class", at.scope, at.within)
        record = [TsOp.RECORD, scope]
        spread: list[Expression] = []
        for part in parts(node):
            key = part.child_by_field_name("key") or part.child_by_field_name("name") or part
            expected = context and [TsOp.MEMBER, context, self.name_of(key)]
            if part.type == "spread_element":
                spread.insert(0, self.inner(part, at))
            elif part.type == "method_definition":
                self.contexts[part.id] = expected
                self.method(part, scope, at._replace(this=context or record))
            elif part.type in ("pair", "shorthand_property_identifier") and key.type != "computed_property_name":
                self.property(node, part, key, scope, expected, at)
            else:
                self.descend(part, at)
        return [TsOp.ALL, record, *spread] if spread else record

    def property(self, literal: Node, part: Node, key: Node, scope: int, expected: Expression, at: Place) -> None:
        value = part.child_by_field_name("value") or (part if part.type != "pair" else None)
        inner, name = unwrapped(value), self.name_of(key)
        if not inner:
            return
        is_exported = literal.id in self.export_lists
        if inner.type in NAMES and (is_exported or self.text(inner) == name):
            held = self.visit(value, at)
            self.bind(scope, name, self.renamed(held, name))
        elif inner.type in (*FUNCTIONS, "class") or is_exported or literal.id in self.catalogues:
            self.contexts[inner.id] = expected
            this = at.this if inner.type == "arrow_function" else [TsOp.RECORD, scope]
            self.bind(scope, name, self.define_value(key, part, value, at._replace(this=this), not is_exported))
        else:
            self.bind(scope, name, [TsOp.LOCAL, self.expect(value, expected, at)])

    def renamed(self, value: Expression, name: str) -> Expression:
        """A binding that passes on what a reference names, so that the search for references follows it."""
        if not isinstance(value, int):
            return [TsOp.LOCAL, value]
        if self.facts.references[value].name != name:
            self.facts.references[value].alias = name
        return value

    def on_enum_declaration(self, node: Node, at: Place) -> Expression:
        if not (name := node.child_by_field_name("name")):
            return None
        number = self.define_type(name, "enum", node, at, "enum")
        at = self.enter(at._replace(within=number))
        for member in parts(node.child_by_field_name("body")):
            constant = self.declare(member.child_by_field_name("name") or member, "attribute", member, at)
            self.facts.definitions[constant].value = [Op.BUILTIN, "Number"]
            self.facts.definitions[constant].modifiers = ["static"]
            for scope in (at.scope, self.members_scope(number)):
                self.bind(scope, self.facts.definitions[constant].name, [Op.DEFINITION, constant])
            self.field(member, "value", at._replace(within=constant))
        return [Op.DEFINITION, number]

    def on_type_alias_declaration(self, node: Node, at: Place) -> Expression:
        if not (name := node.child_by_field_name("name")):
            return None
        number = self.define_type(name, "type", node, at)
        self.facts.definitions[number].type = self.annotation(
            node.child_by_field_name("value"), self.open_type(node, number, at)
        )
        return [Op.DEFINITION, number]

    def on_internal_module(self, node: Node, at: Place) -> Expression:
        name, names = node.child_by_field_name("name"), []
        while name:
            names.append(name.child_by_field_name("property") or name)
            name = name.child_by_field_name("object")
        outermost: Expression = None
        for part in reversed(names):
            if part.type == "string":
                # `declare module "m"` adds to another module and binds nothing here.
                number = self.declare(part, "namespace", node, at, node.child_by_field_name("body"), self.text(part))
            else:
                number = self.define_type(part, "namespace", node, at, "namespace")
            definition = self.facts.definitions[number]
            if definition.scope < 0:
                definition.scope = self.open_scope("module", at.scope, number)
            self.function_scopes[definition.scope] = -1
            outermost = outermost or [Op.DEFINITION, number]
            at = Place(definition.scope, number)
        self.each(node.child_by_field_name("body"), at)
        return outermost

    on_module = on_internal_module

    def also_holds(self, number: int, value: Expression) -> None:
        definition = self.facts.definitions[number]
        definition.value = value if definition.value is None else either([definition.value, value])
