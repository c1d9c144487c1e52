"""The cap on a worker's concurrent runs. A slot is a file lock, so a killed process gives its own back."""

import fcntl
from typing import IO

from django.conf import settings

from patchdiff import home


def free_slot() -> IO[bytes] | None:
    """A slot, held until it is closed; None while all are taken."""
    for number in range(settings.PATCHDIFF_RUNS):
        slot = (home.folder("run", "slots") / str(number)).open("wb")
        try:
            fcntl.flock(slot, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            slot.close()
        else:
            return slot
    return None
