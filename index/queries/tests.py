"""The tests that reach a symbol or a file, by references and by imports."""

import posixpath
from collections.abc import Iterable
from typing import NamedTuple

from index.languages.facts import CLASS_KINDS, FUNCTION_KINDS
from index.queries.graph import impact, import_graph
from index.queries.symbols import definition_of
from index.resolve.model import Symbol
from index.store.view import Index, query
from patchdiff.ledger.snapshots import folder_listing

CALL_HOPS = 6


class ReachingTest(NamedTuple):
    # As its runner names it, without parameters. For a file in which no single test is known, the path.
    id: str
    symbol: Symbol
    # "calls": a chain of references leads from the test to the code. "imports": only its file's imports do.
    source: str
    hops: int


class Tests(NamedTuple):
    found: list[ReachingTest]
    truncated: bool


def tests_of_file(index: Index, path: str) -> Tests:
    return tests_of(index, [Symbol(path, 0)])


def _with_contents(index: Index, symbol: Symbol) -> list[Symbol]:
    """A file stands for all that it defines, and a class for its members too."""
    facts = index.facts(symbol.path)
    inside = [symbol.number] if facts else []
    holders = set(inside)
    for number, definition in enumerate(facts.definitions if facts else ()):
        if definition.parent in holders:
            inside.append(number)
            holders.add(number)
    return [Symbol(symbol.path, number) for number in inside]


def tests_of(index: Index, symbols: Iterable[Symbol]) -> Tests:
    """Those that call come first, then those whose files import, at any distance; each kind nearest first."""
    symbols = [inside for symbol in symbols for inside in _with_contents(index, symbol)]
    reach = impact(index, [symbol for symbol in symbols if symbol.number], CALL_HOPS)
    # A test in which a name merely coincides is left to the imports.
    callers = dict.fromkeys(symbols, 0) | {
        one.symbol: one.hops for one in reach.affected if one.resolution != "ambiguous" or one.hops > 1
    }
    found: dict[str, ReachingTest] = {}
    in_file: dict[str, dict[Symbol, list[str]]] = {}

    def tests_at(path: str) -> dict[Symbol, list[str]]:
        if path not in in_file:
            in_file[path] = tests_in(index, path)
        return in_file[path]

    for symbol, hops in callers.items():
        test = symbol
        while test.number and test not in tests_at(test.path):
            test = Symbol(test.path, definition_of(index, test).parent)
        for name in tests_at(test.path).get(test, ()) if test.number else ():
            found.setdefault(name, ReachingTest(name, test, "calls", hops))
    importing = _importing(index, {symbol.path for symbol in symbols})
    for path, hops in importing.items():
        for test, names in tests_at(path).items():
            for name in names:
                found.setdefault(name, ReachingTest(name, test, "imports", hops))
    return Tests(sorted(found.values(), key=lambda test: (test.source, test.hops, test.id)), reach.truncated)


def _importing(index: Index, paths: set[str]) -> dict[str, int]:
    """The files that load one of `paths`, each with its distance."""
    graph = import_graph(index)
    distances = dict.fromkeys(paths, 0)
    waiting = sorted(paths)
    for path in waiting:
        for other in sorted({*graph.get(path, ()), *_loaded_with(index, path)} - distances.keys()):
            distances[other] = distances[path] + 1
            waiting.append(other)
    return distances


def _loaded_with(index: Index, path: str) -> list[str]:
    """pytest loads a conftest.py for the tests below it, and Go compiles a package's tests with all its files."""
    folder, name = posixpath.split(path)
    if name == "conftest.py":
        prefix = f"{folder}/" if folder else ""
        return [
            other
            for other in index.catalogue.sources
            if other.startswith(prefix) and other.endswith(".py") and index.provenance(other) == "test"
        ]
    if name.endswith(".go") and not name.endswith("_test.go"):
        beside = (posixpath.join(folder, other) for other in folder_listing(index.snapshot, folder))
        return [other for other in beside if other.endswith("_test.go")]
    return []


@query
def tests_in(index: Index, path: str) -> dict[Symbol, list[str]]:
    """The tests that a file defines, with their ids. A method has one id for each class here that runs it."""
    facts = index.facts(path) if index.provenance(path) == "test" else None
    if facts is None:
        return {}
    if facts.language == "python":
        return {} if posixpath.basename(path) == "conftest.py" else _python_tests(index, path)
    titles = facts.extra.get("tests", {})
    found = {
        Symbol(path, number): ["::".join([path, *titles.get(str(number), [definition.qualified])])]
        for number, definition in enumerate(facts.definitions)
        if "test" in definition.modifiers
    }
    return found or {Symbol(path, 0): [path]}


def _python_tests(index: Index, path: str) -> dict[Symbol, list[str]]:
    resolver = index.resolver
    found: dict[Symbol, list[str]] = {}
    holders = [(Symbol(path, 0), path)]
    for holder, prefix in holders:
        for owner in [holder, *(resolver.ancestors(holder) if holder.number else ())]:
            for member in resolver.members(owner):
                definition = definition_of(index, member)
                name = f"{prefix}::{definition.name}"
                if definition.kind in CLASS_KINDS and owner == holder:
                    if definition.name.startswith("Test") or definition.bases:
                        holders.append((member, name))
                elif definition.kind in FUNCTION_KINDS and definition.name.startswith("test"):
                    is_fixture = any("fixture" in decorator.partition("(")[0] for decorator in definition.decorators)
                    if not is_fixture and (owner == holder or member in resolver.member(holder, definition.name)):
                        found.setdefault(member, []).append(name)
    return found
