"""Where a hunk goes. Its context must match exactly, at the stated line or at one place only."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from patchdiff.edits.patches.budget import Budget
from patchdiff.edits.patches.misfits import MAX_CANDIDATES
from patchdiff.edits.patches.model import ADDED, Hunk


class Finder:
    """Searches a file's lines from the rarest line of a hunk, so that the cost does not grow with the file."""

    def __init__(self, lines: list[bytes], budget: Budget) -> None:
        budget.spend(len(lines))
        self.lines, self.budget = lines, budget

    def places(self, hunk: Hunk, after: int = 0) -> list[int]:
        """The starts that fit. Among several, those from line `after` on are meant, if there are any."""
        old = hunk.side(ADDED)
        return self._places(hunk, old, after) or (self._places(hunk, old[: -hunk.gap], after) if hunk.gap else [])

    def _places(self, hunk: Hunk, old: list[bytes], after: int) -> list[int]:
        end = len(self.lines) - len(old)
        if hunk.at_end:
            return [end] if self._fits(old, end) and (old or hunk.start in (None, end)) else []
        if hunk.start is not None and self._fits(old, hunk.start):
            return [hunk.start]
        if hunk.anchors:
            return self._anchored(hunk.anchors, old, after)
        if not old:
            return [] if hunk.start is not None else sorted({0, end})
        return self._search(old, after, end + 1) or (self._search(old, 0, after) if after else [])

    def _fits(self, old: list[bytes], start: int) -> bool:
        self.budget.spend(4 + len(old) // 8)
        return 0 <= start <= len(self.lines) and self.lines[start : start + len(old)] == old

    @cached_property
    def _numbers(self) -> dict[bytes, list[int]]:
        numbers = defaultdict(list)
        for number, line in enumerate(self.lines):
            numbers[line].append(number)
        return numbers

    def _search(self, old: list[bytes], low: int, high: int) -> list[int]:
        """Starts from `low` up to `high`: one more than a refusal lists, at most."""
        self.budget.spend(len(old))
        offset = min(range(len(old)), key=lambda index: len(self._numbers.get(old[index], ())))
        numbers = self._numbers.get(old[offset], [])
        within = range(bisect_left(numbers, low + offset), bisect_left(numbers, high + offset))
        starts = (numbers[index] - offset for index in within)
        return list(islice((start for start in starts if self._fits(old, start)), MAX_CANDIDATES + 1))

    def _anchored(self, anchors: list[bytes], old: list[bytes], after: int) -> list[int]:
        """What is indented under an anchor comes first; failing that, anything further down."""
        heads = self.anchor_lines(anchors)
        if not old:
            found = [head + 1 for head in heads]
        else:
            inside = (self._search(old, head, self._block_ends[head] + 1) for head in heads)
            found = sorted({start for starts in inside for start in starts})
            if heads and not found:
                found = self._search(old, heads[0], len(self.lines))
        return [start for start in found if start >= after] or found

    def anchor_lines(self, anchors: list[bytes]) -> list[int]:
        """The lines that the last anchor names, each within or below what the ones before it name."""
        heads: list[int] = []
        for depth, anchor in enumerate(anchors):
            named = sorted(self._named_by(anchor))
            self.budget.spend(4 * (len(named) + len(heads)))
            if depth and heads:
                ranges = ((bisect_left(named, h + 1), bisect_left(named, self._block_ends[h])) for h in heads)
                inside = sorted({line for low, high in ranges for line in self._paid(named[low:high])})
                named = inside or named[bisect_left(named, heads[0] + 1) :]
            if not named:
                return []
            heads = named
        return heads

    def _paid(self, numbers: list[int]) -> list[int]:
        self.budget.spend(len(numbers))
        return numbers

    @cached_property
    def _stripped(self) -> list[tuple[bytes, int]]:
        return sorted((line.strip(), number) for number, line in enumerate(self.lines))

    def _named_by(self, anchor: bytes) -> list[int]:
        """The lines equal to `anchor` but for indentation; failing that, those it begins, as `def run` does."""
        begun = list(self._beginning_with(anchor))
        equal = [number for rest, number in begun if not rest]
        return equal or [number for rest, number in begun if not (anchor[-1:] + rest).replace(b"_", b"a").isalnum()]

    def _beginning_with(self, anchor: bytes) -> Iterator[tuple[bytes, int]]:
        for index in range(bisect_left(self._stripped, (anchor, 0)), len(self._stripped)):
            line, number = self._stripped[index]
            if not line.startswith(anchor):
                return
            self.budget.spend(4)
            yield line[len(anchor) : len(anchor) + 1], number

    @cached_property
    def _block_ends(self) -> list[int]:
        """For each line, the next filled one that is indented no deeper, and does not just carry on its header."""
        ends = [len(self.lines)] * len(self.lines)
        open_lines: list[tuple[int, int]] = []
        for number, line in enumerate(self.lines):
            if not (text := line.lstrip()) or text.startswith((b")", b"{")):
                continue
            indent = len(line) - len(text)
            while open_lines and open_lines[-1][0] >= indent:
                ends[open_lines.pop()[1]] = number
            open_lines.append((indent, number))
        return ends
