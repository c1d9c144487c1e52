"""Which lines of a definition to show when not all of them fit. Pure. Lines count from 1."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from index.languages.facts import CLASS_KINDS, Definition, Facts
from review.context.words import terms_of

MAX_STATEMENT_LINES = 12
MAX_COMMENT_LINES = 30
OPENING_LINES = 2
BRANCH = re.compile(
    r"^\s*(\}\s*)?(if|elif|else|for|while|try|except|catch|finally|switch|case|match|with|return|raise|throw|yield)\b"
)
DOC_COMMENT = re.compile(r"\s*(//|/\*\*|\*[ /]|\*$)")
RESULT = re.compile(r"\s*return\b")
ASSERTION = re.compile(r"\bassert|\bexpect\b|\braises\(|\bwarns\(|\bshould\b|\brequire\.|\bt\.(Error|Fatal|is|true)")


def ranges_of(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """First and last line of each unbroken run."""
    ranges: list[tuple[int, int]] = []
    first = last = -1
    for number in sorted(numbers):
        if number > last + 1:
            ranges += [(first, last)] if first > 0 else []
            first = number
        last = number
    return [*ranges, (first, last)] if first > 0 else []


def numbers_in(ranges: Iterable[Sequence[int]]) -> set[int]:
    return {number for first, last in ranges for number in range(first, last + 1)}


def spelt(ranges: Iterable[Sequence[int]]) -> str:
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)


def whole(definition: Definition) -> set[int]:
    return set(range(definition.start_line, definition.end_line + 1))


def documented(lines: Sequence[str], definition: Definition) -> set[int]:
    """All of it, with the comment above it, which outside Python is its documentation."""
    first, highest = definition.start_line, max(definition.start_line - MAX_COMMENT_LINES, 1)
    # A file can have definitions and no lines to show, as when it has a NUL far down.
    while highest < first <= len(lines) and DOC_COMMENT.match(lines[first - 2]):
        first -= 1
    return set(range(first, definition.end_line + 1))


def statement(lines: Sequence[str], first: int) -> range:
    """Up to where its round and square brackets close."""
    depth = 0
    for number, line in enumerate(lines[first - 1 : first - 1 + MAX_STATEMENT_LINES], first):
        depth += line.count("(") + line.count("[") - line.count(")") - line.count("]")
        if depth <= 0:
            return range(first, number + 1)
    return range(first, first + 1)


def signature(lines: Sequence[str], definition: Definition) -> set[int]:
    """With its decorators, if those are short."""
    above = range(definition.start_line, definition.line)
    return {*statement(lines, definition.line), *(above if len(above) <= MAX_STATEMENT_LINES else ())}


def summary(lines: Sequence[str], definition: Definition) -> set[int]:
    """The signature, the opening of the docstring or body, and the last `return`."""
    head = signature(lines, definition)
    body = range(max(head) + 1, min(definition.end_line, len(lines)) + 1)
    results = [] if definition.kind in CLASS_KINDS else [at for at in body if RESULT.match(lines[at - 1])]
    return {*head, *body[:OPENING_LINES], *(statement(lines, results[-1]) if results else ())}


def skeleton(lines: Sequence[str], facts: Facts, number: int) -> set[int]:
    """Of a class or a file, the first line of each member. Of a function, its branches and exits."""
    definition = facts.definitions[number]
    head = signature(lines, definition) if number else set()
    if definition.kind in CLASS_KINDS or not number:
        return head | {member.line for member in facts.definitions if member.parent == number}
    return head | _matching(BRANCH, lines, definition)


def assertions(lines: Sequence[str], definition: Definition, also: Collection[int]) -> set[int]:
    """A test's name and fixtures, what it asserts, and the statements that begin on the lines `also`."""
    starts = {*_matching(ASSERTION, lines, definition), *also}
    return signature(lines, definition) | {at for start in starts for at in statement(lines, start)}


def fragment(lines: Sequence[str], start: int, end: int, weights: Mapping[str, float], size: int) -> set[int]:
    """The `size` adjacent lines between `start` and `end` that have the most of the task's terms."""
    worths = [sum(weights.get(term, 0) for term in terms_of(line)) for line in lines[start - 1 : end]]
    totals = [sum(worths[at : at + size]) for at in range(max(len(worths) - size, 0) + 1)]
    most = max(totals)
    best = [at for at, total in enumerate(totals) if total == most][:size]
    first = start + best[len(best) // 2]
    return set(range(first, min(first + size - 1, end) + 1))


def _matching(pattern: re.Pattern[str], lines: Sequence[str], definition: Definition) -> set[int]:
    body = enumerate(lines[definition.line : definition.end_line], definition.line + 1)
    return {number for number, line in body if pattern.search(line)}
