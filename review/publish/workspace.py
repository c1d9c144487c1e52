"""Writing approved files to the working tree: all of them, or none."""

import contextlib
import os
import secrets
import stat
from collections.abc import Mapping
from pathlib import Path

from patchdiff.edits.files import EXECUTABLE, FOLDER, SYMLINK
from patchdiff.errors import Conflict
from patchdiff.ledger.blobs import read_blob
from patchdiff.ledger.snapshots import Entry
from review.publish.drift import Step, drifted, on_disk


def write_workspace(root: Path, steps: Mapping[str, Step]) -> None:
    try:
        if paths := drifted(root, steps):
            raise Conflict(
                "external_disk_drift",
                f"The working tree has changed since this change's base: {', '.join(paths[:10])}. Nothing was written.",
                "Undo those edits and publish again, or have the agent redo the change on the files as they are now.",
                paths=paths,
            )
        _write_all(root, {path: step.after for path, step in steps.items() if on_disk(root, path) != step.after})
    except OSError as error:
        message = f"{error.filename or root} could not be written: {error.strerror}. Nothing was changed."
        raise Conflict("write_failed", message, "Mend that, and publish again.") from None


def _write_all(root: Path, entries: Mapping[str, Entry | None]) -> None:
    kept: list[Path] = []
    with contextlib.ExitStack() as undo:
        # Deletions go first: a file may take the place of a folder, or a folder that of a file.
        for path, entry in sorted(entries.items(), key=lambda item: item[1] is not None):
            found, place = on_disk(root, path), root / path
            if found and found.mode == FOLDER:
                if entry:
                    _set_aside(place, root, undo, kept)
            elif entry is None:
                _set_aside(place, root, undo, kept)
            if entry:
                _put(place, entry, path, undo, kept)
        undo.pop_all()
    for spare in kept:
        _discard(spare)
    for path in [path for path, entry in entries.items() if entry is None]:
        with contextlib.suppress(OSError):
            for parent in Path(path).parents[:-1]:
                (root / parent).rmdir()


def _spare_name(folder: Path) -> Path:
    return folder / f".patchdiff-{secrets.token_hex(8)}"


def _set_aside(place: Path, root: Path, undo: contextlib.ExitStack, kept: list[Path]) -> None:
    kept.append(place.rename(_spare_name(root)))
    undo.callback(kept[-1].rename, place)


def _discard(spare: Path) -> None:
    if spare.is_symlink() or not spare.is_dir():
        spare.unlink()
        return
    for folder, _, _ in os.walk(spare, topdown=False):
        Path(folder).rmdir()


def _put(place: Path, entry: Entry, path: str, undo: contextlib.ExitStack, kept: list[Path]) -> None:
    for folder in reversed([folder for folder in place.parents if not folder.exists()]):
        folder.mkdir()
        undo.callback(folder.rmdir)
        _inherit_owner(folder, folder.parent.stat())
    old = place.lstat() if os.path.lexists(place) else None
    draft = _spare_name(place.parent)
    undo.callback(draft.unlink, missing_ok=True)
    _write_draft(draft, read_blob(entry.blob, path), entry.mode, old)
    if old:
        # A second name keeps the old bytes at hand, while the path itself never stands empty.
        kept.append(_spare_name(place.parent))
        os.link(place, kept[-1], follow_symlinks=False)
        undo.callback(kept[-1].unlink, missing_ok=True)
        undo.callback(kept[-1].replace, place)
    else:
        undo.callback(place.unlink, missing_ok=True)
    draft.replace(place)


def _write_draft(draft: Path, content: bytes, mode: str, old: os.stat_result | None) -> None:
    if mode == SYMLINK:
        draft.symlink_to(os.fsdecode(content))
    else:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if mode == EXECUTABLE else 0o666)
        with os.fdopen(descriptor, "wb") as file:
            if old and stat.S_ISREG(old.st_mode):
                os.fchmod(descriptor, _permissions(stat.S_IMODE(old.st_mode), mode == EXECUTABLE))
            file.write(content)
            file.flush()
            os.fsync(descriptor)
    _inherit_owner(draft, old or draft.parent.stat())


def _permissions(old: int, executable: bool) -> int:
    if bool(old & stat.S_IXUSR) == executable:
        return old
    return old | (old & 0o444) >> 2 if executable else old & ~0o111


def _inherit_owner(path: Path, model: os.stat_result) -> None:
    # A server that runs as root must not leave root's files in someone else's checkout.
    if os.geteuid() == 0:
        os.lchown(path, model.st_uid, model.st_gid)
