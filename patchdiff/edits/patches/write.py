"""Writing a diff that `git apply` takes."""

from patchdiff.edits.files import SYMLINK, File
from patchdiff.edits.lines import Line, hunks
from patchdiff.edits.patches.binary import encode_literal, object_id
from patchdiff.edits.patches.quoting import quote
from patchdiff.edits.text import split_byte_lines

NO_OBJECT = "0" * 40


def write_file_diff(old_path: str, old: File | None, new_path: str, new: File | None) -> bytes:
    if old and new and (old.mode == SYMLINK) != (new.mode == SYMLINK):
        # git knows no change of type: the one goes, and the other comes.
        return write_file_diff(old_path, old, old_path, None) + write_file_diff(new_path, None, new_path, new)
    a, b = quote(f"a/{old_path}"), quote(f"b/{new_path}")
    header = b"diff --git %s %s\n" % (a, b) + _mode_lines(old, new).encode()
    if old_path != new_path:
        header += b"rename from %s\nrename to %s\n" % (quote(old_path), quote(new_path))
    before, after = (file.content if file else b"" for file in (old, new))
    if old and new and before == after:
        return header
    ids = "..".join(object_id(file.content) if file else NO_OBJECT for file in (old, new))
    header += f"index {ids}{f' {new.mode}' if old and new and old.mode == new.mode else ''}\n".encode()
    if b"\0" in before or b"\0" in after:
        return header + b"GIT binary patch\n" + encode_literal(after) + encode_literal(before)
    if before == after:
        return header
    names = b"--- %s\n+++ %s\n" % (_name(a, old), _name(b, new))
    old_lines, new_lines = split_byte_lines(before), split_byte_lines(after)
    return header + names + b"".join(_hunk(lines, old_lines, new_lines) for lines in hunks(old_lines, new_lines))


def _mode_lines(old: File | None, new: File | None) -> str:
    if old and new:
        return f"old mode {old.mode}\nnew mode {new.mode}\n" if old.mode != new.mode else ""
    return f"new file mode {new.mode}\n" if new else f"deleted file mode {old.mode}\n" if old else ""


def _name(quoted: bytes, file: File | None) -> bytes:
    return b"/dev/null" if file is None else quoted + (b"\t" if b" " in quoted else b"")


def _range(indexes: list[int]) -> bytes:
    # With context lines, only an empty file gives an empty side.
    return b"%d,%d" % (indexes[0] + 1, len(indexes)) if indexes else b"0,0"


def _hunk(lines: list[Line], old_lines: list[bytes], new_lines: list[bytes]) -> bytes:
    old_range = _range([line.old for line in lines if line.old is not None])
    new_range = _range([line.new for line in lines if line.new is not None])
    out = [b"@@ -%s +%s @@\n" % (old_range, new_range)]
    for old, new in lines:
        if old is not None:
            text = (b"-" if new is None else b" ") + old_lines[old]
        elif new is not None:
            text = b"+" + new_lines[new]
        out.append(text if text.endswith(b"\n") else text + b"\n\\ No newline at end of file\n")
    return b"".join(out)
