"""Reading the file headers of git and unified diffs."""

import re

from patchdiff.edits.patches.binary import object_id, read_binary
from patchdiff.edits.patches.budget import Budget
from patchdiff.edits.patches.cursor import Cursor
from patchdiff.edits.patches.model import ADDED, REMOVED, FilePatch, malformed, truncated
from patchdiff.edits.patches.names import NO_FILE, Exists, resolve_names, strip_git_prefixes
from patchdiff.edits.patches.quoting import QUOTED, unquote
from patchdiff.edits.patches.unified_hunks import at_file_names, read_hunks
from patchdiff.edits.paths import invalid
from patchdiff.limits import MAX_PATH_BYTES

EXTENDED_HEADER = re.compile(
    rb"(old mode|new mode|deleted file mode|new file mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index)"
    rb" (.*)\n"
)
# Where the tab before a date became spaces.
DATE = re.compile(rb" (?=\d{4}-\d\d-\d\d[ T]\d\d:\d\d|\((?:revision \d+|working copy)\))")
# `diff -N` dates a missing file to the epoch, in the local time zone.
EPOCH = re.compile(rb"(1970-01-01|1969-12-31) \d\d:\d\d:00(\.0+)?( |$)|Thu Jan  1 00:00:00 1970")
EMPTY_IDS = (object_id(b""), object_id(b"", "sha256"))
# Two names, each with every byte as an octal escape.
MAX_HEADER_BYTES = 9 * MAX_PATH_BYTES


def read_plain_file(cursor: Cursor, exists: Exists) -> FilePatch:
    (old, old_date), (new, new_date) = _read_name(cursor), _read_name(cursor)
    file = FilePatch(*resolve_names(old, new, exists), hunks=read_hunks(cursor))
    if not file.hunks and (NO_FILE not in (old, new) or cursor.only_wrapping_left()):
        raise truncated(f"before the first hunk of {(file.new_path or file.old_path)!r}")
    if len(file.hunks) == 1 and file.old_path and file.new_path:
        [hunk] = file.hunks
        if not hunk.side(ADDED) and not hunk.start and (EPOCH.match(old_date) or not exists(file.old_path)):
            file.old_path = None
        elif not hunk.side(REMOVED) and EPOCH.match(new_date):
            file.new_path = None
    return file


def _take_header(cursor: Cursor) -> bytes:
    line = cursor.take().rstrip(b"\r\n")
    if len(line) > MAX_HEADER_BYTES:
        raise invalid(line[:300].decode(errors="replace"), "is too long")
    return line


def _read_name(cursor: Cursor) -> tuple[str, bytes]:
    """The name and the date of a `---` or `+++` line."""
    name, tab, date = _take_header(cursor)[4:].lstrip(b" ").partition(b"\t")
    if not tab:
        name, date, *_ = [*DATE.split(name, maxsplit=1), b""]
        name = name.rstrip(b" ")
    return unquote(name), date


def _header_paths(names: bytes) -> tuple[str, str]:
    """The paths in `diff --git A B`. Unless the file moved, A and B end alike, which settles names with spaces."""
    if quoted := re.fullmatch(b'(%s|[^"]+) (%s)|(%s) ([^"]+)' % (QUOTED, QUOTED, QUOTED), names):
        old, new = (unquote(name) for name in quoted.groups() if name)
        return strip_git_prefixes(old, new)
    spaces = sorted((found.start() for found in re.finditer(b" ", names)), key=lambda at: abs(len(names) // 2 - at))[:9]
    splits = [strip_git_prefixes(unquote(names[:space]), unquote(names[space + 1 :])) for space in spaces]
    fitting = [(old, new) for old, new in splits if old == new]
    if fitting or len(splits) == 1:
        return (fitting or splits)[0]
    old, _, new = unquote(names).partition(" b/")
    return old.removeprefix("a/"), new


def read_git_file(cursor: Cursor, exists: Exists, budget: Budget) -> FilePatch:
    number = cursor.number
    old, new = _header_paths(_take_header(cursor).removeprefix(b"diff --git "))
    headers = {}
    while header := EXTENDED_HEADER.fullmatch(cursor.peek()):
        _take_header(cursor)
        headers[header[1].decode()] = unquote(header[2].rstrip(b"\r"))
    if cursor.at_end and cursor.unterminated and not _is_whole(headers, new):
        raise truncated(f"in the header at its line {number}")
    file = _from_headers(headers, old, new)
    if cursor.peek().isspace() and at_file_names(cursor, ahead=1) and not headers.keys() - {"index"}:
        cursor.take()
    if cursor.peek().startswith(b"Binary files "):
        cursor.take()
        if file.new_path is not None:
            raise malformed(f"The patch says that {new!r} differs, but does not hold its bytes.", patch_line=number)
    elif cursor.peek().startswith(b"GIT binary patch"):
        file.binary = read_binary(cursor, budget)
    else:
        named = at_file_names(cursor)
        if named:
            _compare_names(file, _read_name(cursor)[0], _read_name(cursor)[0], number)
        file.hunks = read_hunks(cursor) if named or cursor.peek().startswith(b"@@") else []
        if not file.hunks and _lacks_hunks(file, headers, cursor, named):
            raise truncated(f"after the header at its line {number}")
    if file.moves and not headers.keys() & {"rename to", "copy to"} and exists(new):
        # `git diff --no-index` of a file and its copy.
        file.old_path = file.new_path = old if exists(old) and new.startswith(old) else new
    return file


def _is_whole(headers: dict[str, str], new: str) -> bool:
    """Whether a header that stops without a line end has at least its last name in full."""
    return new.endswith(headers.get("rename to") or headers.get("copy to") or "")


def _from_headers(headers: dict[str, str], old: str, new: str) -> FilePatch:
    ids, _, same_mode = headers.get("index", "").partition(" ")
    old_id, _, new_id = ids.partition("..")
    return FilePatch(
        old_path=None if "new file mode" in headers else headers.get("rename from") or headers.get("copy from") or old,
        new_path=None if "deleted file mode" in headers else headers.get("rename to") or headers.get("copy to") or new,
        old_mode=headers.get("old mode") or headers.get("deleted file mode") or same_mode or None,
        new_mode=headers.get("new mode") or headers.get("new file mode"),
        is_copy="copy from" in headers,
        old_id=old_id,
        new_id=new_id,
    )


def _compare_names(file: FilePatch, old: str, new: str, number: int) -> None:
    """A model often says `/dev/null` without the mode line that git would add."""
    for name, path in ((old, file.old_path), (new, file.new_path)):
        spellings = (name, name.partition("/")[2], name.partition("/./")[2])
        if name != NO_FILE and path is not None and path.strip(" ") not in (one.strip(" ") for one in spellings):
            message = f"The header at line {number} of the patch names both {path[:300]!r} and {name[:300]!r}."
            raise malformed(message, "Use one path in the `diff --git`, `---` and `+++` lines.", patch_line=number)
    if old == NO_FILE:
        file.old_path = None
    if new == NO_FILE:
        file.new_path = None


def _lacks_hunks(file: FilePatch, headers: dict[str, str], cursor: Cursor, named: bool) -> bool:
    """Whether the header promises a change of content."""
    if cursor.peek().startswith(b"--- ") or (named and cursor.only_wrapping_left()):
        return True
    if file.new_path is None:
        return False
    if file.old_path is None:
        return bool(file.new_id.strip("0")) and not any(empty.startswith(file.new_id) for empty in EMPTY_IDS)
    if file.moves:
        unnamed = "similarity index" in headers and not headers.keys() & {"rename to", "copy to"}
        return unnamed or file.old_id != file.new_id or headers.get("similarity index", "100%") != "100%"
    return file.old_id != file.new_id or not file.new_mode
