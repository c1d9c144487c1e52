"""Snapshots as files on disk: a cached tree, and the few files by which the wanted snapshot differs from it."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from patchdiff import home
from patchdiff.edits.files import EXECUTABLE, SUBMODULE, SYMLINK
from patchdiff.ledger.blobs import read_blobs
from patchdiff.ledger.snapshots import Entry, difference, is_stored, manifest

# The account that a root server's sandboxes run as.
NOBODY = 65534
KEPT_TREES = 3
# Building and compiling a large tree costs more than laying a tenth of it over each run.
MAX_FILES_OVER_TREE, SHARE_OVER_TREE = 200, 0.1


class Layers(NamedTuple):
    tree: Path
    # What to remove from the tree, and then what to write over it.
    stale: list[str]
    fresh: dict[str, Entry]


def write_files(folder: Path, entries: Mapping[str, Entry]) -> None:
    """A file whose bytes the ledger does not hold is left out, and a submodule is an empty folder."""
    paths_of: dict[str, list[str]] = {}
    for path, entry in entries.items():
        paths_of.setdefault(entry.blob, []).append(path)
    for parent in {(folder / path).parent for path in entries}:
        parent.mkdir(parents=True, exist_ok=True)
    for blob, content in read_blobs(paths_of):
        for path in paths_of[blob] if content is not None else ():
            _write_file(folder / path, content or b"", entries[path].mode)


def _write_file(path: Path, content: bytes, mode: str) -> None:
    if mode == SUBMODULE:
        path.mkdir(exist_ok=True)
    elif mode == SYMLINK:
        path.symlink_to(os.fsdecode(content))
    else:
        with path.open("xb") as file:
            file.write(content)
        path.chmod(0o755 if mode == EXECUTABLE else 0o644)


def hand_over(folder: Path) -> None:
    """Let the sandbox's account treat the files as its own. The folders above stay closed to it."""
    if os.geteuid() == 0:
        for path in [folder, *(Path(top, name) for top, *names in os.walk(folder) for name in names[0] + names[1])]:
            os.lchown(path, NOBODY, NOBODY)


@contextlib.contextmanager
def layers_for(repository: str, snapshot: str) -> Iterator[Layers]:
    shelf = home.folder("cache", "trees", repository)
    with contextlib.ExitStack() as held:
        # The shelf's lock covers choosing, building and evicting; a tree's own lock covers its use.
        with _flock(shelf, fcntl.LOCK_EX):
            tree = _nearest(shelf, snapshot) or _build(shelf, snapshot)
            held.enter_context(_flock(tree, fcntl.LOCK_SH))
            os.utime(tree)
            _evict(shelf)
        changed = difference(tree.name, snapshot)
        yield Layers(
            tree,
            stale=[path for path, (old, _) in changed.items() if old and old.mode != SUBMODULE],
            fresh={path: new for path, (_, new) in changed.items() if new},
        )


@contextlib.contextmanager
def _flock(folder: Path, operation: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)


def _by_last_use(shelf: Path) -> list[Path]:
    return sorted(shelf.iterdir(), key=lambda tree: tree.stat().st_mtime, reverse=True)


def _nearest(shelf: Path, snapshot: str) -> Path | None:
    most = max(MAX_FILES_OVER_TREE, SHARE_OVER_TREE * len(manifest(snapshot)))
    for tree in _by_last_use(shelf):
        if is_stored(tree.name) and len(difference(tree.name, snapshot)) <= most:
            return tree
    return None


def _build(shelf: Path, snapshot: str) -> Path:
    draft = Path(tempfile.mkdtemp(dir=shelf))
    draft.chmod(0o755)
    write_files(draft, manifest(snapshot))
    hand_over(draft)
    return draft.rename(shelf / snapshot)


def _evict(shelf: Path) -> None:
    for tree in _by_last_use(shelf)[KEPT_TREES:]:
        with contextlib.suppress(BlockingIOError), _flock(tree, fcntl.LOCK_EX | fcntl.LOCK_NB):
            # Renamed first, so that a half-removed tree is never taken for its snapshot.
            shutil.rmtree(tree.rename(shelf / f"{tree.name}.old"))
