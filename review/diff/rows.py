"""A file's two versions as the rows that a reviewer reads."""

from dataclasses import dataclass, field
from typing import NamedTuple

from patchdiff.edits.files import EXECUTABLE, SYMLINK, File
from patchdiff.edits.lines import hunks
from patchdiff.edits.text import TextView, split_lines, text_view
from patchdiff.syntax.highlight import highlight
from review.diff.markup import line_html, remark

MODE_NAMES = {EXECUTABLE: "executable", SYMLINK: "symlink"}


class Row(NamedTuple):
    # "same", "added", "removed", or "gap" for unchanged lines that are left out.
    kind: str
    old: int | None
    new: int | None
    html: str


@dataclass
class FileDiff:
    rows: list[Row] = field(default_factory=list)
    # What changed that the rows cannot show.
    notes: list[str] = field(default_factory=list)

    @property
    def added(self) -> int:
        return sum(row.kind == "added" for row in self.rows)

    @property
    def removed(self) -> int:
        return sum(row.kind == "removed" for row in self.rows)


def diff_file(path: str, old: File | None, new: File | None) -> FileDiff:
    diff = FileDiff()
    old_mode, new_mode = (MODE_NAMES.get(file.mode, "plain file") if file else "" for file in (old, new))
    if old and new and old_mode != new_mode:
        diff.notes.append(f"Was {old_mode}, now {new_mode}")
    elif new and not old and new.mode in MODE_NAMES:
        diff.notes.append(f"New {new_mode}")
    old_bytes, new_bytes = (file.content if file else b"" for file in (old, new))
    before, after = text_view(old_bytes), text_view(new_bytes)
    if old_bytes == new_bytes:
        diff.notes.append("Content unchanged" if old and new else "Empty file")
    elif before is None or after is None:
        diff.notes.append(f"Binary file: {len(old_bytes):,} bytes before, {len(new_bytes):,} after")
    else:
        diff.notes += _form_notes(before, after) if old and new else []
        diff.rows = _rows(path, before, after)
    return diff


def _form_notes(before: TextView, after: TextView) -> list[str]:
    notes = []
    if before.eol != after.eol:
        notes.append(f"Line endings: were {before.eol.upper()}, now {after.eol.upper()}")
    old, new = (view.encoding + (" with a BOM" if view.bom else "") for view in (before, after))
    return notes + ([f"Encoding: was {old}, now {new}"] if old != new else [])


def _rows(path: str, before: TextView, after: TextView) -> list[Row]:
    # A whole file's conversion is one note, not a change to every line; anything less regular is shown by line.
    by_line = "mixed" in (before.eol, after.eol)
    old_lines, new_lines = (split_lines(view.stored if by_line else view.text) for view in (before, after))
    old_pieces, new_pieces = highlight(path, before.text), highlight(path, after.text)
    rows, reached = [], 0
    for hunk in hunks(old_lines, new_lines):
        if hunk[0].old is not None and hunk[0].old > reached:
            rows.append(_gap(hunk[0].old - reached))
        for old, new in hunk:
            if new is not None:
                html = line_html(new_pieces[new]) + _ending(new_lines[new])
                rows.append(Row("added", None, new + 1, html) if old is None else Row("same", old + 1, new + 1, html))
            elif old is not None:
                rows.append(Row("removed", old + 1, None, line_html(old_pieces[old]) + _ending(old_lines[old])))
            reached = reached if old is None else old + 1
    return rows + ([_gap(len(old_lines) - reached)] if rows and reached < len(old_lines) else [])


def _gap(lines: int) -> Row:
    return Row("gap", None, None, f"{lines:,} unchanged line{'' if lines == 1 else 's'}")


def _ending(line: str) -> str:
    return remark("CRLF") if line.endswith("\r\n") else "" if line.endswith("\n") else remark("no final newline")
