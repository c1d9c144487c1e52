"""Turning a working tree, or a commit, into a snapshot. Nothing here writes to the repository."""

import hashlib
import io
import marshal
import os
import stat
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from patchdiff import home
from patchdiff.canonical import sha256_of
from patchdiff.edits.files import EXECUTABLE, REGULAR, SUBMODULE, SYMLINK
from patchdiff.errors import Conflict
from patchdiff.git import git, git_records, untracked_files
from patchdiff.ledger.blobs import note_oversized, store_blobs
from patchdiff.ledger.snapshots import Entry, derive, folders_above, manifest
from patchdiff.limits import MAX_FILE_BYTES

# A file written again within the clock's grain keeps its timestamps, so recent ones prove nothing.
SETTLED_NANOSECONDS = 2_000_000_000
# Stamps on disk spare a new process from reading every file. A few that are missing there cost less than writing all.
MAX_UNSAVED_STAMPS = 100
MAX_REMEMBERED_SCANS = 16

Stamp = tuple[int, int, int, int]


def mode_of(status: os.stat_result) -> str | None:
    """None for what git does not hold as a file: folders, sockets, devices."""
    if stat.S_ISLNK(status.st_mode):
        return SYMLINK
    if stat.S_ISREG(status.st_mode):
        return EXECUTABLE if status.st_mode & stat.S_IXUSR else REGULAR
    return None


@dataclass(frozen=True)
class _Scan:
    """What one scan saw. The next one in this process starts from it, and so does little but stat the files."""

    snapshot: str
    files: dict[str, Entry]
    # The stamp at which a path is known to hold what `files` says.
    stamps: dict[str, Stamp]
    # Every folder above a stamped path.
    folders: frozenset[str]
    # The output of `git ls-files --stage`, and what it lists.
    staged: bytes = b""
    tracked: frozenset[str] = frozenset()
    submodules: frozenset[str] = frozenset()
    unsaved_stamps: int = 0


_last_scans: dict[Path, _Scan] = {}


def scan_working_tree(root: Path, previous: str) -> str:
    """The snapshot of `root` as it is now. Only files that differ from the snapshot `previous` are read."""
    settled = time.time_ns() - SETTLED_NANOSECONDS
    last = _last_scan(root, previous)
    # git walks the folders on another core while we look at the files that we know.
    with ThreadPoolExecutor(2) as threads:
        untracked = threads.submit(untracked_files, root, home.home())
        staging = threads.submit(git, root, "ls-files", "-z", "--stage")
        touched = _touched(root, last.stamps, last.folders)
    staged = staging.result()
    tracked, submodules = (last.tracked, last.submodules) if staged == last.staged else _read_staged(staged)
    listed = tracked.union(untracked.result())
    unread = dict(_statuses(root, listed.difference(last.stamps) | (listed & touched)))
    found = _store_files(root, unread)
    found |= dict.fromkeys(submodules, Entry(store_blobs([b""])[0], SUBMODULE)) if submodules else {}

    doubtful = (last.files.keys() - listed) | (last.files.keys() - last.stamps.keys()) | touched
    files, stamps = last.files | found, last.stamps.copy()
    for path in doubtful:
        stamps.pop(path, None)
        if path not in found:
            del files[path]
    stamped = {
        path: _stamp(status) for path, status in unread.items() if path in found and status.st_ctime_ns < settled
    }
    stamps |= stamped
    changes = {path: files.get(path) for path in doubtful | found.keys() if files.get(path) != last.files.get(path)}
    snapshot = derive(previous, changes)
    folders, unsaved = last.folders | folders_above(stamped), last.unsaved_stamps + len(stamped)
    _remember(root, _Scan(snapshot, files, stamps, folders, staged, tracked, submodules, unsaved))
    return snapshot


def _last_scan(root: Path, previous: str) -> _Scan:
    """Only `previous` is sure to be stored: the last scan may have been rolled back, or overtaken."""
    last = _last_scans.get(root)
    if last and last.snapshot == previous:
        return last
    files = manifest(previous)
    known = _stamped_blobs(last) if last else _read_stamps(_stamps_file(root))
    stamps = {path: stamp for path, (stamp, entry) in known.items() if files.get(path) == entry}
    if last:
        return replace(last, snapshot=previous, files=files, stamps=stamps)
    return _Scan(previous, files, stamps, frozenset(folders_above(stamps)))


def _remember(root: Path, scan: _Scan) -> None:
    if scan.unsaved_stamps > MAX_UNSAVED_STAMPS:
        home.write_private(_stamps_file(root), marshal.dumps(_stamped_blobs(scan)))
        scan = replace(scan, unsaved_stamps=0)
    if root not in _last_scans and len(_last_scans) >= MAX_REMEMBERED_SCANS:
        _last_scans.clear()
    _last_scans[root] = scan


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def _stamps_file(root: Path) -> Path:
    return home.folder("cache", "stamps") / sha256_of(os.fsencode(root))


def _stamped_blobs(scan: _Scan) -> dict[str, tuple[Stamp, tuple[str, ...]]]:
    return {path: (stamp, tuple(scan.files[path])) for path, stamp in scan.stamps.items()}


def _read_stamps(path: Path) -> dict[str, tuple[Stamp, tuple[str, ...]]]:
    try:
        stamps = marshal.loads(path.read_bytes())
    except (OSError, ValueError, EOFError, TypeError):
        return {}
    return stamps if isinstance(stamps, dict) else {}


def _read_staged(staged: bytes) -> tuple[frozenset[str], frozenset[str]]:
    tracked: set[str] = set()
    submodules: set[str] = set()
    for record in os.fsdecode(staged).split("\0")[:-1]:
        (submodules if record.startswith(SUBMODULE) else tracked).add(record.partition("\t")[2])
    return frozenset(tracked), frozenset(submodules)


def _touched(root: Path, stamps: dict[str, Stamp], folders: Iterable[str]) -> set[str]:
    """The paths that no longer have their stamp."""
    touched = set()
    prefix = f"{root}/"
    for path, stamp in stamps.items():
        try:
            if _stamp(os.lstat(prefix + path)) != stamp:
                touched.add(path)
        except OSError:
            touched.add(path)
    # A folder that was moved, and left a symlink in its place, has kept its files' stamps.
    if links := tuple(f"{folder}/" for folder in folders if os.path.islink(prefix + folder)):  # noqa: PTH114
        touched.update(path for path in stamps if path.startswith(links))
    return touched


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
            if not is_real(path.rpartition("/")[0]):
                continue
            status = os.lstat(prefix + path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except PermissionError as error:
            raise _unreadable(path, error) from None
        if mode_of(status):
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
                content = read_content(f"{root}/{path}", mode)
            except FileNotFoundError:
                continue
            except OSError as error:
                raise _unreadable(path, error) from None
            stored.append((path, mode))
            yield content

    hashes = store_blobs(contents())
    return entries | {path: Entry(blob, mode) for (path, mode), blob in zip(stored, hashes, strict=True)}


def read_content(path: Path | str, mode: str) -> bytes:
    if mode == SYMLINK:
        return os.readlink(os.fsencode(path))  # noqa: PTH115
    with io.FileIO(path) as file:
        return file.readall()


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
