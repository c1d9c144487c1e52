"""Tests as pytest and unittest collect them."""

import re
from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from review.checks.nodes import ancestors, arguments_of, descendants, field_text, parts_of, text_of
from review.checks.testcases.model import (
    CASES,
    EXPECTED,
    Assertion,
    Body,
    Case,
    reachable,
    rows,
    whole,
    without_message,
)

FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$")
MARK = re.compile(r"\b(skip\w*|xfail|expectedFailure|nottest|importorskip|SkipTest)\b")
SKIPPING_CALL = re.compile(r"(pytest\.)?(skip|xfail|importorskip)|\w+\.skipTest|(\w+\.)?SkipTest")
SKIPPING_PART = re.compile(r"raise [\w.]*SkipTest$|marks\s*=.*\b(skip|xfail)", re.DOTALL)
ASSERTING_CALL = re.compile(r"(^|\.)_?(assert\w*|fail|raises|warns|deprecated_call|(check|verify|expect)(_\w+)?)$")
LITERALS = ("integer", "float", "string", "true", "false")
SEQUENCES = ("list", "tuple", "set")


def cases(path: str, root: Node) -> Iterator[Case]:
    yield Case(path, "", root, partial(_constants, root), is_test=False)
    # Such as `needs_linux = pytest.mark.skipif(...)`.
    aliases = {field_text(node, "left") for node in _assignments(root) if _is_mark(field_text(node, "right"))}
    yield from _within(path, root, "", int(bool(FILE.search(path))) + 1, [], aliases)


def _decorator(node: Node) -> str:
    """Without a comment at the line's end, which the grammar counts as part of it."""
    return "@" + "".join(map(text_of, parts_of(node)))


def _is_mark(expression: str) -> bool:
    return bool(MARK.search(expression.partition("(")[0]))


def _within(path: str, block: Node, prefix: str, standing: int, marks: list[str], aliases: set[str]) -> Iterator[Case]:
    statements = parts_of(block)
    marks = marks + [mark for statement in statements for mark in _block_marks(statement)]
    for statement in statements:
        definition = statement.child_by_field_name("definition") or statement
        name, body = field_text(definition, "name"), definition.child_by_field_name("body")
        decorators = [_decorator(part) for part in parts_of(statement) if part.type == "decorator"]
        own = marks + [text for text in decorators if _is_mark(text) or text[1:] in aliases]
        if definition.type == "class_definition" and body:
            has_bases = field_text(definition, "superclasses").strip("()") not in ("", "object")
            is_collected = has_bases or (
                name.startswith("Test") and not re.search(rb"\n {1,4}def __init__", statement.text or b"")
            )
            yield from _within(path, body, f"{prefix}{name}.", standing - (not is_collected), own, aliases)
        elif definition.type == "function_definition":
            is_test = name.startswith("test") and not any("fixture" in text.partition("(")[0] for text in decorators)
            yield Case(path, prefix + name, statement, partial(_body, statement, definition), is_test, standing, own)
        elif statement.type == "if_statement" and (inner := statement.child_by_field_name("consequence")):
            yield from _within(
                path, inner, prefix, standing, [*marks, f"if {field_text(statement, 'condition')}"], aliases
            )


def _block_marks(statement: Node) -> Iterator[str]:
    if statement.type.endswith("_definition"):
        return
    text = text_of(statement)
    if re.match(r"__test__\s*=\s*False", text) or (text.startswith("pytestmark") and MARK.search(text)):
        yield text
    elif "skip" in text.lower():
        yield from _skips([statement, *descendants(statement)])


def _skips(nodes: list[Node]) -> Iterator[str]:
    for node in nodes:
        if node.type == "call" and SKIPPING_CALL.fullmatch(field_text(node, "function")):
            yield f"{field_text(node, 'function')}()"
        elif node.type in ("raise_statement", "keyword_argument") and SKIPPING_PART.match(text_of(node)):
            yield text_of(node)


def _body(statement: Node, function: Node) -> Body:
    nodes = list(descendants(statement))
    found = [assertion for node in nodes for assertion in _assertions(node)]
    used = {text_of(node) for one in found for node in descendants(one.node) if node.type == "identifier"}
    found += [assertion for node in nodes if node.type == "assignment" for assertion in _expected(node, used)]
    ends = [
        node
        for node in nodes
        if node.type == "return_statement"
        and next(outer for outer in ancestors(node) if outer.type == "function_definition") == function
    ]
    body = reachable(found, ends)
    return Body(body.assertions, [*body.exits, *_skips(nodes), *_overwrites(function, used)])


def _overwrites(function: Node, used: set[str]) -> Iterator[str]:
    """A result that is replaced by a literal before it is checked."""
    computed = set()
    for node in _assignments(function.child_by_field_name("body")):
        name, value = field_text(node, "left"), node.child_by_field_name("right")
        if value and value.type not in LITERALS:
            computed.add(name)
        elif name in computed & used and not EXPECTED.search(name):
            yield f"overwriting `{name}`"


def _assignments(block: Node | None) -> Iterator[Node]:
    for statement in parts_of(block):
        inner = parts_of(statement) if statement.type == "expression_statement" else [statement]
        yield from (node for node in inner if node.type == "assignment")


def _assertions(node: Node) -> list[Assertion]:
    if node.type == "assert_statement":
        return [Assertion(node, tuple(parts_of(node)[:1]))]
    if node.type == "for_statement" and (over := node.child_by_field_name("right")) and over.type in SEQUENCES:
        return rows(parts_of(over))
    if node.type != "call" or not (callee := node.child_by_field_name("function")):
        return []
    if text_of(callee).endswith((".parametrize", "parameterized.expand")):
        tables = arguments_of(node)[text_of(callee).endswith(".parametrize") :][:1]
        return rows(row for table in tables if table.type in SEQUENCES for row in parts_of(table))
    if ASSERTING_CALL.search(text_of(callee)[-80:]):
        arguments = [one for one in arguments_of(node) if field_text(one, "name") != "msg"]
        return [without_message(node, callee, arguments)]
    return []


def _expected(assignment: Node, used: set[str]) -> list[Assertion]:
    name, value = field_text(assignment, "left"), assignment.child_by_field_name("right")
    if value and value.type in SEQUENCES and CASES.search(name):
        return rows(parts_of(value))
    return [whole(assignment)] if value and (EXPECTED.search(name) or (name in used and value.type in LITERALS)) else []


def _constants(root: Node) -> Body:
    return Body([one for node in _assignments(root) for one in _expected(node, set())], [])
