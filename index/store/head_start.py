"""Parsing a new checkout's files while the command is still loading and the ledger scanning, which take one core.

Facts are keyed by content, so a file that changes meanwhile just gives facts that nobody asks for. Nothing depends on
these processes: what one of them fails to deliver, as after a crash in a grammar, is parsed the ordinary way. This
module loads neither Django nor a grammar, so that it can start them at once.
"""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Collection, Iterator
from multiprocessing.connection import Pipe, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any

from index.workers import CORES, start_process

if TYPE_CHECKING:
    from index.store.parse import Key, Parsed


class HeadStart:
    def __init__(self, root: Path) -> None:
        self._processes: dict[Any, subprocess.Popen[bytes]] = {}
        # The ordinary way meets the same trouble and reports it.
        with contextlib.suppress(OSError), tempfile.TemporaryFile() as turns:
            for _ in range(CORES):
                pipe, theirs = Pipe()
                with theirs:
                    process = start_process("index.store.early_parser", theirs.fileno(), turns.fileno(), text=str(root))
                self._processes[pipe] = process

    def take(self, keys: Collection["Key"]) -> Iterator[tuple["Key", "Parsed"]]:
        """Those of `keys` that it finds in the checkout. To be called once."""
        left = {key: key for key in keys}
        pipes = list(self._processes) if left else []
        for pipe in pipes:
            with contextlib.suppress(OSError):
                pipe.send(set(left))
        while pipes and left:
            ready: list[Any] = wait(pipes)
            for pipe in ready:
                try:
                    key, parsed = pipe.recv()
                except (EOFError, OSError):
                    pipes.remove(pipe)
                else:
                    if key in left:
                        yield left.pop(key), parsed
        self.close()

    def close(self) -> None:
        while self._processes:
            pipe, process = self._processes.popitem()
            pipe.close()
            process.kill()
            process.wait()


_expected: dict[Path, HeadStart] = {}


def expect(arguments: list[str]) -> None:
    """Begin with the checkout that a command line seems to name. A wrong guess costs only processor time."""
    if folder := next((argument for argument in arguments if os.path.lexists(f"{argument}/.git")), None):
        root = Path(folder).resolve()
        _expected[root] = HeadStart(root)


def head_start(root: Path) -> contextlib.closing[HeadStart]:
    begun = _expected.pop(root, None)
    while _expected:
        _expected.popitem()[1].close()
    return contextlib.closing(begun or HeadStart(root))
