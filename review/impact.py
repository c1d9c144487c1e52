"""What a change does to those who use its symbols: which callers it updates, and which of them tests reach."""

import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from index.coverage import AT_IMPORT, FileCoverage, coverage_of
from index.languages.facts import FUNCTION_KINDS
from index.models import Covered
from index.queries.graph import Affected, impact
from index.queries.symbols import definition_of
from index.queries.tests import CALL_HOPS
from index.resolve.model import Symbol
from index.store.view import Index
from patchdiff.ledger.models import Repository
from review.checks.view import ChangedDefinition, ChangeView

MAX_SYMBOLS = 100
MAX_CALLERS = 25


class Caller(NamedTuple):
    # In the same snapshot as the symbol that it calls.
    affected: Affected
    is_updated: bool
    # "tested", "untested" or "unknown".
    testing: str


class Changed(NamedTuple):
    # In the base if it was removed, else in the change.
    symbol: Symbol
    # "added", "removed", "signature changed" or "changed".
    status: str
    testing: str
    # Outside tests, those that need a look first.
    callers: list[Caller]
    callers_left_out: int
    tests: int


class Reach(NamedTuple):
    changed: list[Changed]
    # For their number or for lack of time.
    left_out: int
    in_tests: int
    # The changed files of which the index knows nothing.
    uncovered: list[str]


@dataclass
class _Testing:
    """Whether tests reach a symbol: as the index tells, or else as they were seen to."""

    repository: Repository
    deadline: float
    files: dict[tuple[str, str], FileCoverage | None] = field(default_factory=dict)
    symbols: dict[tuple[str, Symbol], str] = field(default_factory=dict)

    def of(self, index: Index, symbol: Symbol) -> str:
        if (key := (index.snapshot, symbol)) not in self.symbols:
            found = _find_test(index, symbol, self.deadline)
            self.symbols[key] = "tested" if found == "tested" or self._was_run(index, symbol) else found
        return self.symbols[key]

    @cached_property
    def _measured(self) -> set[str]:
        return set(Covered.objects.filter(repository=self.repository).values_list("path", flat=True))

    def _was_run(self, index: Index, symbol: Symbol) -> bool:
        """Coverage may be of a part of the suite, so its silence proves nothing."""
        if symbol.path not in self._measured:
            return False
        if (key := (index.snapshot, symbol.path)) not in self.files:
            self.files[key] = coverage_of(self.repository, *key)
        if not (symbol.number and (coverage := self.files[key])):
            return False
        definition = definition_of(index, symbol)
        # A test that is first to import the file runs each definition's heading, and nothing more of it.
        lines = range(definition.start_line, definition.end_line + 1)
        loaders = coverage.who_ran(lines[:1])
        return bool(coverage.who_ran(lines) - loaders - {AT_IMPORT})


def reach_of(view: ChangeView, repository: Repository, before: Index, after: Index) -> Reach:
    """Stops at the view's deadline, and counts what it did not come to."""
    definitions = [changed for file in view.files for changed in outermost(file.definitions)]
    wanted = [changed for changed in definitions if changed.file.provenance != "test"]
    order = ("removed", "signature changed", "changed", "added")
    # A deleted folder would crowd out all that was edited. Any use of it that is left is a finding anyway.
    wanted.sort(key=lambda one: (_status(one) == "added", not one.file.new.exists, order.index(_status(one))))
    found = []
    for changed in wanted[:MAX_SYMBOLS]:
        if time.monotonic() < view.deadline:
            index, symbol = (after, changed.new_symbol) if changed.new_symbol else (before, changed.old_symbol)
            assert symbol
            found.append((index, symbol, _status(changed), impact(index, [symbol], 1).affected))
    # Every symbol gets its callers before any time goes into looking for tests.
    testing = _Testing(repository, view.deadline)
    rows = [_changed(view, testing, *one) for one in found]
    rows.sort(key=lambda row: all(caller.is_updated for caller in row.callers))
    uncovered = [file.path for file in view.files if not (file.new.facts if file.new.exists else file.old.facts)]
    return Reach(rows, len(wanted) - len(rows), len(definitions) - len(wanted), uncovered)


def _status(changed: ChangedDefinition) -> str:
    if not changed.old or not changed.new:
        return "added" if changed.new else "removed"
    is_function = changed.new.kind in FUNCTION_KINDS
    return "signature changed" if is_function and changed.old.signature != changed.new.signature else "changed"


def outermost(definitions: list[ChangedDefinition]) -> list[ChangedDefinition]:
    """A function, and what is added or removed whole, stands for all inside it. A class yields to its members."""
    named = {changed.either.qualified: changed for changed in definitions}

    def holder(changed: ChangedDefinition) -> ChangedDefinition | None:
        side = changed.file.new if changed.new else changed.file.old
        return named.get(side.definitions[changed.either.parent].qualified)

    def is_whole(changed: ChangedDefinition | None) -> bool:
        return changed is not None and (changed.either.kind in FUNCTION_KINDS or not (changed.old and changed.new))

    holders = {outer.either.qualified for changed in definitions if (outer := holder(changed))}
    return [
        changed
        for changed in definitions
        if not is_whole(holder(changed))
        and (
            is_whole(changed)
            or changed.either.qualified not in holders
            or (changed.old and changed.old.signature != changed.either.signature)
        )
    ]


def _changed(
    view: ChangeView, testing: _Testing, index: Index, symbol: Symbol, status: str, affected: list[Affected]
) -> Changed:
    is_removed = status == "removed"
    # An import needs a look only when its name is gone.
    users = [one for one in affected if one.relation != "import" or is_removed]
    tests = [one for one in users if index.provenance(one.symbol.path) == "test"]
    others = [
        (one, _is_updated(view, index, one, is_removed)) for one in users if index.provenance(one.symbol.path) != "test"
    ]
    others.sort(key=lambda pair: (pair[0].resolution == "ambiguous", pair[1]))
    callers = [Caller(one, updated, testing.of(index, one.symbol)) for one, updated in others[:MAX_CALLERS]]
    callers.sort(key=lambda one: (one.affected.resolution == "ambiguous", one.is_updated, one.testing == "tested"))
    sure_tests = sum(one.resolution != "ambiguous" for one in tests)
    return Changed(symbol, status, testing.of(index, symbol), callers, len(others) - len(callers), sure_tests)


def _is_updated(view: ChangeView, index: Index, caller: Affected, in_base: bool) -> bool:
    file = (view.by_old_path if in_base else view.by_path).get(caller.symbol.path)
    if file is None:
        return False
    if caller.line in (file.removed if in_base else file.added):
        return True
    return any(caller.symbol == (one.old_symbol if in_base else one.new_symbol) for one in file.definitions)


def _extends_a_library(index: Index, method: Symbol) -> bool:
    """Then the library may be what calls the method."""
    owner = index.resolver.owner(method)
    return owner is not None and len(index.resolver.bases(owner)) < len(definition_of(index, owner).bases)


def _find_test(index: Index, symbol: Symbol, deadline: float) -> str:
    """One hop at a time, since most symbols have a test nearby and the whole of their reach can be vast."""
    # No call leads to a file's top level, or to a method that the language calls itself.
    name = definition_of(index, symbol).name
    is_unsure = not symbol.number or (name.startswith("__") and name.endswith("__") and name != "__init__")
    for depth in range(1, CALL_HOPS + 1) if symbol.number else ():
        if time.monotonic() > deadline:
            return "unknown"
        reach = impact(index, [symbol], depth)
        for one in reach.affected:
            if index.provenance(one.symbol.path) == "test" and one.relation not in ("import", "override"):
                if one.resolution != "ambiguous" or one.hops > 1:
                    return "tested"
                is_unsure = True
        is_unsure |= reach.truncated or (not reach.affected and _extends_a_library(index, symbol))
        if all(one.hops < depth for one in reach.affected):
            break
    return "unknown" if is_unsure else "untested"
