"""The ambiguity queue, and a change's part of it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.safestring import SafeString, mark_safe
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from patchdiff.accounts.access import Actor, may
from patchdiff.accounts.authentication import signed_in
from patchdiff.accounts.models import Role
from patchdiff.syntax.highlight import highlight
from patchdiff.web.rest import read
from review.ambiguities import actions
from review.ambiguities.models import Ambiguity
from review.ambiguities.queries import open_ambiguities, queue_of
from review.api.ambiguities import NewAnswer, QueueFilter
from review.changes.queries import change_numbered
from review.diff.markup import line_html
from review.pages.shown import Shown

MAX_CARDS = 40
MAX_ROWS = 2000
MAX_ALIKE = 50


class Card(NamedTuple):
    item: Ambiguity
    # The other places that raise the same question.
    alike: list[Ambiguity]
    may_answer: bool

    @property
    def code(self) -> list[tuple[int, SafeString]]:
        item = self.item
        lines = highlight(item.path, "\n".join(text for _, text in item.code))
        marked = {item.line: [(item.column or 0, (item.column or 0) + len(item.name))]}
        return [
            (number, mark_safe(line_html(pieces, marked.get(number, ()))))
            for (number, _), pieces in zip(item.code, lines, strict=True)
        ]

    @property
    def listed(self) -> list[tuple[Ambiguity, str]]:
        return [(other, dict(other.code).get(other.line, "").strip()) for other in self.alike[:MAX_ALIKE]]


def _cards(actor: Actor, rows: Iterable[Ambiguity]) -> list[Card]:
    """Questions come first, since an agent may be waiting."""
    groups: dict[object, list[Ambiguity]] = {}
    for row in sorted(rows, key=lambda row: row.is_reference):
        groups.setdefault((row.change_id, row.group or row.pk, row.choice, row.target), []).append(row)
    return [
        Card(first, alike, first.change.is_open and may(actor, Role.REVIEWER, first.change.overlay.repository_id))
        for first, *alike in groups.values()
    ]


def count(shown: Shown) -> int:
    return open_ambiguities(shown.change).count()


def context(shown: Shown) -> dict[str, Any]:
    rows = list(shown.change.ambiguities.order_by("pk")[:MAX_ROWS])
    waiting = set(open_ambiguities(shown.change).values_list("pk", flat=True))
    cards = _cards(shown.actor, (row for row in rows if row.pk in waiting))
    return {
        "cards": cards[:MAX_CARDS],
        "more": len(cards[MAX_CARDS:]),
        "settled": _cards(shown.actor, (row for row in rows if row.pk not in waiting))[: 2 * MAX_CARDS],
    }


@signed_in
def queue(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows = queue_of(actor, read(QueueFilter, request.GET)["repo"])
    cards = _cards(actor, rows[:MAX_ROWS])
    shown = {"cards": cards[:MAX_CARDS], "more": len(cards[MAX_CARDS:]), "total": rows.count(), "in_queue": True}
    return render(request, "review/ambiguities/queue.html", shown)


@require_POST
@signed_in
def answer(request: HttpRequest, actor: Actor, number: int, ambiguity: int) -> HttpResponse:
    given = read(NewAnswer, request.POST)
    given["message"] = "\n\n".join(filter(None, [request.POST.get("option", "").replace("\0", ""), given["message"]]))
    actions.answer(actor, change_numbered(actor, number), ambiguity, **given)
    return HttpResponseClientRefresh()
