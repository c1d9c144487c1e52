"""Gathering facts in one walk over a tree, for the languages that are read node by node."""

import hashlib
import re
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, ClassVar, NamedTuple

from tree_sitter import Node, Query, QueryCursor, Tree

from index.languages.facts import (
    UNKNOWN_RECEIVER,
    Arguments,
    Binding,
    Definition,
    Expression,
    Facts,
    Op,
    Reference,
    Scope,
    empty_facts,
)
from patchdiff.syntax.grammars import grammar

DEEPEST_RECURSION = 70
DEEPEST_SCOPE = 400
LONGEST_SIGNATURE = 400
LONGEST_DOCSTRING = 4000
WHITE_SPACE = b" \t\r\n\f\v"
CONTINUATION_BYTE = re.compile(rb"[\x80-\xbf]")
LITERAL_TEXT = re.compile(r"string_(literal_)?(fragment|content)|regex_pattern|heredoc_content|char(acter)?_literal")
TAGGED = re.compile(rb"@(param|return)")
COMMENT_MARKS = re.compile(r"^[ \t]*(/\*+!?|//[/!]?|#|\*(?!/)) ?|[ \t]*\*+/\s*\Z", re.MULTILINE)


class Place(NamedTuple):
    scope: int = 0
    within: int = 0
    # What `this` is here, and the type that a `return` here is expected to give.
    this: Expression = None
    expected: Expression = None
    # Collects what the function around returns.
    returns: list[Expression] | None = None


class Walker:
    """A node goes to the method `on_<its type>`, which gives its value. Without one, its children are visited."""

    _handlers: ClassVar[dict[str, Callable[[Any, Node, Place], Expression]]]

    def __init_subclass__(cls) -> None:
        cls._handlers = {name.removeprefix("on_"): getattr(cls, name) for name in dir(cls) if name.startswith("on_")}

    def __init__(self, language: str, tree: Tree, source: bytes) -> None:
        self.root = tree.root_node
        self.source = source
        self.facts = empty_facts(language, source.count(b"\n") + (not source.endswith(b"\n")))
        self._depth = 0
        self._scope_depths = [0]
        self._postponed: deque[tuple[Node, Place]] = deque()
        self._continuations = [] if source.isascii() else [m.start() for m in CONTINUATION_BYTE.finditer(source)]
        captured = QueryCursor(_comments_and_strings(language)).captures(self.root)
        self._spans = sorted((n.start_byte, n.end_byte, kind) for kind, nodes in captured.items() for n in nodes)
        self._comments = [(end, start) for start, end, kind in self._spans if kind == "comment"]

    @classmethod
    def extract(cls, language: str, tree: Tree, source: bytes) -> Facts:
        walker = cls(language, tree, source)
        walker.visit(walker.root, Place())
        while walker._postponed:
            walker.visit(*walker._postponed.popleft())
        walker.finish()
        walker.facts.definitions[0].fingerprint = walker.fingerprint(0, len(source))
        return walker.facts

    def finish(self) -> None:
        """For what needs the whole file."""

    def visit(self, node: Node | None, at: Place) -> Expression:
        if node is None:
            return None
        if self._depth > DEEPEST_RECURSION:
            # A long chain of `+` or `else if` keeps its references this way, and loses only its value.
            self._postponed.append((node, at))
            return None
        self._depth += 1
        handler = self._handlers.get(node.type)
        value = handler(self, node, at) if handler else self.descend(node, at)
        self._depth -= 1
        return value

    def descend(self, node: Node, at: Place) -> Expression:
        for child in node.named_children:
            self.visit(child, at)
        return None

    def field(self, node: Node, name: str, at: Place) -> Expression:
        return self.visit(node.child_by_field_name(name), at)

    def each(self, node: Node | None, at: Place) -> list[Expression]:
        return [self.visit(child, at) for child in parts(node)]

    def inner(self, node: Node, at: Place) -> Expression:
        """For a node whose value is that of its last child, such as brackets."""
        values = self.each(node, at)
        return values[-1] if values else None

    def block(self, node: Node, at: Place) -> Expression:
        return self.descend(node, self.enter(at))

    def text(self, node: Node | None) -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def brief(self, start: int, end: int) -> str:
        """The text on one line and without its comments."""
        end = min(end, start + 10 * LONGEST_SIGNATURE)
        pieces = []
        first, last = bisect_left(self._comments, (start + 1,)), bisect_left(self._comments, (end + 1,))
        for comment_end, comment_start in self._comments[first:last]:
            pieces.append(self.source[start:comment_start])
            start = comment_end
        text = b" ".join([*pieces, self.source[start:end]]).decode(errors="replace")
        return " ".join(text.split())[:LONGEST_SIGNATURE]

    def position(self, node: Node) -> tuple[int, int]:
        row, column = node.start_point
        if marks := self._continuations:
            column -= bisect_left(marks, node.start_byte) - bisect_left(marks, node.start_byte - column)
        return row + 1, column

    def open_scope(self, kind: str, parent: int, definition: int) -> int:
        depth = self._scope_depths[parent] + 1
        if depth > DEEPEST_SCOPE:
            raise RecursionError
        self._scope_depths.append(depth)
        self.facts.scopes.append(Scope(kind, parent, definition))
        return len(self.facts.scopes) - 1

    def enter(self, at: Place) -> Place:
        # A function's scope is a block too: these languages' closures see names as they stand at that place.
        return Place(self.open_scope("block", at.scope, at.within), *at[1:])

    def bind(self, scope: int, name: str, value: Expression, start: int = 0, certain_until: int = 0) -> None:
        self.facts.scopes[scope].bindings.setdefault(name, []).append(Binding(value, start, certain_until))

    def binder(self, scope: int, name: str) -> int:
        """The nearest scope that binds the name so far, or -1."""
        scopes = self.facts.scopes
        while scope >= 0 and name not in scopes[scope].bindings:
            scope = scopes[scope].parent
        return scope

    def refer(
        self, node: Node, kind: str, at: Place, receiver: Expression = None, arguments: Arguments | None = None
    ) -> int:
        reference = Reference(
            self.text(node), kind, *self.position(node), node.start_byte, at.scope, at.within, receiver, arguments
        )
        self.facts.references.append(reference)
        return len(self.facts.references) - 1

    def define(
        self, name: Node, kind: str, whole: Node, parent: int, body: Node | None = None, called: str = ""
    ) -> int:
        """The signature is what stands between the start of `whole` and `body`."""
        called = called or self.text(name)
        chain = self.facts.definitions[parent].qualified
        if chain.count(".") > DEEPEST_SCOPE:
            raise RecursionError
        last_row, last_column = whole.end_point
        definition = Definition(
            called,
            kind,
            f"{chain}.{called}" if chain else called,
            parent,
            *self.position(name),
            start_line=whole.start_point[0] + 1,
            end_line=last_row + (last_column > 0),
            signature=self.brief(whole.start_byte, body.start_byte if body else whole.end_byte).rstrip(" =;,"),
            docstring=self.comment_before(whole.start_byte),
            fingerprint=self.fingerprint(whole.start_byte, whole.end_byte),
        )
        self.facts.definitions.append(definition)
        return len(self.facts.definitions) - 1

    def comment_before(self, below: int) -> str:
        """The comments on lines of their own directly above that offset, without their marks."""
        lines: list[str] = []
        for number in range(bisect_right(self._comments, (below, below)) - 1, -1, -1):
            end, start = self._comments[number]
            gap = self.source[end - 1 : min(below, end + 200)]
            beside = self.source[max(start - 200, 0) : start].rpartition(b"\n")[2]
            # A comment that lists parameters is about what follows, also across a blank line.
            allowed = 2 if not lines and TAGGED.search(self.source, start, end) else 1
            if below - end > 200 or gap[1:].strip() or gap.count(b"\n") > allowed or beside.strip():
                break
            lines.append(COMMENT_MARKS.sub("", self.source[start:end].decode(errors="replace")).rstrip())
            below = start
            if self.source.startswith(b"/*", start):
                break
        return "\n".join(reversed(lines)).replace("\r", "").strip()[:LONGEST_DOCSTRING]

    def fingerprint(self, start: int, end: int, earlier: str = "") -> str:
        """`earlier` is that of the parts before, for a definition in several parts."""
        digest = hashlib.blake2b(earlier.encode(), digest_size=8)
        for first, last, kind in self._spans[bisect_left(self._spans, (start,)) : bisect_left(self._spans, (end,))]:
            if first >= start:
                digest.update(self.source[start:first].translate(None, WHITE_SPACE))
                if kind == "string":
                    digest.update(self.source[first:last])
                start = last
        digest.update(self.source[start:end].translate(None, WHITE_SPACE))
        return digest.hexdigest()

    def enlist(self, table: str, entry: object) -> int:
        """Adds to one of the lists in `Facts.extra`."""
        entries: list[object] = self.facts.extra.setdefault(table, [])
        entries.append(entry)
        return len(entries) - 1


def parts(node: Node | None) -> list[Node]:
    """Its named children, without comments."""
    return [child for child in node.named_children if not child.is_extra or child.is_error] if node else []


def first_of(node: Node | None, *types: str) -> Node | None:
    return next((child for child in node.children if child.type in types), None) if node else None


def receiver_of(value: Expression) -> Expression:
    return UNKNOWN_RECEIVER if value is None else value


def either(values: Iterable[Expression]) -> Expression:
    alternatives: list[Expression] = []
    for value in values:
        alternatives += value[1:] if isinstance(value, list) and value[0] == Op.UNION else [value]
    return alternatives[0] if len(alternatives) == 1 else [Op.UNION, *alternatives]


@cache
def _comments_and_strings(language: str) -> Query:
    known = grammar(language)
    numbers = range(known.node_kind_count)
    kinds = {known.node_kind_for_id(n) or "" for n in numbers if known.node_kind_is_named(n)}
    patterns = [
        f"({kind}) @comment"
        for kind in kinds
        if re.fullmatch(r"(line_|block_|multiline_|documentation_)?comment", kind)
    ]
    patterns += [f"({kind}) @string" for kind in kinds if LITERAL_TEXT.search(kind) and not kind.startswith("_")]
    return Query(known, "\n".join(patterns))
