"""An overlay's current targets, loaded only as far as a transaction looks at them."""

from collections.abc import Collection, Mapping

from django.db import connection

from patchdiff.edits.apply import Outcome
from patchdiff.edits.files import File
from patchdiff.edits.paths import is_well_spelled
from patchdiff.ledger.models import Overlay
from patchdiff.ledger.overlays import Head, OverlayTree, entry_for, entry_of, target_id
from patchdiff.ledger.snapshots import difference, entry_at

SELECT = "SELECT id, path, version, blob, mode, moved_from FROM ledger_target WHERE overlay_id = %s"
# After so many separate look-ups, as in a large patch, one query for everything is cheaper.
MAX_LOOKUPS = 16


class Heads(OverlayTree):
    """The tree that a transaction starts from. With `reset` that is the bare base, though versions go on counting."""

    def __init__(self, overlay: Overlay, base: str, paths: Collection[str], *, reset: bool, lock: bool) -> None:
        super().__init__(base, [])
        self.overlay, self.reset, self.lock = overlay, reset, lock
        # For vetoes: see `Proposal.writer`.
        self.writer: int | None = None
        self.heads: dict[str, Head] = {}
        self._asked: set[str] = set()
        self._lookups = 0
        self._has_all = False
        self._load(None if reset else paths)

    def _load(self, paths: Collection[str] | None) -> None:
        """Those paths, or with None all of them."""
        if self._has_all or (paths is not None and self._asked.issuperset(paths)):
            return
        self._lookups += 1
        with connection.cursor() as cursor:
            if paths is None or self._lookups > MAX_LOOKUPS:
                self._has_all = True
                cursor.execute(SELECT, [self.overlay.pk])
            else:
                self._asked.update(paths)
                locking = " ORDER BY id FOR UPDATE" if self.lock else ""
                cursor.execute(f"{SELECT} AND path = ANY(%s){locking}", [self.overlay.pk, list(paths)])
            for head in map(Head._make, cursor.fetchall()):
                if self.heads.setdefault(head.path, head) is head and not self.reset:
                    self.put(head.path, entry_of(head))

    def file(self, path: str) -> File | None:
        self._load([path])
        return super().file(path)

    def listing(self, folder: str) -> Mapping[str, str]:
        self._load(None)
        return super().listing(folder)

    @property
    def versions(self) -> dict[str, int]:
        return {path: head.version for path, head in self.heads.items()}

    def after(self, outcome: Outcome) -> list[Head]:
        """The next version of each target that `outcome` writes, or that a reset takes back, by path."""
        self._load(outcome.files)
        entries = {path: entry_for(file) for path, file in outcome.files.items()}
        for path, old in self.heads.items() if self.reset else ():
            if path not in entries and entry_of(old) != (original := entry_at(self.base, path)):
                entries[path] = original
        # A file that only the move to another base changes gets a version too, or a guard would not notice.
        for path, (_, entry) in difference(self.overlay.base, self.base).items() if self.reset else ():
            if path not in entries and path not in self.heads and is_well_spelled(path):
                entries[path] = entry
        moved = []
        for path, entry in sorted(entries.items()):
            source = outcome.moved_from.get(path, "")
            head, earlier = self.heads.get(path), None if self.reset else self.heads.get(source or path)
            id, version = (head.id, head.version) if head else (target_id(self.overlay, path), 0)
            blob, mode = entry or (None, None)
            moved.append(Head(id, path, version + 1, blob, mode, (earlier and earlier.moved_from) or source))
        return moved
