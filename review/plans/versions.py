"""The versions of a change's plan, and what people have said about them."""

import msgspec
from django.db.models import QuerySet

from patchdiff.accounts.access import Actor
from patchdiff.canonical import digest_of
from review.changes.models import Change, Revision
from review.changes.states import note
from review.checks.plan import Plan
from review.plans.models import PlanReview, PlanVersion

STATUSES = {"approve": "approved", "request_changes": "changes_requested", "reject": "rejected"}
UNREVIEWED = "unreviewed"


def declared_plan(of: Change | Revision) -> Plan | None:
    """The plan that a change has now, or that a revision was submitted with."""
    return of.plan.plan if of.plan else None


def plan_digest(plan: Plan) -> str:
    return digest_of(msgspec.to_builtins(plan))


def add_version(actor: Actor, change: Change, plan: Plan) -> None:
    """The caller holds the change's lock."""
    version = change.plan = PlanVersion.objects.create(
        change=change,
        number=change.plan.number + 1 if change.plan else 1,
        digest=plan_digest(plan),
        document=msgspec.to_builtins(plan),
        author=actor.account,
    )
    change.save(update_fields=["plan", "updated_at"])
    note(change, "plan_set", actor.name, version=version.number, digest=version.digest)


def reviews_of(version: PlanVersion) -> QuerySet[PlanReview]:
    """Oldest first. A plan that comes back word for word has its earlier verdicts again."""
    reviews = PlanReview.objects.filter(version__change=version.change_id, version__digest=version.digest)
    return reviews.select_related("reviewer").order_by("pk")


def status_of(version: PlanVersion) -> str:
    """The last verdict counts."""
    last = reviews_of(version).last()
    return STATUSES[last.verdict] if last else UNREVIEWED
