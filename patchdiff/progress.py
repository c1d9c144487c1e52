"""Showing in the terminal how far a long run has come."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

QUIET_SECONDS = 1
REDRAW_SECONDS = 0.1
LOG_SECONDS = 5


@contextlib.contextmanager
def progress_line(what: str) -> Iterator[Callable[[int, int], None]]:
    """A function to call with the files done and their total. A terminal gets one line, and a log a few."""
    is_terminal = sys.stderr.isatty()
    due = time.monotonic() + QUIET_SECONDS

    def show(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + (REDRAW_SECONDS if is_terminal else LOG_SECONDS)
            line = f"{what}: {done:,} of {total:,} files ({done / max(total, 1):.0%})"
            print(f"\r{line}" if is_terminal else line, end="" if is_terminal else "\n", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if is_terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
