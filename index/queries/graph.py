"""Who refers to what: references, imports, members, and the reach of a change to a symbol."""

import math
import posixpath
import time
from collections.abc import Iterable
from typing import NamedTuple

from index.languages.facts import CLASS_KINDS, FUNCTION_KINDS
from index.queries.symbols import definition_of
from index.resolve.model import Reason, Symbol, Use
from index.store.view import Index, query

CERTAINTY = {"static": 0, "dynamic": 1, "ambiguous": 2, "unresolved": 3, "external": 4}
MAX_IMPACT = 20_000
# Of processor time, for a walk that someone waits for. Other queries of the snapshot wait too.
WALK_SECONDS = 10
READ_AHEAD_FILES = 200


class Affected(NamedTuple):
    symbol: Symbol
    hops: int
    # "same_package" or "other_package", seen from the symbol that was asked about.
    layer: str
    # The kind of reference that leads here, or "override".
    relation: str
    # The weakest link on the way here.
    resolution: str
    via: Symbol
    # Of the reference, or of the overriding definition.
    line: int


class Impact(NamedTuple):
    affected: list[Affected]
    truncated: bool
    # Callers that only share a name, and at which the walk stopped or which it left out.
    guesses: int = 0


class Member(NamedTuple):
    symbol: Symbol
    # "member", "inherited", "implementation" or "unimplemented".
    relation: str
    # The class that has it, extends it or leaves it abstract.
    of: Symbol


@query
def references(index: Index, symbols: Iterable[Symbol]) -> list[Use]:
    """Those that have one of the symbols among their targets. The static ones come first."""
    uses = {(use.path, use.number): use for symbol in symbols for use in _uses(index, symbol)}
    return sorted(
        uses.values(),
        key=lambda use: (CERTAINTY[use.resolution.kind], use.path, use.reference.line, use.reference.column),
    )


def _uses(index: Index, symbol: Symbol) -> list[Use]:
    if symbol.number:
        return index.resolver.references(symbol)
    # A file is named in too many ways to search by name.
    candidates = importers(index, symbol.path)
    return [use for path in candidates for use in outgoing(index, path) if symbol in use.resolution.targets]


@query
def called_through(index: Index, symbols: Iterable[Symbol]) -> list[Symbol]:
    """What may be called to run these without naming them: a method that they override, or a constructor's class."""
    resolver = index.resolver
    found = set()
    for symbol in symbols:
        if definition_of(index, symbol).kind in FUNCTION_KINDS and (owner := resolver.owner(symbol)):
            if resolver.is_constructor(symbol, owner):
                found.add(owner)
            for above in resolver.overridden(symbol):
                sure = (use for use in _uses(index, above) if use.resolution.kind == "static")
                if any(_may_dispatch(index, use, above, owner) for use in sure):
                    found.add(above)
    return sorted(found)


@query
def namesakes_adrift(index: Index, symbols: Iterable[Symbol]) -> list[Use]:
    """Such as `backend.dig()` for a module's function `dig`: only members are candidates on an unknown receiver."""
    wanted = set(symbols)
    found = (use for symbol in sorted(wanted) if symbol.number for use in index.resolver.namesakes_adrift(symbol))
    return list({use[:2]: use for use in found if wanted.isdisjoint(use.resolution.targets)}.values())


@query
def outgoing(index: Index, path: str) -> list[Use]:
    """Every reference that the file makes, in the order of the source."""
    return index.resolver.outgoing(path)


@query
def imported_files(index: Index, path: str) -> set[str]:
    facts = index.facts(path)
    numbers = range(len(facts.imports) if facts else 0)
    return {other for number in numbers for other in index.resolver.imported(path, number).paths} - {path}


def import_graph(index: Index) -> dict[str, set[str]]:
    """From each file to those that import it. The first call for a snapshot reads every file's facts."""
    if "importers" not in index.kept:
        graph: dict[str, set[str]] = {}
        paths = sorted(index.catalogue.sources)
        for start in range(0, len(paths), READ_AHEAD_FILES):
            index.read_ahead(batch := paths[start : start + READ_AHEAD_FILES])
            for path in batch:
                for other in imported_files(index, path):
                    graph.setdefault(other, set()).add(path)
        index.kept["importers"] = graph
    kept: dict[str, set[str]] = index.kept["importers"]
    return kept


def importers(index: Index, path: str) -> list[str]:
    """The files that import this one directly."""
    return sorted(import_graph(index).get(path, ()))


@query
def members(index: Index, symbol: Symbol) -> list[Member]:
    """Of a class, its members and subclasses; of a method, its overrides; and what each class leaves abstract."""
    resolver = index.resolver
    found = [Member(member, "member", symbol) for member in resolver.members(symbol)]
    if definition_of(index, symbol).kind not in CLASS_KINDS:
        return found + [Member(other, "implementation", symbol) for other in resolver.overrides(symbol)]
    abstract = resolver.unimplemented(symbol)
    for ancestor in resolver.ancestors(symbol):
        for member in resolver.members(ancestor):
            if member not in abstract and member in resolver.member(symbol, definition_of(index, member).name):
                found.append(Member(member, "inherited", ancestor))
    heirs = resolver.subclasses(symbol)
    found += [Member(heir, "implementation", symbol) for heir in heirs]
    for owner in [symbol, *heirs]:
        found += [Member(member, "unimplemented", owner) for member in resolver.unimplemented(owner)]
    return found


@query
def impact(index: Index, symbols: Iterable[Symbol], depth: int = 2, seconds: float = math.inf) -> Impact:
    """What depends on the symbols, within `depth` hops, nearest first.

    A caller that shares only the name is listed at the first hop, as ambiguous, and is not followed further.
    After `seconds` the answer is cut. What was resolved until then is kept, so the next call gets further.
    """
    key = ("impact", starts := tuple(symbols), depth)
    if key not in index.answers:
        if len(index.answers) > 100:
            index.answers.clear()
        deadline = time.thread_time() + seconds
        walked = _walk(index, starts, depth, deadline)
        if walked.truncated and time.thread_time() > deadline:
            return walked
        index.answers[key] = walked
    answer: Impact = index.answers[key]
    return answer


def _walk(index: Index, starts: tuple[Symbol, ...], depth: int, deadline: float) -> Impact:
    packages = {posixpath.dirname(symbol.path) for symbol in starts}
    reached: dict[Symbol, Affected] = {}
    followed = set(starts)
    frontier = dict.fromkeys(starts, "static")
    guesses: set[Symbol] = set()
    for hops in range(1, depth + 1):
        further: dict[Symbol, str] = {}
        for via, so_far in frontier.items():
            for symbol, relation, resolution, line, is_guess in _dependents(index, via, overrides=hops == 1):
                if is_guess and depth > 1:
                    guesses.add(symbol)
                if symbol in followed or (is_guess and hops > 1):
                    continue
                resolution = max(so_far, resolution, key=CERTAINTY.__getitem__)
                known = reached.get(symbol)
                if known is None or CERTAINTY[resolution] < CERTAINTY[known.resolution]:
                    layer = "same_package" if posixpath.dirname(symbol.path) in packages else "other_package"
                    reached[symbol] = Affected(symbol, hops, layer, relation, resolution, via, line)
                if not is_guess:
                    further[symbol] = reached[symbol].resolution
            if len(reached) > MAX_IMPACT or time.thread_time() > deadline:
                return Impact(_nearest_first(reached.values()), truncated=True)
        followed.update(further)
        # What imports a file does not depend on each thing that the file mentions at its top level.
        frontier = {symbol: resolution for symbol, resolution in further.items() if symbol.number}
    return Impact(_nearest_first(reached.values()), truncated=False, guesses=len(guesses - followed))


def _nearest_first(affected: Iterable[Affected]) -> list[Affected]:
    return sorted(
        affected, key=lambda one: (one.hops, CERTAINTY[one.resolution], one.layer != "same_package", one.symbol)
    )


def _dependents(index: Index, symbol: Symbol, *, overrides: bool) -> Iterable[tuple[Symbol, str, str, int, bool]]:
    """Each with its relation, resolution and line, and whether only the name leads to it."""
    resolver = index.resolver
    definition = definition_of(index, symbol)
    uses = [(use, use.resolution.kind) for use in _uses(index, symbol)]
    if definition.kind in FUNCTION_KINDS and (owner := resolver.owner(symbol)):
        # A call to the method that it overrides may end up here.
        for above in resolver.overridden(symbol):
            uses += [(use, "ambiguous") for use in _uses(index, above) if _may_dispatch(index, use, above, owner)]
        if resolver.is_constructor(symbol, owner):
            for made in [owner, *(heir for heir in resolver.subclasses(owner) if symbol in resolver.constructor(heir))]:
                uses += [(use, use.resolution.kind) for use in _uses(index, made) if use.reference.kind == "call"]
        for below in resolver.overrides(symbol) if overrides else ():
            yield below, "override", "static", definition_of(index, below).line, False
    for use, resolution in uses:
        is_guess = use.resolution.reason == Reason.UNKNOWN_RECEIVER
        yield Symbol(use.path, use.reference.within), use.reference.kind, resolution, use.reference.line, is_guess


def _may_dispatch(index: Index, use: Use, above: Symbol, owner: Symbol) -> bool:
    """Not from another branch of the family, whose `self` or `super()` is never an `owner`."""
    caller = index.resolver.owner(Symbol(use.path, use.reference.within))
    if caller is None or index.resolver.owner(above) not in index.resolver.ancestors(caller):
        return True
    return caller in index.resolver.ancestors(owner)
