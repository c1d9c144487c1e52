"""Reading an overlay: its files, and how they differ from its base."""

import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from django.db import connection

from patchdiff.canonical import sha256_of
from patchdiff.compiled import compiled
from patchdiff.edits.files import File
from patchdiff.edits.layered import LayeredListing
from patchdiff.edits.paths import check_spelling
from patchdiff.errors import Conflict, NotFound
from patchdiff.ledger.blobs import keep_blobs, read_blob
from patchdiff.ledger.models import Overlay, Target, TargetVersion
from patchdiff.ledger.snapshots import Entry, derive, entry_at, folder_listing, manifest


class Head(NamedTuple):
    """A target's row, without the cost of a model."""

    id: uuid.UUID
    path: str
    version: int
    blob: str | None
    mode: str | None
    moved_from: str


class SnapshotTree:
    def __init__(self, snapshot: str) -> None:
        self.snapshot = snapshot

    def file(self, path: str) -> File | None:
        return file_of(entry_at(self.snapshot, path), path)

    def listing(self, folder: str) -> Mapping[str, str]:
        return {name: entry.mode for name, entry in folder_listing(self.snapshot, folder).items()}


class OverlayTree(LayeredListing):
    def __init__(self, base: str, targets: Iterable[Target]) -> None:
        super().__init__(SnapshotTree(base))
        self.base = base
        self.entries: dict[str, Entry | None] = {}
        self._files: dict[str, File | None] = {}
        for target in targets:
            self.put(target.path, entry_of(target))

    def put(self, path: str, entry: Entry | None, file: File | None = None) -> None:
        """Without `file`, the content is read from the store when it is needed."""
        self.entries[path] = entry
        self.note(path, entry.mode if entry else None)
        self._files.pop(path, None)
        if file:
            self._files[path] = file

    def entry(self, path: str) -> Entry | None:
        return self.entries[path] if path in self.entries else entry_at(self.base, path)

    def file(self, path: str) -> File | None:
        if path not in self._files:
            self._files[path] = file_of(self.entry(path), path)
        return self._files[path]


@dataclass(frozen=True)
class ChangedFile:
    path: str
    old_path: str
    before: Entry | None
    after: Entry | None
    version: int

    @property
    def status(self) -> str:
        if self.old_path != self.path:
            return "renamed"
        return "added" if self.before is None else "deleted" if self.after is None else "modified"


def lock(overlay: Overlay) -> None:
    """Take the lock that every writer of an overlay takes first, and bring `overlay` up to date."""
    with connection.cursor() as cursor:
        query = "SELECT base, base_commit, is_open, compacted FROM ledger_overlay WHERE id = %s FOR UPDATE"
        cursor.execute(query, [overlay.pk])
        overlay.base, overlay.base_commit, overlay.is_open, overlay.compacted = cursor.fetchone()


def require_open(overlay: Overlay) -> None:
    if not overlay.is_open:
        raise Conflict("change_closed", "The change is closed and takes no edits.", "Open a new change.")


def entry_of(target: Target | TargetVersion | Head) -> Entry | None:
    return Entry(target.blob, target.mode) if target.blob and target.mode else None


def entry_for(file: File | None) -> Entry | None:
    return Entry(sha256_of(file.content), file.mode) if file else None


def file_of(entry: Entry | None, path: str) -> File | None:
    return File(read_blob(entry.blob, path), entry.mode) if entry else None


def target_at(overlay: Overlay, path: str) -> Target:
    """The target as it stands, unsaved if no transaction has touched it."""
    return overlay.targets.filter(path=path).first() or untouched_target(overlay, path)


def untouched_target(overlay: Overlay, path: str) -> Target:
    blob, mode = entry_at(overlay.base, path) or (None, None)
    return Target(id=target_id(overlay, path), overlay=overlay, path=path, blob=blob, mode=mode)


def target_id(overlay: Overlay, path: str) -> uuid.UUID:
    """It begins with the overlay's number, so that an id leads back to its file even before that has a row."""
    name = uuid.uuid5(overlay.namespace, path.encode(errors="backslashreplace").decode())
    return uuid.UUID(fields=(overlay.pk, *name.fields[1:]))


def overlay_number(target: uuid.UUID) -> int:
    return target.time_low


def target_with_id(overlay: Overlay, id: uuid.UUID) -> Target | None:
    if target := overlay.targets.filter(pk=id).first():
        return target
    paths = (path for path in manifest(overlay.base) if target_id(overlay, path) == id)
    return next((untouched_target(overlay, path) for path in paths), None)


def read_target(overlay: Overlay, path: str) -> tuple[Target, File]:
    check_spelling(path)
    target = target_at(overlay, path)
    file = file_of(entry_of(target), path)
    if file is None:
        advice = "Check the path. Files that git ignores are not part of a change."
        raise NotFound("path_absent", f"The change has no file {path}.", advice, path=path, version=target.version)
    return target, file


_targets = compiled(lambda overlay: Target.objects.filter(overlay=overlay))


def changed_files(overlay: Overlay) -> list[ChangedFile]:
    """By path. A file that was moved, and whose old place stayed empty, is listed once."""
    targets = {target.path: target for target in _targets(overlay.pk)}
    files = {
        path: ChangedFile(path, path, before, entry_of(target), target.version)
        for path, target in targets.items()
        if (before := entry_at(overlay.base, path)) != entry_of(target)
    }
    recorded = [(path, target.moved_from) for path, target in targets.items() if path in files]
    for path, old_path in [*recorded, *_twins(files.values())]:
        file, source = files.get(path), files.get(old_path)
        if file and source and source.status == "deleted" and file.status == "added":
            files[path] = ChangedFile(path, source.path, source.before, file.after, file.version)
            del files[source.path]
    return sorted(files.values(), key=lambda file: file.path)


def _twins(files: Iterable[ChangedFile]) -> list[tuple[str, str]]:
    """Each added file with the deleted one whose bytes it has. Where several have them, nothing tells which moved."""
    paths: dict[str, tuple[list[str], list[str]]] = {}
    for file in files:
        entry = file.after or file.before
        if entry and not (file.after and file.before) and entry.blob != sha256_of(b""):
            paths.setdefault(entry.blob, ([], []))[file.after is None].append(file.path)
    return [(added[0], deleted[0]) for added, deleted in paths.values() if len(added) == len(deleted) == 1]


def entries_after(files: Iterable[ChangedFile]) -> dict[str, Entry | None]:
    """Every path that the files touch, the old place of a moved one too, with what it holds afterwards."""
    return {path: entry for file in files for path, entry in {file.old_path: None, file.path: file.after}.items()}


def freeze(overlay: Overlay) -> str:
    """The snapshot of the overlay as it is now. Whoever holds it may read it later, so compaction spares its blobs."""
    entries = entries_after(changed_files(overlay))
    keep_blobs(entry.blob for entry in entries.values() if entry)
    return derive(overlay.base, entries)
