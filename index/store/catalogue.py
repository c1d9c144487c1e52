"""A snapshot's files and the names in them. One catalogue is derived from another at the cost of their difference."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from index.languages.registry import indexed_language
from index.store.haystack import Haystack
from index.store.parse import Key, Summary
from index.store.rows import Progress, summaries
from patchdiff.canonical import canonical_json
from patchdiff.edits.files import EXECUTABLE, REGULAR
from patchdiff.ledger.snapshots import EMPTY, Entry, difference

# From a name to the paths that have it.
Names = dict[str, tuple[str, ...]]


class SourceFile(NamedTuple):
    key: Key
    summary: Summary


@dataclass(frozen=True)
class Catalogue:
    """Never changed once made, so threads share it without a lock."""

    snapshot: str = EMPTY
    entries: dict[str, Entry] = field(default_factory=dict)
    # The files in a language that the index reads, skipped ones too.
    sources: dict[str, SourceFile] = field(default_factory=dict)
    defining: Names = field(default_factory=dict)
    mentioning: Names = field(default_factory=dict)
    # From a path to why it has no facts.
    skipped: dict[str, str] = field(default_factory=dict)

    @cached_property
    def digest(self) -> str:
        """Covers every file's facts, and the tables of names that updates maintain."""
        digest = hashlib.sha256()
        for table in (
            {path: source.summary.digest for path, source in self.sources.items()},
            {name: sorted(paths) for name, paths in self.defining.items()},
            {name: sorted(paths) for name, paths in self.mentioning.items()},
        ):
            digest.update(canonical_json(table).encode())
        return digest.hexdigest()

    @cached_property
    def searchable_names(self) -> Haystack:
        return Haystack(self.defining)

    @cached_property
    def searchable_paths(self) -> Haystack:
        return Haystack(self.entries)

    @cached_property
    def languages(self) -> frozenset[str]:
        return frozenset(source.key.language for source in self.sources.values())


def source_keys(entries: Mapping[str, Entry | None]) -> dict[str, Key]:
    return {
        path: Key(entry.blob, language)
        for path, entry in entries.items()
        if entry and entry.mode in (REGULAR, EXECUTABLE) and (language := indexed_language(path))
    }


def derive_catalogue(near: Catalogue, snapshot: str, progress: Progress | None = None) -> Catalogue:
    changes = {path: after for path, (_, after) in difference(near.snapshot, snapshot).items()}
    keys = source_keys(changes)
    found = summaries(set(keys.values()), progress)
    old = {path: near.sources[path].summary for path in changes if path in near.sources}
    new = {path: found[key] for path, key in keys.items()}
    entries, sources, skipped = near.entries.copy(), near.sources.copy(), near.skipped.copy()
    for path, entry in changes.items():
        for table in (entries, sources, skipped):
            table.pop(path, None)
        if entry:
            entries[path] = entry
    sources |= {path: SourceFile(key, found[key]) for path, key in keys.items()}
    skipped |= {path: summary.problem for path, summary in new.items() if summary.problem}
    defining = _updated(near.defining, old, new, "defines")
    return Catalogue(snapshot, entries, sources, defining, _updated(near.mentioning, old, new, "mentions"), skipped)


def _updated(table: Names, old: dict[str, Summary], new: dict[str, Summary], column: str) -> Names:
    def names(summary: Summary | None) -> list[str]:
        listed: str = getattr(summary, column, "")
        return listed.split("\n") if listed else []

    gone, added = defaultdict[str, set[str]](set), defaultdict[str, list[str]](list)
    for path in old.keys() | new.keys():
        fresh: Iterable[str] = names(new.get(path))
        if path in old:
            before, after = set(names(old[path])), set(fresh)
            fresh = after - before
            for name in before - after:
                gone[name].add(path)
        for name in fresh:
            added[name].append(path)
    if not gone and not added:
        return table
    table = table.copy()
    for name, lost in gone.items():
        table[name] = tuple(path for path in table[name] if path not in lost)
        if not table[name]:
            del table[name]
    for name, paths in added.items():
        table[name] = (*table.get(name, ()), *paths)
    return table
