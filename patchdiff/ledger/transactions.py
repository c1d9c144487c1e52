"""Committing a transaction: all of its operations or none, and a log entry either way."""

import secrets
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.conf import settings
from django.db import transaction
from django.utils.module_loading import import_string

from patchdiff.accounts.access import Actor
from patchdiff.canonical import digest_of
from patchdiff.edits.apply import Outcome, apply
from patchdiff.edits.operations import read_operations
from patchdiff.edits.warnings import edit_warnings
from patchdiff.errors import Conflict, Refusal, refusal_from_json
from patchdiff.ledger import log
from patchdiff.ledger.heads import Heads
from patchdiff.ledger.models import Overlay, Transaction
from patchdiff.ledger.observations import bundle_operations
from patchdiff.ledger.overlays import Head, lock, require_open
from patchdiff.ledger.repositories import known_commit, snapshot_of_commit
from patchdiff.ledger.undo import undoing_operations


@dataclass(frozen=True)
class Proposal:
    intent: str
    operations: list[Any] = field(default_factory=list)
    # Start again from the base; with `base_commit`, from that commit.
    reset: bool = False
    base_commit: str = ""
    # With `reset`, a snapshot to start from, as in a rebase. Only the server gives one.
    base: str = ""
    client_request_id: str | None = None
    parent_pdcp_log_id: int | None = None
    capability: str = ""
    model_requested: str = ""
    model_served: str = ""
    # Either stands in place of `operations`: the transaction to take back, or a bundle's `snapshot` and `groups`.
    undo: int | None = None
    bundle: dict[str, Any] | None = None
    # The account that wrote the operations itself. None for those that the server made, even at someone's request.
    writer: int | None = None


@dataclass(frozen=True)
class Logged:
    entry: Transaction
    # A refusal is returned, not raised, so that the caller's database transaction still commits its log entry.
    refusal: Refusal | None = None
    targets: list[Head] = field(default_factory=list)
    warnings: list[dict[str, Any]] = field(default_factory=list)
    # The request came before, and this is the outcome that it had then.
    deduplicated: bool = False


class Speculation(NamedTuple):
    """What a proposal would do. `operations` are the ones that replay will run."""

    operations: list[Any]
    tree: Heads
    base_commit: str
    outcome: Outcome
    targets: list[Head]
    warnings: list[dict[str, Any]]


@transaction.atomic(savepoint=False)
def commit(actor: Actor | None, overlay: Overlay, proposal: Proposal) -> Logged:
    """Without an actor, the edit is the server's own."""
    # The overlay's lock comes first, always: it orders this against a submit, against another
    # transaction whose new paths could collide with ours, and against a retry of this very request.
    lock(overlay)
    entry = _new_entry(actor, overlay, proposal)
    earlier = log.with_same_key(entry)
    if earlier and earlier.request_digest == entry.request_digest:
        return _as_before(earlier)
    try:
        if earlier:
            entry.request_key = None
            raise _key_conflict(earlier)
        if proposal.parent_pdcp_log_id is not None:
            entry.parent = log.entry_numbered(overlay, proposal.parent_pdcp_log_id)
        done = speculate(overlay, proposal, locking=True)
    except Refusal as refusal:
        entry.refusal = refusal.code
        refusal.message += " Nothing was applied."
        outcome = {"status": refusal.status, "error": refusal.as_json()}
        log.append(entry, _payload(proposal, proposal.operations), outcome)
        refusal.details |= {"pdcp_log_id": entry.pk, "deduplicated": False}
        return Logged(entry, refusal)
    if (done.tree.base, done.base_commit) != (overlay.base, overlay.base_commit):
        overlay.base, overlay.base_commit = done.tree.base, done.base_commit
        overlay.save(update_fields=["base", "base_commit"])
    entry.base, entry.undoes_id = overlay.base, proposal.undo
    contents = [file.content for file in done.outcome.files.values() if file]
    outcome = {"warnings": done.warnings} if done.warnings else {}
    log.append(entry, _payload(proposal, done.operations), outcome, done.targets, contents)
    return Logged(entry, targets=done.targets, warnings=done.warnings)


def speculate(overlay: Overlay, proposal: Proposal, *, locking: bool = False) -> Speculation:
    """Work a proposal out in memory. A preview is this alone; a commit goes on to write it."""
    require_open(overlay)
    base, base_commit = _base_for(overlay, proposal)
    try:
        lowered = _lowered(overlay, proposal)
        operations = read_operations(lowered)
        paths = {path for operation in operations for path in (operation.path, operation.to) if path}
        tree = Heads(overlay, base, paths, reset=proposal.reset, lock=locking)
        tree.writer = proposal.writer
        outcome = apply(tree, operations, tree.versions)
        for veto in settings.PATCHDIFF_VETOES:
            import_string(veto)(tree, outcome)
    except Refusal as refusal:
        _say_who_moved_it(overlay, refusal)
        raise
    return Speculation(lowered, tree, base_commit, outcome, tree.after(outcome), edit_warnings(tree, outcome))


def _lowered(overlay: Overlay, proposal: Proposal) -> list[Any]:
    if proposal.undo is not None:
        return undoing_operations(log.entry_numbered(overlay, proposal.undo))
    if proposal.bundle is not None:
        return bundle_operations(overlay, **proposal.bundle)
    return proposal.operations


def _base_for(overlay: Overlay, proposal: Proposal) -> tuple[str, str]:
    if proposal.base:
        return proposal.base, proposal.base_commit
    if not proposal.base_commit or (proposal.base_commit == overlay.base_commit and not proposal.reset):
        return overlay.base, overlay.base_commit
    commit = known_commit(overlay.repository, proposal.base_commit)
    if proposal.reset:
        return snapshot_of_commit(overlay.repository, commit), commit
    if commit != overlay.base_commit:
        raise Conflict(
            "base_mismatch",
            f"The edit was written for commit {commit[:12]}, but the change stands on {overlay.base_commit[:12]}.",
            "Send the whole change again with `reset`, which moves it to that commit.",
            base_commit=overlay.base_commit,
        )
    return overlay.base, commit


def _say_who_moved_it(overlay: Overlay, refusal: Refusal) -> None:
    details = refusal.details
    if details.get("current_version") and (mover := log.last_move(overlay, details["path"])):
        refusal.message += f" {mover.by} moved it to version {details['current_version']}, in transaction {mover.pk}."
        at = mover.created_at.isoformat()
        details |= {"moved_by": mover.by, "moved_in": mover.pk, "moved_at": at, "moved_for": mover.intent}


def _new_entry(actor: Actor | None, overlay: Overlay, proposal: Proposal) -> Transaction:
    return Transaction(
        overlay=overlay,
        actor=actor.account if actor else None,
        intent=proposal.intent,
        base=overlay.base,
        request_key=proposal.client_request_id,
        request_digest=digest_of(vars(proposal)) if proposal.client_request_id else "",
        capability=proposal.capability,
        model_requested=proposal.model_requested,
        model_served=proposal.model_served,
    )


def _payload(proposal: Proposal, operations: list[Any]) -> dict[str, Any]:
    # The salt gives each entry a blob of its own, so that purging one takes no other's with it.
    payload = {"operations": operations, "reset": proposal.reset, "salt": secrets.token_hex(16)}
    optional = ("base", "base_commit", "undo", "bundle")
    return payload | {name: value for name in optional if (value := getattr(proposal, name))}


def _key_conflict(earlier: Transaction) -> Conflict:
    return Conflict(
        "request_key_conflict",
        f"You used this `client_request_id` for a different request, transaction {earlier.pk}.",
        "Give each new or corrected request a new id. Repeat an id only to retry the very same request.",
        first_pdcp_log_id=earlier.pk,
    )


def _as_before(earlier: Transaction) -> Logged:
    outcome = log.read_document(earlier.outcome) or {}
    if not earlier.refusal:
        return Logged(earlier, None, log.heads_of(earlier), outcome.get("warnings", []), deduplicated=True)
    if outcome:
        refusal = refusal_from_json(outcome["status"], outcome["error"])
    else:
        message = "This request was refused before, in words that were since purged. Nothing was applied."
        refusal = Refusal(earlier.refusal, message, "Correct it, and send it with a new `client_request_id`.")
    refusal.details |= {"pdcp_log_id": earlier.pk, "deduplicated": True}
    return Logged(earlier, refusal, deduplicated=True)
