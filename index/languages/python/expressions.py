"""Walks expressions: notes their references, and returns how their value comes about."""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache

from tree_sitter import Node

from index.languages.facts import UNKNOWN_RECEIVER, Arguments, Expression, Op, Reference
from index.languages.python import containers, strings
from index.languages.python.builder import IN_STRING, Builder, either
from index.languages.python.nodes import (
    ARGUMENT_LIST,
    ATTRIBUTE,
    DICTIONARY_SPLAT,
    IDENTIFIER,
    KEYWORD_ARGUMENT,
    LAYOUT,
    LIST_SPLAT,
    PAIR,
    by_kind,
    parts,
)
from index.languages.python.operations import NONE, STRING, Extra, Py

# Enough to follow a value through `cast`, `zip` or a generic function.
ARGUMENTS_KEPT = 3
SHORT_ATTRIBUTE = 120

_OPERATORS = {"+": "__add__", "-": "__sub__", "*": "__mul__", "/": "__truediv__", "%": "__mod__", "|": "__or__"}
_OPERATORS |= {"&": "__and__", "^": "__xor__", "@": "__matmul__", "<<": "__lshift__", ">>": "__rshift__"}
_DOT, _COLON, _BRACE = b".:{"
_NOT_POSITIONAL = frozenset({KEYWORD_ARGUMENT, LIST_SPLAT, DICTIONARY_SPLAT, *LAYOUT})
_is_dotted = re.compile(r"[A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)++", re.ASCII).fullmatch
_arguments = lru_cache(4096)(Arguments)


def visit(builder: Builder, node: Node | None) -> Expression:
    return None if node is None else HANDLERS.get(node.kind_id, children)(builder, node)


def children(builder: Builder, node: Node) -> Expression:
    for child in node.named_children:
        HANDLERS.get(child.kind_id, children)(builder, child)
    return None


def named(builder: Builder, node: Node, kind: str) -> Expression:
    """An expression whose last identifier is a reference of this kind."""
    kind_id = node.kind_id
    if kind_id == ATTRIBUTE:
        return attribute(builder, node, kind)
    if kind_id == IDENTIFIER:
        return builder.refer(builder.text(node), kind, node.start_byte)
    return HANDLERS.get(kind_id, children)(builder, node)


def _identifier(builder: Builder, node: Node) -> Expression:
    start = node.start_byte
    name = builder.characters[start : node.end_byte]
    if not name.isascii():
        name = builder.text(node)
    frame = builder.frame
    if name in frame.variables:
        return frame.instance if name == frame.self_name else [Op.NAME, builder.scope, name, start]
    return builder.refer(name, "read", start) if name else None


def attribute(builder: Builder, node: Node, kind: str = "read") -> Expression:
    start, end = node.start_byte, node.end_byte
    receiver: Expression
    # Most are just `a.b.c`, and reading the text is quicker than asking for two more nodes at each dot.
    if end - start < SHORT_ATTRIBUTE and _is_dotted(text := builder.characters[start:end]):
        names, frame, scope, references = text.split("."), builder.frame, builder.scope, builder.references
        line = bisect_right(builder.line_starts, start)
        margin, within = builder.line_starts[line - 1], builder.within
        name = names.pop(0)
        if name not in frame.variables:
            receiver = len(references)
            references.append(Reference(name, "read", line, start - margin, start, scope, within))
        else:
            receiver = frame.instance if name == frame.self_name else [Op.NAME, scope, name, start]
        for member in names:
            start += len(name) + 1
            name = member
            references.append(
                reference := Reference(name, "read", line, start - margin, start, scope, within, receiver)
            )
            receiver = len(references) - 1
        reference.kind = kind
        return receiver
    found = node.named_children
    first, last = found[0], found[-1]
    # The grammar reads `[*a.b()]` as `[(*a).b()]`.
    if (kind_id := first.kind_id) == LIST_SPLAT:
        receiver = visit(builder, first.named_child(0))
    else:
        receiver = HANDLERS.get(kind_id, children)(builder, first)
    start = last.start_byte
    name = builder.between(start, end)
    return builder.refer(name, kind, start, UNKNOWN_RECEIVER if receiver is None else receiver) if name else None


def call(builder: Builder, node: Node, kind: str = "call") -> Expression:
    found = node.children
    function, listed = found[0], found[-1]
    if (kind_id := function.kind_id) == ATTRIBUTE:
        callee = attribute(builder, function, kind)
    else:
        callee = named(builder, function.named_children[0] if kind_id == LIST_SPLAT else function, kind)
    nodes = listed.named_children if listed.kind_id == ARGUMENT_LIST else [listed]
    values: list[Expression] = []
    keywords: tuple[str, ...] = ()
    star = double_star = False
    for argument in nodes:
        if (kind_id := argument.kind_id) not in _NOT_POSITIONAL:
            values.append(HANDLERS.get(kind_id, children)(builder, argument))
        elif kind_id == KEYWORD_ARGUMENT:
            pair = argument.children
            keywords += (builder.text(pair[0]),)
            values.append(HANDLERS.get(pair[-1].kind_id, children)(builder, pair[-1]))
        else:
            star, double_star = star or kind_id == LIST_SPLAT, double_star or kind_id == DICTIONARY_SPLAT
            children(builder, argument)
    positional = len(values) - len(keywords)
    if type(callee) is int and (reference := builder.references[callee]).kind == kind:
        reference.arguments = _arguments(positional, keywords, star, double_star)
        # Assertions are a fifth of all calls, and too widespread for their arguments ever to be asked for.
        if values and not reference.name.startswith("assert"):
            builder.passed[callee] = values
        if reference.name in _SPECIAL_CALLS:
            nodes = [argument for argument in nodes if argument.kind_id not in _NOT_POSITIONAL]
            if special := _special_call(builder, callee, nodes, values[:positional]):
                return special
    if star or not positional:
        return [Op.CALL, callee]
    return [Op.CALL, callee, *values[: positional if positional < ARGUMENTS_KEPT else ARGUMENTS_KEPT]]


def _special_call(builder: Builder, callee: int, nodes: list[Node], values: list[Expression]) -> Expression:
    reference = builder.references[callee]
    if reference.name == "super":
        if reference.receiver is None and builder.frame.owner:
            return [Op.SUPER, builder.frame.owner, *values[:1]]
    elif reference.name in ("globals", "exec"):
        builder.facts.extra[Extra.OPEN_MODULE] = True
    elif reference.name in containers.ADDING_CALLS:
        if values:
            containers.note_call(builder, callee, values)
    elif reference.name == "cast":
        if len(nodes) == 2 and values[0] is STRING:
            return [Op.INSTANCE, strings.quoted_type(builder, nodes[0])]
    elif nodes:
        member = strings.names_in_call(builder, callee, nodes, values)
        if member is not None and reference.name == "getattr":
            return [Op.UNION, member, *values[2:]]
    return None


_SPECIAL_CALLS = strings.NAMING_CALLS | containers.ADDING_CALLS | {"super", "globals", "exec", "cast"}


def _string(builder: Builder, node: Node) -> Expression:
    start, end = node.start_byte, node.end_byte
    text = builder.source[start:end]
    builder.masked[start:end] = text.translate(IN_STRING)
    if text[:1] not in b"\"'":
        for part in node.named_children if _BRACE in text else ():
            if part.type == "interpolation":
                children(builder, part)
    elif (_DOT in text or _COLON in text) and len(text) < strings.MAX_NAME_BYTES:
        strings.dotted_name(builder, start, end)
    return STRING


def _concatenation(builder: Builder, node: Node) -> Expression:
    children(builder, node)
    return STRING


def _subscript(builder: Builder, node: Node) -> Expression:
    container, *keys = parts(node)
    value = visit(builder, container)
    held = [visit(builder, key) for key in keys]
    key_type = keys[0].type if len(keys) == 1 else ""
    if key_type == "slice":
        return [Py.SLICE, value]
    if key_type == "integer" and len(digits := builder.text(keys[0])) < 3 and digits.isdigit():
        return [Op.ITEM, value, int(digits)]
    # It may turn out to be a generic type, as in `Rows = list[Row]`.
    return [Op.ITEM, value, None, *held]


def _sequence(name: str) -> Callable[[Builder, Node], Expression]:
    def walk(builder: Builder, node: Node) -> Expression:
        held = []
        for item in node.named_children:
            if not item.is_extra:
                held.append(HANDLERS.get(item.kind_id, children)(builder, item))
        if not held:
            return [Op.BUILTIN, name]
        return [Op.BUILTIN, name, *held] if name == "tuple" and len(held) <= 6 else [Op.BUILTIN, name, either(held)]

    return walk


def _dictionary(builder: Builder, node: Node) -> Expression:
    keys: list[Expression] = []
    values: list[Expression] = []
    for entry in node.named_children:
        if entry.kind_id == PAIR:
            pair = entry.named_children
            key, value = pair[0], pair[-1]
            keys.append(HANDLERS.get(key.kind_id, children)(builder, key))
            values.append(HANDLERS.get(value.kind_id, children)(builder, value))
        elif not entry.is_extra:
            keys.append(children(builder, entry))
            values.append(None)
    return [Op.BUILTIN, "dict", either(keys), either(values)] if keys else [Op.BUILTIN, "dict"]


def _binary(builder: Builder, node: Node) -> Expression:
    operator = node.child_by_field_name("operator")
    rights = []
    # A sum of a thousand terms is nested a thousand deep, to the left.
    while node.type == "binary_operator":
        found = node.named_children
        node = found[0]
        rights.append(found[-1])
    left = visit(builder, node)
    others = [visit(builder, right) for right in reversed(rights)]
    if left is STRING or left is None:
        return left
    method = _OPERATORS.get(operator.type if operator else "")
    return [Py.OPERATOR, left, method, either(others)] if method else None


def _yield(builder: Builder, node: Node) -> Expression:
    found = parts(node)
    value = visit(builder, found[0]) if found else NONE
    delegates = any(child.type == "from" for child in node.children)
    builder.frame.yielded.append([Op.ELEMENT, value] if delegates else value)
    return None


def _only_child(builder: Builder, node: Node) -> Expression:
    found = parts(node)
    return visit(builder, found[0]) if len(found) == 1 else children(builder, node)


def _constant(value: Expression) -> Callable[[Builder, Node], Expression]:
    return lambda _builder, _node: value


HANDLERS: dict[int, Callable[[Builder, Node], Expression]] = by_kind(
    {
        "identifier": _identifier,
        "attribute": attribute,
        "call": call,
        "string": _string,
        "concatenated_string": _concatenation,
        "subscript": _subscript,
        "list": _sequence("list"),
        "set": _sequence("set"),
        "tuple expression_list": _sequence("tuple"),
        "dictionary": _dictionary,
        "binary_operator": _binary,
        "yield": _yield,
        "await parenthesized_expression expression_statement": _only_child,
        "keyword_argument": lambda builder, node: visit(builder, node.named_children[-1]),
        "integer float true false": _constant([Op.BUILTIN, "int"]),
        "none": _constant(NONE),
        "comment ellipsis pass_statement": _constant(None),
    }
)
