"""Variables, and assignments that add members to a class, a prototype or an object."""

from tree_sitter import Node, Tree

from index.languages.facts import Binding, Expression, Op
from index.languages.typescript.expressions import ExpressionWalker
from index.languages.typescript.functions import FUNCTIONS, unwrapped
from index.languages.typescript.operations import NOTHING, TsOp, operand
from index.languages.walker import Place, first_of, parts

MOST_ASSIGNMENTS = 8


class VariableWalker(ExpressionWalker):
    def __init__(self, language: str, tree: Tree, source: bytes) -> None:
        super().__init__(language, tree, source)
        # The variables whose type comes from all that is assigned to them, with the number of assignments so far.
        self.untyped: dict[tuple[int, str], int] = {}
        # Each `this.name = value`: the class, the name, the assignment and the value.
        self.attributes: list[tuple[int, Node, Node, Expression]] = []

    def on_lexical_declaration(self, node: Node, at: Place) -> Expression:
        scope = self.variable_scope(node, at)
        declarators = [part for part in parts(node) if part.type == "variable_declarator"]
        for declarator in declarators:
            if len(declarators) == 1:
                self.wholes[declarator.id] = self.wholes.get(node.id, node)
            if name := declarator.child_by_field_name("name"):
                self.variable(declarator, name, scope, first_of(node, "const") is not None, at)
        return None

    on_variable_declaration = on_using_declaration = on_lexical_declaration

    def variable_scope(self, declaration: Node, at: Place) -> int:
        scope = at.scope
        while first_of(declaration, "var") and scope not in self.function_scopes:
            scope = self.facts.scopes[scope].parent
        return scope

    def variable(self, node: Node, name: Node, scope: int, is_constant: bool, at: Place) -> None:
        value, written = node.child_by_field_name("value"), node.child_by_field_name("type")
        inner = unwrapped(value)
        is_global = self.facts.scopes[scope].kind == "module"
        is_empty = inner is None or inner.type in ("null", "undefined")
        if name.type == "identifier" and not (written or is_constant) and (is_empty or self.is_javascript):
            self.untyped[scope, self.text(name)] = 0
        if name.type == "identifier" and (is_global or (inner and inner.type in (*FUNCTIONS, "class"))):
            self.bind(scope, self.text(name), self.define_value(name, node, value, at, is_member=False))
            return
        declared = self.visit(written, at)
        declared = declared or self.documented(
            self.comment_before(self.wholes.get(node.id, node).start_byte), "type", "", node, at
        )
        held = self.expect(value, declared, at) if value else NOTHING
        if inner and inner == value and inner.type == "array" and not inner.named_child_count:
            held = [Op.BUILTIN, "Array", self.growing.setdefault((scope, self.text(name)), [Op.UNION])]

        def declare(part: Node, part_value: Expression) -> None:
            if is_global:
                number = self.declare(part, "variable", node, at, value)
                self.facts.definitions[number].value = part_value
                self.bind(scope, self.text(part), [Op.DEFINITION, number])
            elif is_constant and isinstance(part_value, int) and not self.facts.references[part_value].alias:
                self.bind(scope, self.text(part), self.renamed(part_value, self.text(part)))
            else:
                self.bind_local(scope, part, part_value)

        self.pattern(name, declared or held, at, declare)

    def on_for_in_statement(self, node: Node, at: Place) -> Expression:
        iterable = self.field(node, "right", at)
        value: Expression = [Op.AWAIT, [Op.ELEMENT, iterable]] if first_of(node, "of") else [Op.BUILTIN, "String"]
        inside = self.enter(at)
        if node.child_by_field_name("kind"):
            scope = self.variable_scope(node, inside) or inside.scope
            self.pattern(node.child_by_field_name("left"), value, inside, lambda n, v: self.bind_local(scope, n, v))
        else:
            self.pattern(node.child_by_field_name("left"), value, at, lambda name, held: self.reassign(name, held, at))
        return self.field(node, "body", inside)

    def on_catch_clause(self, node: Node, at: Place) -> Expression:
        at = self.enter(at)
        self.pattern(node.child_by_field_name("parameter"), None, at, lambda n, v: self.bind_local(at.scope, n, v))
        return self.field(node, "body", at)

    def on_assignment_expression(self, node: Node, at: Place) -> Expression:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        if left and left.type.endswith("_pattern"):
            self.pattern(left, self.visit(right, at), at, lambda name, held: self.reassign(name, held, at))
            return None
        if left and left.type == "identifier":
            value = self.visit(right, at)
            self.reassign(left, value, at)
            return value
        name = left.child_by_field_name("property") if left else None
        if left and name and right and (added := self.added_member(node, left, name, right, at)) is not None:
            return added
        target = self.written(left, at)
        value = self.expect(right, target, at)
        if self.is_javascript and left and name and first_of(left, "this") and (owner := self.class_of(at.this)):
            self.attributes.append((owner, name, node, value))
        return value

    def on_augmented_assignment_expression(self, node: Node, at: Place) -> Expression:
        if first_of(node, "??=", "||="):
            self.on_assignment_expression(node, at)
        else:
            self.written(node.child_by_field_name("left"), at)
            self.field(node, "right", at)
        return None

    def on_expression_statement(self, node: Node, at: Place) -> Expression:
        for part in parts(node):
            if part.type == "assignment_expression":
                self.wholes[part.id] = node
            self.visit(part, at)
        return None

    def reassign(self, node: Node, value: Expression, at: Place) -> None:
        self.written(node, at)
        name, scope = self.text(node), at.scope
        while (scope := self.binder(scope, name)) >= 0 and self.facts.scopes[scope].bindings[name][0].temporary:
            scope = self.facts.scopes[scope].parent
        count = self.untyped.get((scope, name))
        if count is None or count > MOST_ASSIGNMENTS:
            return
        self.untyped[scope, name] += 1
        value = value if count < MOST_ASSIGNMENTS else [Op.UNKNOWN]
        bindings = self.facts.scopes[scope].bindings[name]
        number = operand(bindings[0].value, Op.DEFINITION)
        if number is not None and self.facts.definitions[number].kind == "variable":
            self.also_holds(number, [Op.UNKNOWN] if value is None else value)
        elif number is None:
            bindings.insert(0, Binding([TsOp.LOCAL, value]))

    def class_of(self, this: Expression) -> int:
        """The definition that `this` is an instance of, or 0."""
        if (variable := operand(this, TsOp.VARIABLE)) is not None:
            this = self.facts.extra["type_parameters"][variable][0]
        return operand(this, Op.SELF) or 0

    def defined_as(self, node: Node | None, at: Place) -> Expression:
        """The binding of a plain name, as far as it is declared yet."""
        name = self.text(node) if node and node.type == "identifier" else ""
        scope = self.binder(at.scope, name)
        return self.facts.scopes[scope].bindings[name][0].value if scope >= 0 else None

    def added_member(self, node: Node, left: Node, name: Node, right: Node, at: Place) -> Expression:
        """Defines what `Type.prototype.name = …` or `holder.name = …` adds, if that is what the assignment does."""
        holder = left.child_by_field_name("object")
        on_prototype = holder is not None and self.text(holder.child_by_field_name("property")) == "prototype"
        holder = holder.child_by_field_name("object") if holder and on_prototype else holder
        bound = self.defined_as(holder, at)
        number = operand(bound, Op.DEFINITION)
        owner = self.facts.definitions[number] if number is not None else None
        is_function = (inner := unwrapped(right)) is not None and inner.type in FUNCTIONS
        if owner and self.text(name) == "prototype":
            self.visit(holder, at)
            owner.bases.append(prototype := self.visit(right, at._replace(within=number)))
            return prototype or [Op.UNKNOWN]
        this: Expression
        is_untyped = self.is_javascript and (is_function or self.facts.scopes[at.scope].kind == "module")
        if owner and (is_untyped or (owner.kind == "function" and owner.type is None)):
            scope = self.members_scope(number)
            this = [Op.SELF, number] if on_prototype else [Op.DEFINITION, number]
        elif is_untyped and (record := operand(operand(bound, TsOp.LOCAL), TsOp.RECORD)) is not None:
            scope, this, number = record, [TsOp.RECORD, record], at.within
        else:
            return None
        if self.text(name) in self.facts.scopes[scope].bindings and not is_function:
            return None
        self.visit(holder, at)
        this = at.this if inner and inner.type == "arrow_function" else this
        member = self.define_value(name, node, right, at._replace(within=number, this=this))
        self.facts.definitions[operand(member, Op.DEFINITION)].modifiers += ["static"] * bool(
            owner and not on_prototype
        )
        self.bind(scope, self.text(name), member)
        return member

    def finish(self) -> None:
        assigned: dict[tuple[int, str], list[tuple[Node, Node, Expression]]] = {}
        for owner, name, assignment, value in self.attributes:
            assigned.setdefault((owner, self.text(name)), []).append((name, assignment, value))
        for (owner, text), assignments in assigned.items():
            scope = self.members_scope(owner)
            if found := self.earlier(scope, text, "attribute"):
                number = found[0]
            elif text in self.facts.scopes[scope].bindings:
                continue
            else:
                name, assignment, _ = assignments[0]
                number = self.declare(name, "attribute", assignment, Place(within=owner))
                definition = self.facts.definitions[number]
                definition.type = self.documented(definition.docstring, "type", "", name, Place())
                self.bind(scope, text, [Op.DEFINITION, number])
            for _, _, value in assignments[:MOST_ASSIGNMENTS]:
                self.also_holds(number, [Op.UNKNOWN] if value is None else value)
