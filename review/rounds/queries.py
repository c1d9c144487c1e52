"""Finding the revisions to compare."""

from patchdiff.accounts.access import Actor
from patchdiff.errors import NotFound
from review.changes.models import Change, Revision
from review.changes.revisions import shown_revision
from review.rounds.comparison import Comparison


def revision_numbered(change: Change, number: int) -> Revision:
    if change.revision and change.revision.number == number:
        return change.revision
    if revision := change.revisions.filter(number=number).first():
        return revision
    raise NotFound("revision_not_found", f"The change has no revision {number}.", "Choose one that it has.")


def revision_with(change: Change, digest: str) -> Revision | None:
    if change.revision and change.revision.digest == digest:
        return change.revision
    return change.revisions.filter(digest=digest).order_by("number").last() if digest.isalnum() else None


def last_reviewed(actor: Actor, change: Change) -> Revision | None:
    return change.revisions.filter(reviews__reviewer=actor.account).order_by("number").last()


def new_since(change: Change, seen: Revision) -> Comparison:
    return Comparison(change, shown_revision(change), seen)
