"""Chosen tests, each with its best reason, and the order to run them in."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from review.verify.selection.known import Known

# The lower, the likelier a failure.
FAILED_BEFORE, EDITED, RUNS_LINE, RUNS_DEFINITION, RUNS_USE, CALLS, NEARBY, IMPACTED = range(8)
# Starting a run costs the time to load its files, so the likeliest few go ahead in a run of their own.
FIRST_FILES, FIRST_TESTS, FIRST_SECONDS = 3, 100, 1.0


class Reason(NamedTuple):
    rank: float
    why: str


class Picks(dict[str, Reason]):
    def add(self, units: Iterable[str], rank: float, why: str) -> None:
        reason = Reason(rank, why)
        for unit in units:
            if unit not in self or rank < self[unit].rank:
                self[unit] = reason


def in_order(known: Known, picks: Picks) -> list[str]:
    """The likeliest file first. Within a file, the suite's own order holds, so that set-ups are shared as usual."""
    units = {name: known.about(name) for name in picks}
    best: dict[str, float] = {}
    for name, unit in units.items():
        best[unit.path] = min(best.get(unit.path, IMPACTED), picks[name].rank)
    hits = Counter(unit.path for name, unit in units.items() if picks[name].rank < IMPACTED)
    starts = {path: known.about(path).position for path in best}

    def place(name: str) -> tuple[object, ...]:
        path = units[name].path
        return best[path], -hits[path], starts[path], path, units[name].position

    return sorted(units, key=place)


def waves(known: Known, picks: Picks) -> list[list[str]]:
    """The runs to make: the likeliest few, the others, and last those that are already red. Any may be empty."""
    units = {name: known.about(name) for name in in_order(known, picks)}
    green = [name for name, unit in units.items() if not unit.is_red]
    files = list(dict.fromkeys(units[name].path for name in green))
    first: set[str] = set()
    if len(files) > 2 * FIRST_FILES or sum(units[name].seconds for name in green) > 4 * FIRST_SECONDS:
        tests, seconds = 0, 0.0
        likeliest = [name for name in green if units[name].path in files[:FIRST_FILES] and picks[name].rank < IMPACTED]
        for name in sorted(likeliest, key=lambda name: (picks[name].rank, units[name].seconds)):
            if tests < FIRST_TESTS and seconds < FIRST_SECONDS:
                first.add(name)
                tests, seconds = tests + units[name].tests, seconds + units[name].seconds
    red = [name for name, unit in units.items() if unit.is_red]
    return [[name for name in green if name in first], [name for name in green if name not in first], red]
