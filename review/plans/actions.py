"""Setting a change's plan, and a person's verdict on it."""

from patchdiff.accounts.access import Actor, require
from patchdiff.accounts.models import Role
from patchdiff.errors import Conflict, Forbidden
from review.changes.actions import back_to_draft
from review.changes.models import Change, State
from review.changes.states import MOVES, locked, move, note, require_state
from review.checks.plan import Plan
from review.conversation.actions import send_drafts
from review.decisions.actions import review_change, wrote
from review.decisions.gate import settle
from review.decisions.models import Verdict
from review.decisions.owners import require_not_owner
from review.memory.claims import planned_claims, require_unclaimed
from review.plans.models import PlanReview, PlanVersion
from review.plans.versions import add_version, plan_digest


def set_plan(actor: Actor, change: Change, plan: Plan) -> None:
    """Sending the same plan again changes nothing."""
    with locked(change):
        require_state(change, "given a plan", *MOVES)
        if change.plan is None or change.plan.digest != plan_digest(plan):
            require_unclaimed(change, planned_claims(plan))
            add_version(actor, change, plan)
            back_to_draft(change, actor.name)


def is_planner(actor: Actor, change: Change) -> bool:
    return change.plans.filter(author=actor.account).exists() or wrote(actor, change)


def review_plan(actor: Actor, change: Change, verdict: str, digest: str, message: str = "") -> PlanReview:
    """It sends the reviewer's draft comments too. Rejecting the plan rejects the change."""
    require(actor, Role.REVIEWER, change.repository.pk, "review a plan")
    with locked(change):
        require_state(change, "reviewed", *MOVES)
        version = _seen_version(change, digest)
        if verdict == Verdict.APPROVE and is_planner(actor, change):
            advice = "Ask another reviewer."
            raise Forbidden("own_change", "No one approves the plan of a change that they planned or wrote.", advice)
        if verdict == Verdict.APPROVE:
            require_not_owner(actor, change)
        review = PlanReview.objects.create(version=version, reviewer=actor.account, verdict=verdict, message=message)
        send_drafts(actor, change, None)
        note(
            change, "plan_reviewed", actor.name, verdict=verdict, version=version.number, digest=digest, message=message
        )
        if verdict == Verdict.REJECT:
            review_change(actor, change, verdict)
        elif verdict == Verdict.REQUEST_CHANGES and change.state in (State.IN_REVIEW, State.APPROVED):
            move(change, State.NEEDS_WORK, actor.name)
        settle(change, actor.name)
    return review


def _seen_version(change: Change, digest: str) -> PlanVersion:
    if change.plan is None:
        advice = f"Its author can send one with PUT /changes/{change.pk}/plan. A derived plan takes no verdict."
        raise Conflict("plan_absent", "The change has no plan of its own.", advice)
    if change.plan.digest != digest:
        raise Conflict(
            "plan_outdated",
            f"That is not the digest of the latest plan, which is version {change.plan.number}.",
            "Read the plan again, and send its own `digest`, not the revision's.",
            version=change.plan.number,
        )
    return change.plan
