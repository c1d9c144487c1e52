"""A position in a patch's lines, which sees through the indentation and line ends of the wrapping."""

import re

from patchdiff.edits.patches.budget import too_large
from patchdiff.edits.text import split_byte_lines
from patchdiff.limits import MAX_PATCH_LINES

COLOUR = re.compile(rb"\x1b\[[0-9;]{0,20}m")
FENCE = re.compile(rb"```|~~~")


class Cursor:
    def __init__(self, patch: bytes) -> None:
        if patch.count(b"\n") > MAX_PATCH_LINES:
            raise too_large(f"has more than {MAX_PATCH_LINES:,} lines")
        self.unterminated = not patch.endswith(b"\n")
        self.lines = split_byte_lines(patch)
        self.position = 0
        self.indent = b""
        self._crlf = False

    def adopt_wrapping(self) -> None:
        """Take the current line for a header, which has no indentation or CR of its own.

        What it has of them came with the wrapping, and is on the following lines too.
        """
        line = self.lines[self.position]
        self.indent = line[: len(line) - len(line.lstrip(b" \t"))]
        self._crlf = line.endswith(b"\r\n")

    def peek(self, ahead: int = 0) -> bytes:
        """A line that ends in LF, or nothing at the end."""
        index = self.position + ahead
        if index >= len(self.lines):
            return b""
        line = self.lines[index]
        if not line.endswith(b"\n"):
            line += b"\n"
        if self._crlf and line.endswith(b"\r\n"):
            line = line[:-2] + b"\n"
        if self.indent:
            return line.removeprefix(self.indent) if line.startswith(self.indent) or line.strip() else b"\n"
        return line

    def take(self) -> bytes:
        line = self.peek()
        self.position += 1
        return line

    @property
    def number(self) -> int:
        """Of the line that comes next, from 1."""
        return self.position + 1

    @property
    def at_end(self) -> bool:
        return self.position >= len(self.lines)

    def blank_lines_ahead(self) -> int:
        count = 0
        while self.peek(count).isspace():
            count += 1
        return count

    def only_wrapping_left(self) -> bool:
        ahead = 0
        while (line := self.peek(ahead)).isspace() or FENCE.match(line):
            ahead += 1
        return not line
