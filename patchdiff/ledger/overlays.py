"""Reading an overlay: its files, and how they differ from its base."""

import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from patchdiff.edits.files import File
from patchdiff.edits.layered import LayeredListing
from patchdiff.edits.paths import check_spelling
from patchdiff.errors import NotFound
from patchdiff.ledger.blobs import read_blob
from patchdiff.ledger.models import Overlay, Target
from patchdiff.ledger.snapshots import Entry, derive, entry_at, folder_listing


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
        self.entries = {target.path: entry_of(target) for target in targets}
        self._files: dict[str, File | None] = {}
        for path, entry in self.entries.items():
            self.note(path, entry.mode if entry else None)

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


def entry_of(target: Target) -> Entry | None:
    return Entry(target.blob, target.mode) if target.blob and target.mode else None


def file_of(entry: Entry | None, path: str) -> File | None:
    return File(read_blob(entry.blob, path), entry.mode) if entry else None


def target_at(overlay: Overlay, path: str) -> Target:
    """The target as it stands, unsaved if no transaction has touched it."""
    return overlay.targets.filter(path=path).first() or untouched_target(overlay, path)


def untouched_target(overlay: Overlay, path: str) -> Target:
    blob, mode = entry_at(overlay.base, path) or (None, None)
    return Target(id=uuid.uuid5(overlay.namespace, path), overlay=overlay, path=path, blob=blob, mode=mode)


def read_target(overlay: Overlay, path: str) -> tuple[Target, File]:
    check_spelling(path)
    target = target_at(overlay, path)
    file = file_of(entry_of(target), path)
    if file is None:
        advice = "Check the path. Files that git ignores are not part of a change."
        raise NotFound("path_absent", f"The change has no file {path}.", advice, path=path, version=target.version)
    return target, file


def changed_files(overlay: Overlay) -> list[ChangedFile]:
    """By path. A file that was moved, and whose old place stayed empty, is listed once."""
    targets = {target.path: target for target in overlay.targets.all()}
    files = {
        path: ChangedFile(path, path, before, entry_of(target), target.version)
        for path, target in targets.items()
        if (before := entry_at(overlay.base, path)) != entry_of(target)
    }
    for path, file in list(files.items()):
        source = files.get(targets[path].moved_from)
        if source and source.status == "deleted" and file.status == "added":
            files[path] = ChangedFile(path, source.path, source.before, file.after, file.version)
            del files[source.path]
    return sorted(files.values(), key=lambda file: file.path)


def entries_after(files: Iterable[ChangedFile]) -> dict[str, Entry | None]:
    """Every path that the files touch, the old place of a moved one too, with what it holds afterwards."""
    return {path: entry for file in files for path, entry in {file.old_path: None, file.path: file.after}.items()}


def freeze(overlay: Overlay) -> str:
    """The snapshot of the overlay as it is now."""
    return derive(overlay.base, entries_after(changed_files(overlay)))
