"""What takes all of a change's files to know: their sizes, which are noise, and where code moved."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from review.diff.files import FileDiff
from review.diff.noise import noise_in

LEAST_MOVED_LINES = 3
LEAST_MOVED_CHARACTERS = 50
# A line that was removed more often than this says nothing about where it went.
MOST_SOURCES = 20
MOST_LINES_SEARCHED = 400_000


class Size(NamedTuple):
    added: int
    removed: int
    # Why the file starts folded; empty if it does not.
    noise: str


class Move(NamedTuple):
    """Paths are the files' new ones, and lines count from 1."""

    source: str
    source_line: int
    destination: str
    destination_line: int
    length: int


class Survey(NamedTuple):
    sizes: dict[str, Size]
    moves: list[Move]

    @property
    def added(self) -> int:
        return sum(size.added for size in self.sizes.values())

    @property
    def removed(self) -> int:
        return sum(size.removed for size in self.sizes.values())


class Run(NamedTuple):
    """Consecutive changed lines, without their indentation."""

    path: str
    difference: int
    start: int
    lines: list[str]


def survey(diffs: Iterable[tuple[str, FileDiff]]) -> Survey:
    sizes, removed, added, room = {}, [], [], MOST_LINES_SEARCHED
    for path, diff in diffs:
        size = sizes[path] = Size(diff.added, diff.removed, noise_in(path, diff))
        if not size.noise and size.added + size.removed <= room:
            room -= size.added + size.removed
            for number, (a, b, c, d) in enumerate(diff.differences):
                removed.append(Run(path, number, a + 1, [line.strip() for line in diff.old[a:b]]))
                added.append(Run(path, number, c + 1, [line.strip() for line in diff.new[c:d]]))
    return Survey(sizes, _moves(removed, added))


def _moves(removed: list[Run], added: list[Run]) -> list[Move]:
    sources: dict[str, list[tuple[Run, int]]] = defaultdict(list)
    for run in removed:
        for index, line in enumerate(run.lines):
            sources[line].append((run, index))
    moves = []
    for run in added:
        at = 0
        while at < len(run.lines):
            candidates = sources.get(run.lines[at], []) if run.lines[at] else []
            # Lines that stay in their place were indented, not moved.
            matches = [
                Move(source.path, source.start + index, run.path, run.start + at, _shared(source, index, run, at))
                for source, index in (candidates if len(candidates) <= MOST_SOURCES else [])
                if source[:2] != run[:2]
            ]
            move = max(matches, key=lambda match: match.length, default=None)
            lines = [line for line in run.lines[at : at + move.length] if line] if move else []
            if move and len(lines) >= LEAST_MOVED_LINES and sum(map(len, lines)) >= LEAST_MOVED_CHARACTERS:
                moves.append(move)
                at += move.length
            else:
                at += 1
    return moves


def _shared(source: Run, index: int, run: Run, at: int) -> int:
    length, most = 0, min(len(source.lines) - index, len(run.lines) - at)
    while length < most and source.lines[index + length] == run.lines[at + length]:
        length += 1
    return length
