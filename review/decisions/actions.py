"""A person's verdict on a revision."""

from collections.abc import Collection

from django.db.models import QuerySet

from patchdiff.accounts.access import Actor, require
from patchdiff.accounts.models import Role
from patchdiff.errors import Conflict, Forbidden, Malformed, Refusal
from patchdiff.ledger.models import Transaction
from review.changes.models import Change, Revision, State
from review.changes.states import MOVES, locked, move, note, require_state
from review.conversation.actions import send_drafts
from review.conversation.queries import drafts_of
from review.decisions.gate import changes_requested, open_findings, settle
from review.decisions.models import Review, Verdict, Waiver
from review.decisions.owners import require_not_owner
from review.rounds.queries import new_since, revision_with
from review.verify.jobs import cancel_verifications, queue_verification
from review.verify.models import Finding
from review.verify.queries import latest_verification


def wrote(actor: Actor, change: Change) -> bool:
    return edits_by(actor).filter(overlay=change.pk).exists()


def edits_by(actor: Actor) -> QuerySet[Transaction]:
    """What makes someone an author. Applying a suggestion does not."""
    return Transaction.objects.filter(actor=actor.account, refusal="", suggestion=None)


def review_change(
    actor: Actor, change: Change, verdict: str, digest: str = "", message: str = "", waive: Collection[int] = ()
) -> Review:
    require(actor, Role.REVIEWER, change.repository.pk, "review a change")
    if waive and (not message or verdict != Verdict.APPROVE):
        advice = "Send `waive` with the verdict `approve`, and give your reason as `message`."
        raise Malformed("reason_required", "Accepting a finding takes an approval and a reason.", advice)
    with locked(change):
        require_state(change, "reviewed", *MOVES)
        if verdict == Verdict.COMMENT:
            return _comment(actor, change, digest, message)
        if verdict == Verdict.REJECT:
            if digest and change.revision and digest != change.revision.digest:
                raise outdated(change, digest)
            review = _store(actor, change, change.revision, verdict, message, [])
            cancel_verifications(change)
            move(change, State.REJECTED, actor.name)
            return review
        if change.revision and (digest != change.revision.digest or change.state == State.DRAFT):
            raise outdated(change, digest)
        require_state(change, "reviewed", State.IN_REVIEW, State.APPROVED, State.NEEDS_WORK)
        assert change.revision is not None
        if verdict == Verdict.APPROVE:
            return _approve(actor, change, change.revision, message, waive)
        review = _store(actor, change, change.revision, verdict, message, [])
        if change.state != State.NEEDS_WORK:
            move(change, State.NEEDS_WORK, actor.name)
        return review


def outdated(change: Change, digest: str = "") -> Conflict:
    """`digest` is what the caller saw."""
    seen = revision_with(change, digest)
    return Conflict(
        "revision_outdated",
        "The change was edited after the revision that you saw.",
        "Look at the change again, and decide on its latest revision.",
        state=change.state,
        seen_revision=seen and seen.number,
        changed_since=[file.path for file in new_since(change, seen).files] if seen else [],
    )


def _comment(actor: Actor, change: Change, digest: str, message: str) -> Review:
    """It decides nothing, so it may be about a revision that is no longer the latest."""
    if not message and not drafts_of(actor, change).exists():
        raise Malformed("review_empty", "There is nothing to send.", "Write a message or a draft comment first.")
    seen = revision_with(change, digest) if digest else change.revision
    review = _store(actor, change, seen, Verdict.COMMENT, message, [])
    settle(change, actor.name)
    return review


def _approve(actor: Actor, change: Change, revision: Revision, message: str, waive: Collection[int]) -> Review:
    if wrote(actor, change):
        raise Forbidden("own_change", "No one approves a change that they wrote.", "Ask another reviewer.")
    require_not_owner(actor, change)
    if changes_requested(revision):
        require_state(change, "approved", State.IN_REVIEW, State.APPROVED)
    verification = latest_verification(revision)
    waived = list(verification.findings.filter(pk__in=waive))
    if unknown := set(waive) - {finding.pk for finding in waived}:
        advice = "Take the ids from the change's latest verification."
        raise Refusal("finding_unknown", f"This revision has no finding {min(unknown)}.", advice)
    if any(finding.severity == "block" for finding in waived):
        require(actor, Role.LEAD, change.repository.pk, "waive a blocking finding")
    if blocks := [f.pk for f in open_findings(verification) if f.severity == "block" and f not in waived]:
        advice = "Its author must mend them, or a lead must waive each one with a reason."
        raise Conflict("findings_blocking", "The change has blocking findings.", advice, findings=blocks)
    review = _store(actor, change, revision, Verdict.APPROVE, message, waived)
    if change.state == State.NEEDS_WORK and verification.tests_skipped:
        queue_verification(revision)
        move(change, State.VERIFYING, actor.name)
    elif change.state == State.NEEDS_WORK:
        move(change, State.IN_REVIEW, actor.name)
    settle(change, actor.name)
    return review


def _store(
    actor: Actor, change: Change, revision: Revision | None, verdict: str, message: str, waived: list[Finding]
) -> Review:
    review = Review.objects.create(
        change=change, revision=revision, reviewer=actor.account, verdict=verdict, message=message
    )
    Waiver.objects.bulk_create(Waiver(review=review, finding=finding) for finding in waived)
    send_drafts(actor, change, review)
    note(
        change,
        "reviewed",
        actor.name,
        review=review.pk,
        verdict=verdict,
        revision=revision and revision.number,
        digest=revision and revision.digest,
        message=message,
        waived=[[finding.code, finding.severity, finding.key] for finding in waived],
    )
    return review
