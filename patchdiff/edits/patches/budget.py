"""Bounds on the work that one patch may cause. A few bytes can ask for a copy, an inflation or a search."""

from patchdiff.errors import TooLarge
from patchdiff.limits import MAX_BYTES_HANDLED, MAX_STEPS, MIB


def too_large(why: str, next_action: str = "Split it into several patches.") -> TooLarge:
    return TooLarge("patch_too_large", f"The patch {why}.", next_action)


class Budget:
    """Counts work, not time, so that replay comes to the same verdict."""

    def __init__(self) -> None:
        self._bytes = self._steps = 0

    def handle(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MAX_BYTES_HANDLED:
            raise too_large(f"touches more than {MAX_BYTES_HANDLED // MIB} MiB of files")

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            advice = "Name each file once, give the hunks their line numbers, or split it into several patches."
            raise too_large("needs too much searching", advice)
