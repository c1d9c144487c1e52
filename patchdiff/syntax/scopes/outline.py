"""From the definitions in a syntax tree to scopes: nesting, attached comments, decorators and commas."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import accumulate

from tree_sitter import Node

from patchdiff.syntax.grammars import COMMENTS, nodes_of
from patchdiff.syntax.scopes.data import NUMBERED
from patchdiff.syntax.scopes.model import FUNCTIONS, Body, Scope
from patchdiff.syntax.scopes.rules import Definition, Rules, text_of

TYPES = frozenset({"class", "struct", "interface", "trait", "impl", "enum", "object"})
LOCALS = frozenset({"variable", "constant", "declaration"})
# These speak about the file or the enclosing module, whatever stands below them.
ABOUT_THE_FILE = re.compile(
    rb"#!|//!|/\*!(?!\s)|///\s*<reference|#\s*(?:frozen_string_literal|typed|yaml-language-server):|#.*coding[:=]"
    rb"|(?i:[\s\S]*?(?:\bcopyright\b|SPDX-License|\blicensed under\b))"
)
SPACE = re.compile(rb"\s*")
BLANKS = re.compile(rb"[ \t]*")
LINE_END = re.compile(rb"[ \t]*$", re.MULTILINE)
WHITE = b" \t\r\n\f"


class Surroundings:
    """The comments and decorators of a file, by where they start and end."""

    def __init__(self, source: bytes, nodes: list[Node]) -> None:
        self.source = source
        self.comment_ends: dict[int, int] = {}
        self.decorator_ends: dict[int, int] = {}
        for node in nodes:
            ends = self.comment_ends if node.type in COMMENTS else self.decorator_ends
            ends.setdefault(node.start_byte, self.before_space(node.end_byte))
        self.comment_starts = {end: start for start, end in self.comment_ends.items()}
        self.decorator_starts = {end: start for start, end in self.decorator_ends.items()}

    def before_space(self, offset: int) -> int:
        while offset and self.source[offset - 1] in WHITE:
            offset -= 1
        return offset

    def after(self, pattern: re.Pattern[bytes], offset: int) -> int:
        found = pattern.match(self.source, offset)
        return found.end() if found else offset

    def code_before(self, offset: int) -> int:
        while (offset := self.before_space(offset)) in self.comment_starts:
            offset = self.comment_starts[offset]
        return offset

    def code_after(self, offset: int) -> int:
        while (offset := self.after(SPACE, offset)) in self.comment_ends:
            offset = self.comment_ends[offset]
        return offset

    def column(self, offset: int) -> int:
        return offset - self.source.rfind(b"\n", 0, offset) - 1

    def with_decorators(self, offset: int) -> int:
        while (end := self.code_before(offset)) in self.decorator_starts:
            offset = self.decorator_starts[end]
        return offset

    def past_decorators(self, offset: int) -> int:
        while offset in self.decorator_ends:
            offset = self.code_after(self.decorator_ends[offset])
        return offset

    def with_comments(self, start: int) -> int:
        """Comments on lines of their own, with no blank line below them, are about the definition."""
        lead = start
        while (end := self.before_space(lead)) in self.comment_starts and self.source.count(b"\n", end, lead) < 2:
            above = self.comment_starts[end]
            code = self.before_space(above)
            shares_line = code and b"\n" not in self.source[code:above]
            if shares_line or (self.source[above] == ord("#") and self.column(above) > self.column(start)):
                break
            if ABOUT_THE_FILE.match(self.source, above, end):
                return start
            lead = above
        return lead

    def with_inner_comments(self, end: int, column: int) -> int:
        """A block that only indentation closes keeps the comments that are indented like its content."""
        while (start := self.after(SPACE, end)) in self.comment_ends and self.column(start) > column:
            end = self.comment_ends[start]
        return end

    def tail(self, end: int, marks: bytes) -> int:
        """Past the comma or semicolon and the remark that follow on the same line."""
        at = self.after(BLANKS, end)
        if at < len(self.source) and self.source[at] in marks:
            end = at + 1
        remark_end = self.comment_ends.get(self.after(BLANKS, end))
        ends_line = remark_end and LINE_END.match(self.source, remark_end)
        return remark_end if remark_end and ends_line else end

    def comma_at(self, offset: int) -> int | None:
        return offset if offset >= 0 and self.source[offset : offset + 1] == b"," else None


def outline(language: str, rules: Rules, source: bytes, root: Node) -> list[Scope]:
    nodes = nodes_of(language, root, frozenset({*rules.kinds, *rules.decorators, *rules.name_lists, *COMMENTS}))
    around = Surroundings(source, [node for node in nodes if node.type in rules.decorators or node.type in COMMENTS])
    to_text = _code_point_offsets(source)
    scopes = []
    enclosing: list[Definition] = []
    numbers: Counter[int] = Counter()
    for node, found in sorted(_definitions(rules, nodes), key=lambda pair: pair[0].start_byte):
        while enclosing and enclosing[-1].node.end_byte <= node.start_byte:
            enclosing.pop()
        parent = enclosing[-1] if enclosing else None
        if parent and parent.kind in FUNCTIONS and found.kind in LOCALS:
            continue
        if found.names is NUMBERED:
            holder = parent.node.id if parent else 0
            found.names = (str(numbers[holder]),)
            numbers[holder] += 1
        found.kind = _kind_within(found, parent, language)
        found.names = (*(parent.names if parent else ()), *found.names)
        enclosing.append(found)
        scopes.append(_scope(found, around, to_text))
    return scopes


def _definitions(rules: Rules, nodes: list[Node]) -> Iterator[tuple[Node, Definition]]:
    for node in nodes:
        if node.type in rules.kinds:
            if found := rules.read(node, rules.kinds[node.type]):
                yield node, found
        elif node.type in rules.name_lists:
            for name in node.children_by_field_name("name"):
                yield name, Definition((text_of(name).strip("\"'"),), "constant", name, name, listed=True)


def _kind_within(found: Definition, parent: Definition | None, language: str) -> str:
    in_type = parent is not None and (parent.kind in TYPES or (language, parent.kind) == ("ruby", "module"))
    if found.kind == "function" and (in_type or (language == "cpp" and len(found.names) > 1)):
        names = (*(parent.names if parent else ()), *found.names)
        return "constructor" if language == "cpp" and names[-1] == names[-2] else "method"
    return "field" if found.kind == "variable" and in_type else found.kind


def _scope(found: Definition, around: Surroundings, to_text: Callable[[int], int]) -> Scope:
    outer, body = found.outer or found.node, found.body
    start = around.with_decorators(outer.start_byte)
    end = around.before_space(found.end or outer.end_byte)
    if body and body.style == "lines":
        if b"\n" in around.source[body.start : end]:
            end = around.with_inner_comments(end, around.column(start))
        body = body._replace(end=max(end, body.start))
    head = min(around.past_decorators(start), found.name.start_byte)
    core = max(head, found.node.start_byte)
    tail = around.tail(end, b"," if found.listed else b",;")
    commas = (around.comma_at(around.code_before(start) - 1), around.comma_at(around.code_after(end)))
    before, after = (to_text(comma) if found.listed and comma is not None else None for comma in commas)
    return Scope(
        found.names,
        found.kind,
        lead=to_text(around.with_comments(start)),
        start=to_text(start),
        head=to_text(head),
        core=to_text(core),
        end=to_text(end),
        tail=to_text(tail),
        name_at=to_text(found.name.start_byte),
        body=body and Body(to_text(body.start), to_text(min(body.end, end)), body.style),
        listed=found.listed,
        comma_before=before,
        comma_after=after,
        filler=found.filler,
        implied=found.implied,
        damaged=outer.has_error,
    )


def _code_point_offsets(source: bytes) -> Callable[[int], int]:
    if source.isascii():
        return int
    runs = list(re.finditer(rb"[\x80-\xbf]+", source))
    ends, extra = [run.end() for run in runs], [0, *accumulate(len(run[0]) for run in runs)]
    return lambda offset: offset - extra[bisect_right(ends, offset)]
