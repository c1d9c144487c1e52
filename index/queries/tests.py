"""The tests that reach a symbol or a file, by coverage, by references and by imports."""

import math
import posixpath
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple

from index.coverage import AT_IMPORT, coverage_of
from index.languages import named
from index.languages.facts import CLASS_KINDS, FUNCTION_KINDS
from index.queries.graph import WALK_SECONDS, impact, import_graph
from index.queries.symbols import definition_of
from index.resolve.golang.modules import COMMENT, MODULE
from index.resolve.model import Symbol
from index.store.view import Index, query
from patchdiff.ledger.models import Repository
from patchdiff.ledger.snapshots import folder_listing
from patchdiff.syntax.grammars import language_of

CALL_HOPS = 6


class ReachingTest(NamedTuple):
    # As its runner names it, without parameters. For a file in which no single test is known, the path.
    id: str
    symbol: Symbol
    # "coverage": it was seen to run the code. "calls": a chain of references leads from the test to the code.
    # "imports": only its file's imports do.
    source: str
    hops: int


class Tests(NamedTuple):
    found: list[ReachingTest]
    truncated: bool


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
    symbols = list(symbols)
    calling = calling_tests(index, symbols, WALK_SECONDS)
    found = {test.id: test for test in calling.found}
    for path, hops in importing_files(index, {symbol.path for symbol in symbols}).items():
        for test, names in tests_in(index, path).items():
            for name in names:
                found.setdefault(name, ReachingTest(name, test, "imports", hops))
    return Tests(sorted(found.values(), key=lambda test: (test.source, test.hops, test.id)), calling.truncated)


def with_coverage(tests: Tests, repository: Repository, index: Index, symbols: Iterable[Symbol]) -> Tests:
    """With those in front that were seen to run the symbols' lines."""
    ran: set[str] = set()
    for symbol in symbols:
        if coverage := coverage_of(repository, index.snapshot, symbol.path):
            definition = definition_of(index, symbol) if symbol.number else None
            ran |= coverage.who_ran(range(definition.start_line, definition.end_line + 1) if definition else None)
    found: dict[str, ReachingTest] = {}
    in_file = cache(partial(tests_in, index))
    for recorded in sorted(ran - {AT_IMPORT}):
        for name, test in _recorded_as(index, recorded, in_file):
            found[name] = ReachingTest(name, test, "coverage", 0)
    return tests._replace(found=[*found.values(), *(test for test in tests.found if test.id not in found)])


def _recorded_as(
    index: Index, recorded: str, in_file: Callable[[str], dict[Symbol, list[str]]]
) -> list[tuple[str, Symbol]]:
    """The tests that a file's path, pytest's id or unittest's dotted name stands for, if they still exist."""
    path, _, name = recorded.partition("::")
    paths = [path]
    if not name and path not in index.paths():
        module, *names = recorded.rsplit(".", 2)
        ending, name = f"/{module.replace('.', '/')}.py", "::".join(names)
        paths = [other for other in index.defining(names[-1] if names else "") if f"/{other}".endswith(ending)]
    return [
        (known, test)
        for path in paths
        for test, ids in in_file(path).items()
        for known in ids
        if not name or known == f"{path}::{name}"
    ]


def calling_tests(index: Index, symbols: Iterable[Symbol], seconds: float = math.inf) -> Tests:
    symbols = [inside for symbol in symbols for inside in _with_contents(index, symbol)]
    reach = impact(index, [symbol for symbol in symbols if symbol.number], CALL_HOPS, seconds)
    # A test in which a name merely coincides is left to the imports, except in a language where names are all there is.
    callers = dict.fromkeys(symbols, 0) | {
        one.symbol: one.hops
        for one in reach.affected
        if one.resolution != "ambiguous" or one.hops > 1 or _is_by_name(one.symbol.path)
    }
    found: dict[str, ReachingTest] = {}
    tests_at = cache(partial(tests_in, index))
    for symbol, hops in callers.items():
        test = symbol
        while test.number and test not in tests_at(test.path):
            test = Symbol(test.path, definition_of(index, test).parent)
        for name in tests_at(test.path).get(test, ()) if test.number else ():
            found.setdefault(name, ReachingTest(name, test, "calls", hops))
    return Tests(list(found.values()), reach.truncated)


def _is_by_name(path: str) -> bool:
    return language_of(path) in named.LANGUAGES


def importing_files(index: Index, paths: set[str]) -> dict[str, int]:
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
    is_test_file = index.provenance(path) == "test"
    # Rust keeps unit tests in the file that they test.
    facts = index.facts(path) if is_test_file or path.endswith(".rs") else None
    if facts is None:
        return {}
    if facts.language == "python":
        return {} if posixpath.basename(path) == "conftest.py" else _python_tests(index, path)
    titles = facts.extra.get("tests", {})
    holder = _go_package(index, path) if facts.language == "go" else path
    found = {
        Symbol(path, number): [f"{holder}::{' > '.join(titles.get(str(number), [definition.qualified]))}"]
        for number, definition in enumerate(facts.definitions)
        if "test" in definition.modifiers
    }
    return found or ({Symbol(path, 0): [path]} if is_test_file else {})


def _go_package(index: Index, path: str) -> str:
    """The import path of the file's package, by the nearest go.mod. Without one, its folder."""
    folder = path
    while folder:
        folder = posixpath.dirname(folder)
        if (key := ("go module", folder)) not in index.kept:
            found = MODULE.search(COMMENT.sub("", index.text(posixpath.join(folder, "go.mod")) or ""))
            index.kept[key] = found and found[1]
        if module := index.kept[key]:
            return posixpath.dirname(posixpath.join(module, path.removeprefix(folder).lstrip("/")))
    return posixpath.dirname(path)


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
