"""Reading git and unified diffs, as bytes."""

import re

from patchdiff.edits.patches.binary import decode_lines
from patchdiff.edits.patches.model import BinaryHunk, FilePatch, Hunk, malformed, truncated
from patchdiff.edits.patches.quoting import QUOTED, unquote
from patchdiff.edits.text import split_byte_lines

HUNK_HEADER = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
EXTENDED_HEADER = re.compile(
    rb"(old mode|new mode|deleted file mode|new file mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index)"
    rb" (.*)\n?"
)


class Lines:
    def __init__(self, patch: bytes) -> None:
        self.lines = split_byte_lines(patch)
        self.position = 0

    def peek(self, ahead: int = 0) -> bytes:
        """Empty at the end."""
        index = self.position + ahead
        return self.lines[index] if index < len(self.lines) else b""

    def take(self) -> bytes:
        line = self.peek()
        self.position += 1
        return line


def read_unified(patch: bytes) -> list[FilePatch]:
    lines, files = Lines(patch), []
    while line := lines.peek():
        if line.startswith(b"diff --git "):
            files.append(_read_git_file(lines))
        elif _at_file_names(lines):
            old, new = _read_file_names(lines)
            files.append(FilePatch(old and (new or old), new, hunks=_read_hunks(lines)))
        elif line.startswith(b"@@ "):
            raise malformed(f"The hunk at line {lines.position + 1} of the patch belongs to no file.")
        else:
            lines.take()
    return files


def _at_file_names(lines: Lines) -> bool:
    return lines.peek().startswith(b"--- ") and lines.peek(1).startswith(b"+++ ")


def _read_file_names(lines: Lines) -> tuple[str | None, str | None]:
    old, new = (unquote(lines.take()[4:].rstrip(b"\r\n").split(b"\t")[0]) for _ in range(2))
    if old.startswith(("a/", "/dev/null")) and new.startswith(("b/", "/dev/null")):
        old, new = old.removeprefix("a/"), new.removeprefix("b/")
    return (None if old == "/dev/null" else old), (None if new == "/dev/null" else new)


def _header_path(names: bytes) -> str:
    """The path in `diff --git A B`. Unless the file moved, A and B are equally long, which settles spaces."""
    quoted = re.fullmatch(b"(%s) (%s)" % (QUOTED, QUOTED), names)
    old, new = map(unquote, quoted.groups() if quoted else (names[: len(names) // 2], names[len(names) // 2 + 1 :]))
    return new if old == new else new.partition("/")[2]


def _read_git_file(lines: Lines) -> FilePatch:
    path = _header_path(lines.take().removeprefix(b"diff --git ").rstrip(b"\r\n"))
    headers = {}
    while header := EXTENDED_HEADER.fullmatch(lines.peek()):
        lines.take()
        headers[header[1].decode()] = unquote(header[2])
    ids, _, same_mode = headers.get("index", "").partition(" ")
    file = FilePatch(
        old_path=None if "new file mode" in headers else headers.get("rename from") or headers.get("copy from") or path,
        new_path=None if "deleted file mode" in headers else headers.get("rename to") or headers.get("copy to") or path,
        old_mode=headers.get("old mode") or headers.get("deleted file mode") or same_mode or None,
        new_mode=headers.get("new mode") or headers.get("new file mode"),
        is_copy="copy from" in headers,
        old_id=ids.partition("..")[0],
    )
    if lines.peek().startswith(b"Binary files "):
        raise malformed(f"The patch says that {path} differs, but does not hold its bytes.")
    if lines.peek().startswith(b"GIT binary patch"):
        lines.take()
        file.binary = _read_binary(lines)
    elif _at_file_names(lines):
        _read_file_names(lines)
        file.hunks = _read_hunks(lines)
    elif file.old_path == file.new_path and not file.new_mode:
        raise truncated(f"in the header of {path}")
    return file


def _read_binary(lines: Lines) -> BinaryHunk:
    header = re.fullmatch(rb"(literal|delta) (\d{1,18})\s*", lines.take())
    if not header:
        raise truncated("before its binary data")
    data = []
    while line := lines.take().strip():
        data.append(line)
    return BinaryHunk(header[1] == b"delta", decode_lines(data, int(header[2])))


def _read_hunks(lines: Lines) -> list[Hunk]:
    hunks = []
    while lines.peek().startswith(b"@@"):
        hunks.append(_read_hunk(lines))
    if not hunks:
        raise truncated("before a file's first hunk")
    return hunks


def _read_hunk(lines: Lines) -> Hunk:
    where = f"the hunk at line {lines.position + 1} of the patch"
    header = HUNK_HEADER.match(lines.take())
    if not header:
        raise malformed(f"The header of {where} has no line numbers.")
    old_left, new_left = int(header[2] or 1), int(header[3] or 1)
    hunk = Hunk(int(header[1]) - (1 if old_left else 0))
    while old_left > 0 or new_left > 0:
        line = lines.take()
        if not line:
            raise truncated(f"in {where}")
        sign, content = line[:1], line[1:].removesuffix(b"\n") + b"\n"
        if sign not in b" -+":
            raise malformed(f"There are fewer lines in {where} than its header says.")
        if lines.peek().startswith(b"\\"):
            lines.take()
            content = content[:-1]
        hunk.lines.append((sign, content))
        old_left -= sign != b"+"
        new_left -= sign != b"-"
    following = lines.peek()
    if following[:1] in (b"+", b"-") and following != b"-- \n" and not _at_file_names(lines):
        raise malformed(f"There are more lines in {where} than its header says.")
    return hunk
