"""One process of a `HeadStart`. It reads the checkout itself, so it never waits for its busy parent."""

import contextlib
import io
import os
import stat
import threading
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue

from index.languages.registry import indexed_language
from index.store.parse import MAX_SOURCE_BYTES, SECONDS_PER_FILE, Key, Parsed, parse_blob
from index.workers import Failure, call_within, confine
from patchdiff.canonical import sha256_of
from patchdiff.errors import Refusal
from patchdiff.git import git_records


def serve(descriptor: int, turns: int, root: str) -> None:
    pipe = Connection(descriptor)
    # Empty until the scan has shown which blobs have no facts.
    wanted: set[Key] = set()
    results: SimpleQueue[tuple[Key, Parsed] | None] = SimpleQueue()
    threading.Thread(target=_listen, args=(pipe, wanted), daemon=True).start()
    threading.Thread(target=_deliver, args=(pipe, results)).start()
    try:
        # The largest first, so that no process is left alone with one at the end.
        sources = sorted(_sources(root), reverse=True)
        confine()
        for key, content in _our_share(sources, turns):
            if not wanted or key in wanted:
                parsed = call_within(SECONDS_PER_FILE, parse_blob, content, key.language)
                if not isinstance(parsed, Failure):
                    results.put((key, parsed))
    finally:
        results.put(None)


def _listen(pipe: Connection, wanted: set[Key]) -> None:
    with contextlib.suppress(EOFError, OSError):
        while True:
            wanted.update(pipe.recv())
    # The parent has ended.
    os._exit(0)


def _deliver(pipe: Connection, results: SimpleQueue[tuple[Key, Parsed] | None]) -> None:
    with contextlib.suppress(OSError):
        for result in iter(results.get, None):
            pipe.send(result)
    os._exit(0)


def _sources(root: str) -> Iterator[tuple[int, str, str]]:
    with contextlib.suppress(Refusal):
        for name in git_records(Path(root), "ls-files", "-z"):
            if language := indexed_language(name):
                with contextlib.suppress(OSError):
                    status = os.lstat(path := f"{root}/{name}")
                    if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_SOURCE_BYTES:
                        yield status.st_size, path, language


def _our_share(sources: list[tuple[int, str, str]], turns: int) -> Iterator[tuple[Key, bytes]]:
    seen = set()
    # The processes share one open file, whose position counts the sources that have been taken.
    while (taken := os.lseek(turns, 1, os.SEEK_CUR)) <= len(sources):
        _, path, language = sources[taken - 1]
        try:
            with io.FileIO(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)) as file:
                content = file.readall()
        except OSError:
            continue
        if (key := Key(sha256_of(content), language)) not in seen and len(content) <= MAX_SOURCE_BYTES:
            seen.add(key)
            yield key, content
