"""Which lines differ between two versions, and how they group into hunks."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.distance import Indel

# The minimal diff needs one bit for each pair of lines; beyond this, the files are compared piece by piece.
MAX_LINE_PAIRS = 400_000_000
PIECE_LINES = 4_000


class Difference(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def differences(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Difference]:
    numbers: dict[Hashable, int] = {}
    a, b = ([numbers.setdefault(line, len(numbers)) for line in side] for side in (old, new))
    found: list[Difference] = []
    for step in _steps(a, b):
        if found and (found[-1].old_end, found[-1].new_end) == (step.old_start, step.new_start):
            found[-1] = found[-1]._replace(old_end=step.old_end, new_end=step.new_end)
        else:
            found.append(step)
    return found


def _steps(a: list[int], b: list[int]) -> Iterator[Difference]:
    for (i, j), (i_end, j_end) in pairwise(_cuts(a, b)):
        if a[i:i_end] != b[j:j_end]:
            for step in Indel.opcodes(a[i:i_end], b[j:j_end]):
                if step.tag != "equal":
                    yield Difference(i + step.src_start, i + step.src_end, j + step.dest_start, j + step.dest_end)


def _cuts(a: list[int], b: list[int]) -> Iterator[tuple[int, int]]:
    """Pairs of positions that part both sides into pieces small enough for a minimal diff."""
    landmarks = _landmarks(a, b) if len(a) * len(b) > MAX_LINE_PAIRS else []
    for (i, j), (i_end, j_end) in pairwise([(0, 0), *landmarks, (len(a), len(b))]):
        yield i, j
        if (i_end - i) * (j_end - j) <= MAX_LINE_PAIRS:
            continue
        while i < i_end and j < j_end and a[i] == b[j]:
            i, j = i + 1, j + 1
        while i < i_end and j < j_end and a[i_end - 1] == b[j_end - 1]:
            i_end, j_end = i_end - 1, j_end - 1
        pieces = max(i_end - i, j_end - j) // PIECE_LINES + 1
        for piece in range(pieces + 1):
            yield i + (i_end - i) * piece // pieces, j + (j_end - j) * piece // pieces
    yield len(a), len(b)


def _landmarks(a: list[int], b: list[int]) -> list[tuple[int, int]]:
    """The most lines that stand once on each side and in the same order, as in a patience diff."""
    in_a, in_b = Counter(a), Counter(b)
    place = {line: j for j, line in enumerate(b) if in_a[line] == in_b[line] == 1}
    pairs = [(i, place[line]) for i, line in enumerate(a) if line in place]
    ends: list[int] = []
    lengths = []
    for _, j in pairs:
        length = bisect_left(ends, j)
        ends[length : length + 1] = [j]
        lengths.append(length)
    chosen: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(chosen) - 1:
            chosen.append(pair)
    return chosen[::-1]


class Line(NamedTuple):
    """A line of a hunk, by its index on each side that has it."""

    old: int | None
    new: int | None


def hunks(old: Sequence[Hashable], new: Sequence[Hashable], context: int = 3) -> list[list[Line]]:
    groups: list[list[Difference]] = []
    for difference in differences(old, new):
        if groups and difference.old_start - groups[-1][-1].old_end <= 2 * context:
            groups[-1].append(difference)
        else:
            groups.append([difference])
    return [_hunk_lines(group, len(old), context) for group in groups]


def _hunk_lines(group: list[Difference], old_length: int, context: int) -> list[Line]:
    lines = []
    position = max(group[0].old_start - context, 0)
    for old_start, old_end, new_start, new_end in group:
        lines += [Line(index, index + new_start - old_start) for index in range(position, old_start)]
        lines += [Line(index, None) for index in range(old_start, old_end)]
        lines += [Line(None, index) for index in range(new_start, new_end)]
        position = old_end
    shift = group[-1].new_end - position
    return lines + [Line(index, index + shift) for index in range(position, min(position + context, old_length))]
