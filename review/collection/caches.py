"""Removing what has lain unused in the state folder's cache. Each shelf limits its own size only while it is in use."""

import contextlib
import fcntl
import os
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from patchdiff import home

IDLE_SECONDS = 14 * 86_400
# What a killed process left half made.
LEFTOVER_SECONDS = 86_400


def collect_caches(*, preview: bool) -> tuple[int, int]:
    """How many entries went, and their bytes."""
    sizes = []
    for entry in _idle(home.folder("cache")):
        sizes.append(_size(entry))
        if not preview:
            _remove(entry)
    return len(sizes), sum(sizes)


def is_whole_tree(path: Path) -> bool:
    """Whether this entry of a shelf of trees is named by its snapshot, and so neither half built nor half removed."""
    return bool(re.fullmatch("[0-9a-f]{64}", path.name))


def _idle(cache: Path) -> Iterator[Path]:
    """Each is yielded under the locks that its users take."""
    for shelf in sorted(cache.iterdir()):
        if shelf.name.startswith("tmp"):
            if _is_older(shelf, LEFTOVER_SECONDS):
                yield shelf
        elif shelf.name == "trees":
            for of_repository in sorted(shelf.glob("*/")):
                yield from _idle_trees(of_repository)
        elif shelf.name in ("imports", "stamps"):
            yield from (file for file in sorted(shelf.iterdir()) if _is_older(file, IDLE_SECONDS))
        else:
            yield from _idle_builds(shelf)


def _idle_trees(shelf: Path) -> Iterator[Path]:
    with _if_free(shelf) as is_free:
        for tree in sorted(shelf.iterdir()) if is_free else ():
            if _is_older(tree, IDLE_SECONDS if is_whole_tree(tree) else LEFTOVER_SECONDS):
                with _if_free(tree) as is_unused:
                    if is_unused:
                        yield tree


def _idle_builds(shelf: Path) -> Iterator[Path]:
    """The folders of `review.verify.sandbox.built`. The empty lock files stay, since someone may be waiting on one."""
    for lock in sorted(shelf.glob("*.lock")):
        with _if_free(lock) as is_free:
            # Each use opens the lock for writing, and then touches the marker.
            folder, ready = lock.with_suffix(""), lock.with_suffix(".ready")
            is_idle = _is_older(ready, IDLE_SECONDS) if ready.exists() else _is_older(lock, LEFTOVER_SECONDS)
            if is_free and is_idle and folder.exists():
                yield folder


@contextlib.contextmanager
def _if_free(path: Path) -> Iterator[bool]:
    with contextlib.ExitStack() as held:
        try:
            descriptor = os.open(path, os.O_RDONLY)
            held.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_free = True
        except (BlockingIOError, FileNotFoundError):
            is_free = False
        yield is_free


def _is_older(path: Path, seconds: int) -> bool:
    try:
        return path.lstat().st_mtime < time.time() - seconds
    except FileNotFoundError:
        return False


def _size(entry: Path) -> int:
    files = [Path(top, name) for top, _, names in os.walk(entry) for name in names] if entry.is_dir() else [entry]
    size = 0
    for file in files:
        with contextlib.suppress(FileNotFoundError):
            size += file.lstat().st_size
    return size


def _remove(entry: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        if not entry.is_dir():
            entry.unlink()
            return
        # Renamed first, so that a half-removed folder is never taken for a whole one.
        aside = entry.rename(home.folder("cache") / f"tmp-collected-{time.time_ns()}")
        shutil.rmtree(aside, ignore_errors=True)
