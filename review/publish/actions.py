"""Publishing an approved revision."""

from pathlib import Path

from patchdiff.accounts.access import Actor, require
from patchdiff.accounts.models import Role
from patchdiff.errors import Conflict, Refusal
from patchdiff.git import current_branch
from patchdiff.ledger.models import Repository
from patchdiff.ledger.repositories import checkout_root
from patchdiff.ledger.snapshots import difference
from review.changes.models import Change, Revision, State
from review.changes.states import MOVES, locked, move, note, require_state
from review.decisions.actions import outdated
from review.decisions.gate import approvers, blockers
from review.publish.drift import Step
from review.publish.models import Publication
from review.publish.workspace import write_workspace


def publish(actor: Actor, change: Change, mode: str = "workspace", digest: str = "") -> None:
    """`digest`, if given, is the revision that the caller believes it is publishing."""
    require(actor, Role.REVIEWER, change.repository.pk, "publish a change")
    with locked(change):
        revision = _approved_revision(change, digest)
        # Publications of one repository take turns.
        Repository.objects.select_for_update(no_key=True).get(pk=change.repository.pk)
        try:
            _write(change, revision)
        except Refusal as refusal:
            # Raised only after the commit, so that the trail keeps the attempt.
            failure = refusal
            note(change, "publication_refused", actor.name, digest=revision.digest, code=refusal.code)
        else:
            Publication.objects.create(revision=revision, mode=mode, published_by=actor.account)
            note(change, "published", actor.name, digest=revision.digest, mode=mode, approvers=approvers(revision))
            move(change, State.PUBLISHED, actor.name)
            return
    raise failure


def _approved_revision(change: Change, digest: str) -> Revision:
    require_state(change, "published", *MOVES)
    if change.state != State.APPROVED or change.revision is None:
        waiting = blockers(change)
        raise Conflict(
            "approval_required",
            f"Only an approved revision is published. {'; '.join(blocker.message for blocker in waiting)}.",
            "Have a reviewer approve the latest revision first.",
            blockers=[blocker._asdict() for blocker in waiting],
        )
    if digest and digest != change.revision.digest:
        raise outdated(change)
    return change.revision


def _write(change: Change, revision: Revision) -> None:
    root = Path(change.repository.path)
    checkout_root(root)
    if (branch := current_branch(root)) != change.branch:
        meant, found = (name or "a detached HEAD" for name in (change.branch, branch))
        raise Conflict(
            "branch_mismatch",
            f"The change is meant for {meant}, but the checkout is on {found}. Nothing was written.",
            f"Switch the checkout back to {meant}, and publish again.",
            expected=change.branch,
            current=branch,
        )
    write_workspace(root, {path: Step(*sides) for path, sides in difference(revision.base, revision.snapshot).items()})
