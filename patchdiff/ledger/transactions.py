"""Committing a transaction: all of its operations or none, and a log entry either way."""

from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from patchdiff.accounts.access import Actor
from patchdiff.canonical import canonical_json, sha256_of
from patchdiff.edits.apply import Outcome, apply
from patchdiff.edits.operations import read_operations
from patchdiff.errors import Conflict, Refusal
from patchdiff.ledger.blobs import store_blobs
from patchdiff.ledger.models import Overlay, Target, TargetVersion, Transaction
from patchdiff.ledger.overlays import OverlayTree, entry_of, untouched_target
from patchdiff.ledger.repositories import known_commit, snapshot_of_commit
from patchdiff.ledger.snapshots import Entry, entry_at
from patchdiff.trail.chain import record


@dataclass(frozen=True)
class Proposal:
    intent: str
    operations: list[Any]
    # Start again from the base; with `base_commit`, from that commit.
    reset: bool = False
    base_commit: str = ""


@dataclass(frozen=True)
class Logged:
    entry: Transaction
    # A refusal is returned, not raised, so that the caller's database transaction still commits its log entry.
    refusal: Refusal | None = None
    targets: list[Target] = field(default_factory=list)


@transaction.atomic(savepoint=False)
def commit(actor: Actor, overlay: Overlay, proposal: Proposal) -> Logged:
    # The overlay's lock comes first, always: it orders this against a submit, and against
    # another transaction whose new paths could collide with ours.
    overlay.refresh_from_db(
        fields=["base", "base_commit", "is_open"], from_queryset=Overlay.objects.select_for_update()
    )
    targets = {target.path: target for target in overlay.targets.select_for_update().order_by("id")}
    try:
        if not overlay.is_open:
            raise Conflict("change_closed", "The change is closed and takes no edits.", "Open a new change.")
        operations = read_operations(proposal.operations)
        base, base_commit = _base_for(overlay, proposal)
        tree = OverlayTree(base, [] if proposal.reset else targets.values())
        outcome = apply(tree, operations, {path: target.version for path, target in targets.items()})
    except Refusal as refusal:
        entry = _log(actor, overlay, proposal, [], refusal.code)
        _record(actor, entry, "transaction_rejected", code=refusal.code)
        refusal.message += " Nothing was applied."
        refusal.details["pdcp_log_id"] = entry.pk
        return Logged(entry, refusal)
    if (base, base_commit) != (overlay.base, overlay.base_commit):
        overlay.base, overlay.base_commit = base, base_commit
        overlay.save(update_fields=["base", "base_commit"])
    entry = _log(actor, overlay, proposal, [file.content for file in outcome.files.values() if file])
    moved = _move_targets(overlay, targets, outcome, proposal.reset)
    TargetVersion.objects.bulk_create(
        TargetVersion(transaction=entry, target=target, version=target.version, blob=target.blob, mode=target.mode)
        for target in moved
    )
    files = {target.path: [target.version, target.blob, target.mode] for target in moved}
    _record(actor, entry, "transaction_accepted", base=base, files=files)
    return Logged(entry, targets=moved)


def _base_for(overlay: Overlay, proposal: Proposal) -> tuple[str, str]:
    commit = known_commit(overlay.repository, proposal.base_commit) if proposal.base_commit else overlay.base_commit
    if proposal.base_commit and proposal.reset:
        return snapshot_of_commit(overlay.repository, commit), commit
    if commit != overlay.base_commit:
        raise Conflict(
            "base_mismatch",
            f"The edit was written for commit {commit[:12]}, but the change stands on {overlay.base_commit[:12]}.",
            "Send the whole change again with `reset`, which moves it to that commit.",
            base_commit=overlay.base_commit,
        )
    return overlay.base, commit


def _log(actor: Actor, overlay: Overlay, proposal: Proposal, contents: list[bytes], refusal: str = "") -> Transaction:
    payload = canonical_json({"operations": proposal.operations, "reset": proposal.reset}).encode()
    return Transaction.objects.create(
        overlay=overlay,
        actor=actor.account,
        intent=proposal.intent,
        refusal=refusal,
        payload=store_blobs([payload, *contents])[0],
        base=overlay.base,
    )


def _record(actor: Actor, entry: Transaction, kind: str, **data: Any) -> None:
    place: dict[str, Any] = {"repository": entry.overlay.repository.name, "change": entry.overlay_id}
    record(kind, actor.name, **place, transaction=entry.pk, intent=entry.intent, payload=entry.payload, **data)


def _move_targets(overlay: Overlay, targets: dict[str, Target], outcome: Outcome, reset: bool) -> list[Target]:
    """Give each target that the transaction wrote, or that a reset took back, its next version."""
    entries = {path: file and Entry(sha256_of(file.content), file.mode) for path, file in outcome.files.items()}
    earlier_moves = {} if reset else {path: target.moved_from for path, target in targets.items()}
    for path, target in targets.items() if reset else ():
        if path not in entries and entry_of(target) != (original := entry_at(overlay.base, path)):
            entries[path] = original
    moved = []
    for path, entry in sorted(entries.items()):
        target = targets.get(path) or untouched_target(overlay, path)
        target.version += 1
        target.blob, target.mode = entry or (None, None)
        source = outcome.moved_from.get(path, "")
        target.moved_from = earlier_moves.get(source or path) or source
        moved.append(target)
    Target.objects.bulk_create(
        moved, update_conflicts=True, unique_fields=["id"], update_fields=["version", "blob", "mode", "moved_from"]
    )
    return moved
