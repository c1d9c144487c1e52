"""Publication on the change page: where the change stands, and the buttons that publish, push, rebase and revert."""

from pathlib import Path
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from patchdiff.accounts.access import Actor, may
from patchdiff.accounts.authentication import signed_in
from patchdiff.accounts.models import Role
from patchdiff.errors import Conflict
from patchdiff.trail.chain import events_of_change
from patchdiff.web.pages import go_to
from patchdiff.web.rest import read
from review.api.publication import Publish
from review.changes.models import Change, State
from review.changes.queries import change_numbered
from review.pages.shown import Shown
from review.policy import policy_from
from review.publish import actions
from review.publish.branches import branch_for, remotes_of
from review.publish.destination import publication_of
from review.publish.rebase import rebase
from review.publish.revert import revert
from review.publish.turns import waiting


def standing(shown: Shown) -> dict[str, Any]:
    """For the header. Each fact is read only in the state that shows it."""
    change = shown.change
    if change.state == State.PUBLISHED:
        return {
            "publication": publication_of(change),
            "reverted_by": change.reverted_by.exclude(state__in=(State.REJECTED, State.ABANDONED)).last(),
            "may_push": may(shown.actor, Role.REVIEWER, change.repository.pk),
        }
    if change.state == State.VERIFYING:
        queue = list(waiting().filter(repository=change.repository).values_list("revision__change", flat=True))
        return {"is_queued": change.pk in queue, "waits_for": queue[0] if change.pk in queue[1:] else None}
    if change.state == State.APPROVED:
        return {
            "publish_to": policy_from(change.repository.policy).publish_to,
            "waits_for": change.parent_id if change.parent and change.parent.state != State.PUBLISHED else None,
            "last_refusal": _last_refusal(change),
        }
    return {}


def _last_refusal(change: Change) -> dict[str, Any] | None:
    event = events_of_change(change.pk).filter(kind__in=("publication_refused", "revision_submitted")).last()
    return event.data if event and "why" in event.data and event.data["code"] != "parent_unpublished" else None


@signed_in
def branch_form(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    shown = Shown(request, actor, number)
    policy = policy_from(shown.change.repository.policy)
    remote = policy.push_remote if policy.push_remote in remotes_of(Path(shown.change.repository.path)) else ""
    return HttpResponse(
        shown.render("branch_form", branch=branch_for(shown.change, policy.branch_prefix), remote=remote)
    )


@require_POST
@signed_in
def publish_change(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    change = change_numbered(actor, number)
    actions.publish(actor, change, **read(Publish, request.POST))
    return go_to(request, f"{change.get_absolute_url()}?from=base")


@require_POST
@signed_in
def push_change(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    change = change_numbered(actor, number)
    actions.push(actor, change)
    return go_to(request, change.get_absolute_url())


@require_POST
@signed_in
def rebase_change(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    change = change_numbered(actor, number)
    try:
        rebase(actor, change)
    except Conflict as refusal:
        if refusal.code == "rebase_conflict":
            refusal.next_action = "Request changes, and ask the agent to rebase: it is given both sides to resolve."
        raise
    return go_to(request, f"{change.get_absolute_url()}?from=base")


@require_POST
@signed_in
def revert_change(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    return go_to(request, revert(actor, change_numbered(actor, number)).get_absolute_url())
