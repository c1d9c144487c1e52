"""The cap on a worker's concurrent runs. A slot is a file lock, so a killed process gives its own back."""

import fcntl
from typing import IO

from django.conf import settings

from patchdiff import home


def free_slot() -> IO[bytes] | None:
    """A slot, held until it is closed; None while all are taken."""
    return next(filter(None, map(_take, map(str, range(settings.PATCHDIFF_RUNS)))), None)


def background_slot() -> IO[bytes] | None:
    """The one slot for work that nobody waits for."""
    return _take("background")


def _take(name: str) -> IO[bytes] | None:
    slot = (home.folder("run", "slots") / name).open("wb")
    try:
        fcntl.flock(slot, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        slot.close()
        return None
    return slot
