"""A base's import graph, kept on disk. Making it reads every file's facts, which each process would do for itself."""

import contextlib

import msgspec

from index.languages.registry import extractor_version
from index.queries.graph import import_graph
from index.store.view import Index, index_of
from patchdiff import home

KEPT = 16


def index_with_graph(snapshot: str) -> Index:
    index, shelf = index_of(snapshot), home.folder("cache", "imports")
    stored = shelf / f"{snapshot}-{extractor_version()}"
    if "importers" not in index.kept:
        with contextlib.suppress(OSError, msgspec.DecodeError):
            index.kept["importers"] = msgspec.msgpack.decode(stored.read_bytes(), type=dict[str, set[str]])
            return index
        # A path that is not UTF-8 cannot be encoded, and another process may be clearing the shelf too.
        with contextlib.suppress(OSError, UnicodeError):
            home.write_private(stored, msgspec.msgpack.encode(import_graph(index)))
            for old in sorted(shelf.iterdir(), key=lambda file: -file.stat().st_mtime)[KEPT:]:
                old.unlink()
    return index
