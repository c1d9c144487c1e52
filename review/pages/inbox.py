"""The list of changes, by whose turn it is."""

import time
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.core.paginator import Page, Paginator
from django.db.models import Case, Count, Exists, Max, OuterRef, Q, QuerySet, Subquery, Value, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from rest_framework import serializers

from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import signed_in
from patchdiff.ledger.models import Repository, Target
from patchdiff.ledger.repositories import visible_repositories
from patchdiff.web.pages import nothing_new
from patchdiff.web.rest import Shape, read
from review.ambiguities.models import REFERENCE
from review.ambiguities.queries import open_count, still_open
from review.changes.models import CLOSED, UNTITLED, Change, State
from review.changes.queries import visible_changes
from review.conversation.models import Thread
from review.decisions.actions import edits_by
from review.decisions.models import Review, Verdict
from review.decisions.owners import bars_owners, by_agents_of
from review.memory.failures import open_stops
from review.plans.models import PlanReview, StoredAssessment
from review.rounds.models import StoredSurvey
from review.verify.models import Verification

PAGE_SIZE = 25
GROUPS = {
    "review": "Your turn",
    "agents": "Waiting on agents",
    "others": "Waiting on other reviewers",
    "publish": "Ready to publish",
    "done": "Done",
}


class Filters(Shape):
    q = serializers.CharField(default="", allow_blank=True, max_length=300)
    repo = serializers.CharField(default="", allow_blank=True)
    agent = serializers.CharField(default="", allow_blank=True)
    state = serializers.ChoiceField(State.values, default="", allow_blank=True)


class Group(NamedTuple):
    key: str
    title: str
    page: "Page[Any]"
    newer: str
    older: str


@signed_in
def inbox(request: HttpRequest, actor: Actor) -> HttpResponse:
    changes, filters = visible_changes(actor), read(Filters, request.GET)
    latest = changes.aggregate(count=Count("pk"), at=Max("updated_at"))
    # The minute is there for the ages.
    seen = f"{latest['count']}-{latest['at'] and latest['at'].timestamp()}-{int(time.time() / 60)}"
    if request.headers.get("X-Seen") == seen:
        return nothing_new()
    repositories = list(visible_repositories(actor))
    found = _filtered(changes, **filters)
    # Most changes are closed, and whose turn it is need not be worked out for those.
    done, going = found.filter(state__in=CLOSED), found.filter(state__in=set(State.values) - set(CLOSED))
    rows = _with_turn(actor, going, list(filter(bars_owners, repositories)))
    turns: dict[str, Any] = {key: [] for key in GROUPS}
    for number, title, turn in rows.order_by("-updated_at").values_list("pk", "title", "turn"):
        # An agent that has only read so far is nothing to follow.
        if (title, turn) != (UNTITLED, "agents"):
            turns[turn].append(number)
    turns["done"] = done.order_by("-updated_at").values_list("pk", flat=True)
    groups = [_group(request, key, changes, numbers) for key, numbers in turns.items()]
    context = {
        "groups": [group for group in groups if group.page.paginator.count],
        "my_count": len(turns["review"]),
        "seen": seen,
        "is_empty": not latest["count"],
        "filters": filters,
        "repositories": repositories,
        "agents": changes.order_by("author__name").values_list("author__name", flat=True).distinct(),
        "states": State.values,
    }
    return render(request, "review/inbox.html", context)


def _filtered(changes: QuerySet[Change], q: str, repo: str, agent: str, state: str) -> QuerySet[Change]:
    exact = {"overlay__repository__name": repo, "author__name": agent, "state": state}
    changes = changes.filter(**{field: value for field, value in exact.items() if value})
    for word in q.split():
        found, number = Q(title__icontains=word) | Q(requirement__icontains=word), word.removeprefix("#")
        changes = changes.filter(found | Q(pk=int(number)) if number.isdecimal() and len(number) < 18 else found)
    return changes


def _with_turn(actor: Actor, changes: QuerySet[Change], barring_owners: list[Repository]) -> QuerySet[Any]:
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


def _with_columns(changes: QuerySet[Any]) -> QuerySet[Any]:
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


def _group(request: HttpRequest, key: str, changes: QuerySet[Change], numbers: Any) -> Group:
    paginator = Paginator(numbers, PAGE_SIZE)
    page = paginator.get_page(request.GET.get(key))
    # The page is chosen first, so that only its rows are joined to the other tables.
    page.object_list = _with_columns(changes.filter(pk__in=page.object_list)).order_by("-updated_at")
    newer, older = (f"?{urlencode(request.GET.dict() | {key: str(page.number + step)})}" for step in (-1, 1))
    return Group(key, GROUPS[key], page, newer, older)
