"""Applying a whole patch to a draft."""

from patchdiff.edits.files import EXECUTABLE, REGULAR, SUBMODULE, SYMLINK, File
from patchdiff.edits.layered import Draft
from patchdiff.edits.lookup import editable_file, existing_file, require_vacant
from patchdiff.edits.patches.binary import apply_binary, object_id
from patchdiff.edits.patches.hunks import apply_hunks
from patchdiff.edits.patches.model import FilePatch, malformed
from patchdiff.edits.patches.unified import read_unified
from patchdiff.edits.paths import check_spelling, invalid
from patchdiff.errors import Conflict, Refusal


def apply_patch(draft: Draft, patch: bytes) -> None:
    files = read_unified(patch)
    if not files:
        raise malformed("The text holds no patch.")
    for file in files:
        _check_header(file)
    # In one diff, renames and copies read the tree as it was before that diff, so two files can swap names.
    moves = [file for file in files if file.old_path and file.new_path and file.old_path != file.new_path]
    sources = {file.old_path: _source(draft, file) for file in moves}
    for file in moves:
        if file.old_path and not file.is_copy:
            draft.write(file.old_path, None)
    for file in files:
        moved = bool(file.old_path and file.new_path) and file.old_path != file.new_path
        _apply_file(draft, file, sources[file.old_path] if moved else _source(draft, file))


def _check_header(file: FilePatch) -> None:
    named = [path for path in (file.old_path, file.new_path) if path is not None]
    if not named:
        raise malformed("A file of the patch has no name on either side.")
    for path in named:
        check_spelling(path)
    if SUBMODULE in (file.old_mode, file.new_mode):
        raise invalid(named[0], "is a submodule", "Leave the submodule out of the patch.")
    if file.new_mode not in (None, REGULAR, EXECUTABLE, SYMLINK):
        raise malformed(f"{file.new_mode!r} is not a mode that git uses.")


def _source(draft: Draft, file: FilePatch) -> File:
    if file.old_path is None:
        return File(b"")
    edits_text = bool(file.hunks or file.binary) and file.old_mode != SYMLINK
    return (editable_file if edits_text else existing_file)(draft, file.old_path)


def _apply_file(draft: Draft, file: FilePatch, source: File) -> None:
    path = file.old_path or file.new_path or ""
    if file.new_path and file.new_path != file.old_path:
        require_vacant(draft, file.new_path)
    if file.binary:
        if file.old_path and file.old_id not in (object_id(source.content, name) for name in ("sha1", "sha256")):
            message = f"The binary patch was made for another version of {path}."
            raise Conflict("target_hash_mismatch", message, "Make the patch again on the change's base.", path=path)
        content = apply_binary(source.content, file.binary)
    else:
        content = apply_hunks(path, source.content, file.hunks)
    if file.new_path is None:
        if content:
            message = f"{path} holds more than the patch deletes."
            raise Refusal("match_absent", message, "Read the file again, or use `delete_file`.", path=path)
        draft.write(path, None)
        return
    draft.write(file.new_path, File(content, file.new_mode or source.mode))
    if file.old_path and file.old_path != file.new_path and not file.is_copy:
        draft.note_move(file.old_path, file.new_path)
