"""Tests as `go test` collects them."""

import re
from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from review.checks.nodes import ancestors, arguments_of, descendants, field_text, parts_of, text_of
from review.checks.testcases.model import EXPECTED, Assertion, Body, Case, reachable, rows, whole, without_message

FILE = re.compile(r"(^|/)[^_./][^/]*_test\.go$")
TEST = re.compile(r"(?!TestMain$)(Test|Fuzz|Example)(?![a-z])")
FAILING = re.compile(r"\w+\.(Errorf?|Fatalf?|Fail|FailNow)\(")
ASSERTING_CALL = re.compile(
    r"(assert|require|is)\.\w+|(assert|check|verify|expect)\w*|Expect\(.*|\w+\.(Equal|NoError)", re.S
)
# A slice or map of cases, or a type of the tests' own that is written as rows.
TABLE = re.compile(r"(\[\.*\]|map\[\w+\])\*?(struct\b|\w*([cC]ase|[tT]est))|\w*([cC]ase|[tT]est)\w*\{(\s|//.*)*+\{")
SKIPPING_CALL = re.compile(r"[\w.()]+\.Skip(f|Now)?")


def cases(path: str, root: Node) -> Iterator[Case]:
    tops = parts_of(root)
    marks = [text_of(node) for node in root.children if re.match(r"//(go:| \+)build ", text_of(node)[:20])]
    yield Case(path, "", root, lambda: _body(*(top for top in tops if top.type == "var_declaration")), is_test=False)
    for top in tops:
        if top.type in ("function_declaration", "method_declaration"):
            name = field_text(top, "name")
            receiver = "".join(f"{word}." for word in re.findall(r"(\w+)\)$", field_text(top, "receiver")))
            standing = int(bool(FILE.search(path)))
            yield Case(path, receiver + name, top, partial(_body, top), bool(TEST.match(name)), standing, marks)


def _body(*tops: Node) -> Body:
    nodes = [node for top in tops for node in descendants(top)]
    found = [assertion for node in nodes for assertion in _assertions(node)]
    ends = [
        node
        for node in nodes
        if text_of(node) == "return"
        and node.type == "return_statement"
        and not any(outer.type == "func_literal" or _fails(outer) for outer in ancestors(node))
    ]
    callees = [field_text(node, "function") for node in nodes if node.type == "call_expression"]
    skips = [f"{callee}()" for callee in callees if SKIPPING_CALL.fullmatch(callee)]
    return Body(found, reachable(found, ends).exits + skips)


def _fails(node: Node) -> bool:
    """Whether it is an `if` that itself fails the test."""
    statements = parts_of(node.child_by_field_name("consequence")) if node.type == "if_statement" else []
    if statements and statements[0].type == "statement_list":
        statements = parts_of(statements[0])
    return any(FAILING.match(text_of(statement)) for statement in statements)


def _assertions(node: Node) -> list[Assertion]:
    if _fails(node):
        parts = tuple(filter(None, map(node.child_by_field_name, ("initializer", "condition"))))
        return [Assertion(node, parts)]
    if (callee := node.child_by_field_name("function")) and ASSERTING_CALL.fullmatch(text_of(callee)):
        return [without_message(node, callee, arguments_of(node))]
    if node.type == "composite_literal" and TABLE.match(text_of(node)):
        return rows(parts_of(node.child_by_field_name("body")))
    if node.type in ("short_var_declaration", "var_spec", "const_spec"):
        names = re.findall(r"\w+", field_text(node, "left") or field_text(node, "name"))
        return [whole(node)] if any(map(EXPECTED.search, names)) else []
    return [whole(node)] if node.type == "comment" and text_of(node).startswith("// Output:") else []
