"""The tests that are mapped to a change: those that it edits, and those that run or use what it edits."""

import posixpath
from collections.abc import Collection, Iterable, Sequence
from functools import cache, partial

from index.coverage import AT_IMPORT, coverage_of
from index.languages.facts import CLASS_KINDS, FUNCTION_KINDS, Definition
from index.queries.graph import impact, importers
from index.queries.symbols import definition_of
from index.queries.tests import ReachingTest, calling_tests
from index.resolve.model import Symbol
from index.store.view import index_of
from review.checks.view import ChangeView, FileChange, Version
from review.verify.evidence import Evidence
from review.verify.models import Verification
from review.verify.reading import with_view
from review.verify.selection import picks as ranks
from review.verify.selection.graphs import index_with_graph
from review.verify.selection.known import Known, recordings, unit_of
from review.verify.selection.picks import Picks

# How far a value is followed through the other values that are made from it.
VALUE_HOPS = 3
MAX_USES = 500
MAX_SEARCHED = 10
COMMENTS = ("#", "//")


def mapped_tests(evidence: Evidence, known: Known) -> Picks:
    mapper = Mapper(evidence, known)
    with_view(mapper.map_change, evidence.base, evidence.snapshot, evidence.files, evidence.policy)
    mapper.map_earlier_failures()
    return mapper.picks


class Mapper:
    """It reads the base's index and coverage: whatever newly uses a thing is itself a changed line."""

    def __init__(self, evidence: Evidence, known: Known) -> None:
        self.evidence, self.known, self.picks = evidence, known, Picks()
        self.index = index_of(evidence.base)
        self.coverage = cache(partial(coverage_of, evidence.repository, evidence.base, suite=known.setting.name))

    def map_earlier_failures(self) -> None:
        if revision := self.evidence.revision:
            earlier = Verification.objects.filter(revision__change=revision.change, revision__lt=revision.pk)
            tests = earlier.order_by("-pk").values_list("tests", flat=True).first() or {}
            for test in tests.get("regressions", ()):
                units = self.known.current(unit_of(self.known.runner, test, test.partition("::")[0]))
                self.picks.add(units, ranks.FAILED_BEFORE, "It failed on the change's previous revision")

    def map_change(self, change: ChangeView) -> None:
        others = []
        for file in change.files:
            for path in {file.old.path, file.path}:
                self.picks.add(self.known.units_in(path), ranks.EDITED, "The change edits its file")
            if not self.known.sources.search(file.path):
                others.append(file.path)
                continue
            if self.known.runner == "go":
                beside = self.known.beside(posixpath.dirname(file.path))
                self.picks.add(beside, ranks.RUNS_LINE, f"It is in the package of {file.path}")
            if file.old.exists:
                self._map_source(file)
        for path in others[:MAX_SEARCHED]:
            self._map_data(change, path)

    def _map_data(self, change: ChangeView, path: str) -> None:
        folder, name = posixpath.split(path)
        if name.endswith(".snap"):
            owner = posixpath.join(posixpath.dirname(folder), name.removesuffix(".snap"))
            self.picks.add(self.known.units_in(owner), ranks.EDITED, "The change edits its snapshots")
        why = f"It runs code that names {name}"
        for source, line, _ in change.search(name).lines:
            if self.known.sources.search(source) and not self._pick(source, [line], ranks.RUNS_USE, why):
                self.picks.add(self.known.units_in(source), ranks.NEARBY, f"Its file names {name}")

    def _map_source(self, file: FileChange) -> None:
        path, edited = file.old.path, _edited(file)
        coverage = self.coverage(path)
        if coverage is None:
            # Once the base is recorded, this means that no test loads the file.
            if not recordings(self.evidence.repository, self.known.setting.name).filter(snapshot=self.index.snapshot):
                self._map_by_graph(path, [Symbol(path, number) for number in edited])
            return
        for number, lines in edited.items():
            definition = file.old.definitions[number] if number else None
            name = definition.name if definition else ""
            place = f"{path}:{file.new_line(min(lines))}" if lines else path
            self._pick(path, lines, ranks.RUNS_LINE, f"It runs the changed lines at {place}", name)
            # A line that ran on import counts for no test, and one such as `else:` is never seen to run.
            is_seen = lines and all(line in coverage.bits for line in lines)
            at_import = AT_IMPORT in coverage.who_ran(lines)
            if definition is None:
                if lines:
                    self._pick(path, None, ranks.NEARBY, f"It runs code in {path}, whose top level is changed")
            elif at_import or not (is_seen and _is_function(definition)):
                why = f"It runs {definition.qualified}, which the change edits"
                self._pick(path, _span(definition), ranks.RUNS_DEFINITION, why, name)
                if at_import or not _is_function(definition):
                    self._map_uses(Symbol(path, number))

    def _map_uses(self, symbol: Symbol) -> None:
        """Of a constant, a class, a type or a decorator, whose own lines say little of who depends on it."""
        definition = definition_of(self.index, symbol)
        why = f"It runs code that uses {definition.qualified}, which the change edits"
        if definition.parent and not _is_function(definition):
            # Frameworks read a class's attributes without naming them.
            owner = definition_of(self.index, Symbol(symbol.path, definition.parent))
            about = f"It runs {owner.qualified}, whose {definition.name} the change edits"
            self._pick(symbol.path, _span(owner), ranks.NEARBY, about, owner.name)
        followed, values = {symbol}, [symbol]
        for _ in range(VALUE_HOPS):
            uses = [use for use in impact(self.index, values, 1).affected[:MAX_USES] if use.relation != "import"]
            values = []
            for use in uses:
                user, path = definition_of(self.index, use.symbol), use.symbol.path
                if self._pick(path, [use.line], ranks.RUNS_USE, why, definition.name):
                    continue
                if not use.symbol.number:
                    self._pick(path, None, ranks.NEARBY, why)
                elif not self._pick(path, _span(user), ranks.RUNS_USE, why) and use.symbol not in followed:
                    followed.add(use.symbol)
                    values.append(use.symbol)
                    self.picks.add(self.known.units_in(path), ranks.NEARBY, why)

    def _map_by_graph(self, path: str, symbols: list[Symbol]) -> None:
        if not symbols:
            return
        for test in calling_tests(self.index, [symbol for symbol in symbols if symbol.number]).found:
            rank = ranks.CALLS + test.hops / 10
            self.picks.add(self._units_of(test), rank, f"Its calls lead to the changed code in {path}")
        for importer in importers(index_with_graph(self.evidence.base), path):
            self.picks.add(self.known.units_in(importer), ranks.NEARBY, f"Its file imports {path}")

    def _units_of(self, test: ReachingTest) -> list[str]:
        units = self.known.units_in(test.symbol.path)
        dotted = "." + test.id.partition("::")[2].replace("::", ".")
        return [unit for unit in units if unit in (test.id, test.symbol.path) or unit.endswith(dotted)]

    def _pick(self, path: str, lines: Iterable[int] | None, rank: int, why: str, name: str = "") -> bool:
        """Those that ran the lines, if any did. One that is named after the code is likelier to be about it."""
        coverage = self.coverage(path)
        ran = coverage.who_ran(lines) - {AT_IMPORT} if coverage else set()
        words = [word.strip("_").lower() for word in (name, posixpath.basename(path).partition(".")[0])]
        for test in ran:
            likeness = sum(
                weight for word, weight in zip(words, (0.5, 0.25), strict=True) if word and word in test.lower()
            )
            self.picks.add(self.known.current(test), rank + 0.75 - likeness, why)
        return bool(ran)


def _span(definition: Definition) -> range:
    return range(definition.start_line, definition.end_line + 1)


def _is_function(definition: Definition) -> bool:
    has_body = definition.scope > 0 and definition.kind not in (*CLASS_KINDS, "namespace")
    return has_body or definition.kind in FUNCTION_KINDS


def _holder(version: Version, line: int) -> int:
    """The innermost function around the line, or else the innermost definition."""
    around = [
        (len(_span(definition)), number)
        for number, definition in enumerate(version.definitions)
        if line in _span(definition) and _is_function(definition)
    ]
    return min(around)[1] if around else version.definition_at(line)


def _code(version: Version, lines: Collection[int]) -> list[int]:
    return [line for line in lines if (text := version.lines[line - 1].strip()) and not text.startswith(COMMENTS)]


def _edited(file: FileChange) -> dict[int, set[int]]:
    """The base's definitions that the change edits, with their lines that it rewrites or writes beside."""
    old, new = file.old, file.new
    edited: dict[int, set[int]] = {}
    removed = range(1, len(old.lines) + 1) if file.status == "renamed" else file.removed
    for line in _code(old, removed):
        edited.setdefault(_holder(old, line), set()).add(line)
    for span in file.differences:
        if not _code(old, range(span.old_start + 1, span.old_end + 1)):
            before, after = range(max(span.old_start - 20, 0), span.old_start), range(span.old_end, len(old.lines))[:20]
            beside = [*_code(old, [at + 1 for at in before])[-1:], *_code(old, [at + 1 for at in after])[:1]]
            for holder in {_holder(new, line) for line in _code(new, range(span.new_start + 1, span.new_end + 1))}:
                for number in _on_base(old.definitions, new.definitions, holder):
                    edited.setdefault(number, set()).update(line for line in beside if _holder(old, line) == number)
    return edited


def _on_base(old: Sequence[Definition], new: Sequence[Definition], number: int) -> list[int]:
    """The same definition; for a new one, the class or function that it is put in, where it may hide another."""
    while number:
        if same := [at for at, definition in enumerate(old) if definition.qualified == new[number].qualified]:
            return same
        number = new[number].parent
    return []
