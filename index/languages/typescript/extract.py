"""The facts of a TypeScript or JavaScript file, with its imports and exports in either module system."""

import re

from tree_sitter import Node

from index.languages.facts import Expression, Import, Op
from index.languages.typescript.classes import NAMES
from index.languages.typescript.functions import FUNCTIONS, unwrapped
from index.languages.typescript.operations import WHOLE, TsOp, operand
from index.languages.typescript.variables import VariableWalker
from index.languages.walker import Place, first_of, parts

OWN_MODULE: Expression = [Op.DEFINITION, 0]
DOCUMENTED_IMPORT = re.compile(rb"@typedef\s*\{\s*import\([\"']([^\"'\n]+)[\"']\)(?:\.(\w+))?\s*\}\s*(\w+)")
MOCKS = {
    f"{runner}.{call}" for runner in ("jest", "vi") for call in ("mock", "doMock", "requireActual", "importActual")
}


class TypeScriptWalker(VariableWalker):
    # How many `try` blocks are around the node that is being visited.
    guarded = 0

    @property
    def exports(self) -> dict[str, Expression]:
        """Asking for them makes the file a module. Without, its names are global."""
        if self.facts.exports is None:
            self.facts.exports = {}
        return self.facts.exports

    def add_import(self, source: Node, name: str, alias: str, at: Place, type_only: bool = False) -> Expression:
        line = source.start_point[0] + 1
        self.facts.imports.append(
            Import(self.name_of(source), name, alias, line, at.scope, self.guarded > 0, type_only)
        )
        self.facts.exports = self.exports
        return [Op.IMPORT, len(self.facts.imports) - 1]

    def take(
        self, source: Node, name: str, written: Node, alias: str, at: Place, type_only: bool = False
    ) -> Expression:
        """An import with its reference, which is at `written`."""
        imported = self.add_import(source, name, alias, at, type_only)
        self.renamed(self.refer(written, "import", at, imported), alias)
        return imported

    def on_import_statement(self, node: Node, at: Place) -> Expression:
        clause = first_of(node, "import_clause", "import_require_clause")
        source = node.child_by_field_name("source") or (clause and clause.child_by_field_name("source"))
        if not source:
            return None
        before = len(self.facts.imports)
        for part in parts(clause):
            for entry in parts(part) if part.type in ("named_imports", "namespace_import") else [part]:
                written = entry.child_by_field_name("name") or entry
                is_whole = part.type == "namespace_import" or not node.child_by_field_name("source")
                name = "" if is_whole else "default" if part == entry else self.name_of(written)
                alias = self.text(entry.child_by_field_name("alias") or written)
                type_only = bool(first_of(node, "type") or first_of(entry, "type"))
                if entry != source:
                    self.bind(at.scope, alias, self.take(source, name, written, alias, at, type_only))
        if len(self.facts.imports) == before:
            self.add_import(source, "", "", at)
        return None

    def on_import_alias(self, node: Node, at: Place) -> Expression:
        name, *_, meant = parts(node)
        self.bind(at.scope, self.text(name), self.renamed(self.visit(meant, at), self.text(name)))
        return None

    def on_export_statement(self, node: Node, at: Place) -> Expression:
        # Within a namespace, every member can be named anyway.
        exports = self.exports if at.scope == 0 else {}
        declaration, source = node.child_by_field_name("declaration"), node.child_by_field_name("source")
        marker = first_of(node, "default", "=")
        if declaration:
            self.wholes[declaration.id] = node
            first = len(self.facts.definitions)
            self.visit(declaration, at)
            names = [found.name for found in self.facts.definitions[first:] if found.parent == at.within]
            names += [self.text(declaration.child_by_field_name("name"))]
            for name in (name for name in names if name in self.facts.scopes[at.scope].bindings):
                exports["default" if marker else name] = [Op.NAME, at.scope, name, 0]
        elif marker and (value := parts(node)):
            exports["default" if marker.type == "default" else WHOLE] = self.exported(
                marker, "default", node, value[-1], at
            )
        elif clause := first_of(node, "export_clause"):
            for entry in parts(clause):
                written = entry.child_by_field_name("name") or entry
                alias = self.name_of(entry.child_by_field_name("alias") or written)
                type_only = bool(first_of(node, "type") or first_of(entry, "type"))
                if source:
                    exports[alias] = self.take(source, self.name_of(written), written, alias, at, type_only)
                else:
                    exports[alias] = self.passed_on(written, alias, at)
        elif source and (namespace := parts(first_of(node, "namespace_export"))):
            exports[self.name_of(namespace[0])] = self.take(source, "", namespace[0], self.name_of(namespace[0]), at)
        elif source:
            self.add_import(source, "*" if first_of(node, "*") else "", "", at, bool(first_of(node, "type")))
        return None

    def passed_on(self, written: Node, alias: str, at: Place) -> Expression:
        """One entry of `export { a as b }`. In a namespace it makes a member of what is declared around it."""
        home = self.binder(at.scope, self.name_of(written)) if at.scope else -1
        value = self.renamed(self.refer(written, "import", at if home < 0 else at._replace(scope=home)), alias)
        if home >= 0 and alias not in self.facts.scopes[at.scope].bindings:
            self.bind(at.scope, alias, value)
        return value

    def exported(self, place: Node, name: str, statement: Node, value: Node, at: Place) -> Expression:
        """What is exported under a name without being declared."""
        inner = unwrapped(value) or value
        if inner.type in NAMES:
            return self.renamed(self.visit(value, at), name)
        if self.required(inner, at) or inner.type == "assignment_expression":
            return self.visit(value, at)
        if inner.type == "object" and name == "default":
            self.export_lists.add(inner.id)
            if place.type != "default":
                return self.visit(value, at)
        own_name = inner.child_by_field_name("name") if inner.type in (*FUNCTIONS, "class") else None
        if own_name and name == "default":
            place, name = own_name, self.text(own_name)
        return self.define_value(place, statement, value, at._replace(this=OWN_MODULE), False, name)

    def on_ambient_declaration(self, node: Node, at: Place) -> Expression:
        for part in parts(node):
            self.wholes[part.id] = self.wholes.get(node.id, node)
            if first_of(node, "global"):
                scope = self.open_scope("module", at.scope, at.within)
                self.function_scopes[scope] = -1
                self.enlist("global_scopes", scope)
                self.each(part, at._replace(scope=scope))
            else:
                self.visit(part, at)
        return None

    # CommonJS

    def required(self, node: Node | None, at: Place) -> Node | None:
        """The string in `require("…")`."""
        if node and node.type == "call_expression" and self.text(first_of(node, "identifier")) == "require":
            return self.specifier(node)
        return None

    def specifier(self, call: Node) -> Node | None:
        given = next(iter(parts(call.child_by_field_name("arguments"))), None)
        is_fixed = (
            given and given.type in ("string", "template_string") and not first_of(given, "template_substitution")
        )
        return given if is_fixed else None

    def on_call_expression(self, node: Node, at: Place) -> Expression:
        if source := self.required(node, at):
            return self.add_import(source, "", "", at)
        function = node.child_by_field_name("function")
        if function and function.type == "import":
            self.field(node, "arguments", at)
            source = self.specifier(node)
            module = self.add_import(source, "", "", at) if source else None
            # As a type, `import("m").T` is the module itself.
            return [TsOp.ALL, [Op.BUILTIN, "Promise", module], module]
        called = self.text(function) if function and function.end_byte - function.start_byte < 30 else ""
        if called in MOCKS and (source := self.specifier(node)):
            self.add_import(source, "", "", at)
        value = super().on_call_expression(node, at)
        given = parts(node.child_by_field_name("arguments")) if called.endswith("inherits") else []
        if len(given) == 2 and (heir := operand(self.defined_as(given[0], at), Op.DEFINITION)):
            base = self.facts.extra["calls"][operand(value, Op.CALL)][2][1]
            self.facts.definitions[heir].bases.append([Op.INSTANCE, base])
        return value

    def on_try_statement(self, node: Node, at: Place) -> Expression:
        self.guarded += 1
        self.descend(node, at)
        self.guarded -= 1
        return None

    def variable(self, node: Node, name: Node, scope: int, is_constant: bool, at: Place) -> None:
        value = unwrapped(node.child_by_field_name("value"))
        member = value.child_by_field_name("property") if value else None
        source = self.required(value.child_by_field_name("object") if value and member else value, at)
        if source and name.type == "identifier":
            taken = [(self.text(member), member or name, name)]
        elif source and not member and name.type == "object_pattern":
            pairs = [(p.child_by_field_name("key") or p, p.child_by_field_name("value") or p) for p in parts(name)]
            taken = [(self.text(key), key, alias) for key, alias in pairs]
        else:
            taken = []
        if not source or not taken or any("identifier" not in alias.type for _, _, alias in taken):
            super().variable(node, name, scope, is_constant, at)
            # After `var app = module.exports = {}`, what is added to `app` is exported.
            while value and value.type == "assignment_expression":
                if name.type == "identifier" and self.is_exports(value.child_by_field_name("left"), at):
                    self.exports[WHOLE] = [Op.NAME, scope, self.text(name), 0]
                value = unwrapped(value.child_by_field_name("right"))
            return
        for imported, written, alias in taken:
            self.bind(scope, self.text(alias), self.take(source, imported, written, self.text(alias), at))

    def is_exports(self, node: Node | None, at: Place) -> bool:
        if not node or not self.source.endswith(b"exports", 0, node.end_byte):
            return False
        text = self.text(node) if node.end_byte - node.start_byte <= len("module.exports") else ""
        return text in ("exports", "module.exports") and self.binder(at.scope, text.partition(".")[0]) < 0

    def on_identifier(self, node: Node, at: Place) -> Expression:
        return self.own_module() if self.is_exports(node, at) else super().on_identifier(node, at)

    def on_member_expression(self, node: Node, at: Place) -> Expression:
        if self.is_exports(node, at):
            return self.own_module()
        name = node.child_by_field_name("property")
        if name and self.is_exports(node.child_by_field_name("object"), at):
            return self.refer(name, "read", at, OWN_MODULE)
        return super().on_member_expression(node, at)

    def own_module(self) -> Expression:
        """Code that gets hold of `exports` itself may add anything to it."""
        self.facts.extra["exports_more"] = True
        self.facts.exports = self.exports
        return OWN_MODULE

    def on_assignment_expression(self, node: Node, at: Place) -> Expression:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        place = left.child_by_field_name("property") if left else None
        if left and right and self.is_exports(left, at):
            if not place:
                return self.visit(right, at)
            self.exports[WHOLE] = self.exported(place, "default", node, right, at)
            return self.exports[WHOLE]
        if left and right and place and self.is_exports(left.child_by_field_name("object"), at):
            self.exports[self.text(place)] = self.exported(place, self.text(place), node, right, at)
            return self.exports[self.text(place)]
        return super().on_assignment_expression(node, at)

    def documented_imports(self) -> None:
        """JSDoc's `@typedef {import("./soil").Plot} Plot`, for the types in other comments."""
        for found in DOCUMENTED_IMPORT.finditer(self.source) if self.is_javascript else ():
            module, name, alias = (group.decode(errors="replace") for group in found.groups(b""))
            if alias not in self.facts.scopes[0].bindings:
                line = self.source.count(b"\n", 0, found.start()) + 1
                self.facts.imports.append(Import(module, name, alias, line, optional=True, type_only=True))
                self.bind(0, alias, [Op.IMPORT, len(self.facts.imports) - 1])

    def finish(self) -> None:
        super().finish()
        self.documented_imports()
        definitions = self.facts.definitions
        waiting = list(self.facts.exports.values()) if self.facts.exports is not None else [[TsOp.RECORD, 0]]
        waiting += [[TsOp.RECORD, scope] for scope in self.facts.extra.get("global_scopes", ())]
        seen = set()
        while waiting:
            value = waiting.pop()
            if id(value) not in seen:
                seen.add(id(value))
                waiting += self.offered_by(value)
        for definition in definitions[1:]:
            is_hidden = "private" in definition.modifiers or definition.name.startswith("#")
            definition.exported &= not is_hidden and definitions[definition.parent].exported
            definition.modifiers = [word for word in definition.modifiers if word != "bodiless"]

    def offered_by(self, value: Expression) -> list[Expression]:
        """Marks a definition as exported, and gives what is exported along with it."""
        scopes = self.facts.scopes
        if isinstance(value, int):
            reference = self.facts.references[value]
            value = [Op.NAME, reference.scope, reference.name] if reference.receiver is None else None
        match value:
            case [Op.NAME, scope, name, *_] if (scope := self.binder(scope, name)) >= 0:
                return [binding.value for binding in scopes[scope].bindings[name]]
            case [TsOp.RECORD, scope]:
                return [binding.value for bindings in scopes[scope].bindings.values() for binding in bindings]
            case [TsOp.ALL | Op.UNION, *inner]:
                return inner
            case [Op.DEFINITION, number]:
                definition = self.facts.definitions[number]
                definition.exported = True
                members = self.offered_by([TsOp.RECORD, definition.scope]) if definition.scope > 0 else []
                held = [found for found in (definition.type, definition.value) if isinstance(found, list)]
                return members + held
        return []
