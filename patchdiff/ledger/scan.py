"""Turning a working tree, or a commit, into a snapshot. Nothing here writes to the repository."""

import hashlib
import marshal
import os
import stat
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from patchdiff import home
from patchdiff.canonical import sha256_of
from patchdiff.edits.files import EXECUTABLE, REGULAR, SUBMODULE, SYMLINK
from patchdiff.errors import Conflict
from patchdiff.git import git, git_records, untracked_files
from patchdiff.ledger.blobs import note_oversized, store_blobs
from patchdiff.ledger.snapshots import Entry, derive, manifest
from patchdiff.limits import MAX_FILE_BYTES

# A file written again within the clock's grain keeps its timestamps, so recent ones prove nothing.
SETTLED_NANOSECONDS = 2_000_000_000

Stamp = tuple[int, int, int, int]


def mode_of(status: os.stat_result) -> str | None:
    """None for what git does not hold as a file: folders, sockets, devices."""
    if stat.S_ISLNK(status.st_mode):
        return SYMLINK
    if stat.S_ISREG(status.st_mode):
        return EXECUTABLE if status.st_mode & stat.S_IXUSR else REGULAR
    return None


def scan_working_tree(root: Path, previous: str) -> str:
    """The snapshot of `root` as it is now. Only files that differ from the snapshot `previous` are read."""
    settled = time.time_ns() - SETTLED_NANOSECONDS
    paths, submodules = _list_files(root)
    before = manifest(previous)
    stamps_file = home.folder("cache", "stamps") / sha256_of(os.fsencode(root))
    known = _read_stamps(stamps_file)
    stamps: dict[str, tuple[Stamp, str]] = {}
    now = dict.fromkeys(submodules, Entry(store_blobs([b""])[0], SUBMODULE)) if submodules else {}
    unread = {}
    for path, status in _statuses(root, paths):
        entry, seen = before.get(path), known.get(path)
        if entry and seen == (_stamp(status), entry.blob):
            now[path], stamps[path] = entry, seen
        else:
            unread[path] = status
    for path, entry in _store_files(root, unread).items():
        now[path] = entry
        if unread[path].st_ctime_ns < settled:
            stamps[path] = (_stamp(unread[path]), entry.blob)
    if stamps != known:
        home.write_private(stamps_file, marshal.dumps(stamps))
    changed = {path: entry for path, entry in now.items() if before.get(path) != entry}
    return derive(previous, {**dict.fromkeys(before.keys() - now.keys()), **changed})


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def _read_stamps(path: Path) -> dict[str, tuple[Stamp, str]]:
    try:
        stamps = marshal.loads(path.read_bytes())
    except (OSError, ValueError, EOFError, TypeError):
        return {}
    return stamps if isinstance(stamps, dict) else {}


def _list_files(root: Path) -> tuple[set[str], set[str]]:
    tracked: set[str] = set()
    submodules: set[str] = set()
    for record in git_records(root, "ls-files", "-z", "--stage"):
        (submodules if record.startswith(SUBMODULE) else tracked).add(record.partition("\t")[2])
    return tracked | set(untracked_files(root, home.home())), submodules


def _statuses(root: Path, paths: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
    real_folders = {"": True}

    def is_real(folder: str) -> bool:
        # git still lists the files of a folder that has become a symlink; they are no longer the repository's.
        if folder not in real_folders:
            real_folders[folder] = is_real(folder.rpartition("/")[0]) and not os.path.islink(f"{root}/{folder}")  # noqa: PTH114
        return real_folders[folder]

    prefix = f"{root}/"
    for path in paths:
        try:
            status = os.lstat(prefix + path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except PermissionError as error:
            raise _unreadable(path, error) from None
        if mode_of(status) and is_real(path.rpartition("/")[0]):
            yield path, status


def _unreadable(path: str, error: OSError) -> Conflict:
    advice = "Let the server's user read the file, or have git ignore it."
    return Conflict("file_unreadable", f"{path} cannot be read: {error.strerror}.", advice, path=path)


def _store_files(root: Path, statuses: dict[str, os.stat_result]) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    stored: list[tuple[str, str]] = []

    def contents() -> Iterator[bytes]:
        for path, status in statuses.items():
            mode = mode_of(status) or REGULAR
            try:
                if status.st_size > MAX_FILE_BYTES:
                    entries[path] = Entry(hash_file(root / path), mode)
                    note_oversized(entries[path].blob, status.st_size)
                    continue
                content = read_content(root / path, mode)
            except FileNotFoundError:
                continue
            except OSError as error:
                raise _unreadable(path, error) from None
            stored.append((path, mode))
            yield content

    hashes = store_blobs(contents())
    return entries | {path: Entry(blob, mode) for (path, mode), blob in zip(stored, hashes, strict=True)}


def read_content(path: Path, mode: str) -> bytes:
    return os.readlink(os.fsencode(path)) if mode == SYMLINK else path.read_bytes()  # noqa: PTH115


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def scan_commit(root: Path, commit: str, working_tree: str) -> str:
    """The snapshot of `commit` as a checkout would hold it, after `.gitattributes` has converted line ends.

    Files that git finds unchanged are taken from `working_tree`, a snapshot made just now.
    """
    on_disk = manifest(working_tree)
    listed = {
        record.partition("\t")[2]: record[:6] for record in git_records(root, "ls-tree", "-rz", "--full-tree", commit)
    }
    suspect = set(git_records(root, "diff-index", "-z", "--name-only", "--ignore-submodules", commit, "--"))
    # Any tag but H marks a file whose edits git was told to overlook.
    suspect |= {record[2:] for record in git_records(root, "ls-files", "-z", "-v") if record[0] != "H"}
    changes: dict[str, Entry | None] = dict.fromkeys(on_disk.keys() - listed.keys())
    wanted = []
    for path, mode in listed.items():
        if mode == SUBMODULE:
            changes[path] = Entry(store_blobs([b""])[0], SUBMODULE)
        elif path in suspect or path not in on_disk:
            wanted.append(path)
    if wanted:
        with tempfile.TemporaryDirectory(dir=home.folder("cache")) as scratch:
            index, files = {"GIT_INDEX_FILE": f"{scratch}/index"}, Path(scratch, "files")
            git(root, "read-tree", "--no-sparse-checkout", commit, env=index)
            names = b"".join(os.fsencode(path) + b"\0" for path in wanted)
            git(root, "checkout-index", "-z", "--stdin", f"--prefix={files}/", stdin=names, env=index)
            changes |= _store_files(files, dict(_statuses(files, wanted)))
    return derive(working_tree, changes)
