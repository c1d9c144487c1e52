"""File locks between the processes of one installation. The kernel frees them, so none can go stale."""

import contextlib
import fcntl
from collections.abc import Iterator

from patchdiff import home


@contextlib.contextmanager
def lock(name: str, *, wait: bool, shared: bool = False) -> Iterator[bool]:
    """Yields whether the lock was taken."""
    with (home.folder("run") / f"{name}.lock").open("a") as file:
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            taken = False
        else:
            taken = True
        try:
            yield taken
        finally:
            # Closing is not enough: a process that another thread forked meanwhile shares the lock.
            fcntl.flock(file, fcntl.LOCK_UN)


def is_held(name: str) -> bool:
    with lock(name, wait=False, shared=True) as taken:
        return not taken
