"""Which removed line became which added line, and which of its words changed."""

import re
from collections.abc import Sequence
from itertools import accumulate, zip_longest
from typing import NamedTuple

from rapidfuzz import fuzz, process

from patchdiff.edits.lines import Difference, differences
from patchdiff.syntax.markup import MAX_SHOWN_CHARACTERS
from review.diff.markup import Span

WORD = re.compile(r"\w+|\s+|.", re.DOTALL)
LEAST_LIKENESS = 58
# How far down an added line's partner is looked for.
REACH = 40


class Pair(NamedTuple):
    """Lines that stand side by side, by index."""

    old: int | None
    new: int | None
    are_alike: bool = False


def paired(old: Sequence[str], new: Sequence[str], difference: Difference) -> list[Pair]:
    a, old_end, c, new_end = difference
    pairs: list[Pair] = []

    def best(line: str, lines: Sequence[str], start: int, end: int) -> int | None:
        near = lines[start : min(end, start + REACH)]
        found = process.extractOne(line, near, scorer=fuzz.ratio, processor=_gist, score_cutoff=LEAST_LIKENESS)
        return start + found[2] if found and line.strip() else None

    for index in range(a, old_end):
        partner = best(old[index], new, c, new_end)
        if partner is not None and best(new[partner], old, index, old_end) == index:
            pairs += [Pair(*sides) for sides in zip_longest(range(a, index), range(c, partner))]
            pairs.append(Pair(index, partner, True))
            a, c = index + 1, partner + 1
    return pairs + [Pair(*sides) for sides in zip_longest(range(a, old_end), range(c, new_end))]


def _gist(line: str) -> str:
    return line[:MAX_SHOWN_CHARACTERS].strip()


def changed_words(old: str, new: str) -> tuple[list[Span], list[Span]]:
    before, after = (WORD.findall(line[:MAX_SHOWN_CHARACTERS].rstrip("\r\n")) for line in (old, new))
    found = differences(before, after)
    return _spans(before, [edit[:2] for edit in found]), _spans(after, [edit[2:] for edit in found])


def _spans(words: list[str], ranges: list[Span]) -> list[Span]:
    offsets, text = [0, *accumulate(map(len, words))], "".join(words)
    spans: list[Span] = []
    for start, end in ((offsets[first], offsets[last]) for first, last in ranges if first < last):
        # Two changed words with only a space between them read as one change.
        if spans and not text[spans[-1][1] : start].strip():
            start = spans.pop()[0]
        spans.append((start, end))
    return spans
