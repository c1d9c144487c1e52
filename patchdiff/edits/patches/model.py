"""A patch, whatever format it came in."""

from dataclasses import dataclass, field
from typing import NamedTuple

from patchdiff.errors import Refusal


@dataclass
class Hunk:
    # The index of its first old line, as its header states it.
    start: int
    # Each line's sign (b" ", b"-" or b"+") and its bytes, with the line end that it has.
    lines: list[tuple[bytes, bytes]] = field(default_factory=list)


class BinaryHunk(NamedTuple):
    is_delta: bool
    data: bytes


@dataclass
class FilePatch:
    # None on the side where the file does not exist.
    old_path: str | None
    new_path: str | None
    old_mode: str | None = None
    new_mode: str | None = None
    is_copy: bool = False
    # git's object id of the old content, which is a binary patch's only guard.
    old_id: str = ""
    hunks: list[Hunk] = field(default_factory=list)
    binary: BinaryHunk | None = None


def malformed(message: str, next_action: str = "Make the patch again with `git diff --binary`.") -> Refusal:
    return Refusal("patch_malformed", message, next_action)


def truncated(where: str) -> Refusal:
    return Refusal("patch_truncated", f"The patch is cut short {where}.", "Send the whole patch again.")
