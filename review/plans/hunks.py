"""Each hunk of a change, with its symbol, action and capability. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import PurePosixPath
from typing import NamedTuple

from index.languages.facts import FUNCTION_KINDS, VARIABLE_KINDS
from patchdiff.edits.lines import Difference
from review.checks.plan import Plan
from review.checks.view import ChangeView, FileChange, Version
from review.diff.align import readable_differences


class Hunk(NamedTuple):
    """Changed lines within one symbol. Lines count from 1; a side with a count of 0 starts at the line that follows.

    A file that changed only in its name, mode, line ends or binary content has one hunk with both counts 0.
    """

    path: str
    old_start: int
    old_count: int
    new_start: int
    new_count: int
    # A dotted name within the file; "" outside any definition.
    symbol: str = ""
    # The position among the plan's actions; None if none covers it.
    action: int | None = None
    capability: str = ""

    @property
    def new_lines(self) -> range:
        return range(self.new_start, self.new_start + self.new_count)


class Tags(NamedTuple):
    """The capability that a transaction named when it wrote a line of the file, or removed one of its base."""

    written: dict[int, str]
    removed: dict[int, str]
    # Of the last one that named any.
    last: str = ""


NO_TAGS = Tags({}, {})


def tags_of(base: Sequence[str], edits: Sequence[tuple[str, Sequence[str]]]) -> Tags:
    """`edits` are the file's versions in order, each after its capability. A fix without one keeps what it mends."""
    lines, last = base, ""
    removed: dict[int, str] = {}
    # For each line, its number in the base or None, and its capability.
    known: list[tuple[int | None, str]] = [(number, "") for number in range(1, len(base) + 1)]
    for capability, newer in edits:
        for start, end, new_start, new_end in reversed(readable_differences(lines, newer)):
            tag = capability or next((earlier for _, earlier in known[start:end] if earlier), "")
            removed |= {number: tag for number, _ in known[start:end] if number and tag}
            known[start:end] = [(None, tag)] * (new_end - new_start)
        lines, last = newer, capability or last
    return Tags({number: tag for number, (_, tag) in enumerate(known, 1) if tag}, removed, last)


def hunks_of(change: ChangeView, tags: Mapping[str, Tags]) -> list[Hunk]:
    """With the capabilities that transactions named, and no actions yet. `tags` is by path."""
    return [hunk for file in change.in_time(change.files) for hunk in _in_file(file, tags.get(file.path, NO_TAGS))]


def _in_file(file: FileChange, tags: Tags) -> Iterator[Hunk]:
    if not file.differences:
        yield Hunk(file.path, 1, 0, 1, 0, capability=tags.last)
    for span in file.differences:
        yield from _in_span(file, span, tags)


class _Run(NamedTuple):
    start: int
    length: int
    symbol: str
    capability: str


def _in_span(file: FileChange, span: Difference, tags: Tags) -> Iterator[Hunk]:
    old = _runs(file.old, span.old_start, span.old_end, tags.removed)
    new = _runs(file.new, span.new_start, span.new_end, tags.written)
    # A renamed definition is one hunk, under its new name.
    is_replacement = len(old) == len(new) == 1 and bool(new[0].symbol)
    for run in new:
        was = next((other for other in old if is_replacement or other.symbol == run.symbol), None)
        if was:
            old.remove(was)
        before = (was.start, was.length) if was else (span.old_end + 1, 0)
        yield Hunk(file.path, *before, run.start, run.length, run.symbol, None, run.capability)
    for run in old:
        yield Hunk(file.path, run.start, run.length, span.new_start + 1, 0, run.symbol, None, run.capability)


def _runs(version: Version, start: int, end: int, tags: Mapping[int, str]) -> list[_Run]:
    """Blank lines go with the line before them or, at the start, with the one after."""
    numbers = range(start + 1, end + 1)
    filled = {n: (_symbol_at(version, n), tags.get(n, "")) for n in numbers if version.lines[n - 1].strip()}
    owner = next(iter(filled.values()), (_symbol_at(version, start + 1), tags.get(start + 1, "")))
    owners = [owner := filled.get(number, owner) for number in numbers]
    runs, at = [], start + 1
    for (symbol, capability), same in groupby(owners):
        runs.append(_Run(at, len(list(same)), symbol, capability))
        at += runs[-1].length
    return runs


def _symbol_at(version: Version, line: int) -> str:
    """What is defined inside a function, such as `self.size = 0`, counts as that function."""
    if not (number := version.definition_at(line)):
        return ""
    found = version.definitions[number]
    if found.kind in VARIABLE_KINDS and found.parent > 0:
        around = (one for one in version.definitions if one.start_line <= line <= one.end_line)
        return next((one for one in around if one.kind in FUNCTION_KINDS), found).qualified
    return found.qualified


def assigned(hunks: Sequence[Hunk], plan: Plan, old_paths: Mapping[str, str]) -> list[Hunk]:
    """Give each hunk its action and capability. `old_paths` has the earlier name of each file that was renamed."""
    ids = [capability.id for capability in plan.capabilities]
    # A derived plan has thousands of actions, and most can be found by their path.
    at_path: dict[str, list[int]] = {}
    for at, one in enumerate(plan.actions):
        at_path.setdefault("" if "*" in one.place else one.place, []).append(at)
    covering: dict[str, list[int]] = {}
    done = []
    for hunk in hunks:
        if hunk.path not in covering:
            paths = {hunk.path, old_paths.get(hunk.path, hunk.path)}
            places = {"", ".", *paths, *(str(folder) for path in paths for folder in PurePosixPath(path).parents)}
            near = sorted(at for place in places for at in at_path.get(place, ()))
            covering[hunk.path] = [at for at in near if any(map(plan.actions[at].covers_path, paths))]
        named = hunk.capability if hunk.capability in ids else _naming_test(plan, hunk)
        action = _best_action(plan, covering[hunk.path], hunk.symbol, named)
        planned = plan.actions[action].capability if action is not None else ""
        is_implied = len(ids) == 1 and (action is not None or not plan.actions)
        done.append(hunk._replace(action=action, capability=named or planned or (ids[0] if is_implied else "")))
    return done


def _best_action(plan: Plan, candidates: list[int], symbol: str, capability: str) -> int | None:
    """The narrowest that covers the symbol. Imports and the like serve whatever is planned in their file."""

    def fit(at: int) -> tuple[bool, bool, int, int]:
        action = plan.actions[at]
        covers = action.covers_symbol(symbol)
        return (
            bool(capability) and action.capability == capability,
            covers,
            covers * len(action.symbol),
            len(action.path),
        )

    return max((at for at in candidates if not symbol or plan.actions[at].covers_symbol(symbol)), key=fit, default=None)


def _naming_test(plan: Plan, hunk: Hunk) -> str:
    """The capability that has the hunk's test among its own."""
    for capability in plan.capabilities:
        for test in capability.tests:
            path, _, name = test.partition("::")
            name = name.partition("[")[0].replace("::", ".")
            if path == hunk.path and (not name or f"{hunk.symbol}.".startswith(f"{name}.")):
                return capability.id
    return ""
