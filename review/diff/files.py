"""What differs between two versions of a file: its lines, and all that lines cannot show."""

import re
from dataclasses import dataclass, field

from patchdiff.edits.files import EXECUTABLE, SYMLINK, File
from patchdiff.edits.lines import Difference
from patchdiff.edits.text import TextView, bare_lines, split_lines, text_view
from patchdiff.wording import counted
from review.diff.align import readable_differences

MODE_NAMES = {EXECUTABLE: "executable", SYMLINK: "symlink"}
IMAGE_TYPES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"....ftypavif",
    "image/x-icon": rb"\0\0\x01\0",
    "image/svg+xml": rb"\s*(<[?!][^>]*>\s*)*<svg\s[^>]*xmlns=",
}


@dataclass
class FileDiff:
    # Lines with their ends.
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The sides that are pictures, each with its size in bytes.
    images: dict[str, int] = field(default_factory=dict)

    @property
    def added(self) -> int:
        return sum(edit.new_end - edit.new_start for edit in self.differences)

    @property
    def removed(self) -> int:
        return sum(edit.old_end - edit.old_start for edit in self.differences)


def diff_file(old: File | None, new: File | None, hide_space: bool = False) -> FileDiff:
    diff = FileDiff()
    old_mode, new_mode = (MODE_NAMES.get(file.mode, "plain file") if file else "" for file in (old, new))
    if old and new and old_mode != new_mode:
        diff.notes.append(f"Was {old_mode}, now {new_mode}")
    elif (only := new or old) and only.mode in MODE_NAMES and (not (old and new) or only.mode == SYMLINK):
        diff.notes.append((new_mode or old_mode).capitalize())
    old_bytes, new_bytes = (file.content if file else b"" for file in (old, new))
    before, after = text_view(old_bytes), text_view(new_bytes)
    diff.images = {side: len(data) for side, data in (("old", old_bytes), ("new", new_bytes)) if image_type(data)}
    if old_bytes == new_bytes:
        diff.notes.append("Content unchanged" if old and new else "Empty file")
    if before is None or after is None:
        if not diff.images and not (old and new):
            diff.notes.append(f"Binary file of {counted(len(old_bytes or new_bytes), 'byte')}")
        elif not diff.images:
            diff.notes.append(f"Binary file: {len(old_bytes):,} bytes before, {len(new_bytes):,} after")
        return diff
    diff.notes += _form_notes(before, after) if old and new else []
    # A whole file's conversion is one note, not a change to every line; anything less regular is shown by line.
    by_line = "mixed" in (before.eol, after.eol)
    diff.old, diff.new = (split_lines(view.stored if by_line else view.text) for view in (before, after))
    if hide_space:
        diff.differences = readable_differences(without_space(diff.old), without_space(diff.new))
        if diff.old != diff.new and not diff.differences:
            diff.notes.append("Only white space changed, and that is hidden")
    else:
        diff.differences = readable_differences(diff.old, diff.new)
    return diff


def without_space(lines: list[str]) -> list[str]:
    return ["".join(line.split()) for line in lines]


def text_lines(content: bytes) -> list[str]:
    """Without their ends. A binary file has none."""
    view = text_view(content)
    return bare_lines(view.text) if view else []


def image_type(content: bytes) -> str | None:
    """By what the file holds, never by its name."""
    return next((kind for kind, start in IMAGE_TYPES.items() if re.match(start, content[:1000], re.DOTALL)), None)


def _form_notes(before: TextView, after: TextView) -> list[str]:
    notes = []
    if before.eol != after.eol:
        notes.append(f"Line endings: were {before.eol.upper()}, now {after.eol.upper()}")
    old, new = (view.encoding + (" with a BOM" if view.bom else "") for view in (before, after))
    return notes + ([f"Encoding: was {old}, now {new}"] if old != new else [])
