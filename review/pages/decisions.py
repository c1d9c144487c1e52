"""Deciding on the change page: what the visitor may do, and the review dialog."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from patchdiff.accounts.access import Actor, may
from patchdiff.accounts.authentication import signed_in
from patchdiff.accounts.models import Role
from patchdiff.errors import Conflict, Malformed
from patchdiff.web.pages import go_to
from patchdiff.web.rest import read
from review.api.decisions import NewReview
from review.changes.models import State
from review.decisions.actions import review_change, wrote
from review.decisions.gate import approvers, changes_requested
from review.decisions.models import Verdict
from review.decisions.owners import is_barred_owner
from review.pages.shown import Shown


def standing(shown: Shown) -> dict[str, Any]:
    """No decision is offered on anything but the latest version."""
    change, revision = shown.change, shown.whole.revision
    is_stale = shown.whole.digest != shown.latest.digest
    if is_stale or not shown.may_decide or revision is None or shown.latest.revision is None:
        return {"is_stale": is_stale}
    is_author, is_lead = wrote(shown.actor, change), may(shown.actor, Role.LEAD, change.repository.pk)
    can_be_waived = change.state == State.NEEDS_WORK and is_lead and not changes_requested(revision)
    awaits_me = change.state == State.IN_REVIEW and (shown.to_accept or shown.actor.name not in approvers(revision))
    is_owner = is_barred_owner(shown.actor, change)
    return {
        "is_author": is_author,
        "is_owner": is_owner,
        "may_approve": bool(awaits_me or can_be_waived) and not is_author and not is_owner,
        "may_request_changes": change.state != State.VERIFYING,
    }


def require_reason(shown: Shown, verdict: str, message: str) -> None:
    has_said_why = message or shown.drafts or any(thread.is_blocking for thread in shown.threads)
    if verdict == Verdict.REQUEST_CHANGES and not has_said_why:
        raise Malformed("review_empty", "The agent would not know what to change.", "Write a message or a comment.")


@signed_in
def review_form(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    shown = Shown(request, actor, number)
    if "reject" in request.GET:
        return HttpResponse(shown.render("reject_form"))
    drafted = [card for card in shown.cards(shown.threads) if card.has_drafts]
    return HttpResponse(shown.render("review_form", **standing(shown), cards=drafted))


@require_POST
@signed_in
def review(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    shown, new = Shown(request, actor, number), read(NewReview, request.POST)
    if new["verdict"] != Verdict.APPROVE:
        new["waive"] = []
    require_reason(shown, new["verdict"], new["message"])
    try:
        review_change(actor, shown.change, **new)
    except Conflict as refusal:
        if refusal.code != "revision_outdated" or not request.headers.get("HX-Request"):
            raise
        return HttpResponse(shown.render("outdated", refusal=refusal), status=refusal.status)
    return go_to(request, shown.url)
