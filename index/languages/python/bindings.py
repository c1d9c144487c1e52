"""Binds names: the targets of assignments, and the expressions that have names of their own."""

from collections.abc import Callable

from tree_sitter import Node

from index.languages.facts import Expression, Op
from index.languages.python import containers
from index.languages.python.builder import Builder, Frame, either
from index.languages.python.conditions import narrow, test
from index.languages.python.expressions import attribute, visit
from index.languages.python.nodes import (
    ATTRIBUTE,
    IDENTIFIER,
    by_kind,
    parts,
)
from index.languages.python.operations import Py

_PATTERNS = ("pattern_list", "tuple_pattern", "list_pattern", "tuple", "list", "expression_list")


def assign(
    builder: Builder, target: Node, value: Expression, statement: Node, start: int, declared: Expression = None
) -> None:
    """Binds the names in `target` from the offset `start` on."""
    kind_id = target.kind_id
    if kind_id == IDENTIFIER:
        _assign_name(builder, target, value, statement, start, declared)
    elif kind_id == ATTRIBUTE:
        written = attribute(builder, target, "write")
        if isinstance(written, int) and _is_own(builder.frame, builder.references[written].receiver):
            builder.attributes.append((builder.frame.owner, target.named_children[-1], statement, declared, value))
    elif target.type in _PATTERNS:
        starred = False
        targets = parts(target)
        for position, part in enumerate(targets):
            starred = starred or "splat" in part.type
            plain = len(targets) == 1 and b"," not in builder.source[part.end_byte : target.end_byte]
            item: Expression = value if plain else None if starred else [Op.ITEM, value, position]
            assign(builder, part, item, statement, start)
    elif target.type in ("list_splat_pattern", "list_splat", "as_pattern_target", "parenthesized_expression"):
        for part in parts(target):
            assign(builder, part, [Op.BUILTIN, "list"] if "splat" in target.type else value, statement, start)
    elif isinstance(item := visit(builder, target), list) and item[0] == Op.ITEM:
        containers.note(builder, item[1], value)


def _is_own(frame: Frame, receiver: Expression) -> bool:
    """Whether it is `self` or `cls`."""
    if isinstance(receiver, list) and receiver[0] == Op.NAME:
        return bool(receiver[2] == frame.class_name)
    return receiver is frame.instance


def _assign_name(
    builder: Builder, target: Node, value: Expression, statement: Node, start: int, declared: Expression
) -> None:
    name, frame = builder.text(target), builder.frame
    home = frame.foreign.get(name, frame)
    if home.kind == "function" or builder.scope != frame.scope:
        if declared is not None:
            frame.declared[name] = declared
        if name == frame.self_name:
            frame.self_name = ""
        builder.bind_local(name, value, start)
        return
    number, values = builder.define_variable(target, home.definition, statement)
    known = bool(values)
    if known:
        builder.refer(name, "write", target.start_byte, [Py.THIS_MODULE] if home.kind == "module" else None)
    values.append(value)
    if declared is not None:
        builder.facts.definitions[number].type = declared
    if not known or home is frame:
        builder.bind(name, [Op.DEFINITION, number], start)


def _comprehension(builder: Builder, node: Node) -> Expression:
    body, *clauses = parts(node)
    frame, outer = builder.frame, builder.scope
    variables, assigned, frame.variables, frame.assigned = frame.variables, frame.assigned, set(frame.variables), {}
    for clause in clauses:
        if clause.type == "for_in_clause":
            target, *sources = parts(clause)
            # The first iterable is evaluated outside, where the names of a class are still in sight.
            iterable = either([visit(builder, source) for source in sources])
            if builder.scope == outer:
                builder.open_scope("block", builder.within)
            assign(builder, target, [Op.ELEMENT, iterable], clause, node.start_byte)
        else:
            for condition in parts(clause):
                narrow(builder, test(builder, condition)[0], node.start_byte, node.end_byte)
    held = [visit(builder, part) for part in (parts(body) if body.type == "pair" else [body])]
    builder.scope, frame.variables, frame.assigned = outer, variables, assigned
    return [Op.BUILTIN, {"dictionary_comprehension": "dict", "set_comprehension": "set"}.get(node.type, "list"), *held]


def _lambda(builder: Builder, node: Node) -> Expression:
    listed = node.child_by_field_name("parameters")
    names = []
    for parameter in parts(listed) if listed else ():
        visit(builder, parameter.child_by_field_name("value"))
        names.append(builder.text(parameter.named_children[0] if parameter.named_child_count else parameter))
    outer, scope = builder.frame, builder.scope
    builder.frame = Frame(builder.open_scope("function", builder.within), builder.within, outer, "function")
    if outer.self_name in names:
        builder.frame.self_name = ""
    for name in names:
        builder.bind_local(name, None, 0)
    result = visit(builder, node.child_by_field_name("body"))
    builder.frame, builder.scope = outer, scope
    return [Op.BUILTIN, "Callable", result]


def _walrus(builder: Builder, node: Node) -> Expression:
    found = node.named_children
    value = visit(builder, found[-1])
    # It binds outside any comprehension.
    scope, builder.scope = builder.scope, builder.frame.scope
    assign(builder, found[0], value, node, node.end_byte)
    builder.scope = scope
    return value


HANDLERS: dict[int, Callable[[Builder, Node], Expression]] = by_kind(
    {
        "list_comprehension set_comprehension dictionary_comprehension generator_expression": _comprehension,
        "lambda": _lambda,
        "named_expression": _walrus,
    }
)
