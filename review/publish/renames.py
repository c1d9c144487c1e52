"""Places in a checkout that are reached through no symlink, and renames that overwrite nothing."""

import contextlib
import ctypes
import errno
import hashlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from patchdiff.canonical import sha256_of
from patchdiff.edits.files import FOLDER, SYMLINK
from patchdiff.ledger.scan import mode_of
from patchdiff.ledger.snapshots import Entry

IS_MACOS = sys.platform == "darwin"
RENAME = getattr(ctypes.CDLL(None, use_errno=True), "renameatx_np" if IS_MACOS else "renameat2", None)
NO_REPLACE, EXCHANGE = 4 if IS_MACOS else 1, 2
# How a file system, such as NFS, says that it has no such rename.
UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)
# How opening a folder fails where there is nothing, a file or a symlink.
NO_FOLDER = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class Place(NamedTuple):
    """A name in an open folder. It stays in that folder, whatever is put in the folder's place meanwhile."""

    folder: int
    name: str

    def beside(self, suffix: str) -> "Place":
        return Place(self.folder, self.name + suffix)

    def status(self) -> os.stat_result | None:
        try:
            return os.lstat(self.name, dir_fd=self.folder)
        except FileNotFoundError:
            return None

    def entry(self) -> Entry | None:
        if (status := self.status()) is None:
            return None
        if (mode := mode_of(status)) is None:
            return Entry("", FOLDER)
        if mode == SYMLINK:
            return Entry(sha256_of(os.readlink(os.fsencode(self.name), dir_fd=self.folder)), mode)
        with os.fdopen(os.open(self.name, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=self.folder), "rb") as file:
            return Entry(hashlib.file_digest(file, "sha256").hexdigest(), mode)


@contextlib.contextmanager
def place_of(root: Path, path: str, *, making: bool = False) -> Iterator[Place | None]:
    """None where a folder on the way is missing or is no folder. With `making`, missing ones are made."""
    *folders, name = path.split("/")
    with contextlib.ExitStack() as opened:
        folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
        opened.callback(os.close, folder)
        for inner in folders:
            if (deeper := _open_folder(Place(folder, inner), making)) is None:
                yield None
                return
            opened.callback(os.close, folder := deeper)
        yield Place(folder, name)


def _open_folder(place: Place, making: bool) -> int | None:
    if making and place.status() is None:
        os.mkdir(place.name, dir_fd=place.folder)
        inherit_owner(place, os.fstat(place.folder))
        os.fsync(place.folder)
    try:
        return os.open(place.name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=place.folder)
    except OSError as error:
        if error.errno in NO_FOLDER:
            return None
        raise


def inherit_owner(place: Place, model: os.stat_result) -> None:
    """A server that runs as root must not leave root's files in someone else's checkout."""
    with contextlib.suppress(PermissionError):
        owner = model.st_uid if os.geteuid() == 0 else -1
        os.chown(place.name, owner, model.st_gid, dir_fd=place.folder, follow_symlinks=False)


def move(source: Place, target: Place) -> None:
    """Raises FileExistsError rather than replace what is at `target`."""
    if _rename(source, target, NO_REPLACE):
        return
    if target.status():
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target.name)
    os.rename(source.name, target.name, src_dir_fd=source.folder, dst_dir_fd=target.folder)


def exchange(spare: Place, place: Place) -> None:
    """Swap two files. Whatever `place` held at that instant is at `spare` afterwards, to be looked at."""
    if not _rename(spare, place, EXCHANGE):
        move(place, spare.beside(".out"))
        move(spare, place)
        move(spare.beside(".out"), spare)


def resume_exchange(spare: Place, place: Place) -> None:
    """Bring an exchange that was cut short, on a file system that takes three renames for it, to one of its ends."""
    if (out := spare.beside(".out")).status():
        with contextlib.suppress(FileExistsError):
            move(out, place if spare.status() else spare)


def _rename(source: Place, target: Place, flags: int) -> bool:
    if RENAME is None:
        return False
    if RENAME(source.folder, os.fsencode(source.name), target.folder, os.fsencode(target.name), flags) == 0:
        return True
    if (number := ctypes.get_errno()) in UNSUPPORTED:
        return False
    raise OSError(number, os.strerror(number), target.name)
