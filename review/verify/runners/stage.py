"""The interface of a runner: it turns an order into a command, and what the command left into results."""

import json
import posixpath
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from patchdiff.ledger.snapshots import Entry
from review.verify.results import Coverage, Order, Results
from review.verify.sandbox.workspace import Execution, Workspace

INSIDE = Path(__file__).with_name("inside")


@dataclass(frozen=True)
class Stage:
    name: str
    command: str
    # Where the command runs, from the repository's root.
    folder: str
    order: Order
    files: Mapping[str, Entry]
    workspace: Workspace

    def filled(self, arguments: str) -> str:
        """The command with `arguments` in the place of {tests}, or else at its end."""
        command = self.command.replace("{junit}", shlex.quote(f"{self.workspace.out}/junit.xml"))
        return (command.replace("{tests}", arguments) if "{tests}" in command else f"{command} {arguments}").strip()

    def path_of(self, reported: str) -> str:
        """The repository's name for a file that the command named; empty for one outside the snapshot."""
        tree = self.workspace.tree
        path = posixpath.normpath(posixpath.join(tree, self.folder, reported)).removeprefix(f"{tree}/")
        return path if path in self.files else ""

    def from_folder(self, path: str) -> str:
        return posixpath.relpath(f"/{path}", f"/{self.folder}")


@dataclass
class Invocation:
    command: str
    variables: dict[str, str] = field(default_factory=dict)
    # Readable in the workspace's `given` folder.
    files: dict[str, bytes] = field(default_factory=dict)


@dataclass
class Reading:
    # None if the command left no report.
    results: Results | None
    coverage: Coverage | None = None
    coarse: bool = False
    # Why the report is not whole.
    problem: str = ""
    # What the tests printed, where that went into the report and not into the log.
    log: str = ""


class Runner(NamedTuple):
    name: str
    invoke: Callable[[Stage], Invocation]
    # May raise ValueError, LookupError, TypeError or AttributeError: the change's own code wrote the report.
    read: Callable[[Stage, Execution], Reading]
    # As the manifests name it. None for a command of which nothing is known.
    ecosystem: str | None = None


@cache
def _script(name: str) -> bytes:
    return (INSIDE / name).read_bytes()


def scripts(*names: str) -> dict[str, bytes]:
    return {name: _script(name) for name in names}


def json_lines(execution: Execution, prefix: str) -> Iterator[Any]:
    """The records in every file whose name starts with `prefix`."""
    for name, content in execution.files.items():
        if name.startswith(prefix):
            lines = (line for line in content.split(b"\n")[:-1] if line.startswith((b"{", b"[")))
            yield from (json.loads(line.decode(errors="replace")) for line in lines)


def recorded_lines(stage: Stage, execution: Execution) -> Coverage | None:
    """What our own tracers wrote: records of a test and the lines that it ran in each file."""
    if not stage.order.coverage:
        return None
    coverage: Coverage = {}
    path_of = cache(stage.path_of)
    for test, files in json_lines(execution, "lines-"):
        for reported, lines in files.items():
            if path := path_of(reported):
                coverage.setdefault(test, {}).setdefault(path, set()).update(map(int, lines))
    return coverage
