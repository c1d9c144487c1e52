"""What a change touches or plans to touch, and which files depend on that."""

import time
from collections.abc import Iterable, Sequence

from index.languages.facts import FUNCTION_KINDS
from index.queries.graph import impact
from index.queries.symbols import definition_of, definitions
from index.resolve.model import Symbol
from index.store.view import Index
from review.checks.plan import Plan
from review.checks.symbols.shapes import Shape, narrows
from review.checks.view import ChangeView
from review.plans.hunks import Hunk
from review.plans.risk import Reach, Risk, Touched, risk_of
from review.policy import Policy

COMMON_NAME_FILES = 40
SECONDS = 10


def risk_of_code(change: ChangeView, hunks: Sequence[Hunk], base: Index) -> Risk:
    by_path: dict[str, list[Hunk]] = {}
    for hunk in hunks:
        by_path.setdefault(hunk.path, []).append(hunk)
    touched = [
        Touched(
            file.path,
            file.provenance,
            tuple(dict.fromkeys(hunk.symbol for hunk in by_path[file.path] if hunk.symbol)),
            file.old.path,
            file.status == "deleted",
            tuple((hunk.symbol, file.new.lines[line - 1]) for hunk in by_path[file.path] for line in hunk.new_lines),
        )
        for file in change.files
    ]
    # A class changes with each of its members, but those who only name it do not depend on that member.
    edited = {(hunk.path, hunk.symbol) for hunk in hunks}
    symbols, reshaped = [], []
    for file, old, new, symbol, _ in change.definitions:
        if old and symbol and file.provenance != "test" and (not new or (file.path, old.qualified) in edited):
            symbols.append(symbol)
            if not new or (old.kind in FUNCTION_KINDS and narrows(Shape(old.parameters), Shape(new.parameters))):
                reshaped.append(symbol)
    return risk_of(touched, _reach(base, symbols, reshaped, change.policy), change.policy)


def risk_of_plan(plan: Plan, base: Index, policy: Policy) -> Risk:
    """Before there is code. An action without a symbol stands for all that its files define."""
    planned: dict[str, set[str]] = {}
    for action in plan.actions:
        is_file = action.path in base.paths()
        paths = [action.path] if is_file else sorted(filter(action.covers_path, base.paths())) or [action.path]
        for path in paths:
            planned.setdefault(path, set()).add(action.symbol)
    touched = [Touched(path, base.provenance(path), tuple(sorted(names - {""}))) for path, names in planned.items()]
    symbols = (
        symbol
        for path, names in planned.items()
        if base.provenance(path) != "test" and path in base.catalogue.sources
        for name in sorted(names)
        for symbol in (definitions(base, f"{path}:{name}") if name else _all_in(base, path))
    )
    risk = risk_of(touched, _reach(base, symbols, [], policy), policy)
    # A plan does not say what its code will delete or drop.
    return risk._replace(reasons=tuple(reason for reason in risk.reasons if reason.kind != "reversibility"))


def _all_in(index: Index, path: str) -> list[Symbol]:
    facts = index.facts(path)
    return [Symbol(path, number) for number in range(1, len(facts.definitions) if facts else 0)]


def _reach(base: Index, symbols: Iterable[Symbol], reshaped: list[Symbol], policy: Policy) -> Reach:
    """Two hops, breadth first, and no further than it takes to know that the risk is high."""
    deadline, starts = time.monotonic() + SECONDS, dict.fromkeys(symbols)
    own = {symbol.path for symbol in starts}
    files: dict[str, None] = {}
    contracts: dict[str, None] = {}
    doubtful: set[str] = set()
    waiting, seen = list(starts), set(starts)
    for symbol in waiting:
        if len(files) >= policy.high_risk_files:
            return Reach(list(files), list(contracts), "the search stopped at the limit for high risk")
        if time.monotonic() > deadline:
            return Reach(list(files), list(contracts), f"the search took more than {SECONDS} seconds")
        is_start = symbol in starts
        for one in impact(base, [symbol], 1).affected:
            user = one.symbol
            if base.provenance(user.path) == "test":
                continue
            if one.resolution == "ambiguous":
                doubtful |= {user.path} if is_start else set()
                continue
            if user.path != symbol.path and (is_start or user.path not in own):
                files[user.path] = None
                contracts |= {definition_of(base, symbol).qualified: None} if symbol in reshaped else {}
            if is_start and user.number and user not in seen and not _has_common_name(base, user):
                seen.add(user)
                waiting.append(user)
    unsure = len(doubtful - files.keys() - own)
    cut = f"{unsure} further files have a reference that may mean it" if unsure >= policy.medium_risk_files else ""
    return Reach(list(files), list(contracts), cut)


def _has_common_name(index: Index, symbol: Symbol) -> bool:
    """Looking for the users of `get` or `__init__` takes seconds in a large repository."""
    return len(index.catalogue.mentioning.get(definition_of(index, symbol).name, ())) > COMMON_NAME_FILES
