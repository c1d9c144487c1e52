"""The list of changes."""

from typing import Any, NamedTuple

from django.core.paginator import Page, Paginator
from django.db.models import Count, Max, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import signed_in
from patchdiff.ledger.repositories import visible_repositories
from patchdiff.web.pages import nothing_new
from review.changes.models import CLOSED, State
from review.changes.queries import visible_changes
from review.verify.models import Verification

PAGE_SIZE = 25
GROUPS = {
    "review": ("Your turn", [State.IN_REVIEW]),
    "publish": ("Ready to publish", [State.APPROVED]),
    "agents": ("Waiting on agents", [State.DRAFT, State.VERIFYING, State.NEEDS_WORK]),
    "done": ("Done", list(CLOSED)),
}


class Group(NamedTuple):
    key: str
    title: str
    page: "Page[Any]"


@signed_in
def inbox(request: HttpRequest, actor: Actor) -> HttpResponse:
    changes = visible_changes(actor)
    latest = changes.aggregate(count=Count("pk"), at=Max("updated_at"))
    seen = f"{latest['count']}-{latest['at'] and latest['at'].timestamp()}"
    if request.headers.get("X-Seen") == seen:
        return nothing_new()
    verifications = Verification.objects.filter(revision=OuterRef("revision")).order_by("-pk")
    rows = changes.annotate(verdict=Subquery(verifications.values("status")[:1])).order_by("-updated_at")
    groups = [
        Group(key, title, Paginator(rows.filter(state__in=states), PAGE_SIZE).get_page(request.GET.get(key)))
        for key, (title, states) in GROUPS.items()
    ]
    context = {"groups": groups, "seen": seen, "is_empty": not latest["count"]}
    return render(request, "review/inbox.html", context | {"repository": visible_repositories(actor).first()})
