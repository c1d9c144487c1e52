"""Undo: the patch that takes one transaction back. It is committed as a new transaction."""

import base64
from typing import Any

from patchdiff.edits.patches.write import write_file_diff
from patchdiff.errors import Conflict
from patchdiff.ledger.models import Transaction
from patchdiff.ledger.replay import file_at


def undoing_operations(entry: Transaction) -> list[dict[str, Any]]:
    """A patch is guarded by its context, so later edits elsewhere in its files stay, and one in the way refuses."""
    overlay = entry.overlay
    if entry.refusal:
        raise _unavailable(entry, "was rejected", "It changed nothing; there is nothing to do.")
    earlier = overlay.transactions.filter(pk__lt=entry.pk).order_by("pk").values_list("base", flat=True).last()
    if {entry.base, earlier or entry.base} != {overlay.base}:
        raise _unavailable(entry, "belongs to an earlier base of the change", "Send the edit that you want instead.")
    patch = b""
    for row in entry.versions.select_related("target__overlay").order_by("target__path"):
        before, after = file_at(row.target, row.version - 1), file_at(row.target, row.version)
        if before != after:
            patch += write_file_diff(row.target.path, after, row.target.path, before)
    if not patch:
        raise _unavailable(entry, "had no effect", "There is nothing to do.")
    return [{"op": "patch", "base64": base64.b64encode(patch).decode()}]


def _unavailable(entry: Transaction, why: str, next_action: str) -> Conflict:
    return Conflict("undo_unavailable", f"Transaction {entry.pk} {why}, and cannot be undone.", next_action)
