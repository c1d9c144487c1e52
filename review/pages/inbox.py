"""The list of changes, by whose turn it is."""

import time
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.core.paginator import Page, Paginator
from django.db.models import Count, Max, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from rest_framework import serializers

from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import signed_in
from patchdiff.ledger.repositories import visible_repositories
from patchdiff.web.pages import nothing_new
from patchdiff.web.rest import Shape, read
from review.changes.models import CLOSED, UNTITLED, Change, State
from review.changes.queries import visible_changes
from review.decisions.owners import bars_owners
from review.inbox import filtered, with_columns, with_turn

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
    found = filtered(changes, **filters)
    # Most changes are closed, and whose turn it is need not be worked out for those.
    done, going = found.filter(state__in=CLOSED), found.filter(state__in=set(State.values) - set(CLOSED))
    rows = with_turn(actor, going, list(filter(bars_owners, repositories)))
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


def _group(request: HttpRequest, key: str, changes: QuerySet[Change], numbers: Any) -> Group:
    paginator = Paginator(numbers, PAGE_SIZE)
    page = paginator.get_page(request.GET.get(key))
    # The page is chosen first, so that only its rows are joined to the other tables.
    page.object_list = with_columns(changes.filter(pk__in=page.object_list)).order_by("-updated_at")
    newer, older = (f"?{urlencode(request.GET.dict() | {key: str(page.number + step)})}" for step in (-1, 1))
    return Group(key, GROUPS[key], page, newer, older)
