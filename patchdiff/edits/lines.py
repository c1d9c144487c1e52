"""Which lines differ between two versions, and how they group into hunks."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

# The minimal diff needs one bit for each pair of lines; beyond this, a method in linear memory takes over.
MAX_LINE_PAIRS = 400_000_000


class Difference(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def differences(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Difference]:
    numbers: dict[Hashable, int] = {}
    a, b = ([numbers.setdefault(line, len(numbers)) for line in side] for side in (old, new))
    method = Indel if len(a) * len(b) <= MAX_LINE_PAIRS else Levenshtein
    found: list[Difference] = []
    for step in method.opcodes(a, b):
        if step.tag == "equal":
            continue
        if found and (found[-1].old_end, found[-1].new_end) == (step.src_start, step.dest_start):
            found[-1] = found[-1]._replace(old_end=step.src_end, new_end=step.dest_end)
        else:
            found.append(Difference(step.src_start, step.src_end, step.dest_start, step.dest_end))
    return found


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
