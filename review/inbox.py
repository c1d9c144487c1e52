"""The queries behind the list of changes: which match, whose turn each is, and what its row shows."""

from typing import Any

from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, Subquery, Value, When

from patchdiff.accounts.access import Actor
from patchdiff.ledger.models import Repository, Target
from review.ambiguities.models import REFERENCE
from review.ambiguities.queries import open_count, still_open
from review.changes.models import Change, State
from review.conversation.models import Thread
from review.decisions.actions import edits_by
from review.decisions.models import Review, Verdict
from review.decisions.owners import by_agents_of
from review.memory.failures import open_stops
from review.plans.models import PlanReview, StoredAssessment
from review.rounds.models import StoredSurvey
from review.verify.models import Verification


def filtered(changes: QuerySet[Change], q: str, repo: str, agent: str, state: str) -> QuerySet[Change]:
    exact = {"overlay__repository__name": repo, "author__name": agent, "state": state}
    changes = changes.filter(**{field: value for field, value in exact.items() if value})
    for word in q.split():
        found, number = Q(title__icontains=word) | Q(requirement__icontains=word), word.removeprefix("#")
        changes = changes.filter(found | Q(pk=int(number)) if number.isdecimal() and len(number) < 18 else found)
    return changes


def with_turn(actor: Actor, changes: QuerySet[Change], barring_owners: list[Repository]) -> QuerySet[Any]:
    unresolved = Thread.objects.filter(change=OuterRef("pk"), is_sent=True, resolved_by=None)
    approvals = Review.objects.filter(revision=OuterRef("revision"), reviewer=actor.account, verdict=Verdict.APPROVE)
    my_reviews = Review.objects.filter(revision=OuterRef("revision"), reviewer=actor.account)
    turn = Case(
        When(state=State.APPROVED, then=Value("publish")),
        When(Q(is_stopped=True) | Q(has_plan_to_read=True), then=Value("review")),
        When(Exists(still_open().filter(change=OuterRef("pk")).exclude(kind=REFERENCE)), then=Value("review")),
        When(state__in=[State.DRAFT, State.VERIFYING], then=Value("agents")),
        When(Exists(unresolved.filter(is_answered=True)), then=Value("review")),
        When(Q(state=State.NEEDS_WORK) | (Exists(my_reviews) & Exists(unresolved)), then=Value("agents")),
        When(Exists(approvals) | Exists(edits_by(actor).filter(overlay=OuterRef("pk"))), then=Value("others")),
        When(Q(overlay__repository__in=barring_owners) & by_agents_of(actor), then=Value("others")),
        default=Value("review"),
    )
    rows: QuerySet[Any] = _with_flags(changes).annotate(turn=turn)
    return rows


def _with_flags(changes: QuerySet[Any]) -> QuerySet[Any]:
    # A plan that has neither code nor a verdict waits for a reader.
    plan_reviews = PlanReview.objects.filter(version=OuterRef("plan"))
    targets = Target.objects.filter(overlay=OuterRef("pk"))
    rows: QuerySet[Any] = changes.annotate(
        is_stopped=Exists(open_stops().filter(change=OuterRef("pk"))),
        has_plan_to_read=Q(plan__isnull=False) & ~Exists(plan_reviews) & ~Exists(targets),
    )
    return rows


def with_columns(changes: QuerySet[Any]) -> QuerySet[Any]:
    verifications = Verification.objects.filter(revision=OuterRef("revision")).order_by("-pk")
    survey = StoredSurvey.objects.filter(revision=OuterRef("revision"))
    threads = Thread.objects.filter(change=OuterRef("pk"), is_sent=True, resolved_by=None)
    targets = Target.objects.filter(overlay=OuterRef("pk")).values("overlay")
    rows: QuerySet[Any] = _with_flags(changes).annotate(
        verdict=Subquery(verifications.values("status")[:1]),
        risk=Subquery(StoredAssessment.objects.filter(revision=OuterRef("revision")).values("risk")),
        proven=Subquery(verifications.values("proof__proven")[:1]),
        capabilities=Subquery(verifications.values("proof__capabilities")[:1]),
        unresolved=Subquery(threads.values("change").annotate(count=Count("pk")).values("count")),
        edited=Case(When(state=State.DRAFT, then=Subquery(targets.annotate(count=Count("pk")).values("count")))),
        open_ambiguities=open_count(),
        **{name: Subquery(survey.values(name)) for name in ("added", "removed", "files")},
    )
    return rows.defer("revision__files", "requirement")
