"""Ranked text search over the definitions of a snapshot: BM25, with names, owners and paths as fields of their own.

A process keeps one growing table of terms by blob. A snapshot only says which of its blobs count, so a change costs
its own files, and a score never depends on what else the table holds.
"""

import math
import re
import threading
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from index.languages.facts import CLASS_KINDS, FUNCTION_KINDS, Definition, Facts
from index.languages.provenance import provenance
from index.store.view import Index
from patchdiff.edits.files import EXECUTABLE, REGULAR
from patchdiff.ledger.blobs import read_blobs
from patchdiff.limits import MIB
from review.context.sources import lines_of
from review.context.words import terms_in, terms_of

MAX_FILES = 10_000
MAX_FILE_BYTES = MIB
MAX_OTHER_FILE_BYTES = 100_000
MAX_PROSE_FILES = 100
# A table with more is left to the snapshots that use it, and a new one is begun.
MAX_UNITS = 300_000
FILES_AT_ONCE = 300
WINDOW_LINES = 30
# In a longer function, such as a module's wrapper, the inner ones stand for themselves.
LONG_FUNCTION_LINES = 200
SATURATION, LENGTH_SHARE = 1.2, 0.5
NAME_WEIGHT, OWNER_WEIGHT, PATH_WEIGHT = 1.0, 0.5, 0.5
NAME, OWNER = "<", ">"
PROSE = re.compile(r"\.(mdx?|rst|txt|adoc)$|(^|/)[A-Z]+$")
NOT_WORTH_READING = re.compile(
    r"(^|/)(?i:change(s|log)|history|news|licen[cs]e|authors|pkg-info)(\.(md|rst|txt))?$|\.egg-info/"
    r"|\.(pot?|mo|svg|png|jpe?g|gif|ico|webp|woff2?|ttf|eot|pdf|zip|gz|csv|tsv|ipynb|snap)$"
)


class Unit(NamedTuple):
    """A definition, or with the number 0 some lines outside any."""

    path: str
    number: int
    start: int
    end: int


def is_function(definition: Definition) -> bool:
    return definition.kind in FUNCTION_KINDS or (definition.kind == "property" and definition.scope >= 0)


class _Table:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        # Each item is a unit's position, shifted by four bits that hold the term's count.
        self.postings: defaultdict[str, array[int]] = defaultdict(lambda: array("I"))
        # By position: the file, as its blob and language; the definition's number with its lines; the count of terms.
        self.file_of: list[str] = []
        self.places: list[tuple[int, int, int]] = []
        self.lengths: list[int] = []
        self.positions: dict[str, range] = {}

    def add(self, file: str, lines: list[str], facts: Facts | None) -> None:
        first, postings = len(self.places), self.postings
        for place, text in _units(lines, facts):
            if not (terms := terms_of(text)):
                continue
            shifted = len(self.places) << 4
            self.file_of.append(file)
            self.places.append(place)
            self.lengths.append(terms.total())
            for term, count in terms.items():
                postings[term].append(shifted | (count if count < 15 else 15))
            if facts and place[0]:
                definition = facts.definitions[place[0]]
                owner = definition.qualified.removesuffix(definition.name)
                for term in _terms_in_field(NAME, definition.name) + _terms_in_field(OWNER, owner):
                    postings[term].append(shifted)
        self.positions[file] = range(first, len(self.places))


@lru_cache(maxsize=1024)
def _terms_in_field(field: str, name: str) -> tuple[str, ...]:
    return tuple({field + term for term in terms_in(name)})


def _units(lines: list[str], facts: Facts | None) -> Iterator[tuple[tuple[int, int, int], str]]:
    """Each line belongs to the innermost definition that is worth showing alone."""
    definitions = facts.definitions if facts else []
    owners, holders = [0] * len(lines), {0}
    for number, found in enumerate(definitions):
        if not number or found.parent not in holders:
            continue
        size = min(found.end_line, len(lines)) - found.start_line + 1
        is_holder = found.kind in CLASS_KINDS or found.kind == "namespace"
        if is_holder or size > LONG_FUNCTION_LINES:
            holders.add(number)
        if size > 0 and found.kind != "namespace" and (is_holder or is_function(found) or not found.parent):
            owners[found.start_line - 1 : found.start_line - 1 + size] = [number] * size
    texts: dict[int, list[str]] = {}
    at = 0
    for number, run in groupby(owners):
        end = at + len(list(run))
        if number:
            texts.setdefault(number, []).extend(lines[at:end])
        for start in () if number else range(at, end, WINDOW_LINES):
            last = min(start + WINDOW_LINES, end)
            yield (0, start + 1, last), "\n".join(lines[start:last])
        at = end
    for number, own in texts.items():
        yield (number, definitions[number].start_line, min(definitions[number].end_line, len(lines))), "\n".join(own)


class Lexicon:
    def __init__(self, table: _Table, paths: dict[str, str], left_out: int) -> None:
        self._table, self._paths, self.left_out = table, paths, left_out
        self._files = {path: file for file, path in paths.items()}
        spans = [table.positions[file] for file in paths]
        self._count = sum(map(len, spans))
        self._mean_length = sum(sum(table.lengths[span.start : span.stop]) for span in spans) / (self._count or 1)

    def units_in(self, path: str) -> list[Unit]:
        return list(map(self._unit, self._table.positions.get(self._files.get(path, ""), ())))

    def holding(self, text: str) -> list[Unit]:
        """The units that have every term of `text`, and so may have the text itself."""
        found = [{item >> 4 for item in self._postings(term)} for term in terms_of(text)]
        return sorted(map(self._unit, set.intersection(*found))) if found else []

    def search(self, weights: Mapping[str, float], limit: int) -> dict[Unit, float]:
        scores = defaultdict[int, float](float)
        lengths, file_of = self._table.lengths, self._table.file_of
        floor, slope = SATURATION * (1 - LENGTH_SHARE), SATURATION * LENGTH_SHARE / (self._mean_length or 1)
        worths = {}
        for term, weight in weights.items():
            items = self._postings(term)
            worth = worths[term] = weight * math.log(1 + (self._count - len(items) + 0.5) / (len(items) + 0.5))
            most = worth * (SATURATION + 1)
            for item in items:
                count, position = item & 15, item >> 4
                scores[position] += most * count / (count + floor + slope * lengths[position])
            for field, share in ((NAME, NAME_WEIGHT), (OWNER, OWNER_WEIGHT)):
                for item in self._postings(field + term):
                    scores[item >> 4] += worth * share
        by_path = {
            file: PATH_WEIGHT * sum(worths.get(term, 0) for term in _terms_of_path(self._paths[file]))
            for file in {file_of[position] for position in scores}
        }
        for position in scores:
            scores[position] += by_path[file_of[position]]
        least = min(sorted(scores.values())[-limit:], default=0)
        best = sorted((-score, self._unit(position)) for position, score in scores.items() if score >= least)
        return {unit: -score for score, unit in best[:limit]}

    def _postings(self, term: str) -> list[int]:
        file_of, paths = self._table.file_of, self._paths
        return [item for item in self._table.postings.get(term, ()) if file_of[item >> 4] in paths]

    def _unit(self, position: int) -> Unit:
        return Unit(self._paths[self._table.file_of[position]], *self._table.places[position])


@lru_cache(maxsize=50_000)
def _terms_of_path(path: str) -> tuple[str, ...]:
    return tuple(terms_of(" ".join(path.rpartition(".")[0].split("/")[-3:])))


@lru_cache(maxsize=200_000)
def origin_of(path: str) -> str:
    """Its provenance as far as the path tells, or "prose" or "data"."""
    if NOT_WORTH_READING.search(path):
        return "data"
    return "prose" if (found := provenance(path)) == "hand-written" and PROSE.search(path) else found


_tables = [_Table()]


def lexicon_of(index: Index) -> Lexicon:
    """Of the hand-written files. The caller holds the index's lock."""
    if "lexicon" not in index.kept:
        if len(_tables[0].places) > MAX_UNITS:
            _tables[0] = _Table()
        table, (paths, left_out) = _tables[0], _searched(index)
        with table.lock:
            missing = [file for file in paths if file not in table.positions]
            for start in range(0, len(missing), FILES_AT_ONCE):
                _add(table, index, {file: paths[file] for file in missing[start : start + FILES_AT_ONCE]})
        index.kept["lexicon"] = Lexicon(table, paths, left_out)
    lexicon: Lexicon = index.kept["lexicon"]
    return lexicon


def _searched(index: Index) -> tuple[dict[str, str], int]:
    """Each file with its path, the first of them for copies; and how many there was no room for."""
    entries, sources = index.catalogue.entries, index.catalogue.sources
    by_origin = defaultdict[str, list[str]](list)
    for path, entry in entries.items():
        if entry.mode in (REGULAR, EXECUTABLE) and not (path in sources and sources[path].summary.generated):
            by_origin[origin_of(path)].append(path)
    prose = by_origin["prose"]
    prose = prose if len(prose) <= MAX_PROSE_FILES else [path for path in prose if "/" not in path]
    paths = sorted([*by_origin["hand-written"], *prose], key=lambda path: (path not in sources, path))
    files = {
        f"{entries[path].blob} {sources[path].key.language if path in sources else ''}": path
        for path in reversed(paths[:MAX_FILES])
    }
    return files, len(paths[MAX_FILES:])


def _add(table: _Table, index: Index, paths: dict[str, str]) -> None:
    facts = index.read_ahead(paths.values())
    contents = dict(read_blobs(file.partition(" ")[0] for file in paths))
    for file, path in paths.items():
        content = contents[file.partition(" ")[0]] or b""
        is_small = len(content) <= (MAX_FILE_BYTES if path in facts else MAX_OTHER_FILE_BYTES)
        table.add(file, (lines_of(content) if is_small else None) or [], facts.get(path))
