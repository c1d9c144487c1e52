"""How well the index understands a repository, a folder or a file."""

import time
from collections import Counter
from typing import Any, NamedTuple

from index.languages.registry import EXTRACTORS
from index.queries.graph import CERTAINTY, READ_AHEAD_FILES, outgoing
from index.queries.symbols import describe, paths_under, tidy_path
from index.resolve.model import Symbol
from index.store.view import Index

SECONDS = 30
UNREAD_LANGUAGES = "vue svelte astro ipynb pyx swift m mm scala groovy clj dart ex exs erl hs ml fs vb lua pl zig jl"
UNREAD_CODE = tuple(f".{ending}" for ending in UNREAD_LANGUAGES.split())
MOST_REFERENCED = 20
MAX_NAMED_FILES = 100


class Tally(NamedTuple):
    resolutions: Counter[str]
    # Of static references.
    targets: Counter[Symbol]


def health(index: Index, path: str = "", seconds: float = SECONDS) -> dict[str, Any]:
    """The figures of a file or folder, and under `children` those of what is directly inside it.

    Resolving stops after `seconds`. Then `truncated` is true, and the next call goes on from there.
    """
    paths = paths_under(index, path)
    sources = [found for found in paths if found in index.catalogue.sources]
    tallies = _tallies(index, sources, time.monotonic() + seconds)
    top = tidy_path(path)
    prefix = f"{top}/" if top else ""
    children: dict[str, list[str]] = {}
    for found in paths if paths != [top] else ():
        children.setdefault(prefix + found[len(prefix) :].partition("/")[0], []).append(found)
    targets: Counter[Symbol] = Counter()
    for found in sources:
        targets.update(tallies[found].targets if found in tallies else ())
    most = sorted(targets.items(), key=lambda counted: (-counted[1], counted[0]))[:MOST_REFERENCED]
    summaries = {found: index.catalogue.sources[found].summary for found in sources}
    return {
        **_figures(index, top, paths, tallies),
        "truncated": any(found not in tallies for found in sources),
        "languages": dict(Counter(index.catalogue.sources[found].key.language for found in sources).most_common()),
        "syntax_errors": [found for found in sources if summaries[found].has_errors][:MAX_NAMED_FILES],
        "most_referenced": [describe(index, symbol) | {"references": count} for symbol, count in most],
        "children": [_figures(index, child, inside, tallies) for child, inside in children.items()],
    }


def by_name_languages(index: Index) -> list[str]:
    """Those of the snapshot whose references are matched by name alone."""
    return sorted(language for language in index.catalogue.languages if EXTRACTORS[language].by_name)


def unread_endings(index: Index) -> list[str]:
    """Of the snapshot's files that hold code, and may well call what is indexed, but have no extractor."""
    if "unread" not in index.kept:
        found = {path[path.rindex(".") :] for path in index.paths() if path.endswith(UNREAD_CODE)}
        index.kept["unread"] = sorted(found)
    endings: list[str] = index.kept["unread"]
    return endings


def partly_read(index: Index) -> list[str]:
    """The source files with a syntax error."""
    if "partly read" not in index.kept:
        sources = index.catalogue.sources
        index.kept["partly read"] = sorted(path for path in sources if sources[path].summary.has_errors)
    paths: list[str] = index.kept["partly read"]
    return paths


def _tallies(index: Index, paths: list[str], deadline: float) -> dict[str, Tally]:
    tallies: dict[str, Tally] = index.kept.setdefault("tallies", {})
    wanted = [path for path in paths if path not in tallies]
    # File by file, so that other queries get their turn in between.
    for position, path in enumerate(wanted):
        if time.monotonic() > deadline:
            break
        if position % READ_AHEAD_FILES == 0:
            index.read_ahead(wanted[position : position + READ_AHEAD_FILES])
        found = [use.resolution for use in outgoing(index, path)]
        static = (target for one in found if one.kind == "static" for target in one.targets if target.number)
        tallies[path] = Tally(Counter(one.kind for one in found), Counter(static))
    return tallies


def _figures(index: Index, path: str, paths: list[str], tallies: dict[str, Tally]) -> dict[str, Any]:
    sources = {found: source.summary for found in paths if (source := index.catalogue.sources.get(found))}
    counts: Counter[str] = Counter()
    for found in sources:
        counts.update(tallies[found].resolutions if found in tallies else ())
    origins = Counter(index.provenance(found) for found in sources)
    read_whole = sum(not summary.problem and not summary.has_errors for summary in sources.values())
    return {
        "path": path,
        "is_folder": paths != [path],
        "files": len(paths),
        "source_files": len(sources),
        "measured_files": sum(found in tallies for found in sources),
        "skipped_files": sum(bool(summary.problem) for summary in sources.values()),
        "definitions": sum(summary.definitions for summary in sources.values()),
        "definition_coverage": _share(read_whole, len(sources)),
        "references": counts.total(),
        "resolutions": {kind: counts[kind] for kind in CERTAINTY},
        "resolution_rate": _share(counts["static"] + counts["external"], counts.total()),
        "provenance": dict(origins.most_common()),
        "generated_share": _share(origins["generated"], len(sources)),
    }


def _share(count: int, total: int) -> float | None:
    return round(count / total, 4) if total else None
