"""One step along the graph, at a bounded cost: a pack needs some of a symbol's neighbours, and never all."""

import posixpath
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from index.languages.facts import CLASS_KINDS, CONSTRUCTORS, Reference
from index.queries.symbols import definition_of
from index.resolve.model import Reason, Symbol, Use
from index.store.view import Index
from patchdiff.ledger.blobs import read_blobs
from review.context.lexicon import is_function, origin_of
from review.context.words import terms_of

MAX_FILES = 6
MAX_USES_IN_FILE = 6
MAX_SCANNED_TESTS = 30
MAX_REFERENCES = 60
MAX_NAMESAKE_FILES = 12
CONTRACT_HOPS = 3
MAX_CONTRACTS = 12


class Uses(NamedTuple):
    found: list[Use]
    # Files that have the name and were not looked into.
    files_left: int


def is_guess(use: Use) -> bool:
    return use.resolution.reason == Reason.UNKNOWN_RECEIVER


def uses_of(index: Index, symbol: Symbol, *, in_tests: bool) -> Uses:
    """In the files nearest to it that have its name. Those of a constructor are the uses of its class."""
    own = definition_of(index, symbol)
    if own.name in CONSTRUCTORS and own.parent > 0:
        symbol = Symbol(symbol.path, own.parent)
        own = definition_of(index, symbol)
    origin = "test" if in_tests else "hand-written"
    paths = [path for path in index.catalogue.mentioning.get(own.name, ()) if origin_of(path) == origin]
    if len(paths) > MAX_FILES:
        words = terms_of(f"{posixpath.splitext(symbol.path)[0]} {own.qualified}").keys()
        with_owner = set(index.catalogue.mentioning.get(own.qualified.partition(".")[0], ()))
        paths.sort(key=lambda path: (path != symbol.path, path not in with_owner, -len(words & _words(path)), path))
    nearest = paths[:MAX_FILES] if len(paths) > MAX_FILES else sorted(paths)
    facts, found = index.read_ahead(nearest), []
    for path in nearest:
        for number in facts[path].references_named(own.name)[:MAX_USES_IN_FILE] if path in facts else ():
            reference = facts[path].references[number]
            if reference.kind not in ("import", "string") and (path, reference.within) != symbol:
                resolution = index.resolver.resolve(path, number)
                found += [Use(path, number, reference, resolution)] if symbol in resolution.targets else []
    return Uses(sorted(found, key=lambda use: use.resolution.kind != "static"), len(paths) - len(nearest))


def quoting_test_files(index: Index, texts: Sequence[str], about: str) -> list[str]:
    """The graph knows nothing of a key or a message, so the test files whose paths are most like `about` are read."""
    words, entries = terms_of(about).keys(), index.catalogue.entries
    paths = [path for path in index.catalogue.sources if origin_of(path) == "test"]
    nearest = sorted(paths, key=lambda path: (-len(words & _words(path)), path))[:MAX_SCANNED_TESTS]
    contents, wanted = dict(read_blobs(entries[path].blob for path in nearest)), [text.encode() for text in texts]
    return [path for path in nearest if any(text in (contents[entries[path].blob] or b"") for text in wanted)]


@lru_cache(maxsize=50_000)
def _words(path: str) -> frozenset[str]:
    return frozenset(terms_of(path))


def made_by(index: Index, symbol: Symbol, kinds: tuple[str, ...]) -> list[Use]:
    """The references of those kinds within it, one for each name that the repository defines."""
    own, facts = definition_of(index, symbol), index.facts(symbol.path)
    if facts is None:
        return []
    first: dict[str, int] = {}
    for number, reference in enumerate(facts.references):
        if own.start_line <= reference.line <= own.end_line and reference.kind in kinds and _is_cheap(index, reference):
            first.setdefault(reference.name, number)
    numbers = list(first.values())[:MAX_REFERENCES]
    return [Use(symbol.path, at, facts.references[at], index.resolver.resolve(symbol.path, at)) for at in numbers]


def _is_cheap(index: Index, reference: Reference) -> bool:
    """To find what stands before a dot can take a walk through the whole repository, and seldom pays for a field."""
    files = len(index.catalogue.defining.get(reference.name, ()))
    if reference.receiver is None or reference.kind == "type":
        return files > 0
    return 0 < files <= (MAX_NAMESAKE_FILES if reference.kind == "call" else 2)


def helpers_of(index: Index, symbol: Symbol) -> Iterator[Symbol]:
    """What it calls or reads, one hop down. To call a class is to call its constructor."""
    for use in made_by(index, symbol, ("call", "read", "decorator")):
        targets = use.resolution.targets
        for target in targets[:3] if len(targets) <= 3 or not is_guess(use) else ():
            found = definition_of(index, target)
            if found.kind in CLASS_KINDS:
                yield from index.resolver.constructor(target) if use.reference.kind == "call" else ()
            elif target.number and target != symbol and (is_function(found) or not found.parent):
                yield target


def contracts_of(index: Index, symbol: Symbol) -> list[tuple[Symbol, str]]:
    """What it must agree with, nearest first, each with the reason. These are followed for several hops."""
    found: dict[Symbol, str] = {}
    frontier = [symbol]
    for _ in range(CONTRACT_HOPS):
        further = []
        for via in frontier:
            for other, why in _contracts_next_to(index, via):
                if other != symbol and other not in found and len(found) < MAX_CONTRACTS:
                    found[other] = why
                    further.append(other)
        frontier = further
    return list(found.items())


def _contracts_next_to(index: Index, symbol: Symbol) -> Iterator[tuple[Symbol, str]]:
    own, resolver = definition_of(index, symbol), index.resolver
    if own.kind in CLASS_KINDS:
        yield from ((base, f"A base of {own.qualified}") for base in resolver.bases(symbol))
    elif is_function(own):
        yield from ((above, f"{own.qualified} overrides it") for above in resolver.overridden(symbol))
    if own.kind in CLASS_KINDS and own.end_line - own.start_line > 40:
        return
    for use in made_by(index, symbol, ("type",)):
        if use.resolution.kind == "static":
            for target in use.resolution.targets:
                if definition_of(index, target).kind in (*CLASS_KINDS, "type"):
                    yield target, f"A type that {own.qualified} names"
