"""The statements of a source file that can be seen to run. Pure."""

from collections.abc import Collection

from tree_sitter import Node

from patchdiff.syntax.grammars import language_of, nodes_of, parse

# By language: that of the runners which can run it.
ECOSYSTEMS = {"python": "python", "javascript": "node", "typescript": "node", "tsx": "node", "go": "go"}
_COMMON = "expression_statement return_statement if_statement for_statement break_statement continue_statement"
STATEMENTS = {
    ecosystem: frozenset(f"{_COMMON} {more}".split())
    for ecosystem, more in {
        "python": "while_statement with_statement raise_statement assert_statement delete_statement elif_clause",
        "node": "while_statement for_in_statement switch_statement throw_statement lexical_declaration"
        " variable_declaration",
        "go": "assignment_statement short_var_declaration inc_statement dec_statement send_statement go_statement"
        " defer_statement expression_switch_statement type_switch_statement",
    }.items()
}
BLOCKS = frozenset({"module", "program", "block", "statement_block", "statement_list", "switch_case", "switch_default"})
BODIES = frozenset({"block", "statement_block", "switch_body", "class_body", "expression_case", "type_case"})


def syntax_of(path: str, content: bytes) -> tuple[str, Node] | None:
    """The language and the tree, for a file that proof can read and that holds more than types."""
    language = language_of(path)
    if language is None or language not in ECOSYSTEMS or path.endswith((".pyi", ".d.ts", ".d.mts", ".d.cts")):
        return None
    tree = parse(language, content)
    return (language, tree.root_node) if tree else None


def statements_of(path: str, content: bytes, lines: Collection[int]) -> list[range]:
    """The lines of each statement that has any of `lines`, without the body of one that has a body."""
    if not (syntax := syntax_of(path, content)):
        return []
    language, root = syntax
    nodes = nodes_of(language, root, STATEMENTS[ECOSYSTEMS[language]])
    spans = (range(node.start_point.row + 1, _own_end(node) + 2) for node in nodes if _is_seen(node))
    return list(dict.fromkeys(span for span in spans if any(line in lines for line in span)))


def _own_end(statement: Node) -> int:
    waiting = [statement]
    while waiting:
        node = waiting.pop()
        if node.type in BODIES:
            # Python's block starts at its first statement, and a colon ends the head.
            head = node.prev_sibling
            while head and head.type == "comment":
                head = head.prev_sibling
            return head.end_point.row if head else node.start_point.row
        waiting += reversed(node.children)
    return statement.end_point.row


def is_statement(node: Node) -> bool:
    """Python's grammar gives an expression that stands by itself no node of its own."""
    return bool(node.parent and node.parent.type in BLOCKS)


def _is_seen(node: Node) -> bool:
    """A docstring or a bare annotation does nothing, and Vitest records nothing for an `else` without braces."""
    if node.type == "assignment" and not node.child_by_field_name("right"):
        return False
    inner = node.children[0] if node.type == "expression_statement" else node
    is_inert = inner.type in ("string", "concatenated_string", "ellipsis")
    return not is_inert and (node.type == "elif_clause" or is_statement(node))
