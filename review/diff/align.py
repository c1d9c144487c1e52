"""Which lines changed, chosen for a reader: the shortest diff often pairs blank lines of unrelated functions."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from patchdiff.edits.lines import Difference, differences


def readable_differences(old: Sequence[str], new: Sequence[str]) -> list[Difference]:
    if old == new:
        return []
    fences = [(-1, -1), *_landmarks(old, new), (len(old), len(new))]
    found = []
    for (old_start, new_start), (old_end, new_end) in pairwise(fences):
        before, after = old[old_start + 1 : old_end], new[new_start + 1 : new_end]
        for a, b, c, d in differences(before, after) if before != after else ():
            found.append(Difference(a + old_start + 1, b + old_start + 1, c + new_start + 1, d + new_start + 1))
    return _slid(found, old, new)


def _landmarks(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The places of the lines that occur once on each side, as far as they keep their order."""
    in_old, in_new = Counter(old), Counter(new)
    unique = {line for line, count in in_old.items() if count == 1 == in_new[line] and line.strip()}
    olds, news = ([index for index, line in enumerate(side) if line in unique] for side in (old, new))
    for a, b, c, d in reversed(differences([old[index] for index in olds], [new[index] for index in news])):
        del olds[a:b], news[c:d]
    return list(zip(olds, news, strict=True))


def _slid(found: list[Difference], old: Sequence[str], new: Sequence[str]) -> list[Difference]:
    """An insertion or deletion among repeated lines can stand in several places. Take the one that reads as a unit."""
    slid: list[Difference] = []
    for index, difference in enumerate(found):
        a, b, c, d = difference
        if a == b or c == d:
            lines, start, end = (new, c, d) if a == b else (old, a, b)
            room_above = a - (slid[-1].old_end if slid else 0)
            room_below = (found[index + 1].old_start if index + 1 < len(found) else len(old)) - b
            up = down = 0
            while up < room_above and lines[start - up - 1] == lines[end - up - 1]:
                up += 1
            while down < room_below and lines[start + down] == lines[end + down]:
                down += 1
            if slid and up == room_above:
                shift = -up
            else:
                shift = min((_awkwardness(lines, start + by, end + by), -by, by) for by in range(-up, down + 1))[2]
            a, b, c, d = (place + shift for place in difference)
        if slid and slid[-1].old_end == a:
            a, _, c, _ = slid.pop()
        slid.append(Difference(a, b, c, d))
    return slid


def _awkwardness(lines: Sequence[str], start: int, end: int) -> tuple[bool, int]:
    first = lines[start]
    return bool(lines[end - 1].strip()) and end < len(lines), len(first) - len(first.lstrip()) if first.strip() else 99


class Followed(NamedTuple):
    """Lines count from 1, and `end` is included."""

    start: int
    end: int
    # Whether these are still the very lines that were followed.
    is_intact: bool


def follow(old: Sequence[str], new: Sequence[str], start: int, end: int) -> Followed | None:
    """Where lines of `old` are in `new`: the same lines, even if moved, or else what took their place."""
    if not new or end > len(old):
        return None
    first, last, wanted = start - 1, end, old[start - 1 : end]
    for a, b, c, d in readable_differences(old, new):
        if b <= start - 1:
            first = start - 1 + d - b
        elif a <= start - 1:
            first = c
        if a < end:
            last = d + max(end - b, 0)
    if new[first:last] == wanted:
        return Followed(first + 1, last, True)
    if len(copies := _places(wanted, new)) == 1 == len(_places(wanted, old)) and "".join(wanted).strip():
        return Followed(copies[0] + 1, copies[0] + len(wanted), True)
    first = min(first, len(new) - 1)
    return Followed(first + 1, max(last, first + 1), False)


def _places(wanted: Sequence[str], lines: Sequence[str]) -> list[int]:
    return [at for at, line in enumerate(lines) if line == wanted[0] and lines[at : at + len(wanted)] == wanted]


def rebased(old_base: Sequence[str], edited: Sequence[str], new_base: Sequence[str]) -> list[str]:
    """`edited`, with what the base gained meanwhile. Where both touch a line the edit stays, so the clash shows."""
    own = readable_differences(old_base, edited)
    lines = list(edited)
    for a, b, c, d in reversed(readable_differences(old_base, new_base)):
        if not any((a < edit.old_end and edit.old_start < b) or (a, b) == edit[:2] for edit in own):
            shift = next((edit.new_end - edit.old_end for edit in reversed(own) if edit.old_end <= a), 0)
            lines[a + shift : b + shift] = new_base[c:d]
    return lines
