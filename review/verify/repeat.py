"""Verifying a revision again, because someone asks."""

from patchdiff.accounts.access import Actor, require
from patchdiff.accounts.models import Role
from review.changes.models import Change, State
from review.changes.states import locked, move, note, require_state
from review.decisions.gate import changes_requested
from review.verify.jobs import cancel_verifications, queue_verification


def repeat_verification(actor: Actor, change: Change) -> None:
    """With no earlier run standing in for any part of it."""
    with locked(change):
        require_state(change, "verified again", State.VERIFYING, State.NEEDS_WORK, State.IN_REVIEW, State.APPROVED)
        assert change.revision is not None
        if change.state == State.APPROVED or changes_requested(change.revision):
            require(actor, Role.REVIEWER, change.repository.pk, "verify a change again after a verdict")
        cancel_verifications(change)
        queue_verification(change.revision, fresh=True)
        note(
            change, "verification_repeated", actor.name, revision=change.revision.number, digest=change.revision.digest
        )
        if change.state != State.VERIFYING:
            move(change, State.VERIFYING, actor.name)
