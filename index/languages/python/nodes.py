"""Quick ways into the syntax tree. Numbers of kinds and fields are much cheaper to compare than their names."""

from collections.abc import Mapping
from typing import TypeVar

from tree_sitter import Node

from patchdiff.syntax.grammars import grammar

Handler = TypeVar("Handler")

_GRAMMAR = grammar("python")


def kind(name: str) -> int:
    return _GRAMMAR.id_for_node_kind(name, True) or -1


def by_kind(handlers: Mapping[str, Handler]) -> dict[int, Handler]:
    """The keys are names of kinds, separated by spaces."""
    return {kind(name): handler for names, handler in handlers.items() for name in names.split()}


IDENTIFIER, ATTRIBUTE, CALL, STRING_NODE, COMMENT = map(kind, ("identifier", "attribute", "call", "string", "comment"))
KEYWORD_ARGUMENT, LIST_SPLAT, DICTIONARY_SPLAT = map(kind, ("keyword_argument", "list_splat", "dictionary_splat"))
ARGUMENT_LIST, PAIR = kind("argument_list"), kind("pair")
LAYOUT = frozenset({COMMENT, kind("line_continuation")})


def parts(node: Node) -> list[Node]:
    """The named children without comments and line continuations."""
    return [child for child in node.named_children if child.kind_id not in LAYOUT]


def literal_span(node: Node) -> tuple[int, int] | None:
    """Where the text of a string without interpolation lies."""
    if node.kind_id != STRING_NODE or node.named_child_count != 3:
        return None
    content = node.named_child(1)
    return (content.start_byte, content.end_byte) if content and content.type == "string_content" else None
