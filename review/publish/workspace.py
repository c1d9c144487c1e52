"""Writing approved files to the working tree: all of them, or none.

Each new file is first written into a stage, a folder that git ignores at the top of the checkout, and then swapped
with the old one. `undo` and `finish` go by what is on disk, so both can follow a crash at any point, their own too.
Neither removes a file unless its bytes are the base's or the approved ones, which the ledger has.
"""

import contextlib
import errno
import os
import secrets
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from patchdiff.edits.files import EXECUTABLE, FOLDER, SYMLINK
from patchdiff.errors import Conflict
from patchdiff.ledger.blobs import read_blob
from patchdiff.ledger.snapshots import Entry, folders_above
from review.publish.drift import Step, drift, drifted, on_disk
from review.publish.renames import Place, exchange, inherit_owner, move, place_of, resume_exchange

# While this file is in the stage, every draft is whole and the tree may have been touched.
READY = "ready"
IGNORE = ".gitignore"
DRAFT = ".draft"


class Write(NamedTuple):
    path: str
    # With the mode FOLDER, an emptied folder that makes way for a file.
    before: Entry | None
    after: Entry | None


class Work(NamedTuple):
    stage: str
    # In order. The spare of each, in the stage, is named by its position.
    writes: list[Write]
    new_folders: list[str]


def plan_work(root: Path, steps: Mapping[str, Step]) -> Work:
    """Refuses on drift. A path that holds the approved file already is left out."""
    with _refusing(root):
        if paths := drifted(root, steps):
            raise drift(paths)
        removals: list[Write] = []
        folders: list[Write] = []
        puts: list[Write] = []
        for path, step in steps.items():
            found = on_disk(root, path)
            if found and found.mode == FOLDER:
                folders += [Write(path, found, None)] if step.after else []
                found = None
            if found != step.after:
                (puts if step.after else removals).append(Write(path, found, step.after))
        above = folders_above(put.path for put in puts)
        new_folders = sorted(folder for folder in above if on_disk(root, folder) != Entry("", FOLDER))
    # Removals go first: a file may take the place of a folder, or a folder that of a file.
    return Work(f".patchdiff-{secrets.token_hex(6)}", removals + folders + puts, new_folders)


def write(root: Path, work: Work) -> None:
    """After a failure the caller must `undo`, and after success `finish` or `undo`."""
    with _refusing(root), place_of(root, f"{work.stage}/{READY}", making=True) as ready:
        assert ready is not None
        _write_file(Place(ready.folder, IGNORE), b"*\n")
        for spare, each in _spares(ready, work):
            if each.after:
                with _refusing(root / each.path):
                    _draft(root, each.path, each.after, spare)
        os.fsync(ready.folder)
        _write_file(ready, b"")
        os.fsync(ready.folder)
        for spare, each in _spares(ready, work):
            with _refusing(root / each.path):
                _swap_in(root, each, spare)
        os.fsync(ready.folder)
        # Someone may have saved a file between the look at it and the swap, or still have it open.
        if late := [each.path for spare, each in _spares(ready, work) if not _is_as_expected(root, work, spare, each)]:
            raise drift(late)


def undo(root: Path, work: Work) -> list[str]:
    """Put the old files back, except where someone has edited a new one since. Returns what `_clear` kept."""
    with place_of(root, f"{work.stage}/{READY}") as ready:
        if ready and ready.status():
            spares = _spares(ready, work)[::-1]
            for spare, each in spares:
                if each.after:
                    _take_back(root, each, spare)
            _remove_empty(root, work.new_folders)
            for spare, each in spares:
                if not each.after and spare.status():
                    with place_of(root, each.path, making=True) as place, contextlib.suppress(FileExistsError):
                        if place:
                            move(spare, place)
                            os.fsync(place.folder)
    return _clear(root, work)


def finish(root: Path, work: Work) -> list[str]:
    """Drop the old files, and the folders that they leave empty. Returns what `_clear` kept."""
    _remove_empty(root, sorted(folders_above(each.path for each in work.writes if not each.after)))
    return _clear(root, work)


@contextlib.contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"{path} could not be written: {error.strerror}. Nothing was changed."
        raise Conflict("write_failed", message, "Mend that, and publish again.") from None


def _spares(ready: Place, work: Work) -> list[tuple[Place, Write]]:
    return [(Place(ready.folder, str(position)), each) for position, each in enumerate(work.writes)]


def _draft(root: Path, path: str, entry: Entry, spare: Place) -> None:
    with place_of(root, path) as place:
        old = place.status() if place else None
        owner = old or (os.fstat(place.folder) if place else root.stat())
    draft, content = spare.beside(DRAFT), read_blob(entry.blob, path)
    if entry.mode == SYMLINK:
        os.symlink(content, draft.name, dir_fd=draft.folder)
        inherit_owner(draft, owner)
    else:
        kept = stat.S_IMODE(old.st_mode) if old and stat.S_ISREG(old.st_mode) else None
        _write_file(draft, content, entry.mode == EXECUTABLE, kept, owner)
    # So that half a file is never taken for someone's work.
    move(draft, spare)


def _write_file(
    place: Place, content: bytes, executable: bool = False, kept: int | None = None, owner: os.stat_result | None = None
) -> None:
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    with os.fdopen(os.open(place.name, flags, 0o777 if executable else 0o666, dir_fd=place.folder), "wb") as file:
        if owner:
            inherit_owner(place, owner)
        if kept is not None:
            os.fchmod(file.fileno(), _permissions(kept, executable))
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _permissions(old: int, executable: bool) -> int:
    if bool(old & stat.S_IXUSR) == executable:
        return old
    return old | (old & 0o444) >> 2 if executable else old & ~0o111


def _swap_in(root: Path, each: Write, spare: Place) -> None:
    with place_of(root, each.path, making=each.before is None) as place:
        if place is None or place.entry() != each.before:
            raise drift([each.path])
        try:
            if each.before and each.after:
                exchange(spare, place)
            else:
                move(*((spare, place) if each.after else (place, spare)))
        except (FileExistsError, FileNotFoundError):
            raise drift([each.path]) from None
        os.fsync(place.folder)


def _is_as_expected(root: Path, work: Work, spare: Place, each: Write) -> bool:
    return spare.entry() == each.before and not _holds_files(root / work.stage / spare.name)


def _holds_files(path: Path) -> bool:
    is_folder = path.is_dir() and not path.is_symlink()
    return is_folder and any(inner.is_symlink() or not inner.is_dir() for inner in path.rglob("*"))


def _take_back(root: Path, each: Write, spare: Place) -> None:
    with place_of(root, each.path) as place:
        if place is None:
            return
        resume_exchange(spare, place)
        if place.entry() != each.after or spare.entry() == each.after:
            return
        if spare.status():
            exchange(spare, place)
        else:
            move(place, spare)
        os.fsync(place.folder)


def _remove_empty(root: Path, folders: list[str]) -> None:
    for folder in reversed(folders):
        with contextlib.suppress(OSError), place_of(root, folder) as place:
            if place:
                os.rmdir(place.name, dir_fd=place.folder)


def _clear(root: Path, work: Work) -> list[str]:
    """Remove the stage. What someone wrote to a spare is moved back into the tree, under the names returned."""
    kept = []
    with place_of(root, f"{work.stage}/{READY}") as ready:
        if ready is None:
            return []
        _unlink(ready)
        os.fsync(ready.folder)
        for spare, each in _spares(ready, work):
            _unlink(spare.beside(DRAFT))
            for place in (spare, spare.beside(".out")):
                found, path = place.entry(), root / work.stage / place.name
                if found and (found not in (each.before, each.after) or _holds_files(path)):
                    kept.append(_keep(root, place, each.path, f".kept{work.stage}-{place.name}"))
                elif found and found.mode == FOLDER:
                    for folder, _, _ in os.walk(path, topdown=False):
                        Path(folder).rmdir()
                else:
                    _unlink(place)
        _unlink(Place(ready.folder, IGNORE))
    try:
        (root / work.stage).rmdir()
    except OSError as error:
        if error.errno != errno.ENOTEMPTY:
            raise
        kept.append(work.stage)
    return kept


def _keep(root: Path, spare: Place, path: str, suffix: str) -> str:
    """Beside the file that it was, or at the top where that cannot be."""
    with contextlib.suppress(OSError), place_of(root, path + suffix) as place:
        if place:
            move(spare, place)
            return path + suffix
    with place_of(root, suffix[1:]) as place:
        assert place is not None
        move(spare, place)
    return suffix[1:]


def _unlink(place: Place) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(place.name, dir_fd=place.folder)
