"""Reading `*** Begin Patch` envelopes."""

import re

from patchdiff.edits.patches.cursor import FENCE, Cursor
from patchdiff.edits.patches.model import ADDED, CONTEXT, REMOVED, FilePatch, Hunk, malformed, truncated
from patchdiff.edits.patches.names import tidy
from patchdiff.edits.patches.unified_hunks import EMPTY, signed_lines, stated_start
from patchdiff.errors import Refusal

FILE = re.compile(rb"\*\*\* (Add|Update|Delete) File:(.*)", re.IGNORECASE)
MOVE = re.compile(rb"\*\*\* Move to:(.*)", re.IGNORECASE)
BEGIN = re.compile(rb"\*\*\* Begin Patch[ *]*\s?$", re.IGNORECASE)
END = re.compile(rb"\*\*\* End Patch\b", re.IGNORECASE)
END_OF_FILE = re.compile(rb"\*\*\* End of File\s*$", re.IGNORECASE)
OPEN = re.compile(BEGIN.pattern + b"|" + FILE.pattern, re.IGNORECASE)


def read_envelope(cursor: Cursor) -> list[FilePatch]:
    opened = cursor.number
    if BEGIN.match(cursor.peek()):
        cursor.take()
    _require_end(cursor, opened)
    files = []
    while not END.match(line := cursor.peek()):
        if header := FILE.match(line):
            cursor.take()
            files.append(_read_file(cursor, header[1].lower(), _path(header[2])))
        elif line.isspace() or FENCE.match(line) or END_OF_FILE.match(line):
            cursor.take()
        else:
            advice = "Begin each line with a space, `-` or `+` (only `+` in a new file), below a `*** ... File:` line."
            raise _stray(cursor.number, f"does not belong in an envelope: {line[:80]!r}", advice)
    if not files:
        raise _stray(opened, "begins an empty envelope", "Add an `*** Update File: PATH` section.")
    cursor.take()
    return files


def _require_end(cursor: Cursor, opened: int) -> None:
    ahead = 0
    while not END.match(line := cursor.peek(ahead)):
        if not line or BEGIN.match(line):
            raise truncated(f"in the envelope at its line {opened}, which has no `*** End Patch`")
        ahead += 1


def _stray(number: int, why: str, advice: str) -> Refusal:
    return malformed(f"Line {number} of the patch {why}.", advice, patch_line=number)


def _path(name: bytes) -> str:
    return tidy(name.strip().decode(errors="surrogateescape"))


def _read_file(cursor: Cursor, action: bytes, path: str) -> FilePatch:
    number = cursor.number
    if action == b"add":
        body = _take_lines(cursor, (ADDED, b"\\"))
        del body[len(body) - _gap(body) :]
        lines = signed_lines([ADDED + line if line in EMPTY else line for line in body], number)
        return FilePatch(None, path, from_envelope=True, hunks=[Hunk(number, 0, lines)] if lines else [])
    if action == b"delete":
        return FilePatch(path, None, from_envelope=True)
    file = FilePatch(path, path, from_envelope=True)
    if move := MOVE.match(cursor.peek()):
        cursor.take()
        file.new_path = _path(move[1])
    if cursor.peek().startswith(b"--- ") and cursor.peek(1).startswith(b"+++ ") and cursor.peek(2).startswith(b"@@"):
        cursor.position += 2
    while hunk := _read_hunk(cursor):
        file.hunks.append(hunk)
    if not file.hunks and not file.moves and cursor.peek().startswith(b"***"):
        raise _stray(number - 1, f"updates {path[:300]!r} with no hunk", "Add the lines to change, or leave it out.")
    return file


def _read_hunk(cursor: Cursor) -> Hunk | None:
    hunk = Hunk(cursor.number)
    while cursor.peek(blank := cursor.blank_lines_ahead()).startswith(b"@@"):
        cursor.position += blank
        header = cursor.take()
        hunk.start = stated_start(header)
        anchor = header.strip().removeprefix(b"@@").removesuffix(b"@@").strip()
        if hunk.start is None and anchor not in (b"", b"..."):
            hunk.anchors.append(anchor)
    body = _take_lines(cursor, (CONTEXT, REMOVED, ADDED, b"\\"))
    hunk.gap = _gap(body)
    if hunk.gap == len(body):
        return None
    if hunk.gap and (body[-hunk.gap - 1].startswith(b"\\") or all(line[:1] == ADDED for line in body[: -hunk.gap])):
        # As its only context, an empty line would move an insertion away from its anchor.
        del body[-hunk.gap :]
        hunk.gap = 0
    hunk.lines = signed_lines(body, hunk.patch_line)
    if END_OF_FILE.match(cursor.peek()):
        cursor.take()
        hunk.at_end = True
    return hunk


def _take_lines(cursor: Cursor, signs: tuple[bytes, ...]) -> list[bytes]:
    lines = []
    while (line := cursor.peek()).startswith(signs) or line in EMPTY:
        lines.append(cursor.take())
    return lines


def _gap(body: list[bytes]) -> int:
    return next((count for count, line in enumerate(reversed(body)) if line not in EMPTY), len(body))
