"""What a sandbox is given, and what comes back from it."""

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from patchdiff.errors import Refusal
from review.policy import Policy

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
# The shell's exit codes for a program that is absent or cannot be run.
NOT_FOUND = (126, 127)
NO_FILES: Mapping[str, bytes] = {}


@dataclass
class Clock:
    """When the work in hand must stop: once it is cancelled, or at the end of its layer's budget."""

    cancelled: threading.Event = field(default_factory=threading.Event)
    # By `time.monotonic`.
    deadline: float = math.inf


@dataclass(frozen=True)
class Surroundings:
    """What a repository's tests need beside its snapshot."""

    repository: str
    root: Path
    policy: Policy
    # Seen read-only, each at its own path.
    places: list[Path] = field(default_factory=list)
    links: dict[Path, Path] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    clock: Clock = field(default_factory=Clock)
    # Folders of ours that the command is to fill, each at its own path.
    writable: list[Path] = field(default_factory=list)
    # Places in the tree, each with the folder that is seen there read-only.
    stand_ins: dict[Path, Path] = field(default_factory=dict)


class Execution(NamedTuple):
    # None if the command did not end by itself.
    exit_code: int | None
    log: str
    # Why not, as a sentence.
    stopped: str
    # What the command left in the workspace's `out` folder.
    files: dict[str, bytes]
    seconds: float


class Workspace(Protocol):
    """A throw-away tree of one snapshot, in which shell commands run."""

    # All as a command sees them.
    tree: str
    out: str
    given: str

    def run(self, command: str, variables: Mapping[str, str], files: Mapping[str, bytes] = NO_FILES) -> Execution:
        """The command can read `files` in the folder `given`."""

    def warm(self, marker: str, command: str, files: Mapping[str, bytes]) -> None:
        """Let a command of ours add caches to $CACHED_TREE, unless that has `marker` already."""


class CannotRun(Refusal):
    """This machine or this set-up cannot run the tests. It says nothing about the change."""

    def __init__(self, why: str, next_action: str) -> None:
        super().__init__("cannot_run", why, next_action)


def write_given(folder: Path, command: str, files: Mapping[str, bytes]) -> None:
    """The command goes in a file, since one argument holds only 128 KiB."""
    for name, content in {"command": command.encode(errors="surrogateescape"), **files}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).parent.chmod(0o755)
        (folder / name).write_bytes(content)
        (folder / name).chmod(0o644)


def base_variables(surroundings: Surroundings, home: str, temporary: str) -> dict[str, str]:
    plain = {"PATH": SYSTEM_PATH, "HOME": home, "TMPDIR": temporary, "LANG": "C.UTF-8"}
    return plain | surroundings.variables
