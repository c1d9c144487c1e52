"""Names inside strings: dotted paths, the arguments of `getattr` and its like, and quoted annotations."""

import ast
import re
import warnings

from tree_sitter import Node

from index.languages.facts import UNKNOWN_RECEIVER, Expression, Op
from index.languages.python.builder import Builder
from index.languages.python.nodes import literal_span
from index.languages.python.operations import NONE, Py

MAX_NAME_BYTES = 300

DOTTED_STRING = re.compile(rb"""["']([A-Za-z_]\w*(?:\.[A-Za-z_]\w*|:[A-Za-z_]\w*)*)[.:]([A-Za-z_]\w*)["']""")
_FILES_AND_HOSTS = frozenset(
    b"html txt py pyc js css json xml csv md rst yml yaml toml ini cfg png jpg gif svg pdf zip gz com org net".split()
)
_LITERAL_START = re.compile(r"""f?["'](\w+)(?:\{|%s|["']\s*\+)""")
_NAMING_A_MEMBER = frozenset({"getattr", "hasattr", "setattr", "delattr", "object"})
_NAMING_A_PATH = frozenset({"patch", "setattr", "delattr", "import_module", "import_string", "__import__"})
NAMING_CALLS = _NAMING_A_MEMBER | _NAMING_A_PATH | {"usefixtures", "getfixturevalue"}


def dotted_name(builder: Builder, start: int, end: int) -> None:
    found = DOTTED_STRING.fullmatch(builder.source, start, end)
    if found and found[2] not in _FILES_AND_HOSTS:
        builder.refer(found[2].decode(), "string", found.start(2), [Py.DOTTED, found[1].decode(), False])


def plain_name(builder: Builder, node: Node, kind: str, receiver: Expression) -> int | None:
    span = literal_span(node)
    if span and (name := builder.between(*span)).isidentifier():
        return builder.refer(name, kind, span[0], receiver)
    return None


def names_in_call(builder: Builder, callee: int, nodes: list[Node], values: list[Expression]) -> int | None:
    """For a callee in NAMING_CALLS. Returns the reference to the member that it names."""
    reference = builder.references[callee]
    if reference.name in ("usefixtures", "getfixturevalue"):
        for node in nodes:
            plain_name(builder, node, "fixture", None)
    elif reference.name in _NAMING_A_PATH and (span := literal_span(nodes[0])):
        for later in builder.references[callee + 1 :]:
            if span[0] <= later.offset < span[1] and isinstance(later.receiver, list):
                later.receiver[2] = True
    elif reference.name in _NAMING_A_MEMBER and len(nodes) > 1:
        receiver = UNKNOWN_RECEIVER if values[0] is None else values[0]
        named = plain_name(builder, nodes[1], "string", receiver)
        if reference.name == "getattr" and reference.receiver is None:
            start = _LITERAL_START.match(builder.text(nodes[1]))
            reference.receiver = [Py.COMPUTED, receiver, start[1] if start else ""]
        return named
    return None


def quoted_type(builder: Builder, node: Node) -> Expression:
    builder.mask_string(node.start_byte, node.end_byte)
    span = literal_span(node)
    if not span or span[1] - span[0] > MAX_NAME_BYTES or b"\n" in builder.source[span[0] : span[1]]:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(builder.between(*span), mode="eval")
    except (SyntaxError, ValueError, MemoryError):
        return None
    return _type(builder, tree.body, span[0])


def _type(builder: Builder, node: ast.expr, start: int) -> Expression:
    match node:
        case ast.Name("Self") if builder.frame.owner:
            builder.refer("Self", "type", start + node.col_offset)
            return [Op.SELF, builder.frame.owner]
        case ast.Name(name):
            return builder.refer(name, "type", start + node.col_offset)
        case ast.Attribute(value, name):
            receiver = _type(builder, value, start)
            offset = start + (node.end_col_offset or 0) - len(name.encode())
            return builder.refer(name, "type", offset, UNKNOWN_RECEIVER if receiver is None else receiver)
        case ast.Subscript(value, inside):
            arguments = inside.elts if isinstance(inside, ast.Tuple) else [inside]
            return [Op.GENERIC, *(_type(builder, part, start) for part in [value, *arguments])]
        case ast.BinOp(left, ast.BitOr(), right):
            return [Op.UNION, _type(builder, left, start), _type(builder, right, start)]
        case ast.List(elements):
            return [Op.UNION, *(_type(builder, element, start) for element in elements)]
        case ast.Constant(None):
            return NONE
    return None
