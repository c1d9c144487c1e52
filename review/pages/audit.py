"""The lead's pages: the trail, its status and the charts. And blame, for the explorer."""

from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST
from rest_framework import serializers

from index.pages.scope import LINES_ON_A_PAGE, Scope, exploring
from index.pages.source import rows_of
from patchdiff.accounts.access import Actor, may
from patchdiff.accounts.authentication import signed_in
from patchdiff.accounts.models import Role
from patchdiff.canonical import canonical_json
from patchdiff.trail.models import Event
from patchdiff.web.pages import go_to
from patchdiff.web.rest import Shape, read
from review.api.audit import TrailFilters, TrailPaging
from review.audit import measures
from review.audit.blame import blame
from review.audit.charts import columns, duration
from review.audit.events import find_events, known_kinds, led_repositories, page_before
from review.audit.export import export
from review.audit.status import sign_now, trail_status
from review.audit.verify import ask_for_audit
from review.changes.models import Change

DAYS = (7, 30, 90, 365)
MAX_BARS = 12
MAX_VALUE_SHOWN = 2000
# The fields that say most about an event, in the order of its summary.
TELLING = (
    *("title", "verdict", "status", "state", "code", "intent", "account", "role", "mode", "branch", "rule"),
    *("approvers", "files", "paths", "edits", "what", "message", "reason", "text", "layer", "path"),
)


class ChartFilters(Shape):
    repo = serializers.CharField(default="", allow_blank=True, max_length=64)
    days = serializers.IntegerField(default=30, min_value=1, max_value=731)


class Row(NamedTuple):
    event: Event
    summary: str
    fields: list[tuple[str, str]]


def _row(event: Event) -> Row:
    data = event.data
    parts = [f"revision {data['revision']}"] if data.get("revision") else []
    for value in filter(None, map(data.get, TELLING)):
        parts.append(", ".join(map(str, value)) if isinstance(value, dict | list) else str(value))
    if waived := data.get("waived"):
        parts.append(f"waived {', '.join(finding[0] for finding in waived)}")
    fields = [(name, value if isinstance(value, str) else canonical_json(value)) for name, value in data.items()]
    return Row(event, _cut(" · ".join(parts)), [(name, _cut(text)) for name, text in fields if text])


def _cut(text: str) -> str:
    shown = text[:MAX_VALUE_SHOWN].encode(errors="replace").decode()
    return shown + "…" * (len(text) > MAX_VALUE_SHOWN)


@signed_in
def trail_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = read(TrailFilters, request.GET)
    events, before = page_before(find_events(actor, **filters), **read(TrailPaging, request.GET))
    context = {
        "rows": [_row(event) for event in events],
        "before": before,
        "filters": filters,
        "repositories": led_repositories(actor),
        "kinds": known_kinds(),
    }
    return render(request, "review/audit/trail.html", context)


@signed_in
def trail_file(request: HttpRequest, actor: Actor, form: str) -> Any:
    return export(find_events(actor, **read(TrailFilters, request.GET)), form)


@signed_in
def status_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    context = {"status": trail_status(actor), "leads_all": may(actor, Role.LEAD, None)}
    return render(request, "review/audit/status.html", context)


@require_POST
@signed_in
def verify(request: HttpRequest, actor: Actor) -> HttpResponse:
    ask_for_audit(actor)
    return go_to(request, "/audit/status")


@require_POST
@signed_in
def checkpoint(request: HttpRequest, actor: Actor) -> HttpResponse:
    sign_now(actor)
    return go_to(request, "/audit/status")


def _bars(rows: list[tuple[Any, ...]]) -> dict[str, Any]:
    """`rows` are a name, a severity and a count, the largest first."""
    bars = [(*row, round(100 * row[2] / rows[0][2], 1)) for row in rows[:MAX_BARS]]
    return {"bars": bars, "left_out": len(rows) - len(bars), "total": sum(row[2] for row in rows)}


def _timed(spread: measures.Spread | None) -> dict[str, Any] | None:
    if spread is None:
        return None
    return {"median": duration(spread.median), "worst": [(duration(value), change) for value, change in spread.worst]}


@signed_in
def charts_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = read(ChartFilters, request.GET)
    window = measures.Window(led_repositories(actor, filters["repo"]), filters["days"])
    labels = [f"{day.day} {day:%b}" for day in window.periods]
    counts, (whole, periods) = measures.throughput(window), measures.review_times(window)
    waits = {
        "median": [period.median if period else 0 for period in periods],
        "worst": [period.worst[0].value if period else 0 for period in periods],
    }
    worst = whole.worst if whole else []
    slowest = Change.objects.in_bulk([case.change for case in worst])
    context = {
        "filters": filters,
        "repositories": led_repositories(actor),
        "choices": sorted({*DAYS, window.days}),
        "period": "day" if window.step == 1 else "week",
        "totals": {name: sum(values) for name, values in counts.items()},
        "throughput": columns(labels, counts),
        "wait": _timed(whole),
        "waits": columns(labels, waits, of_seconds=True),
        "slowest": [(slowest[change], duration(seconds)) for seconds, change in worst],
        "findings": _bars(measures.findings_by_kind(window)),
        "waivers": _bars(measures.waivers_by(window, "finding__code")),
        "waivers_by_person": _bars(measures.waivers_by(window, "review__reviewer__name")),
        "agents": [(agent, _timed(agent.seconds_to_publish)) for agent in measures.agents(window)],
    }
    return render(request, "review/audit/charts.html", context)


@exploring
def blame_fragment(request: HttpRequest, scope: Scope) -> HttpResponse:
    path = request.GET.get("path", "")
    found = blame(scope.repository, scope.index.snapshot, path)
    page = Paginator(range(found.stretches[-1].end if found.stretches else 0), LINES_ON_A_PAGE)
    shown = page.get_page(request.GET.get("page"))
    first, last = shown.start_index(), shown.end_index()
    rows = rows_of(scope, path, found.text, range(first, last + 1))[0] if last else []
    stretches = [
        (origin, "".join(rows[max(start - first, 0) : end - first + 1]))
        for start, end, origin in found.stretches
        if start <= last and first <= end
    ]
    return render(request, "review/audit/blame.html", {"stretches": stretches, "gaps": found.gaps, "path": path})
