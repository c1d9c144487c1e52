"""Folders that a sandboxed command builds once, and later runs only read: environments and compilers' caches."""

import fcntl
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from patchdiff import home
from review.verify.sandbox.trees import hand_over

KEPT = 8
IDLE_SECONDS = 24 * 3600


def built(kind: str, key: str, build: Callable[[Path], object]) -> Path:
    """The folder for `key`. If `build` raises, nothing is kept."""
    shelf = home.folder("cache", kind)
    # Built in place, since a virtual environment cannot be moved.
    folder, ready = shelf / key[:24], shelf / f"{key[:24]}.ready"
    with folder.with_suffix(".lock").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        if not (ready.exists() and folder.exists()):
            _remove(folder)
            folder.mkdir()
            hand_over(folder)
            try:
                build(folder)
            except BaseException:
                _remove(folder)
                raise
            for old in sorted(shelf.glob("*.ready"), key=lambda marker: -marker.stat().st_mtime)[KEPT:]:
                if old.stat().st_mtime < time.time() - IDLE_SECONDS:
                    _remove(old.with_suffix(""))
        ready.touch()
    return folder


def _remove(folder: Path) -> None:
    folder.with_suffix(".ready").unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
