"""What the code around a place says: that a failure there is expected, or what becomes of a call's result."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from review.checks.nodes import field_text, text_of
from review.checks.view import Version

_FUNCTIONS = ("function_definition", "function_declaration", "method_definition", "method_declaration")
_CHOOSING = ("if_statement", "elif_clause", "conditional_expression", "ternary_expression", "boolean_operator")
_SILENCED = re.compile(r"#\s*noqa(?!:)|#\s*noqa:.*\bF82\d|#\s*(type|pyright|ty):\s*ignore|pylint:\s*disable|no-undef")
_SILENCED_ABOVE = re.compile(r"@ts-(expect-error|ignore)|eslint-disable-next-line.*no-undef")
_EXPECTING = re.compile(r"[rR]aises|suppress")
_THROWING = re.compile(r"\.(toThrow\w*|throws?|rejects)\b")
_CONDITIONAL = re.compile(r"version|VERSION|\b_?(IS_)?PY\d|\bis_py|platform|hasattr|\b(locals|globals|dir)\(|typeof ")


def _node_at(version: Version, line: int, column: int) -> Node | None:
    if version.root is None or line > len(version.lines):
        return None
    start = len(version.lines[line - 1][:column].encode(errors="replace"))
    return version.root.descendant_for_point_range((line - 1, start), (line - 1, start + 1))


def _outwards(node: Node | None) -> Iterator[tuple[Node, Node]]:
    """Each node around it within its function, with the child that leads to it."""
    while node and (parent := node.parent) and parent.type not in _FUNCTIONS:
        yield parent, node
        node = parent


def is_silenced(version: Version, line: int) -> bool:
    """Its author told the compiler or the linter that the line is wrong on purpose."""
    own, above = ("".join(version.lines[max(at - 1, 0) : at]) for at in (line, line - 1))
    return bool(_SILENCED.search(own) or _SILENCED_ABOVE.search(above)) or "@ts-nocheck" in version.text[:2000]


def expects_failure(version: Version, line: int, column: int, error: str) -> bool:
    """Whether a test asserts that it fails with Python's `error`, or that it throws."""
    for parent, child in _outwards(_node_at(version, line, column)):
        head = ""
        if parent.type == "with_statement" and child.type == "block":
            head = "".join(text_of(part) for part in parent.children if part.type == "with_clause")
        elif parent.type == "call" and child.type == "argument_list":
            head = text_of(parent).partition(",")[0]
        elif parent.type == "call_expression" and _THROWING.search(field_text(parent, "function")):
            return True
        if _EXPECTING.search(head) and re.search(rf"\b({error}|Exception)\b", head):
            return True
    return False


def is_guarded(version: Version, line: int, column: int, error: str) -> bool:
    """Whether it is ready for Python's `error`, or runs only on some versions or platforms."""
    for parent, child in _outwards(_node_at(version, line, column)):
        if parent.type == "try_statement" and child.type == "block":
            heads = [text_of(part).partition(":")[0] for part in parent.children if part.type == "except_clause"]
            if any(re.search(rf"\b({error})\b", head) for head in heads):
                return True
        elif parent.type in _CHOOSING and _CONDITIONAL.search(
            text_of(parent.child_by_field_name("condition") or parent)
        ):
            return True
    return False


def holder_of_call(version: Version, line: int, column: int) -> Node | None:
    """The node that takes the result of the call whose callee is named here."""
    outwards = (parent for parent, _ in _outwards(_node_at(version, line, column)))
    next((node for node in outwards if node.type in ("call", "call_expression")), None)
    return next((node for node in outwards if node.type != "parenthesized_expression"), None)


def values_taken(holder: Node | None) -> int | None:
    """How many results a Go statement takes from the one call on its right side."""
    if holder is None or holder.type != "expression_list" or holder.named_child_count != 1 or not holder.parent:
        return None
    left = holder.parent.child_by_field_name("left")
    assigns = holder.parent.type in ("short_var_declaration", "assignment_statement")
    return left.named_child_count if assigns and left and left != holder else None
