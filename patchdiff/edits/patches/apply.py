"""Applying a whole patch to a draft."""

from patchdiff.edits.files import EXECUTABLE, REGULAR, SUBMODULE, SYMLINK, File
from patchdiff.edits.layered import Draft
from patchdiff.edits.lookup import editable_file, existing_file, require_vacant
from patchdiff.edits.patches.binary import apply_binary, has_id
from patchdiff.edits.patches.budget import Budget
from patchdiff.edits.patches.hunks import apply_hunks
from patchdiff.edits.patches.model import FilePatch, malformed, truncated
from patchdiff.edits.patches.read import read_patch
from patchdiff.edits.patches.replacing import apply_blocks
from patchdiff.edits.patches.sequels import with_sequels
from patchdiff.edits.paths import check_spelling, invalid, is_well_spelled
from patchdiff.edits.text import BOMS
from patchdiff.errors import Conflict, Refusal


def apply_patch(draft: Draft, patch: bytes) -> None:
    budget = Budget()
    diffs = read_patch(patch, lambda path: is_well_spelled(path) and draft.file(path) is not None, budget)
    for files in diffs:
        for file in files:
            _check_header(file)
    for files in diffs:
        sources = _lift_moved(draft, files)
        for index, file in enumerate(files):
            _apply_file(draft, file, sources.get(index), budget)


def _check_header(file: FilePatch) -> None:
    named = [path for path in (file.old_path, file.new_path) if path is not None]
    if not named:
        raise malformed("A file of the patch has no name on either side.")
    for path in named:
        check_spelling(path)
    if SUBMODULE in (file.old_mode, file.new_mode):
        raise invalid(named[0], "is a submodule", "Leave the submodule out of the patch.")
    if file.new_mode and file.new_mode not in (REGULAR, EXECUTABLE, SYMLINK):
        advice = f"Use {REGULAR}, {EXECUTABLE} for a program, or {SYMLINK} for a symlink."
        raise malformed(f"The mode {file.new_mode[:20]!r} of {named[-1]} is not one that git uses.", advice)


def _lift_moved(draft: Draft, files: list[FilePatch]) -> dict[int, File]:
    """Take up the sources of renames and copies, by their place in `files`.

    In one git diff they all read the tree as it was, so two files can swap names. A file that an earlier
    part made or edited is no such source: that is a second diff, and it is moved when its turn comes.
    """
    sources, edited = {}, set()
    for index, file in enumerate(files):
        is_first_use = file.is_copy or file.old_path not in edited
        if file.moves and not file.from_envelope and is_first_use and draft.file(file.old_path or ""):
            sources[index] = _source(draft, file)
        if not file.is_copy:
            edited.add(file.old_path)
    for index in sources:
        if not files[index].is_copy:
            draft.write(files[index].old_path or "", None)
    return sources


def _source(draft: Draft, file: FilePatch) -> File:
    if file.old_path is None or (file.blocks and file.blocks[0].dividers[0] == 0 and not draft.file(file.old_path)):
        return File(b"")
    edits_text = bool(file.hunks or file.blocks or file.binary) and file.old_mode != SYMLINK
    return (editable_file if edits_text else existing_file)(draft, file.old_path)


def _apply_file(draft: Draft, file: FilePatch, lifted: File | None, budget: Budget) -> None:
    path = file.old_path or file.new_path or ""
    source = lifted or _source(draft, file)
    if file.new_path and file.new_path != file.old_path:
        require_vacant(draft, file.new_path)
    content = _new_content(path, source.content, file, budget)
    budget.handle(max(len(content), len(source.content)))
    if file.new_path is None:
        _check_all_deleted(path, content, file)
        draft.write(path, None)
        return
    if file.moves and not file.is_copy:
        if lifted is None:
            draft.write(path, None)
        draft.note_move(path, file.new_path)
    draft.write(file.new_path, File(content, file.new_mode or source.mode))


def _new_content(path: str, old: bytes, file: FilePatch, budget: Budget) -> bytes:
    if file.blocks:
        return apply_blocks(path, old, file.blocks, budget)
    if file.binary:
        if file.old_path and not has_id(old, file.old_id):
            raise _other_version(path)
        return apply_binary(old, file.binary)
    if not file.hunks:
        return old
    new = apply_hunks(path, old, with_sequels(path, old, file, budget), budget)
    if file.may_be_cut and _breaks_promise(old, new, file):
        advice = "If it is whole, remove that `index` line."
        raise truncated(f"in its last hunk: the result is not the {path} that its `index` line names", advice)
    return new


def _breaks_promise(old: bytes, new: bytes, file: FilePatch) -> bool:
    """Whether the `index` line is right about the old file, if there is one, but not about the new."""
    is_believed = has_id(old, file.old_id) if file.old_path else bool(file.new_id)
    return is_believed and file.new_path is not None and not has_id(new, file.new_id)


def _check_all_deleted(path: str, rest: bytes, file: FilePatch) -> None:
    if file.hunks and rest and rest not in dict(BOMS):
        message = f"{path} holds more than the patch deletes."
        raise Refusal("match_absent", message, "Read the file again, or use `delete_file`.", path=path)
    if not file.hunks and not file.binary and file.old_id and not has_id(rest, file.old_id):
        raise _other_version(path)


def _other_version(path: str) -> Conflict:
    message = f"The patch was made for another version of {path}."
    return Conflict("target_hash_mismatch", message, "Make the patch again on the change's base.", path=path)
