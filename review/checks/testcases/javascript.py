"""Tests as Jest, Vitest, Mocha, tape, AVA and Node's own runner declare them."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from review.checks.nodes import STRINGS, ancestors, arguments_of, descendants, field_text, parts_of, text_of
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

FILE = re.compile(r"[._-](test|spec|cy)\.[cm]?[jt]sx?$|(^|/)(__tests__/|test\.[cm]?[jt]s$)")
FUNCTIONS = ("arrow_function", "function_expression", "function", "function_declaration", "method_definition")
# By convention `t` is the running test, and `st` or `t2` a nested one.
HANDLE = r"(?:s*\d?t+\d?|tap)"
DECLARING = re.compile(
    rf"(?:{HANDLE}\.(?=test|skip|todo|only)|(?=[xf]?(?:it|test|specify|describe|suite|context)\b))[\w.]+"
)
GROUP = re.compile(r"\b[xf]?(describe|suite|context)\b")
HOOK = re.compile(r"\.(before|after|use|extend|step|set)")
MARK = re.compile(r"^x|\.(skip|todo|skipIf|runIf|fails|failing|fixme)\b")
FOCUS = re.compile(r"^f(it|describe)\b|\.only\b")
SKIPPING_CALL = re.compile(rf"(this|ctx|context|test|{HANDLE})\.(skip|todo|fixme)|pending|skip")
ASSERTING = re.compile(
    rf"(?!expect\.assertions)(expect|assert|check|verify)\w*\b|{HANDLE}\.(assert\.)?((not|strict|deep|loose)*"
    r"(equals?|same|ok|match|is|has|throws|rejects)\w*|error|ifError|true|truthy|false|falsy|fail|not|type|like|regex"
    r"|doesNot\w+|snapshot|resolves)\b",
    re.IGNORECASE,
)
CHAINED = re.compile(r"\.should\b|\.expect$")
LINKS = ("call_expression", "member_expression")


def cases(path: str, root: Node, calls: list[Node]) -> Iterator[Case]:
    declared = {call.id: (call, callee) for call in calls if (callee := _declarer(call))}
    focused = [call for call, callee in declared.values() if FOCUS.search(callee)]
    yield Case(path, "", root, partial(_body, root, set(declared)), is_test=False)
    seen: Counter[str] = Counter()
    for call, callee in declared.values():
        chain = [declared[node.id] for node in [call, *ancestors(call)] if node.id in declared][::-1]
        name = ".".join(_title(outer) for outer, _ in chain)
        seen[name] += 1
        marks = [mark for outer, declarer in chain for mark in _marks(outer, declarer)]
        if focused and not any(_overlap(call, other) for other in focused):
            marks.append("`.only` on another test")
        name += f" ({seen[name]})" if seen[name] > 1 else ""
        read = partial(_body, call, set(declared))
        yield Case(path, name, call, read, not GROUP.search(callee), int(bool(FILE.search(path))), marks)


def _overlap(one: Node, other: Node) -> bool:
    return one.start_byte < other.end_byte and other.start_byte < one.end_byte


def _declarer(call: Node) -> str:
    """Such as "it.skip" or "test.each", if the call declares a test or a group."""
    callee = call.child_by_field_name("function")
    if callee and callee.type == "call_expression":
        callee = callee.child_by_field_name("function")
    name = text_of(callee) if callee and callee.end_byte - callee.start_byte < 40 else ""
    if not DECLARING.fullmatch(name) or HOOK.search(name) or (call.parent and call.parent.type == "call_expression"):
        return ""
    arguments = arguments_of(call)
    is_titled = arguments and arguments[0].type in STRINGS and (len(arguments) > 1 or name.endswith(".todo"))
    return name if is_titled or any(argument.type in FUNCTIONS for argument in arguments) else ""


def _title(call: Node) -> str:
    first = arguments_of(call)[0]
    return "" if first.type in FUNCTIONS else text_of(first).strip("'\"`").replace("\\", "")


def _marks(call: Node, declarer: str) -> Iterator[str]:
    if MARK.search(declarer):
        yield declarer
    for options in arguments_of(call):
        for option in parts_of(options) if options.type == "object" else ():
            if re.match(r"(skip|todo|fails)\b(?!: false)", text_of(option)):
                yield text_of(option)


def _body(top: Node, declared: set[int]) -> Body:
    nodes = list(descendants(top, declared))
    found = [_assertion(node) for node in nodes if _is_assertion(node)]
    found += [assertion for node in nodes for assertion in _expected(node)]
    own = next((one for one in arguments_of(top) if one.type in FUNCTIONS), None)
    ends = [
        node
        for node in nodes
        if node.type == "return_statement" and next((n for n in ancestors(node) if n.type in FUNCTIONS), top) == own
    ]
    callees = [field_text(node, "function") for node in nodes if node.type == "call_expression"]
    body = reachable(found, ends)
    return Body(found, body.exits + [f"{callee}()" for callee in callees if SKIPPING_CALL.fullmatch(callee)])


def _assertion(node: Node) -> Assertion:
    callee = node.child_by_field_name("function")
    is_plain = callee and "(" not in text_of(callee) and arguments_of(node)
    return without_message(node, callee, arguments_of(node)) if callee and is_plain else whole(node)


def _is_assertion(node: Node) -> bool:
    """The whole of a chain such as `expect(a).not.toBe(b)`."""
    if node.type not in LINKS or not node.parent or node.parent.type in LINKS:
        return False
    if node.type == "member_expression" and node.parent.type != "expression_statement":
        return False
    callee = text_of(node.child_by_field_name("function") or node)
    return bool(ASSERTING.match(callee) or CHAINED.search(callee))


def _expected(node: Node) -> list[Assertion]:
    if node.type == "call_expression" and field_text(node, "function").endswith((".each", ".for")):
        tables = arguments_of(node)
        return rows(parts_of(tables[0])) if tables and tables[0].type == "array" else [whole(node)]
    if node.type == "variable_declarator" and (value := node.child_by_field_name("value")):
        name = field_text(node, "name")
        if value.type == "array" and CASES.search(name):
            return rows(parts_of(value))
        if name.isidentifier() and name != "expect" and EXPECTED.search(name):
            return [whole(node)]
    return []
