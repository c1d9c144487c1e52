"""The lead's charts."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from rest_framework import serializers

from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import signed_in
from patchdiff.web.rest import Shape, read
from review.audit import measures
from review.audit.charts import columns, duration
from review.audit.events import led_repositories
from review.changes.models import Change

DAYS = (7, 30, 90, 365)
MAX_BARS = 12


class ChartFilters(Shape):
    repo = serializers.CharField(default="", allow_blank=True, max_length=64)
    days = serializers.IntegerField(default=30, min_value=1, max_value=731)


def _bars(rows: list[measures.Bar]) -> dict[str, Any]:
    """`rows` come the largest first."""
    bars = [(*row, round(100 * row.number / rows[0].number, 1)) for row in rows[:MAX_BARS]]
    return {"bars": bars, "left_out": len(rows) - len(bars), "total": sum(row.number for row in rows)}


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
    by_code, by_person = measures.waivers(window)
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
        "waivers": _bars(by_code),
        "waivers_by_person": _bars(by_person),
        "agents": [(agent, _timed(agent.seconds_to_publish)) for agent in measures.agents(window)],
    }
    return render(request, "review/audit/charts.html", context)
