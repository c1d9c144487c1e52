"""Publishing an approved revision, and pushing its branch."""

import contextlib
from pathlib import Path

from patchdiff.accounts.access import Actor, require
from patchdiff.accounts.models import Role
from patchdiff.errors import Conflict, Malformed, Refusal
from review.changes.models import Change, State
from review.changes.states import MOVES, locked, require_state
from review.decisions.actions import outdated
from review.decisions.gate import blockers
from review.policy import policy_from
from review.publish import journal, turns
from review.publish.branches import require_remote
from review.publish.destination import destination, publication_of
from review.publish.models import Mode, Publication


def default_mode(change: Change) -> str:
    return Mode.BRANCH if policy_from(change.repository.policy).publish_to == "branch" else Mode.WORKSPACE


def publish(
    actor: Actor, change: Change, mode: str = "", digest: str = "", branch: str = "", push: bool = False
) -> Publication | None:
    """None if the change must wait: it is then `verifying`, and is published by itself once that goes well.

    `digest`, if given, is the revision that the caller believes it is publishing. `branch` names the new branch.
    """
    require(actor, Role.REVIEWER, change.repository.pk, "publish a change")
    mode = mode or default_mode(change)
    if mode != Mode.BRANCH and (branch or push):
        raise Malformed("mode_mismatch", "Only a branch has a name and can be pushed.", "Add the mode `branch`.")
    with journal.turn(change.repository):
        # What a crash left behind must not pass for drift. If it cannot be cleared up, `serve` says so.
        with contextlib.suppress(OSError):
            journal.close(change.repository)
        with locked(change):
            if turns.waiting().filter(revision__change=change, mode=mode).exists():
                return None
            _require_approved(change, digest)
        try:
            request = turns.new_request(change, mode, branch, push=push, asked_by=actor.account)
            if turns.waiting().filter(repository=change.repository).exists():
                # What would be refused in the end is refused at once.
                destination(change, request.revision, mode)
                with locked(change):
                    _require_approved(change, request.revision.digest)
                    request.revision = change.revision or request.revision
                    turns.enqueue(change, request)
                return None
        except Refusal as refusal:
            turns.refuse(change, actor.name, refusal)
            raise
        publication = turns.serve(change, request)
    turns.after_serving(request, publication)
    return publication


def push(actor: Actor, change: Change) -> Publication:
    """Push the branch of a change that was published without, or whose push failed."""
    require(actor, Role.REVIEWER, change.repository.pk, "push a branch")
    publication = publication_of(change)
    if publication is None or not publication.commit:
        advice = "Publish it with the mode `branch`."
        raise Conflict("wrong_state", "The change was not published to a branch.", advice, state=change.state)
    remote = policy_from(change.repository.policy).push_remote
    require_remote(Path(change.repository.path), remote)
    turns.push_branch(publication, remote, actor.name)
    if publication.push_error:
        advice = f"Mend that, and push again. The commit is safe on the local branch {publication.branch}."
        raise Conflict("push_failed", publication.push_error, advice)
    return publication


def _require_approved(change: Change, digest: str) -> None:
    require_state(change, "published", *MOVES)
    if change.state != State.APPROVED or change.revision is None:
        waiting = blockers(change)
        raise Conflict(
            "approval_required",
            f"Only an approved revision is published. {'; '.join(blocker.message for blocker in waiting)}.",
            "Have a reviewer approve the latest revision first.",
            blockers=[blocker._asdict() for blocker in waiting],
        )
    if digest and not change.revisions.filter(pk__in=change.revision.lineage, digest=digest).exists():
        raise outdated(change, digest)
