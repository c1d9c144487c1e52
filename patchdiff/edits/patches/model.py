"""A patch, whatever format it came in."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from patchdiff.errors import Refusal

CONTEXT, REMOVED, ADDED = b" ", b"-", b"+"
FORMATS = "Send a git or unified diff, a `*** Begin Patch` envelope, or SEARCH/REPLACE blocks."


@dataclass
class Hunk:
    # Where it begins in the patch, for messages.
    patch_line: int
    # The index of its first old line, if its header states one.
    start: int | None = None
    # Each line's sign and its bytes, with the line end that it has.
    lines: list[tuple[bytes, bytes]] = field(default_factory=list)
    # An envelope's `@@ class Name` lines, outermost first.
    anchors: list[bytes] = field(default_factory=list)
    at_end: bool = False
    # This many of its last lines were empty in the patch: context that lost its space, or only a gap.
    gap: int = 0
    # It has fewer lines than its header says.
    short: bool = False
    # The patch's text stops inside its last line.
    unterminated: bool = False
    # The lines below it that were taken for prose, if one of them could be a removed line.
    sequel: list[bytes] = field(default_factory=list)

    def side(self, without: bytes) -> list[bytes]:
        return [line for sign, line in self.lines if sign != without]


class Block(NamedTuple):
    """A SEARCH/REPLACE block. Content can look like the divider, so only the file tells which one is real."""

    patch_line: int
    lines: list[bytes]
    dividers: list[int]


class BinaryHunk(NamedTuple):
    is_delta: bool
    data: bytes


class Run(NamedTuple):
    """A file's lines from `start` to `end` give way to `new`."""

    start: int
    end: int
    new: list[bytes]


@dataclass
class FilePatch:
    # None on the side where the file does not exist.
    old_path: str | None
    new_path: str | None
    old_mode: str | None = None
    new_mode: str | None = None
    is_copy: bool = False
    # git's object ids of the content, often shortened. Models invent them, so they prove a fit but not a misfit.
    old_id: str = ""
    new_id: str = ""
    # An envelope is text by definition, and its hunks follow the file's order.
    from_envelope: bool = False
    # It is the last of the patch, and shows signs of a cut that only `new_id` can confirm.
    may_be_cut: bool = False
    hunks: list[Hunk] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    binary: BinaryHunk | None = None

    @property
    def moves(self) -> bool:
        return None not in (self.old_path, self.new_path) and self.old_path != self.new_path


def malformed(
    message: str, next_action: str = "Make the patch again with `git diff --binary`.", **details: Any
) -> Refusal:
    return Refusal("patch_malformed", message, next_action, **details)


def truncated(where: str, otherwise: str = "") -> Refusal:
    advice = f"Send the whole patch again; if it is long, send it as several smaller ones. {otherwise}"
    return Refusal("patch_truncated", f"The patch is cut short {where}.", advice.strip())
