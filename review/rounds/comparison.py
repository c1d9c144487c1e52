"""The two sides of a diff: a revision or the draft, against its base or against another revision."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from patchdiff.edits.files import File
from patchdiff.edits.text import split_byte_lines
from patchdiff.errors import Refusal
from patchdiff.ledger.blobs import read_blobs
from patchdiff.ledger.overlays import ChangedFile, changed_files, entries_after, file_of
from patchdiff.ledger.snapshots import Entry, entry_at
from review.changes.models import Change, Revision
from review.changes.revisions import files_of, revision_digest
from review.diff.align import rebased
from review.diff.files import FileDiff, diff_file, text_lines
from review.diff.renames import similar_pairs

FILES_READ_AT_ONCE = 40


@dataclass(frozen=True)
class Comparison:
    change: Change
    # None stands for the draft.
    revision: Revision | None
    # None stands for the base.
    since: Revision | None = None

    @cached_property
    def base(self) -> str:
        return self.revision.base if self.revision else self.change.overlay.base

    @cached_property
    def whole(self) -> list[ChangedFile]:
        """Every file that differs from the base, whatever `since` is."""
        return _with_renames(files_of(self.revision) if self.revision else changed_files(self.change.overlay))

    @cached_property
    def digest(self) -> str:
        return self.revision.digest if self.revision else revision_digest(self.base, self.whole, self.change.plan)

    @cached_property
    def files(self) -> list[ChangedFile]:
        if self.since is None:
            return self.whole
        return [file for file in self._between() if file.path not in self._rebases or not self._is_same(file)]

    @property
    def is_rebased(self) -> bool:
        return self.since is not None and self.since.base != self.base

    @property
    def merged(self) -> list[str]:
        """The change's files that the new base edited too. Their bytes are new even where the edits are the same."""
        return sorted(self._rebases)

    def entry(self, path: str) -> Entry | None:
        """What the newer side holds at any path, touched or not."""
        return self._after[path] if path in self._after else entry_at(self.base, path)

    def sides(self, file: ChangedFile, known: dict[str, bytes | None] | None = None) -> tuple[File | None, File | None]:
        """After a rebase, the older side is given what the base gained, so that this does not show as a change."""
        old, new = (
            File(content, entry.mode)
            if entry and known and (content := known.get(entry.blob)) is not None
            else file_of(entry, file.path)
            for entry in (file.before, file.after)
        )
        if old and file.path in self._rebases:
            old_base, new_base = (file_of(entry, file.path) or File(b"") for entry in self._rebases[file.path])
            lines = [_byte_lines(side.content) for side in (old_base, old, new_base)]
            mode = new_base.mode if old.mode == old_base.mode else old.mode
            old = File("".join(rebased(*lines)).encode("latin-1"), mode)
        return old, new

    def diffs(self, files: list[ChangedFile], hide_space: bool = False) -> Iterator[FileDiff]:
        for start in range(0, len(files), FILES_READ_AT_ONCE):
            batch = files[start : start + FILES_READ_AT_ONCE]
            known = dict(read_blobs(entry.blob for file in batch for entry in (file.before, file.after) if entry))
            for file in batch:
                try:
                    yield diff_file(*self.sides(file, known), hide_space)
                except Refusal as refusal:
                    yield FileDiff(notes=[refusal.message])

    @cached_property
    def earlier(self) -> list[ChangedFile]:
        return _with_renames(files_of(self.since)) if self.since else []

    @cached_property
    def _after(self) -> dict[str, Entry | None]:
        return entries_after(self.whole)

    @cached_property
    def _rebases(self) -> dict[str, tuple[Entry, Entry]]:
        """The files that both sides edit on top of different versions."""
        now = {file.old_path: file.path for file in self.whole}
        return {
            now.get(file.old_path, file.path): (file.before, entry)
            for file in (self.earlier if self.is_rebased else ())
            if file.before and (entry := entry_at(self.base, file.old_path)) and entry != file.before
        }

    def _is_same(self, file: ChangedFile) -> bool:
        try:
            old, new = self.sides(file)
        except Refusal:
            return False
        return file.path == file.old_path and old == new

    def _between(self) -> Iterable[ChangedFile]:
        before = entries_after(self.earlier)
        files = {}
        for path in before.keys() | self._after.keys():
            old, new = before[path] if path in before else entry_at(self.base, path), self.entry(path)
            if old != new:
                files[path] = ChangedFile(path, path, old, new, 0)
        then, now = ({file.old_path: file.path for file in side} for side in (self.earlier, self.whole))
        for origin in then.keys() | now.keys():
            source, file = files.get(then.get(origin, origin)), files.get(now.get(origin, origin))
            if source and file and (source.status, file.status) == ("deleted", "added"):
                files[file.path] = ChangedFile(file.path, source.path, source.before, file.after, 0)
                del files[source.path]
        return sorted(files.values(), key=lambda file: file.path)


def _with_renames(files: list[ChangedFile]) -> list[ChangedFile]:
    """The ledger knows a move that it was told of, or whose bytes stayed. For a reader, a likeness is enough."""
    deleted = {file.path: file.before for file in files if file.before and not file.after}
    added = {file.path: file.after for file in files if file.after and not file.before}
    if not (deleted and added):
        return files
    sources = _sources(tuple(deleted.items()), tuple(added.items()))
    moved = set(sources.values())
    return [
        replace(file, old_path=source, before=deleted[source]) if (source := sources.get(file.path)) else file
        for file in files
        if file.path not in moved
    ]


@lru_cache(maxsize=64)
def _sources(deleted: tuple[tuple[str, Entry], ...], added: tuple[tuple[str, Entry], ...]) -> dict[str, str]:
    contents = dict(read_blobs(entry.blob for _, entry in deleted + added))
    old, new = ({path: text_lines(contents[entry.blob] or b"") for path, entry in side} for side in (deleted, added))
    return similar_pairs(old, new)


def _byte_lines(content: bytes) -> list[str]:
    return [line.decode("latin-1") for line in split_byte_lines(content)]
