"""Walks assignments and control flow, noting how far each binding certainly holds."""

import re
from collections.abc import Callable

from tree_sitter import Node

from index.languages.facts import Expression, Op
from index.languages.python import definitions, imports
from index.languages.python.annotations import annotation
from index.languages.python.bindings import assign
from index.languages.python.builder import Builder, either
from index.languages.python.conditions import Proven, narrow, test
from index.languages.python.expressions import children, visit
from index.languages.python.nodes import IDENTIFIER, STRING_NODE, by_kind, literal_span, parts
from index.languages.python.operations import NONE, Extra, Py
from index.languages.python.strings import plain_name

_LEAVING = ("return_statement", "raise_statement", "continue_statement", "break_statement")
_CATCHES_IMPORTS = re.compile(r"except\s*:|\b(ImportError|ModuleNotFoundError|Exception|BaseException)\b")


def _assignment(builder: Builder, node: Node) -> Expression:
    found = node.children
    target, frame, within = found[0], builder.frame, builder.within
    name = builder.text(target) if target.kind_id == IDENTIFIER else ""
    right: Node | None
    if len(found) == 3 and found[1].type == "=":
        right, typed = found[2], None
        if name and frame.kind == "function" and name not in frame.foreign and name != frame.self_name:
            # By far the commonest statement after a call.
            value = visit(builder, right)
            if type(value) is int:
                builder.references[value].alias = name
            builder.bind_local(name, value, node.end_byte)
            return value
    else:
        right, typed = node.child_by_field_name("right"), node.child_by_field_name("type")
    if name and frame.kind != "function":
        if right and _only_wraps(builder, name, right):
            return visit(builder, right)
        if (frame.scope, name) not in builder.variables:
            # Defined first, so that the references in its value lie within it.
            builder.within = builder.define_variable(target, frame.definition, node)[0]
    declared = annotation(builder, typed)
    if typed and builder.text(typed).endswith("TypeAlias"):
        declared, value = None, annotation(builder, right)
    else:
        value = visit(builder, right) if right else NONE
    builder.within = within
    if name and right:
        value = _special_value(builder, name, right, value)
    assign(builder, target, value, node, node.end_byte, declared)
    return value


def _only_wraps(builder: Builder, name: str, right: Node) -> bool:
    """`dig = cache(dig)` is a decorator in longhand."""
    bindings = builder.facts.scopes[builder.scope].bindings.get(name)
    if not bindings or (builder.scope, name) in builder.variables or right.type != "call":
        return False
    return [builder.text(argument) for argument in parts(right.named_children[-1])[:1]] == [name]


def _special_value(builder: Builder, name: str, right: Node, value: Expression) -> Expression:
    if isinstance(value, int):
        builder.references[value].alias = name
    elif name == "__all__" and builder.frame is builder.module:
        _exports(builder, right)
    elif name == "pytest_plugins":
        builder.facts.extra[Extra.PYTEST_PLUGINS] = re.findall(r"""["']([\w.]+)["']""", builder.text(right))
    elif name == "__slots__" and builder.frame.kind == "class":
        for slot in right.named_children:
            if literal_span(slot):
                builder.attributes.append((builder.frame.owner, slot.named_children[1], slot, None, NONE))
    elif right.type == "call" and builder.frame is builder.module:
        return _type_variable(builder, name, right) or value
    return value


def _type_variable(builder: Builder, name: str, call: Node) -> Expression:
    if not builder.text(call.named_children[0]).endswith("TypeVar"):
        return None
    bound = re.search(r"""bound\s*=\s*["']?(\w+)["']?\s*[,)\[]""", builder.text(call))
    return [Py.TYPE_VARIABLE, name, [Op.NAME, builder.scope, bound[1], len(builder.source)] if bound else None]


def _exports(builder: Builder, listed: Node) -> None:
    exports = builder.facts.exports = builder.facts.exports or {}
    for item in parts(listed) if listed.type in ("list", "tuple", "expression_list") else [listed]:
        number = plain_name(builder, item, "string", [Py.THIS_MODULE])
        if number is None:
            builder.facts.extra[Extra.OPEN_EXPORTS] = True
        else:
            exports[builder.references[number].name] = number


def _augmented(builder: Builder, node: Node) -> None:
    found = node.named_children
    children(builder, node)
    if builder.frame is builder.module and builder.text(found[0]) == "__all__":
        _exports(builder, found[-1])


def _type_alias(builder: Builder, node: Node) -> None:
    left, *_, right = parts(node)
    head = left.named_children[0] if left.named_child_count else left
    name, *listed = parts(head) if head.type == "generic_type" else [head]
    if name.kind_id != IDENTIFIER:
        # The grammar reads `type(x).y = 1` as an alias.
        children(builder, node)
        return
    scope, within = builder.scope, builder.within
    number = builder.within = builder.define(name, "type", builder.frame.definition, node)
    definition = builder.facts.definitions[number]
    definitions.type_parameters(builder, listed[0] if listed else None, definition)
    definition.type = annotation(builder, right)
    definition.signature = builder.one_line(node.start_byte, node.end_byte)
    builder.scope, builder.within = scope, within
    builder.bind(definition.name, [Op.DEFINITION, number], 0)


def _branch(builder: Builder, node: Node | None, proven: Proven | None = None) -> dict[str, Expression] | None:
    """Walks a block that may not run. Returns what it assigns, or None if it never reaches its end."""
    if node is None:
        return {}
    frame = builder.frame
    outer = frame.block_end, frame.assigned
    frame.block_end, frame.assigned = node.end_byte, {}
    if proven:
        narrow(builder, proven, node.start_byte, node.end_byte)
    statements = parts(node)
    definitions.block(builder, statements)
    assigned = frame.assigned
    frame.block_end, frame.assigned = outer
    return None if statements and statements[-1].type in _LEAVING else assigned


def _join(builder: Builder, branches: list[dict[str, Expression] | None], offset: int) -> None:
    """One of the branches has run, so what they all assign hides what was bound before."""
    reached = [branch for branch in branches if branch is not None]
    for name in reached[0] if reached else ():
        if name not in builder.frame.foreign and all(name in branch for branch in reached):
            builder.bind(name, either([branch[name] for branch in reached]), offset)


def _if(builder: Builder, node: Node) -> None:
    branches = []
    excluded: Proven = []
    for clause in [node, *node.children_by_field_name("alternative")]:
        condition = clause.child_by_field_name("condition")
        if condition is None:
            branches.append(_branch(builder, clause.child_by_field_name("body"), excluded))
            _join(builder, branches, node.end_byte)
            return
        if_true, if_false = test(builder, condition)
        type_checking = builder.type_checking
        builder.type_checking |= builder.source.endswith(b"TYPE_CHECKING", 0, condition.end_byte)
        branches.append(_branch(builder, clause.child_by_field_name("consequence"), excluded + if_true))
        builder.type_checking = type_checking
        excluded += if_false
    # As after `if not isinstance(x, A): x = A(x)`, or with `return` in its place.
    for name, value in excluded:
        reached = [branch for branch in branches if branch is not None]
        if all(name in branch for branch in reached):
            values = [value, *(branch[name] for branch in reached)]
            builder.narrow(name, either(values), node.end_byte, builder.frame.block_end)


def _assert(builder: Builder, node: Node) -> None:
    for position, part in enumerate(parts(node)):
        proven = test(builder, part)[0]
        if not position:
            narrow(builder, proven, node.end_byte, builder.frame.block_end)


def _loop(builder: Builder, node: Node) -> None:
    frame = builder.frame
    body, target = node.child_by_field_name("body"), node.child_by_field_name("left")
    iterable = visit(builder, node.child_by_field_name("right"))
    outer = frame.loop_start, frame.block_end, frame.assigned
    frame.block_end, frame.assigned = node.end_byte, {}
    if target and body:
        assign(builder, target, [Op.ELEMENT, iterable], target, body.start_byte)
    frame.loop_start = min(frame.loop_start, node.start_byte)
    condition = node.child_by_field_name("condition")
    _branch(builder, body, test(builder, condition)[0] if condition else None)
    frame.loop_start, frame.block_end, frame.assigned = outer
    if otherwise := node.child_by_field_name("alternative"):
        _branch(builder, otherwise.child_by_field_name("body"))


def _try(builder: Builder, node: Node) -> None:
    body, *clauses = parts(node)
    optional = builder.optional_imports
    heads = (builder.text(clause).partition("\n")[0] for clause in clauses if clause.type.startswith("except"))
    builder.optional_imports = optional or any(_CATCHES_IMPORTS.search(head) for head in heads)
    branches = [_branch(builder, body)]
    builder.optional_imports = optional
    for clause in clauses:
        if clause.type.startswith("except"):
            branches.append(_except(builder, clause))
        elif clause.type == "else_clause":
            later = _branch(builder, clause.child_by_field_name("body"))
            branches[0] = None if later is None or branches[0] is None else branches[0] | later
        else:
            children(builder, clause)
            return
    _join(builder, branches, node.end_byte)


def _except(builder: Builder, clause: Node) -> dict[str, Expression] | None:
    frame, body = builder.frame, None
    outer = frame.block_end, frame.assigned
    frame.block_end, frame.assigned = clause.end_byte, {}
    for part in parts(clause):
        if part.type == "block":
            body = part
        elif part.type == "as_pattern":
            caught = part.named_children
            types = annotation(builder, caught[0], "read")
            assign(builder, caught[-1], [Op.INSTANCE, types], part, part.end_byte)
        else:
            visit(builder, part)
    frame.block_end, frame.assigned = outer
    return _branch(builder, body)


def _with_item(builder: Builder, node: Node) -> None:
    for item in parts(node):
        if item.type == "as_pattern":
            found = item.named_children
            assign(builder, found[-1], [Py.ENTER, visit(builder, found[0])], item, item.end_byte)
        elif item.type in ("parenthesized_expression", "tuple"):
            _with_item(builder, item)
        else:
            visit(builder, item)


def _match(builder: Builder, node: Node) -> None:
    subject = either([visit(builder, part) for part in node.children_by_field_name("subject")])
    body, frame = node.child_by_field_name("body"), builder.frame
    for case in parts(body) if body else ():
        outer = frame.block_end, frame.assigned
        frame.block_end, frame.assigned = case.end_byte, {}
        for part in parts(case):
            if part.type == "case_pattern":
                proven = _pattern(builder, part)
                if proven and isinstance(subject, list) and subject[0] == Op.NAME:
                    builder.narrow(subject[2], proven, part.end_byte, case.end_byte)
            else:
                visit(builder, part)
        frame.block_end, frame.assigned = outer


def _pattern(builder: Builder, node: Node) -> Expression:
    """Returns what the pattern proves of the value that it matches."""
    match node.type, parts(node):
        case "dotted_name" | "splat_pattern", [name]:
            assign(builder, name, None, node, node.end_byte)
        case "dotted_name", names:
            _dotted(builder, names)
        case "class_pattern", [dotted, *inner]:
            proven = [Op.INSTANCE, _dotted(builder, parts(dotted))]
            for part in inner:
                _pattern(builder, part)
            return proven
        case "as_pattern", [inner, name]:
            value = _pattern(builder, inner)
            assign(builder, name, value, node, node.end_byte)
            return value
        case "keyword_pattern", [_, inner]:
            _pattern(builder, inner)
        case kind, inner:
            if node.kind_id == STRING_NODE:
                return visit(builder, node)
            values = [_pattern(builder, part) for part in inner]
            return either(values) if values and kind in ("case_pattern", "union_pattern") else None
    return None


def _dotted(builder: Builder, names: list[Node]) -> Expression:
    value: Expression = None
    for name in names:
        value = builder.refer(builder.text(name), "read", name.start_byte, value)
    return value


def _return(builder: Builder, node: Node) -> None:
    builder.frame.returned += [visit(builder, part) for part in parts(node)]


def _global(builder: Builder, node: Node) -> None:
    frame = builder.frame
    for name in map(builder.text, parts(node)):
        home = builder.module if node.type == "global_statement" else frame.outer
        while home and home.outer and name not in builder.facts.scopes[home.scope].bindings:
            home = home.outer
        if home and home is not frame:
            frame.foreign[name] = home
            if home is builder.module:
                frame.variables.discard(name)


HANDLERS: dict[int, Callable[[Builder, Node], Expression]] = by_kind(
    {
        "block": lambda builder, node: definitions.block(builder, parts(node)),
        "function_definition": definitions.function,
        "class_definition": definitions.class_,
        "decorated_definition": definitions.decorated,
        "import_statement": imports.plain_import,
        "import_from_statement": imports.from_import,
        "future_import_statement": lambda _builder, _node: None,
        "assignment": _assignment,
        "augmented_assignment": _augmented,
        "type_alias_statement": _type_alias,
        "if_statement": _if,
        "assert_statement": _assert,
        "for_statement while_statement": _loop,
        "try_statement": _try,
        "with_item": _with_item,
        "match_statement": _match,
        "return_statement": _return,
        "global_statement nonlocal_statement": _global,
    }
)
