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

DEPTH = 2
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
    return risk_of(touched, _reach(base, symbols, [], policy), policy)


def _all_in(index: Index, path: str) -> list[Symbol]:
    facts = index.facts(path)
    return [Symbol(path, number) for number in range(1, len(facts.definitions) if facts else 0)]


def _reach(base: Index, symbols: Iterable[Symbol], reshaped: list[Symbol], policy: Policy) -> Reach:
    """Breadth first, and no further than it takes to know that the risk is high."""
    deadline = time.monotonic() + SECONDS
    files: dict[str, None] = {}
    contracts: dict[str, None] = {}
    seen: set[Symbol] = set()
    own: set[str] = set()
    for hops in range(DEPTH):
        further = []
        for symbol in symbols:
            if len(files) >= policy.high_risk_files:
                return Reach(list(files), list(contracts), "the search stopped at the limit for high risk")
            if time.monotonic() > deadline:
                return Reach(list(files), list(contracts), f"the search took more than {SECONDS} seconds")
            if symbol in seen:
                continue
            seen.add(symbol)
            if not hops:
                own.add(symbol.path)
            for one in impact(base, [symbol], 1).affected:
                # A name in common is no dependency.
                if one.resolution != "ambiguous" and base.provenance(one.symbol.path) != "test":
                    further += [one.symbol] if one.symbol.number else []
                    if one.symbol.path != symbol.path and (not hops or one.symbol.path not in own):
                        files[one.symbol.path] = None
                        if symbol in reshaped:
                            contracts[definition_of(base, symbol).qualified] = None
        symbols = further
    return Reach(list(files), list(contracts))
