"""Parsing a new checkout's files while the ledger is still scanning it, which keeps only one core busy.

Facts are keyed by content, so a file that changes meanwhile just gives facts that nobody asks for. The thread never
touches the database: whoever has the snapshot takes the results, and stores those that it needs.
"""

import contextlib
import os
import stat
import threading
from collections.abc import Collection, Iterator
from pathlib import Path
from queue import SimpleQueue

from index.languages.registry import indexed_language
from index.store.rows import MAX_SOURCE_BYTES, Key, Parsed, parse_each
from patchdiff.canonical import sha256_of
from patchdiff.errors import Refusal
from patchdiff.git import git_records


class HeadStart:
    def __init__(self, root: Path) -> None:
        self._root = root
        # None until the scan has shown which blobs have no facts.
        self._wanted: Collection[Key] | None = None
        self._results: SimpleQueue[tuple[Key, Parsed] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="head start", daemon=True)

    def __enter__(self) -> "HeadStart":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._wanted = ()
        self._thread.join()

    def take(self, keys: Collection[Key]) -> Iterator[tuple[Key, Parsed]]:
        """Those of `keys` that it finds in the checkout. To be called once."""
        self._wanted = keys
        yield from (result for result in iter(self._results.get, None) if result[0] in keys)

    def _run(self) -> None:
        try:
            # The scan, or parsing what is left, meets the same trouble and reports it.
            with contextlib.suppress(Refusal):
                for result in parse_each(self._contents()):
                    self._results.put(result)
        finally:
            self._results.put(None)

    def _contents(self) -> Iterator[tuple[Key, bytes]]:
        seen = set()
        # The largest first, so that no process is left alone with one at the end.
        for _, path, language in sorted(self._sources(), reverse=True):
            if self._wanted is not None and not self._wanted:
                return
            try:
                with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                    content = file.read()
            except OSError:
                continue
            key = Key(sha256_of(content), language)
            if key not in seen and (self._wanted is None or key in self._wanted):
                seen.add(key)
                yield key, content

    def _sources(self) -> Iterator[tuple[int, str, str]]:
        for name in git_records(self._root, "ls-files", "-z"):
            if language := indexed_language(name):
                with contextlib.suppress(OSError):
                    status = os.lstat(path := f"{self._root}/{name}")
                    if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_SOURCE_BYTES:
                        yield status.st_size, path, language
