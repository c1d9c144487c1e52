"""What a sandbox is given, and what comes back from it."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from patchdiff.errors import Refusal
from review.policy import Policy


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
    cancelled: threading.Event = field(default_factory=threading.Event)


class Execution(NamedTuple):
    # None if the command did not end by itself.
    exit_code: int | None
    log: str
    # Why not, as a sentence.
    stopped: str
    # What the command left in the workspace's `out` folder.
    files: dict[str, bytes]


class Workspace(Protocol):
    """A throw-away tree of one snapshot, in which shell commands run."""

    # Both as a command sees them.
    tree: str
    out: str

    def run(self, command: str, variables: Mapping[str, str]) -> Execution: ...


class CannotRun(Refusal):
    """This machine or this set-up cannot run the tests. It says nothing about the change."""

    def __init__(self, why: str, next_action: str) -> None:
        super().__init__("cannot_run", why, next_action)


def base_variables(surroundings: Surroundings, home: str, temporary: str) -> dict[str, str]:
    plain = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": home, "TMPDIR": temporary, "LANG": "C.UTF-8"}
    return plain | surroundings.variables
