"""Walks conditions, and narrows the types of local variables by what they prove."""

from collections.abc import Callable

from tree_sitter import Node

from index.languages.facts import Expression, Op
from index.languages.python.builder import Builder, either
from index.languages.python.expressions import children, visit
from index.languages.python.nodes import (
    CALL,
    by_kind,
    parts,
)

Proven = list[tuple[str, Expression]]


def test(builder: Builder, node: Node) -> tuple[Proven, Proven]:
    """Walks a condition. Returns the types of local variables if it is true, and if it is false."""
    kind = node.type
    if kind in ("not_operator", "parenthesized_expression") and len(inner := parts(node)) == 1:
        if_true, if_false = test(builder, inner[0])
        return (if_false, if_true) if kind == "not_operator" else (if_true, if_false)
    if kind == "boolean_operator":
        if len(operands := _operands(node, "or")) == 1:
            return _conjunction(builder, node)[0], []
        excluded: Proven = []
        for operand in operands:
            if_false = test(builder, operand)[1]
            narrow(builder, if_false, operand.end_byte, node.end_byte)
            excluded += if_false
        return [], excluded
    match visit(builder, node):
        case [Op.CALL, int(callee), [Op.NAME, _, name, _], types] if builder.references[callee].name == "isinstance":
            several = isinstance(types, list) and types[:2] == [Op.BUILTIN, "tuple"]
            return [(name, [Op.INSTANCE, [Op.UNION, *types[2:]] if several else types])], []
    return [], []


def _conjunction(builder: Builder, node: Node) -> tuple[Proven, Expression]:
    *leading, last = _operands(node, "and")
    if not leading:
        return [], children(builder, node)
    proven: Proven = []
    for operand in leading:
        if_true = test(builder, operand)[0]
        narrow(builder, if_true, operand.end_byte, node.end_byte)
        proven += if_true
    if last.kind_id == CALL and builder.source.startswith(b"isinstance", last.start_byte):
        return proven + test(builder, last)[0], None
    return proven, visit(builder, last)


def narrow(builder: Builder, proven: Proven, start: int, end: int) -> None:
    for name, value in proven:
        builder.narrow(name, value, start, end)


def _boolean(builder: Builder, node: Node) -> Expression:
    operator = node.child_by_field_name("operator")
    if operator and operator.type == "and":
        return _conjunction(builder, node)[1]
    return either([visit(builder, operand) for operand in _operands(node, "or")])


def _operands(node: Node, operator: str) -> list[Node]:
    operands = []
    while node.type == "boolean_operator" and (sign := node.child_by_field_name("operator")) and sign.type == operator:
        found = node.named_children
        node = found[0]
        operands.append(found[-1])
    return [node, *reversed(operands)]


def _conditional(builder: Builder, node: Node) -> Expression:
    found = parts(node)
    if len(found) != 3:
        return children(builder, node)
    if_true, if_false = test(builder, found[1])
    narrow(builder, if_true, found[0].start_byte, found[0].end_byte)
    narrow(builder, if_false, found[2].start_byte, found[2].end_byte)
    return either([visit(builder, found[0]), visit(builder, found[2])])


HANDLERS: dict[int, Callable[[Builder, Node], Expression]] = by_kind(
    {
        "boolean_operator": _boolean,
        "conditional_expression": _conditional,
    }
)
