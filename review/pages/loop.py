"""The New task form, a loop's live progress, and the model endpoints."""

import os
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from patchdiff.accounts.access import Actor, may, visible
from patchdiff.accounts.authentication import signed_in
from patchdiff.accounts.models import Role
from patchdiff.client.loop.endpoints import PROTOCOLS
from patchdiff.client.loop.limits import STEPS, Limits
from patchdiff.ledger.repositories import repository_named, visible_repositories
from patchdiff.trail.models import Event
from patchdiff.web.pages import go_to, nothing_new, read_form
from review.api import loop as shapes
from review.changes.queries import change_numbered
from review.loop import actions, endpoints
from review.loop.models import ModelEndpoint, Task
from review.loop.steps import usage_of

PAGE_SIZE = 30
MAX_RECORDS = 500
TONES = {"started": "running", "done": "passed", "failed": "failed", "stopped": "failed", "waiting": "incomplete"}


class Row(NamedTuple):
    step: str
    status: str = "not reached"
    tone: str = ""
    summary: str = ""
    seconds: float = 0
    tokens: int = 0


@signed_in
def tasks_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    tasks = Task.objects.filter(visible(actor, "change__overlay__repository")).order_by("-pk")
    tasks = tasks.select_related("change__overlay__repository", "requester")
    context = {
        "tasks": Paginator(tasks, PAGE_SIZE).get_page(request.GET.get("page")),
        "repositories": visible_repositories(actor),
        "endpoints": ModelEndpoint.objects.order_by("name"),
        "is_head": may(actor, Role.LEAD, None),
    }
    return render(request, "review/loop/tasks.html", context)


@require_POST
@signed_in
def start_task(request: HttpRequest, actor: Actor) -> HttpResponse:
    repository = repository_named(request.POST.get("repo", ""), actor)
    given = read_form(shapes.NewTask, request)
    given["requirement"] = given["requirement"].replace("\r\n", "\n")
    return go_to(request, f"/changes/{actions.start_task(actor, repository, **given).change_id}/loop")


@signed_in
def loop_page(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    change = change_numbered(actor, number)
    usage, task = usage_of(change), Task.objects.filter(change=change).select_related("requester").first()
    seen = f"{len(usage.steps)}-{change.state}-{task and task.status}"
    if request.headers.get("X-Seen") == seen:
        return nothing_new()
    context = {
        "change": change,
        "task": task,
        "usage": usage,
        "seen": seen,
        "most": MAX_RECORDS,
        "rows": _rows(usage.steps, is_live=task.is_pending if task else change.is_open),
        "records": [one for one in reversed(usage.steps) if one.data["status"] != "started"][:MAX_RECORDS],
    }
    return render(request, "review/loop/loop.html", context)


def _rows(steps: list[Event], is_live: bool) -> list[Row]:
    """Each step as it last stood, with the time and tokens of all its turns."""
    rows = {step: Row(step) for step in STEPS}
    for told in (event.data for event in steps):
        row, status = rows[told["step"]], told["status"]
        if status == "started":
            # A return to an earlier step makes the later ones due again.
            for later in STEPS[STEPS.index(row.step) + 1 :]:
                if rows[later].status in ("done", "waiting", "stopped"):
                    rows[later] = rows[later]._replace(status="due again", tone="", summary="")
        if status == "replied":
            row = row._replace(tokens=row.tokens + told.get("prompt_tokens", 0) + told.get("completion_tokens", 0))
        elif status != "refused":
            seconds = row.seconds + told.get("milliseconds", 0) / 1000
            row = row._replace(status=status, tone=TONES.get(status, ""), summary=told["summary"], seconds=seconds)
        rows[row.step] = row
    under_way: dict[str, Any] = {"status": "running"} if is_live else {"status": "interrupted", "tone": "incomplete"}
    return [row._replace(**under_way) if row.status == "started" else row for row in rows.values()]


@require_POST
@signed_in
def stop_task(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    actions.stop_task(actor, change_numbered(actor, number))
    return go_to(request, f"/changes/{number}/loop")


@require_POST
@signed_in
def continue_task(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    actions.continue_task(actor, change_numbered(actor, number))
    return go_to(request, f"/changes/{number}/loop")


@signed_in
def endpoints_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    existing = endpoints.endpoints_of(actor)
    if request.method == "POST":
        endpoints.set_endpoint(actor, **read_form(shapes.ModelEndpoint, request))
        return go_to(request, "/tasks/endpoints")
    context = {
        "endpoints": [(one, bool(os.environ.get(one.key_variable))) for one in existing],
        "edited": next((one for one in existing if one.name == request.GET.get("edit")), Limits()),
        "protocols": PROTOCOLS,
    }
    return render(request, "review/loop/endpoints.html", context)


@require_POST
@signed_in
def remove_endpoint(request: HttpRequest, actor: Actor) -> HttpResponse:
    endpoints.require_head(actor)
    endpoints.remove_endpoint(actor, **read_form(shapes.EndpointName, request))
    return go_to(request, "/tasks/endpoints")
