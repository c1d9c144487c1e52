"""The lead's pages on the trail and its status."""

from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from patchdiff.accounts.access import Actor, may
from patchdiff.accounts.authentication import signed_in
from patchdiff.accounts.models import Role
from patchdiff.canonical import canonical_json
from patchdiff.trail.models import Event
from patchdiff.web.pages import go_to
from patchdiff.web.rest import read
from review.api.audit import TrailFilters, TrailPaging
from review.audit.events import find_events, known_kinds, led_repositories, page_before
from review.audit.export import export
from review.audit.status import sign_now, trail_status
from review.audit.verify import ask_for_audit

MAX_VALUE_SHOWN = 2000
# The fields that say most about an event, in the order of its summary.
TELLING = (
    *("title", "verdict", "status", "state", "code", "intent", "account", "role", "mode", "branch", "rule"),
    *("approvers", "files", "paths", "edits", "what", "message", "reason", "text", "layer", "path"),
)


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
