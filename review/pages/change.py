"""The frame of the change page, and what follows the change live."""

from typing import Any, NamedTuple

from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import signed_in
from patchdiff.canonical import digest_of
from patchdiff.errors import Conflict, NotFound
from patchdiff.trail.chain import events_of_change
from patchdiff.web.pages import nothing_new
from review.changes.models import State
from review.conversation.queries import drafts_of
from review.decisions.gate import blockers
from review.pages import github, publication
from review.pages.decisions import standing
from review.pages.sections import SECTIONS, Section
from review.pages.shown import LAYOUT_COOKIE, Shown

A_YEAR = 365 * 86_400


class Primary(NamedTuple):
    label: str
    section: str = ""
    # Whether that section has a button of its own, which is then the one to stand out.
    has_form: bool = False


# The dialog, which the header offers anyway.
REVIEW = Primary("Review…")
# Where each blocker is dealt with, the most pressing first.
STEPS = {
    "change_stopped": Primary("Resume…", "overview", has_form=True),
    "agent_refused": Primary("Answer the agent", "ambiguities", has_form=True),
    "questions_open": Primary("Answer the agent", "ambiguities", has_form=True),
    "findings_blocking": Primary("See what failed", "findings"),
    "plan_approval_required": Primary("Review the plan", "plan", has_form=True),
    "threads_unresolved": Primary("Go to the threads", "conversation"),
    "changes_requested": Primary("See what was asked", "conversation"),
}


@signed_in
def change_page(request: HttpRequest, actor: Actor, number: int, section: str = "overview") -> HttpResponse:
    last = _last_event(number)
    shown, current = Shown(request, actor, number), _section_named(section)
    context = _frame(shown, current, _seen(shown, last))
    if current.is_assessed and not shown.may_assess:
        context["content"] = shown.render("assessing")
    else:
        context["content"] = shown.render(current.name, **current.context(shown))
    context["below"] = current.below(shown) if current.below else ""
    if shown.is_partial:
        context["seen"] += "-partly"
    response = render(request, "review/change.html", {"shown": shown, "change": shown.change, **context})
    if "layout" in request.GET:
        response.set_cookie(LAYOUT_COOKIE, "split" if shown.is_split else "unified", A_YEAR, samesite="Lax")
    return response


@signed_in
def status(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    """The header, the section, and the threads that have news. The diff stays as it is, and so does unsent text."""
    last = _last_event(number)
    shown, current = Shown(request, actor, number), _section_named(request.GET.get("section", ""))
    try:
        seen, had = _seen(shown, last), request.headers.get("X-Seen", "")
    except Conflict:
        return HttpResponse(shown.render("draft_gone"))
    if had == seen:
        return nothing_new()
    context = _frame(shown, current, seen)
    context["content"] = shown.render(current.name, **current.context(shown), is_live=True)
    if current.below and (told := had.partition("-")[0]).isdecimal():
        events = events_of_change(number).filter(number__gt=int(told[:18]))
        spoken_in = {event.data.get("thread") for event in events}
        context["cards"] = shown.cards([thread for thread in shown.threads if thread.pk in spoken_in])
    return HttpResponse(shown.render("live", **context))


def _section_named(name: str) -> Section:
    for section in SECTIONS:
        if section.name == name:
            return section
    raise NotFound("not_found", "A change's page has no such section.", "Open the change, and choose one of its tabs.")


def _last_event(number: int) -> int | None:
    """To be read before the change. A page that is older than its last event would never be told of that event."""
    last: int | None = events_of_change(number).aggregate(last=Max("number"))["last"]
    return last


def _seen(shown: Shown, last: int | None) -> str:
    progress = shown.verification and (shown.verification.status, shown.verification.step)
    return f"{last}-{drafts_of(shown.actor, shown.change).count()}-{digest_of([progress, shown.drifted])[:8]}"


def _primary(shown: Shown, current: Section, mine: dict[str, Any], codes: set[str]) -> Primary | None:
    """None where the header has a decision to offer, or the way to the latest revision."""
    state = shown.change.state
    if mine.get("is_stale") or not shown.may_decide:
        return None
    if shown.drafts:
        return REVIEW
    if state == State.APPROVED or (mine.get("may_approve") and (state == State.IN_REVIEW or not shown.to_accept)):
        return None
    if shown.has_plan_to_read:
        codes = {*codes, "plan_approval_required"}
    step = next((step for code, step in STEPS.items() if code in codes), REVIEW)
    if step.section != current.name:
        return step
    return None if step.has_form else REVIEW


def _frame(shown: Shown, current: Section, seen: str) -> dict[str, Any]:
    # The tabs of an earlier revision stay with it; those of the latest lead to whatever is latest then.
    query = "" if shown.whole is shown.latest else f"?to={shown.to}"
    mine = standing(shown)
    obstacles = blockers(shown.change, findings=shown.to_accept if shown.whole is shown.latest else None)
    return {
        **mine,
        **publication.standing(shown),
        **github.standing(shown),
        "seen": seen,
        "section": current,
        "blockers": obstacles,
        "primary": _primary(shown, current, mine, {blocker.code for blocker in obstacles}),
        "tabs": [
            (tab, shown.url + (f"/{tab.name}" if position else "") + query, tab.number and tab.number(shown))
            for position, tab in enumerate(SECTIONS)
        ],
    }
