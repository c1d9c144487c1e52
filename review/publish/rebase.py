"""Moving a change to another base: on request, after its parent, or to the state that it is published on."""

import base64
from collections.abc import Mapping
from pathlib import Path

from django.db import transaction

from patchdiff.accounts.access import Actor
from patchdiff.accounts.models import Account
from patchdiff.canonical import digest_of
from patchdiff.edits.patches.write import write_file_diff
from patchdiff.errors import Conflict, Refusal
from patchdiff.git import current_branch
from patchdiff.ledger.overlays import ChangedFile, changed_files, entries_after, entry_for
from patchdiff.ledger.repositories import known_commit
from patchdiff.ledger.snapshots import derive, entry_at
from patchdiff.ledger.transactions import Proposal, commit
from patchdiff.trail.chain import SERVER
from review.changes.bases import Base, at_commit, working_tree
from review.changes.models import CLOSED, Change, State
from review.changes.revisions import create_revision, files_of
from review.changes.states import MOVES, locked, move, note, require_state
from review.decisions.gate import approvers, changes_requested
from review.memory.failures import open_stop
from review.publish.destination import branch_tip, unmerged_parent
from review.publish.merge import Edit, Resolution, merge
from review.verify.jobs import cancel_verifications, queue_verification
from review.wording import some


def base_on(parent: Change) -> Base:
    """What a change that is stacked on `parent` stands on."""
    if parent.revision is None or parent.state in (State.REJECTED, State.ABANDONED):
        why = "has no revision yet" if parent.is_open else f"is {parent.state}"
        advice = "Submit it first." if parent.is_open else "Open the change without `base_change`."
        raise Conflict("parent_unavailable", f"Change {parent.pk} {why}, so nothing can be stacked on it.", advice)
    return Base(parent.revision.snapshot, parent.overlay.base_commit)


def latest_base(change: Change) -> Base:
    """An open parent's latest revision, or else the place that the change is meant for."""
    if change.parent and change.parent.is_open:
        return base_on(change.parent)
    if parent := unmerged_parent(change):
        return at_commit(change.repository, parent.commit)
    if current_branch(Path(change.repository.path)) != change.branch and (tip := branch_tip(change)):
        return at_commit(change.repository, tip)
    return working_tree(change.repository)


def rebase(
    actor: Actor,
    change: Change,
    base_commit: str = "",
    onto: str = "",
    resolutions: Mapping[str, Resolution] | None = None,
) -> None:
    """`onto` is what a refusal for conflicts gave, and guards the resolutions."""
    with locked(change):
        require_state(change, "rebased", *MOVES)
        if base_commit:
            base = at_commit(change.repository, known_commit(change.repository, base_commit))
        else:
            base = latest_base(change)
        files = changed_files(change.overlay)
        edits, conflicts = merge(files, change.overlay.base, base.snapshot, {})
        guard = _guard(files, base, [conflict["path"] for conflict in conflicts])
        if resolutions and onto == guard:
            edits, conflicts = merge(files, change.overlay.base, base.snapshot, resolutions)
        if conflicts:
            paths = [conflict["path"] for conflict in conflicts]
            is_stale = resolutions and onto != guard
            raise Conflict(
                "rebase_conflict",
                f"The change conflicts with its new base in {some(paths)}. Nothing was changed."
                + (" Your resolutions were for another `onto`." if is_stale else ""),
                "Rebase again with this `onto`, and `resolutions` that give each path its `text` or a side to `take`.",
                onto=guard,
                conflicts=conflicts,
            )
        if change.parent and change.parent.state in (State.REJECTED, State.ABANDONED):
            note(change, "unstacked", actor.name, parent=change.parent_id)
            change.parent = None
            change.save(update_fields=["parent"])
        if base.snapshot != change.overlay.base:
            # Resolving a conflict is writing; a clean merge is not.
            put(change, base, edits, "Rebase", actor if resolutions else None)
            resubmit(change, actor.account, actor.name)
    follow(change)


def _guard(files: list[ChangedFile], base: Base, paths: list[str]) -> str:
    """Of the conflicting files alone, so that a busy checkout does not outdate every resolution."""
    return digest_of([entries_after(files), [entry_at(base.snapshot, path) for path in paths]])


def put(change: Change, base: Base, edits: list[Edit], intent: str, actor: Actor | None = None) -> None:
    """Make the change `edits` on `base`, by one logged transaction. The caller holds `locked(change)`."""
    patch = b"".join(write_file_diff(*edit) for edit in edits)
    operations = [{"op": "patch", "base64": base64.b64encode(patch).decode()}] if patch else []
    proposal = Proposal(intent, operations, reset=True, base=base.snapshot, base_commit=base.commit)
    if refusal := commit(actor, change.overlay, proposal).refusal:
        raise refusal
    meant = {edit.old_path: None for edit in edits} | {e.path: entry_for(e.after) for e in edits if e.after}
    if derive(base.snapshot, meant) != derive(base.snapshot, entries_after(changed_files(change.overlay))):
        message = "The change's files could not be carried over exactly. Nothing was changed."
        raise Conflict("rebase_inexact", message, "Send the change again on the new base.")


def resubmit(change: Change, account: Account, by: str) -> None:
    """After `put`: a new revision, with the approvals of the last if its files are the same. A draft stays one."""
    earlier, files = change.revision, changed_files(change.overlay)
    note(change, "rebased", by, base=change.overlay.base, base_commit=change.overlay.base_commit)
    if earlier is None or change.state == State.DRAFT:
        return
    cancel_verifications(change)
    if not files or changes_requested(earlier) or open_stop(change):
        # The same code again is no answer to a reviewer, and no way round a stop.
        move(change, State.DRAFT, by)
        return
    is_same = _sides(files) == _sides(files_of(earlier)) and change.plan_id == earlier.plan_id
    revision = change.revision = create_revision(change, files, account, earlier.lineage if is_same else [])
    change.save(update_fields=["revision", "updated_at"])
    queue_verification(revision)
    note(change, "revision_submitted", by, revision=revision.number, digest=revision.digest)
    if is_same and (names := approvers(revision)):
        digests = {"from_digest": earlier.digest, "digest": revision.digest}
        note(change, "approval_carried", SERVER, revision=revision.number, approvers=names, **digests)
    if change.state != State.VERIFYING:
        move(change, State.VERIFYING, by)


def _sides(files: list[ChangedFile]) -> list[tuple[object, ...]]:
    return [(file.old_path, file.path, file.before, file.after) for file in files]


def follow(parent: Change) -> None:
    """Bring the changes that are stacked on `parent` to its latest revision, and theirs after them."""
    for child in parent.children.exclude(state__in=CLOSED).order_by("pk"):
        with locked(child):
            # Read again, in case the parent has had another revision while we waited for the lock.
            latest = Change.objects.select_related("revision", "overlay").get(pk=parent.pk)
            if not child.is_open or not latest.revision or latest.revision.snapshot == child.overlay.base:
                continue
            _follow(child, Base(latest.revision.snapshot, latest.overlay.base_commit))
        follow(child)


def _follow(child: Change, base: Base) -> None:
    try:
        with transaction.atomic():
            edits, conflicts = merge(changed_files(child.overlay), child.overlay.base, base.snapshot, {})
            if not conflicts:
                put(child, base, edits, f"Follow change {child.parent_id}")
                resubmit(child, child.author, SERVER)
                return
        code, paths = "rebase_conflict", [conflict["path"] for conflict in conflicts]
    except Refusal as refusal:
        code, paths = refusal.code, []
    note(child, "follow_failed", SERVER, parent=child.parent_id, code=code, paths=paths)
    if child.state in (State.IN_REVIEW, State.APPROVED):
        move(child, State.NEEDS_WORK, SERVER)
