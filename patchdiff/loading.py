"""Starting quickly: loading its modules is most of the life of a command."""

import contextlib
import gc
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def loading() -> Iterator[None]:
    """For the imports at the start of a process.

    What they make stays to its end. Searching that for cycles would slow the start, and later hold up some request.
    """
    # httpx loads a command line of its own, with rich and Pygments, unless that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
