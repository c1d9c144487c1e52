"""Small questions about syntax nodes."""

from collections.abc import Collection, Iterator

from tree_sitter import Node

from patchdiff.syntax.grammars import COMMENTS

SCRIPTS = ("javascript", "typescript", "tsx")
STRINGS = frozenset({"string", "interpreted_string_literal", "raw_string_literal", "template_string"})


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def code_of(node: Node) -> str:
    """Its text without comments."""
    text, pieces, start = node.text or b"", [], 0
    for comment in (inner for inner in descendants(node) if inner.type in COMMENTS):
        pieces.append(text[start : comment.start_byte - node.start_byte])
        start = comment.end_byte - node.start_byte
    return b" ".join([*pieces, text[start:]]).decode(errors="replace")


def field_text(node: Node, name: str) -> str:
    return text_of(node.child_by_field_name(name))


def line_of(node: Node) -> int:
    return node.start_point.row + 1


def parts_of(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type not in COMMENTS] if node else []


def arguments_of(call: Node) -> list[Node]:
    return parts_of(call.child_by_field_name("arguments"))


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def descendants(node: Node, closed: Collection[int] = ()) -> Iterator[Node]:
    """The named ones in source order, without those whose id is in `closed` and what they hold."""
    waiting = node.named_children[::-1]
    while waiting:
        if (current := waiting.pop()).id not in closed:
            yield current
            waiting += current.named_children[::-1]


def unquoted(literal: str) -> str:
    """A string literal in a form that its kind of quotes does not affect."""
    prefix = literal[: len(literal) - len(literal.lstrip("rRbBuUfF"))]
    body = literal[len(prefix) :]
    width = 3 if len(body) >= 6 and body[:3] in ('"""', "'''") else 1
    content = body[width:-width].replace("\\'", "'").replace('\\"', '"')
    return f'{prefix.lower().replace("u", "")}"{content}"'


def tokens_of(node: Node, opaque_calls: Collection[str] = ()) -> tuple[str, ...]:
    """What a formatter leaves alone. The arguments of calls to `opaque_calls` are left out."""
    tokens: list[str] = []
    waiting = [node]
    while waiting:
        current = waiting.pop()
        if current.type in STRINGS:
            tokens.append(unquoted(text_of(current)))
        elif current.type in COMMENTS or current.type in (",", ";", "line_continuation"):
            continue
        elif current.type in ("argument_list", "arguments") and tokens and tokens[-1] in opaque_calls:
            tokens.append("()")
        elif current.type in ("parenthesized_expression", "formal_parameters"):
            waiting += current.named_children[::-1]
        elif current.child_count:
            waiting += current.children[::-1]
        else:
            tokens.append(text_of(current))
    return tuple(tokens)
