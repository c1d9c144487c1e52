"""What each layer of a pack would show, best first, each thing in its forms from the fullest to the shortest."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, zip_longest
from typing import TypeVar

from index.answers.memory import with_answers
from index.languages.facts import CLASS_KINDS, Definition
from index.queries.symbols import definition_of, label
from index.resolve.model import Symbol, Use
from patchdiff.ledger.models import Repository
from patchdiff.wording import counted
from review.context import pruning
from review.context.anchors import CODE_LIKE
from review.context.lexicon import is_function, origin_of
from review.context.neighbours import MAX_FILES, Uses, contracts_of, is_guess, quoting_test_files, uses_of
from review.context.seeds import Doubt, Ranking, Seed
from review.context.sheet import Piece, Sheet

T = TypeVar("T")
Forms = Iterator[Piece]

# The seeds whose callers, contracts and tests are looked for.
FOCUS = 4
# Of the best score. What has less is not worth its tokens, even where there is room.
LEAST_SHARE = 0.08
MAX_SEEDS = 120
SMALL_CLASS_LINES, SMALL_TEST_LINES = 40, 12
AROUND_CALL = 3
MAX_QUOTING_LINES = MAX_QUOTING_TESTS = 3
FRAGMENT_LINES = 40
# A long definition must be this much better to take the room of several short ones.
SIZE_PENALTY = 0.15
SETTINGS = (
    ".toml",
    ".ini",
    ".cfg",
    ".conf",
    ".yaml",
    ".yml",
    ".json",
    ".env",
    ".properties",
    ".xml",
    ".mod",
    ".example",
)


def _in_turn(lists: list[list[T]]) -> list[T]:
    return [item for item in chain.from_iterable(zip_longest(*lists)) if item is not None]


def _is_configuration(path: str) -> bool:
    return path.endswith(SETTINGS) or origin_of(path) == "prose" or path.rpartition("/")[2].startswith(".")


class Layers:
    def __init__(self, repository: Repository, sheet: Sheet, ranking: Ranking, focus: int = FOCUS) -> None:
        self.repository, self.sheet, self.ranking = repository, sheet, ranking
        self.index, self.lines = sheet.sources.index, sheet.sources.lines
        least = LEAST_SHARE * min(ranking.seeds[0].score, 2) if ranking.seeds else 0
        seeds = [seed for seed in ranking.seeds if seed.score >= least]
        self.settings = [seed for seed in seeds if _is_configuration(seed.unit.path)]
        self.code, self.copies = self._distinct([seed for seed in seeds if not _is_configuration(seed.unit.path)])
        self.focus = [seed for seed in self.code if seed.unit.number and seed.score >= self.code[0].score / 2][:focus]

    def _distinct(self, seeds: list[Seed]) -> tuple[list[Seed], list[tuple[Symbol, Symbol]]]:
        """Of equal functions only the first is shown. The others are each paired with it."""
        firsts: dict[str, Symbol] = {}
        kept, copies = [], []
        for seed in seeds[:MAX_SEEDS]:
            own = definition_of(self.index, seed.symbol) if seed.unit.number else None
            is_long = own and is_function(own) and own.fingerprint and own.end_line - own.line > 3
            if own and is_long and firsts.setdefault(own.fingerprint, seed.symbol) != seed.symbol:
                copies.append((seed.symbol, firsts[own.fingerprint]))
            else:
                kept.append(seed)
        return kept, copies

    def piece(self, symbol: Symbol, lines: set[int], layer: str, form: str, why: str, follows: str = "") -> Piece:
        """With the first line of each definition around it."""
        own = inner = definition_of(self.index, symbol)
        while inner.parent > 0:
            inner = definition_of(self.index, Symbol(symbol.path, inner.parent))
            lines = lines | {inner.line}
        return Piece(symbol.path, lines, layer, form, why, own.qualified, follows)

    def _skeleton(self, symbol: Symbol) -> set[int]:
        facts = self.index.facts(symbol.path)
        return pruning.skeleton(self.lines(symbol.path), facts, symbol.number) if facts else set()

    def _is_large_class(self, own: Definition) -> bool:
        return own.kind in CLASS_KINDS and own.end_line - own.start_line > SMALL_CLASS_LINES

    def definitions(self) -> Iterator[Forms]:
        def worth(seed: Seed) -> float:
            own = definition_of(self.index, seed.symbol) if seed.unit.number else None
            size = 0 if own and self._is_large_class(own) else seed.unit.end - seed.unit.start
            return float(seed.score / max(size, 15) ** SIZE_PENALTY)

        rest = sorted((seed for seed in self.code if seed not in self.focus[:1]), key=worth, reverse=True)
        self.sheet.sources.read_ahead(seed.unit.path for seed in [*self.focus, *rest[:25]])
        return (self._definition(seed) for seed in [*self.focus[:1], *rest])

    def _definition(self, seed: Seed) -> Forms:
        (path, number, start, end), symbol = seed.unit, seed.symbol
        if not number:
            yield Piece(path, range(start, end + 1), "definitions", "fragment", seed.why)
            return
        own = definition_of(self.index, symbol)
        if self._is_large_class(own):
            # Its methods are seeds of their own.
            texts = [text for text, units in self.ranking.quoted.items() if seed.unit in units]
            lines = {*pruning.summary(self.lines(path), own), *self._quoting(path, own, texts)}
            yield self.piece(symbol, lines, "definitions", "summary", seed.why)
            return
        yield self.piece(symbol, pruning.documented(self.lines(path), own), "definitions", "whole", seed.why)
        if seed in self.focus:
            head = pruning.signature(self.lines(path), own)
            for size in (4 * FRAGMENT_LINES, FRAGMENT_LINES, FRAGMENT_LINES // 4):
                if size < end - start:
                    best = pruning.fragment(self.lines(path), start, end, self.ranking.weights, size)
                    yield self.piece(symbol, head | best, "definitions", "fragment", seed.why)

    def _quoting(self, path: str, own: Definition, texts: list[str]) -> list[int]:
        lines = enumerate(self.lines(path)[own.start_line - 1 : own.end_line] if texts else (), own.start_line)
        return [number for number, line in lines if any(text in line for text in texts)][:MAX_QUOTING_LINES]

    def signatures(self) -> Iterator[Forms]:
        self.sheet.sources.read_ahead(seed.unit.path for seed in self.code[:25])
        return (self._signature(seed) for seed in self.code if seed.unit.number)

    def _signature(self, seed: Seed) -> Forms:
        symbol, own, lines = seed.symbol, definition_of(self.index, seed.symbol), self.lines(seed.unit.path)
        if seed in self.focus:
            yield self.piece(symbol, self._skeleton(symbol), "signatures", "skeleton", seed.why)
        if seed in self.code[: 3 * FOCUS]:
            yield self.piece(symbol, pruning.summary(lines, own), "signatures", "summary", seed.why)
        yield self.piece(symbol, pruning.signature(lines, own), "signatures", "signature", seed.why)

    def contracts(self) -> Iterator[Forms]:
        found = _in_turn([contracts_of(self.index, seed.symbol) for seed in self.focus])
        return (self._contract(symbol, why) for symbol, why in found)

    def _contract(self, symbol: Symbol, why: str) -> Forms:
        own, lines = definition_of(self.index, symbol), self.lines(symbol.path)
        if own.end_line - own.start_line <= SMALL_TEST_LINES:
            yield self.piece(symbol, pruning.whole(own), "contracts", "whole", why)
        elif own.kind in CLASS_KINDS and not self._is_large_class(own):
            yield self.piece(symbol, self._skeleton(symbol), "contracts", "skeleton", why)
        yield self.piece(symbol, pruning.summary(lines, own), "contracts", "summary", why)

    @cached_property
    def callers(self) -> list[tuple[Seed, Uses]]:
        """In the light of what people answered about them."""
        found = [(seed, uses_of(self.index, seed.symbol, in_tests=False)) for seed in self.focus]
        answered = with_answers(self.repository, self.index, [use for _, uses in found for use in uses.found])
        settled = {(use.path, use.number): use for use, answer in answered if answer}
        return [
            (
                seed,
                uses._replace(found=[use for use in now if use in uses.found or seed.symbol in use.resolution.targets]),
            )
            for seed, uses in found
            for now in [[settled.get((use.path, use.number), use) for use in uses.found]]
        ]

    def call_sites(self) -> Iterator[Forms]:
        found = _in_turn([[(seed, use) for use in uses.found] for seed, uses in self.callers])
        return (self._call_site(seed, use) for seed, use in sorted(found, key=lambda pair: is_guess(pair[1])))

    def _call_site(self, seed: Seed, use: Use) -> Forms:
        caller, line = Symbol(use.path, use.reference.within), use.reference.line
        own, call = definition_of(self.index, caller), pruning.statement(self.lines(use.path), line)
        verb = "Uses" if use.resolution.kind == "static" else "May use"
        why = f"{verb} {definition_of(self.index, seed.symbol).qualified}"
        for around in (AROUND_CALL, 0):
            window = set(range(max(line - around, own.start_line), min(call[-1] + around, own.end_line) + 1))
            lines = window | ({own.line} if caller.number else set())
            yield self.piece(caller, lines, "call_sites", "fragment", why, seed.unit.path)

    def tests(self) -> Iterator[Forms]:
        found = _in_turn([self._tests_quoting(), *(self._tests_of(seed) for seed in self.focus)])
        return (self._test(*one) for one in found)

    def _tests_quoting(self) -> list[tuple[Seed, Symbol, list[int]]]:
        """Those that have the task's key or message. They often reach its code only through a framework."""
        holders = {
            text: seed
            for seed in reversed(self.focus)
            for text, units in self.ranking.quoted.items()
            if seed.unit in units and (" " in text or text.startswith("-") or CODE_LIKE.search(text))
        }
        about = " ".join(f"{text} {seed.unit.path}" for text, seed in holders.items())
        found = []
        for path in quoting_test_files(self.index, list(holders), about)[:MAX_FILES] if holders else ():
            for number, own in enumerate(facts.definitions if (facts := self.index.facts(path)) else ()):
                for text, seed in holders.items() if is_function(own) else ():
                    if lines := self._quoting(path, own, [text]):
                        found.append((seed, Symbol(path, number), lines))
        return found[:MAX_QUOTING_TESTS]

    def _tests_of(self, seed: Seed) -> list[tuple[Seed, Symbol, list[int]]]:
        """Those that use it, or else what calls it, or else its class."""
        own = definition_of(self.index, seed.symbol)
        callers = [use for other, uses in self.callers if other == seed for use in uses.found if not is_guess(use)]
        above = [Symbol(use.path, use.reference.within) for use in callers[:1]]
        for symbol in [seed.symbol, *above, Symbol(seed.unit.path, own.parent)]:
            found: dict[Symbol, list[int]] = {}
            for use in uses_of(self.index, symbol, in_tests=True).found if symbol.number > 0 else ():
                test = Symbol(use.path, use.reference.within)
                if test.number and (not is_guess(use) or len(use.resolution.targets) <= 2):
                    found.setdefault(test, []).append(use.reference.line)
            if found:
                return [(seed, test, lines) for test, lines in found.items()]
        return []

    def _test(self, seed: Seed, test: Symbol, using: list[int]) -> Forms:
        own, why = definition_of(self.index, test), f"Tests {definition_of(self.index, seed.symbol).qualified}"
        if own.end_line - own.start_line <= SMALL_TEST_LINES:
            yield self.piece(test, pruning.whole(own), "tests", "whole", why, seed.unit.path)
        if is_function(own):
            lines = pruning.assertions(self.lines(test.path), own, using)
            yield self.piece(test, lines, "tests", "assertions", why, seed.unit.path)

    def configuration(self) -> Iterator[Forms]:
        best = self.ranking.seeds[0].score if self.settings else 0
        return (self._setting(seed) for seed in self.settings[:5] if seed.score >= min(best, 1) / 4)

    def _setting(self, seed: Seed) -> Forms:
        path, _, start, end = seed.unit
        for size in (12, 3):
            lines = pruning.fragment(self.lines(path), start, end, self.ranking.weights, size)
            yield Piece(path, lines, "configuration", "fragment", seed.why)

    def doubts(self) -> Iterator[Doubt]:
        for seed, uses in self.callers:
            if unsure := [use for use in uses.found if use.resolution.kind != "static"]:
                name = label(self.index, seed.symbol)
                places = list(dict.fromkeys(f"{use.path}:{use.reference.line}" for use in unsure))
                yield Doubt("reference", name, f"The index cannot tell whether these use {name}.", places[:10])

    def remarks(self) -> Iterator[str]:
        """What the code that is shown does not say."""
        for seed, uses in self.callers:
            sure = [use for use in uses.found if use.resolution.kind == "static"]
            hidden = [use for use in sure if not self.sheet.shows(use.path, [use.reference.line])]
            places = list(dict.fromkeys(f"{use.path}:{use.reference.line}" for use in hidden))
            parts = places[:6] + ([f"{len(places) - 6} more"] if len(places) > 6 else [])
            parts += [f"perhaps {counted(uses.files_left, 'more file')}"] if uses.files_left else []
            if parts:
                yield f"Uses of {definition_of(self.index, seed.symbol).qualified} not shown: {', '.join(parts)}."
        for copy, first in self.copies:
            if self.sheet.shows(first.path, pruning.whole(definition_of(self.index, first))):
                yield f"{label(self.index, copy)} has the same code as {label(self.index, first)}."
