"""Testing the index on the repository's own code: edit files in memory, and compare the edges before and after."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

from index.languages.facts import CLASS_KINDS, FUNCTION_KINDS, Facts
from index.queries.symbols import definition_of, label, paths_under
from index.resolve.model import Resolution, Symbol
from index.resolve.resolver import Resolver
from index.store.parse import SECONDS_PER_FILE, parse_blob
from index.store.stored import read_facts
from index.store.view import Index, query
from index.workers import Call, Failure, call_each
from patchdiff.wording import counted

SAMPLE_FILES = 60
MAX_RENAMED_REFERENCES = 300
MAX_SHOWN = 20
# Its line, name, kind and resolution. Symbols go by number, which none of the edits may change.
Edge = tuple[int, str, str, Resolution]


class _Edited:
    """A snapshot in which some files have another text."""

    def __init__(self, index: Index, texts: dict[str, str]) -> None:
        self.index, self.texts = index, texts
        sources = index.catalogue.sources
        calls = [Call(path, text.encode(), (sources[path].key.language,)) for path, text in texts.items()]
        self.own = {
            path: read_facts(answer[1])
            for path, answer in call_each(parse_blob, calls, SECONDS_PER_FILE)
            if not isinstance(answer, Failure) and answer[1]
        }
        self.mentioned = {path: facts.mentioned_names() for path, facts in self.own.items()}

    def paths(self) -> Collection[str]:
        return self.index.paths()

    def facts(self, path: str) -> Facts | None:
        return self.own.get(path) if path in self.texts else self.index.facts(path)

    def text(self, path: str) -> str | None:
        return self.texts.get(path) or self.index.text(path)

    def language(self, path: str) -> str | None:
        return None if path in self.texts and path not in self.own else self.index.language(path)

    def defining(self, name: str) -> set[str]:
        return {*self.index.defining(name), *self.own}

    def mentioning(self, name: str) -> set[str]:
        unedited = {path for path in self.index.mentioning(name) if path not in self.texts}
        return unedited | {path for path, names in self.mentioned.items() if name in names}


@query
def selfcheck(index: Index, path: str = "") -> dict[str, Any]:
    """On a sample of the files under `path`. It is incomplete if an experiment found nothing to try."""
    sources = index.catalogue.sources
    sound = [
        found
        for found in paths_under(index, path)
        if found in sources and sources[found].summary.size and not sources[found].summary.has_errors
    ]
    sample = sound[:: len(sound) // SAMPLE_FILES + 1]
    experiments = [_insert_lines(index, sample), _rename(index, sample)]
    status = "passed" if all(experiment["edges"] for experiment in experiments) else "incomplete"
    if any(experiment["broken"] for experiment in experiments):
        status = "failed"
    return {"snapshot": index.snapshot, "status": status, "experiments": experiments}


def _insert_lines(index: Index, paths: list[str]) -> dict[str, Any]:
    texts, places = {}, {}
    for path in paths:
        facts, lines = index.facts(path), (index.text(path) or "").split("\n")
        assert facts
        marker = "#" if facts.language in ("python", "ruby") else "//"
        # Only before a definition is a line sure to be outside any string.
        starts = {
            found.start_line
            for found in facts.definitions
            if found.kind in CLASS_KINDS | FUNCTION_KINDS and facts.definitions[found.parent].kind not in FUNCTION_KINDS
        }
        places[path] = [
            line
            for line in sorted(starts)
            if "<?" not in lines[line - 1] and not (line > 1 and lines[line - 2].endswith("\\"))
        ]
        for line in places[path]:
            lines[line - 1] = f"\n{marker} not_a_call(here)\n\n{lines[line - 1]}"
        texts[path] = "\n".join(lines)
    edited = _Edited(index, texts)
    edges, broken = _compare(
        index, edited, lambda path, edge: (edge[0] + 3 * bisect_right(places[path], edge[0]), *edge[1:])
    )
    for path, after in edited.own.items():
        for number, found in enumerate(after.definitions[1:], 1):
            before = (index.facts(path) or after).definitions[number : number + 1]
            if [other.fingerprint for other in before] != [found.fingerprint]:
                broken.append(f"{path}:{found.qualified} has another fingerprint")
    extent = f"{counted(sum(map(len, places.values())), 'place')} in {counted(len(paths), 'file')}"
    summary = f"Put blank lines and a comment at {extent}."
    return {"name": "insert_lines", "summary": summary, "edges": edges, "broken": broken[:MAX_SHOWN]}


def _rename(index: Index, paths: list[str]) -> dict[str, Any]:
    symbol = _to_rename(index, paths)
    if symbol is None:
        return {"name": "rename", "summary": "No symbol here has only static references.", "edges": 0, "broken": []}
    definition = definition_of(index, symbol)
    old, new = definition.name, f"{definition.name}Renamed"
    uses = [use for use in index.resolver.references(symbol) if use.reference.name == old]
    places = {(use.path, use.reference.line, use.reference.column) for use in uses}
    places.add((symbol.path, definition.line, definition.column))
    lines = {path: (index.text(path) or "").split("\n") for path in {place[0] for place in places}}
    for path, line, column in sorted(places, reverse=True):
        text = lines[path][line - 1]
        lines[path][line - 1] = text[:column] + text[column:].replace(old, new, 1)

    def renamed(_: str, edge: Edge) -> Edge:
        return (edge[0], new, *edge[2:]) if edge[1] == old and symbol in edge[3].targets else edge

    edges, broken = _compare(index, _Edited(index, {path: "\n".join(text) for path, text in lines.items()}), renamed)
    extent = f"{counted(len(uses), 'reference')} in {counted(len(lines), 'file')}"
    summary = f"Renamed {label(index, symbol)} to {new}, with {extent}."
    return {"name": "rename", "summary": summary, "edges": edges, "broken": broken[:MAX_SHOWN]}


def _to_rename(index: Index, paths: list[str]) -> Symbol | None:
    """The most widely used function or class that a refactoring tool would rename without asking."""
    mentioning = index.catalogue.mentioning
    candidates = [
        (-len(mentioning[found.name]), Symbol(path, number), found.name)
        for path in paths
        if (facts := index.facts(path))
        for number, found in enumerate(facts.definitions)
        if found.parent == 0 and found.kind in ("function", "class", "struct") and found.name in mentioning
        if len(mentioning[found.name]) <= SAMPLE_FILES and found.name.isidentifier() and found.name != "default"
    ]
    for _, symbol, name in sorted(candidates):
        uses = index.resolver.references(symbol)
        is_plain = all(use.resolution.kind == "static" and use.reference.kind != "fixture" for use in uses)
        if is_plain and 0 < len(uses) <= MAX_RENAMED_REFERENCES:
            # A list of exports, such as `__all__`, would have to follow too.
            quoted = re.compile(f"[\"']{name}[\"']")
            if not any(quoted.search(index.text(path) or "") for path in {symbol.path, *(use.path for use in uses)}):
                return symbol
    return None


def _compare(index: Index, edited: _Edited, expect: Callable[[str, Edge], Edge]) -> tuple[int, list[str]]:
    """How many edges the edited files had, and those that are not as expected afterwards."""
    after = Resolver(edited)
    count, broken = 0, []
    for path in sorted(edited.texts):
        expected = Counter(expect(path, edge) for edge in _edges(index.resolver, path))
        found = Counter(_edges(after, path))
        count += expected.total()
        for what, edges in (("lost", expected - found), ("gained", found - expected)):
            broken += [f"{path}:{line} {what} the {how.kind} {kind} of {name}" for line, name, kind, how in edges]
    return count, broken


def _edges(resolver: Resolver, path: str) -> list[Edge]:
    return [
        (use.reference.line, use.reference.name, use.reference.kind, use.resolution) for use in resolver.outgoing(path)
    ]
