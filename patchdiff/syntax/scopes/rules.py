"""What a language's rules say about a node, and the ways of reading a node that languages share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tree_sitter import Node

from patchdiff.syntax.scopes.model import Body


@dataclass
class Definition:
    """Offsets here count bytes."""

    names: tuple[str, ...]
    kind: str
    name: Node
    node: Node
    body: Body | None = None
    # The node with what wraps it, such as `export`.
    outer: Node | None = None
    # Where it ends, if not with its node.
    end: int | None = None
    listed: bool = False
    filler: str = ""
    implied: str = ""


Reader = Callable[[Node, str], Definition | None]


@dataclass(frozen=True)
class Rules:
    # Node type to the kind that `read` is offered for it.
    kinds: Mapping[str, str]
    read: Reader
    decorators: frozenset[str] = frozenset()
    # Types of lists in which a bare name is a constant, and has no type of node to itself.
    name_lists: frozenset[str] = frozenset()


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def child(node: Node | None, *types: str) -> Node | None:
    return next((found for found in node.children if found.type in types), None) if node else None


def field(node: Node | None, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None) if node else None


def parent_type(node: Node) -> str:
    parent = node.parent
    return parent.type if parent else ""


def wrapped(node: Node, *types: str) -> Node:
    while (parent := node.parent) and parent.type in types:
        node = parent
    return node


def value_body(node: Node | None) -> Body | None:
    return Body(node.start_byte, node.end_byte, "value") if node else None


def braced_body(node: Node | None) -> Body | None:
    """The inside of a block, or the expression that stands in a block's place."""
    if node is None or not node.child_count:
        return value_body(node)
    first, last = node.child(0), node.child(node.child_count - 1)
    if first and last and (first.type, last.type) == ("{", "}"):
        return Body(first.end_byte, last.start_byte, "enclosed")
    return value_body(last if first and first.type in ("=", "=>") else node)


def named(node: Node, kind: str, name: Node | None = None, body: Body | None = None) -> Definition | None:
    """The definition in a node with the usual `name` and `body` fields."""
    name = name or field(node, "name")
    if name is None or name.is_missing:
        return None
    body = body or braced_body(field(node, "body")) or value_body(field(node, "value"))
    return Definition((text_of(name),), kind, name, node, body)


def only(nodes: list[Node]) -> Node | None:
    """A statement that declares several names is no scope: an edit to one would take the others along."""
    return nodes[0] if len(nodes) == 1 else None


def children(node: Node | None, *types: str) -> list[Node]:
    return [found for found in node.children if found.type in types] if node else []


def end_without_comments(node: Node) -> int:
    """Grammars without a closing token count the comments above the next definition to the one before."""
    while code := [found for found in node.children if found.type != "comment" and found.end_byte > found.start_byte]:
        if code[-1].type == "string" or code[-1].type.endswith("_scalar"):
            return code[-1].end_byte
        node = code[-1]
    return node.end_byte


def kinds(**types_of_kind: str) -> dict[str, str]:
    return {name: kind for kind, listed in types_of_kind.items() for name in listed.split()}
