"""Undo: the patch that takes one transaction back. It is committed as a new transaction."""

import base64
from typing import Any

from patchdiff.edits.files import File
from patchdiff.edits.patches.write import write_file_diff
from patchdiff.errors import Conflict
from patchdiff.ledger.models import Transaction
from patchdiff.ledger.overlays import entry_of, file_of
from patchdiff.ledger.replay import contents_of, entry_of_version
from patchdiff.ledger.snapshots import Entry


def undoing_operations(entry: Transaction) -> list[dict[str, Any]]:
    """A patch is guarded by its context, so later edits elsewhere in its files stay, and one in the way refuses."""
    overlay = entry.overlay
    if entry.refusal:
        raise _unavailable(entry, "was rejected", "It changed nothing; there is nothing to do.")
    earlier = overlay.transactions.filter(pk__lt=entry.pk).order_by("pk").values_list("base", flat=True).last()
    if {entry.base, earlier or entry.base} != {overlay.base}:
        raise _unavailable(entry, "belongs to an earlier base of the change", "Send the edit that you want instead.")
    sides = {}
    for row in entry.versions.select_related("target").order_by("target__path"):
        if (before := entry_of_version(row.target, row.version - 1)) != entry_of(row):
            sides[row.target.path] = (before, entry_of(row))
    contents = contents_of(overlay, {side.blob for pair in sides.values() for side in pair if side}, entry.pk)

    def file(side: Entry | None, path: str) -> File | None:
        # For what is not there, `file_of` raises the refusal that says why.
        return File(contents[side.blob], side.mode) if side and side.blob in contents else file_of(side, path)

    patch = b"".join(
        write_file_diff(path, file(after, path), path, file(before, path)) for path, (before, after) in sides.items()
    )
    if not patch:
        raise _unavailable(entry, "had no effect", "There is nothing to do.")
    return [{"op": "patch", "base64": base64.b64encode(patch).decode()}]


def _unavailable(entry: Transaction, why: str, next_action: str) -> Conflict:
    return Conflict("undo_unavailable", f"Transaction {entry.pk} {why}, and cannot be undone.", next_action)
