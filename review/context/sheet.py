"""A payload in the making: which lines it shows and why, what they cost, and its text.

A file appears once, with its lines in order, so no line is shown twice and every gap is declared.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from patchdiff.canonical import storable
from patchdiff.receipts import estimate_tokens
from patchdiff.wording import counted
from review.context.pruning import ranges_of
from review.context.sources import Sources

# A gap with no more characters than this is cheaper to show than to declare.
SHORT_GAP = 40


class Piece(NamedTuple):
    path: str
    lines: Iterable[int]
    layer: str
    # "whole", "summary", "skeleton", "assertions", "fragment" or "signature".
    form: str
    why: str
    symbol: str = ""
    # The file of the code that it calls or tests.
    follows: str = ""


@dataclass
class _File:
    follows: str
    shown: set[int] = field(default_factory=set)
    gap_tokens: int = 0
    pieces: list[dict[str, Any]] = field(default_factory=list)


def heading(title: str) -> str:
    return f"\n=== {storable(title)} ===\n"


def _gap(first: int, last: int) -> str:
    return f"[{counted(last - first + 1, 'line')} left out: {first}{f'-{last}' if last > first else ''}]\n"


@lru_cache(maxsize=10_000)
def _gap_tokens(first: int, last: int) -> int:
    return estimate_tokens(_gap(first, last))


def _gaps(shown: set[int], length: int) -> list[tuple[int, int]]:
    ranges = ranges_of(shown)
    firsts, lasts = [1, *(last + 1 for _, last in ranges)], [*(first - 1 for first, _ in ranges), length]
    return [(first, last) for first, last in zip(firsts, lasts, strict=True) if first <= last]


class Sheet:
    def __init__(self, sources: Sources, repository: str = "") -> None:
        """`repository` names one that is not the pack's own."""
        self.sources, self.repository = sources, repository
        self.used = Counter[str]()
        self._files: dict[str, _File] = {}

    @property
    def paths(self) -> list[str]:
        """As they were added, except that a file of callers or tests comes right after its code, tests last."""
        followers: dict[str, list[str]] = {}
        for path, file in self._files.items():
            is_placed = file.follows in self._files and not self._files[file.follows].follows
            followers.setdefault(file.follows if is_placed else "", []).append(path)
        return [
            path
            for leader in sorted(followers.get("", ()), key=self._holds_tests)
            for path in [leader, *sorted(followers.get(leader, ()), key=self._holds_tests)]
        ]

    def _holds_tests(self, path: str) -> bool:
        return self.sources.index.provenance(path) == "test"

    def shows(self, path: str, lines: Iterable[int]) -> bool:
        return path in self._files and self._files[path].shown.issuperset(lines)

    def add(self, piece: Piece, room: float = float("inf")) -> bool:
        """Whether its lines are in the payload now. They are added only if that takes at most `room` tokens."""
        lines, file = self.sources.lines(piece.path), self._files.get(piece.path) or _File(piece.follows)
        wanted = {number for number in piece.lines if 1 <= number <= len(lines)}
        if not (new := wanted - file.shown) and (lines or file.pieces or piece.form != "whole"):
            return bool(wanted)
        if len(new) > room or not self.sources.is_text(piece.path):
            return False
        cost = 0 if file.pieces else estimate_tokens(self._heading(piece.path))
        # Of another repository not even a short body is shown.
        gaps, short_gap = [], 0 if self.repository else SHORT_GAP
        for first, last in _gaps(file.shown | new, len(lines)):
            if piece.layer != "manifest" and last - first < 4 and sum(map(len, lines[first - 1 : last])) <= short_gap:
                new.update(range(first, last + 1))
            else:
                gaps.append(_gap_tokens(first, last))
        cost += estimate_tokens("".join([f"{lines[number - 1]}\n" for number in new])) + sum(gaps) - file.gap_tokens
        if cost > room:
            return False
        self._files[piece.path] = file
        file.shown |= new
        file.gap_tokens = sum(gaps)
        self.used[piece.layer] += cost
        told = {name: getattr(piece, name) for name in ("layer", "form", "symbol", "why")}
        file.pieces.append(told | {"ranges": ranges_of(wanted), "estimated_tokens": cost})
        return True

    def _heading(self, path: str) -> str:
        return heading(f"{self.repository}: {path}" if self.repository else path)

    def text(self) -> str:
        parts = []
        for path in self.paths:
            lines, shown = self.sources.lines(path), self._files[path].shown
            blocks = [(first, _gap(first, last)) for first, last in _gaps(shown, len(lines))]
            blocks += [(first, "\n".join(lines[first - 1 : last]) + "\n") for first, last in ranges_of(shown)]
            parts += [self._heading(path), *(text for _, text in sorted(blocks))]
        return "".join(parts)

    def files_json(self) -> list[dict[str, Any]]:
        return [
            {
                "path": path,
                "repository": self.repository or None,
                "sha256": self.sources.blob(path),
                "ranges": ranges_of(file.shown),
                "lines_left_out": len(self.sources.lines(path)) - len(file.shown),
                "why": "; ".join(list(dict.fromkeys(piece["why"] for piece in file.pieces))[:3]),
                "pieces": file.pieces,
            }
            for path in self.paths
            for file in [self._files[path]]
        ]
