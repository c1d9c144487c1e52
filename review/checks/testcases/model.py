import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from review.checks.nodes import STRINGS, line_of, text_of

EXPECTED = re.compile(r"(?i)(^|_)(expect|want|golden|exp$)|[a-z]Expected")
CASES = re.compile(r"(?i)(cases|examples|table|^tests|vectors)$")
UNARY = re.compile(r"(?i)assert|(assert)?(is)?(not|no)?(ok|true|false|none|nil|error)")
BINARY = re.compile(r"(?i)(assert)?(not|strict|deep|loose)*(equals?|same|in|is|match)")


class Assertion(NamedTuple):
    """What decides whether a test passes: a check, an expected value, or one row of a table of cases."""

    node: Node
    # The nodes that say what is checked, so without a failure's message.
    parts: tuple[Node, ...]
    is_row: bool = False


class Body(NamedTuple):
    assertions: list[Assertion]
    # What can let the test pass whatever the code does.
    exits: list[str]


@dataclass(eq=False)
class Case:
    """A test, or other code in a test file that can hold assertions."""

    path: str
    # With its classes or groups.
    name: str
    node: Node
    read: Callable[[], Body]
    is_test: bool = True
    # How many of the runner's conventions for collecting it are met.
    standing: int = 0
    # What keeps it from running or from counting, whether on it, its group or its file.
    marks: list[str] = field(default_factory=list)

    @property
    def line(self) -> int:
        return line_of(self.node)

    @cached_property
    def text(self) -> str:
        return text_of(self.node)

    @cached_property
    def body(self) -> Body:
        return self.read()


def whole(node: Node) -> Assertion:
    return Assertion(node, (node,))


def without_message(call: Node, callee: Node, arguments: list[Node]) -> Assertion:
    """A string after the operands of a known assertion only words its failure."""
    name = text_of(callee).rpartition(".")[2]
    operands = 1 if UNARY.fullmatch(name) else 2 if BINARY.fullmatch(name) else len(arguments)
    # Go's assertions take the running test first.
    operands += text_of(next(iter(arguments), None)) == "t" and call.type != "call"
    has_message = arguments[operands:] and arguments[operands].type in STRINGS
    return Assertion(call, (callee, *(arguments[:operands] if has_message else arguments)))


def rows(nodes: Iterable[Node]) -> list[Assertion]:
    return [Assertion(node, (node,), is_row=True) for node in nodes]


def reachable(assertions: list[Assertion], ends: list[Node]) -> Body:
    """`ends` are the test's own return statements."""
    last = max((assertion.node.start_byte for assertion in assertions), default=0)
    return Body(assertions, ["an early return" for end in ends if end.end_byte <= last])
