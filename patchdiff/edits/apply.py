"""The one pure apply function, shared by preview, commit and replay."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from patchdiff.canonical import sha256_of
from patchdiff.edits import paths
from patchdiff.edits.files import EXECUTABLE, REGULAR, SYMLINK, File, Tree
from patchdiff.edits.layered import Draft
from patchdiff.edits.lookup import editable_file, existing_file, require_vacant
from patchdiff.edits.match import locate_match, locate_span
from patchdiff.edits.operations import Operation, name_operation
from patchdiff.edits.patches.apply import apply_patch
from patchdiff.edits.selectors import Outline, scope_hash
from patchdiff.edits.symbols import LOWERINGS, locate_symbol_edit
from patchdiff.edits.text import Splice, TextView, require_text, text_view
from patchdiff.errors import Conflict, Refusal, TooLarge
from patchdiff.limits import MAX_FILE_BYTES, MIB


class Outcome(NamedTuple):
    # Every path that an operation wrote; None is a deletion.
    files: dict[str, File | None]
    moved_from: dict[str, str]


def apply(tree: Tree, operations: Sequence[Operation], versions: Mapping[str, int]) -> Outcome:
    """All of `operations` on `tree`, or a refusal. `versions` holds the targets that are past version 0."""
    draft = Draft(tree)
    writers: dict[str, int] = {}
    for index, operation in enumerate(operations):
        try:
            _check_guards(draft, operation, versions.get(operation.path, 0))
            HANDLERS[operation.op](draft, operation)
        except Refusal as refusal:
            raise name_operation(refusal, index, operation.op) from None
        if operation.op == "patch":
            writers |= {path: index for path in draft.written if path not in writers}
        else:
            writers[operation.to or operation.path] = index
    try:
        _check_result(draft)
    except Refusal as refusal:
        index = writers.get(refusal.details.get("path", ""), len(operations) - 1)
        raise name_operation(refusal, index, operations[index].op) from None
    return Outcome(draft.written, draft.moved_from)


def _check_guards(draft: Draft, operation: Operation, version: int) -> None:
    if operation.op == "patch":
        return
    path, start = operation.path, draft.below.file(operation.path)
    current = sha256_of(start.content) if start else None
    state = {"path": path, "current_version": version, "current_hash": current}
    reread = f"Read {path} again, redo the edit on what it holds now, and send its current version."
    if operation.expected_target_version not in (None, version):
        message = f"{path} is at version {version}, not {operation.expected_target_version}."
        raise Conflict("target_version_mismatch", message, reread, **state)
    if operation.expected_current_hash is not None and operation.expected_current_hash.lower() != current:
        raise Conflict("target_hash_mismatch", f"{path} does not have the expected hash.", reread, **state)
    if operation.expected_scope_hash is not None and operation.expected_scope_hash.lower() != _scope_hash(
        start, operation, version
    ):
        message = f"`{operation.symbol[:200]}` in {path} has changed or gone since you read it."
        advice = "Read the scope again, redo the edit on what it holds now, and send its new `scope_hash`."
        raise Conflict("scope_hash_mismatch", message, advice, symbol=operation.symbol[:200], **state)
    guards = (operation.expected_target_version, operation.expected_current_hash, operation.expected_scope_hash)
    if start and guards == (None, None, None) and operation.op != "create_file":
        raise Refusal(
            "guard_missing",
            f"An edit to the existing file {path} needs a guard.",
            "Add the `expected_target_version` or `expected_current_hash` that you got when you read the file.",
            path=path,
        )


def _scope_hash(file: File | None, operation: Operation, version: int) -> str | None:
    if file is None:
        return None
    text = require_text(operation.path, file.content).text
    try:
        return scope_hash(text, Outline(operation.path, text).select(operation.symbol, operation.kind))
    except Refusal as refusal:
        # In a file that no one has edited, the name is wrong and not stale.
        if refusal.code == "symbol_not_found" and version:
            return None
        raise


def _mode(operation: Operation, otherwise: str) -> str:
    return otherwise if operation.executable is None else EXECUTABLE if operation.executable else REGULAR


def _new_content(operation: Operation) -> bytes:
    return operation.content if operation.content is not None else TextView("", "utf-8").encode(operation.text or "")


def _create_file(draft: Draft, operation: Operation) -> None:
    require_vacant(draft, operation.path)
    draft.write(operation.path, File(_new_content(operation), _mode(operation, REGULAR)))


def _modify_file(draft: Draft, operation: Operation) -> None:
    file = editable_file(draft, operation.path)
    if operation.text is not None and (view := text_view(file.content)):
        content = view.spliced([Splice(0, len(view.text), operation.text.removeprefix("\ufeff"))])
    elif operation.text is None and operation.content is None:
        content = file.content
    else:
        content = _new_content(operation)
    draft.write(operation.path, File(content, _mode(operation, file.mode)))


def _delete_file(draft: Draft, operation: Operation) -> None:
    existing_file(draft, operation.path)
    draft.write(operation.path, None)


def _rename_file(draft: Draft, operation: Operation) -> None:
    file = existing_file(draft, operation.path)
    require_vacant(draft, operation.to)
    draft.write(operation.path, None)
    draft.write(operation.to, file)
    draft.note_move(operation.path, operation.to)


def _edit_text(draft: Draft, operation: Operation) -> None:
    file = editable_file(draft, operation.path)
    view = require_text(operation.path, file.content)
    if operation.op in LOWERINGS:
        splices = locate_symbol_edit(view.text, operation)
    else:
        splices = [(locate_match if operation.op == "match" else locate_span)(view.text, operation)]
    draft.write(operation.path, File(view.spliced(splices), file.mode))


def _patch(draft: Draft, operation: Operation) -> None:
    apply_patch(draft, _new_content(operation))


HANDLERS: dict[str, Callable[[Draft, Operation], None]] = {
    "create_file": _create_file,
    "modify_file": _modify_file,
    "delete_file": _delete_file,
    "rename_file": _rename_file,
    **dict.fromkeys(("match", "span", *LOWERINGS), _edit_text),
    "patch": _patch,
}


def _check_result(draft: Draft) -> None:
    """Judge the final tree, so that a file may take the place of a folder that the same transaction empties."""
    new_names: dict[str, None] = {}
    for path, file in draft.written.items():
        if file is None:
            continue
        if len(file.content) > MAX_FILE_BYTES:
            message = f"{path} would be larger than {MAX_FILE_BYTES // MIB} MiB."
            raise TooLarge("file_too_large", message, "Leave the file out of the change.", path=path)
        # A file that was there already has a sound place and name, and listing folders can be costly.
        is_new = draft.below.file(path) is None
        if is_new:
            paths.check_place(draft, path)
        if file.mode == SYMLINK:
            paths.check_link(draft, path)
        while is_new and path:
            folder, _, name = path.rpartition("/")
            if name in draft.below.listing(folder):
                break
            new_names[path] = None
            path = folder
    paths.check_case(draft, list(new_names))
