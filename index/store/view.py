"""The index of one snapshot, as this process holds it: a catalogue, facts read on demand, and a resolver."""

import contextlib
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from index.languages.facts import Facts
from index.languages.provenance import provenance
from index.resolve.resolver import Resolver
from index.store.catalogue import Catalogue, derive_catalogue
from index.store.parse import MAX_SOURCE_BYTES, Key
from index.store.rows import Progress, stored_facts
from patchdiff.edits.files import EXECUTABLE, REGULAR
from patchdiff.edits.text import text_view
from patchdiff.ledger.blobs import read_blobs
from patchdiff.ledger.snapshots import folder_listing, is_stored
from patchdiff.limits import MIB

P = ParamSpec("P")
T = TypeVar("T")

MAX_INDEXES = 12
# Over all catalogues but the newest.
MAX_CATALOGUED_FILES = 200_000
# In encoded bytes. Decoded and resolved, facts take some twelve times that.
MAX_FACT_BYTES = 40 * MIB
# A name in more files than this is looked for file by file, in case the search ends early.
MAX_READ_AHEAD = 2000


class Index:
    """Hold `lock` while you use `resolver`, and do not keep the resolver beyond that. Queries do both by themselves.

    The methods up to `mentioning` are those of the resolver's `Source`.
    """

    def __init__(self, catalogue: Catalogue) -> None:
        self.snapshot = catalogue.snapshot
        self.catalogue = catalogue
        self.lock = threading.RLock()
        # What is kept for as long as the snapshot is, such as each file's health figures.
        self.kept: dict[Any, Any] = {}
        self.queries_open = 0
        self._forget()

    def _forget(self) -> None:
        self._facts: dict[str, Facts] = {}
        # For each path, the last list with it that someone went through.
        self.listed_with: dict[str, tuple[str, ...]] = {}
        self._resolver: Resolver | None = None
        self.fact_bytes = 0
        # Answers that are worth keeping for as long as the resolver is.
        self.answers: dict[Any, Any] = {}

    @property
    def resolver(self) -> Resolver:
        self._resolver = self._resolver or Resolver(self)
        return self._resolver

    def paths(self) -> Collection[str]:
        return self.catalogue.entries

    def facts(self, path: str) -> Facts | None:
        if (facts := self._facts.get(path)) is None and path in self.catalogue.sources:
            # Who reads one language seldom wants the files of another that happen to have the same name in them.
            language = self.language(path)
            alike = [other for other in self.listed_with.get(path, ()) if self.language(other) == language]
            return self.read_ahead([path, *alike]).get(path)
        return facts

    def language(self, path: str) -> str | None:
        source = self.catalogue.sources.get(path)
        return source.key.language if source and not source.summary.problem else None

    def text(self, path: str) -> str | None:
        """With LF line ends. None for what is absent, binary or huge."""
        content = self.content(path)
        view = text_view(content) if content is not None and len(content) <= MAX_SOURCE_BYTES else None
        return view.text if view else None

    def defining(self, name: str) -> Collection[str]:
        return _ReadAhead(self, self.catalogue.defining.get(name, ()))

    def mentioning(self, name: str) -> Collection[str]:
        return _ReadAhead(self, self.catalogue.mentioning.get(name, ()))

    def content(self, path: str) -> bytes | None:
        entry = self.catalogue.entries.get(path)
        return dict(read_blobs([entry.blob]))[entry.blob] if entry and entry.mode in (REGULAR, EXECUTABLE) else None

    def provenance(self, path: str) -> str:
        source = self.catalogue.sources.get(path)
        return provenance(path, bool(source and source.summary.generated))

    def read_ahead(self, paths: Iterable[str]) -> dict[str, Facts]:
        """Get the facts of many files in one round trip."""
        sources = self.catalogue.sources
        with self.lock:
            wanted = {
                path: sources[path]
                for path in paths
                if path not in self._facts and path in sources and not sources[path].summary.problem
            }
            if wanted:
                found = _shared.facts({source.key: source.summary.size for source in wanted.values()})
                self._facts |= {path: found[source.key] for path, source in wanted.items() if source.key in found}
                self.fact_bytes += sum(source.summary.size for source in wanted.values())
            return self._facts

    def shed(self, above: int) -> None:
        """Let go of facts and resolutions if they take more than `above` bytes, unless someone is using them."""
        if self.fact_bytes > above and self.lock.acquire(blocking=False):
            try:
                if not self.queries_open:
                    self._forget()
            finally:
                self.lock.release()


class _ReadAhead(Collection[str]):
    """Paths whose facts are fetched together when someone goes through them and asks for one."""

    def __init__(self, index: Index, paths: tuple[str, ...]) -> None:
        self._index, self._paths = index, paths

    def __len__(self) -> int:
        return len(self._paths)

    def __contains__(self, path: object) -> bool:
        return path in self._paths

    def __iter__(self) -> Iterator[str]:
        if len(self._paths) <= MAX_READ_AHEAD:
            self._index.listed_with.update(dict.fromkeys(self._paths, self._paths))
        return iter(self._paths)


def query(function: Callable[Concatenate[Index, P], T]) -> Callable[Concatenate[Index, P], T]:
    """Run with the index's lock, and then bring memory back within bounds."""

    @wraps(function)
    def locked(index: Index, /, *arguments: P.args, **options: P.kwargs) -> T:
        with index.lock:
            index.queries_open += 1
            try:
                return function(index, *arguments, **options)
            finally:
                index.queries_open -= 1
                index.shed(MAX_FACT_BYTES)

    return locked


class _Shared:
    """What the threads of a process share, least recently used first."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.indexes: OrderedDict[str, Index] = OrderedDict()
        self.builders: dict[str, threading.Lock] = {}
        self.decoded: OrderedDict[Key, tuple[Facts, int]] = OrderedDict()
        self.decoded_bytes = 0

    def facts(self, sizes: dict[Key, int]) -> dict[Key, Facts]:
        with self.lock:
            found = {key: self.decoded[key][0] for key in sizes if key in self.decoded}
            for key in found:
                self.decoded.move_to_end(key)
        fresh = stored_facts(sizes.keys() - found.keys())
        with self.lock:
            for key in [key for key in fresh if key not in self.decoded]:
                self.decoded[key] = (fresh[key], sizes[key])
                self.decoded_bytes += sizes[key]
            while self.decoded_bytes > MAX_FACT_BYTES:
                self.decoded_bytes -= self.decoded.popitem(last=False)[1][1]
        return found | fresh

    def held(self, snapshot: str) -> Index | None:
        with self.lock:
            if snapshot in self.indexes:
                self.indexes.move_to_end(snapshot)
            return self.indexes.get(snapshot)

    def hold(self, index: Index) -> None:
        with self.lock:
            self.indexes.pop(index.snapshot, None)
            while (
                len(self.indexes) >= MAX_INDEXES
                or sum(len(other.paths()) for other in self.indexes.values()) > MAX_CATALOGUED_FILES
            ):
                self.indexes.popitem(last=False)
            self.indexes[index.snapshot] = index

    def newest_first(self) -> list[Index]:
        with self.lock:
            return list(reversed(self.indexes.values()))


_shared = _Shared()
# A lock that another thread held at the fork would stay held for ever.
os.register_at_fork(after_in_child=_shared.reset)


def index_of(snapshot: str, progress: Progress | None = None) -> Index:
    """The index of any stored snapshot. Blobs that were never seen are parsed before this returns."""
    if not (index := _shared.held(snapshot)):
        with _shared.builders.setdefault(snapshot, threading.Lock()):
            try:
                if not (index := _shared.held(snapshot)):
                    index = Index(derive_catalogue(_nearest(snapshot), snapshot, progress))
                    _shared.hold(index)
            finally:
                _shared.builders.pop(snapshot, None)
    room = MAX_FACT_BYTES
    for other in _shared.newest_first():
        other.shed(room)
        room = max(room - other.fact_bytes, 0)
    return index


def forget_indexes() -> None:
    """Drop all that this process holds, so that the next index is made from the stored rows alone."""
    with _shared.lock:
        _shared.indexes.clear()
        _shared.decoded.clear()
        _shared.decoded_bytes = 0


def _nearest(snapshot: str) -> Catalogue:
    """The catalogue whose top folder is most like the snapshot's. The choice affects only the cost."""
    top = folder_listing(snapshot, "")
    alike = []
    for index in _shared.newest_first():
        # A snapshot may have been collected, or rolled back with the transaction that made it.
        with contextlib.suppress(KeyError):
            other = folder_listing(index.snapshot, "")
            likeness = (
                len(top.keys() & other.keys()) + len(top.items() & other.items()) - len(other.keys() - top.keys())
            )
            if likeness > len(top) // 2:
                alike.append((likeness, index.catalogue))
    alike.sort(key=lambda pair: -pair[0])
    return next((catalogue for _, catalogue in alike if is_stored(catalogue.snapshot)), Catalogue())
