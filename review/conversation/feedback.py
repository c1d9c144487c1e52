"""What others have said about a change since an agent last looked."""

from django.db.models import Max

from patchdiff.accounts.access import Actor
from patchdiff.trail.chain import events_of_change
from patchdiff.trail.models import Event
from review.changes.models import CLOSED, Change, State
from review.changes.revisions import shown_revision

VERDICTS = ("reviewed", "plan_reviewed")
SAID = (
    *VERDICTS,
    "commented",
    "thread_reopened",
    "suggestion_applied",
    "change_resumed",
    "ambiguity_answered",
    "hypothesis_tested",
)
STATES_TO_HEAR_OF = (State.NEEDS_WORK, State.APPROVED, *CLOSED)


def last_own_event(actor: Actor, change: Change) -> int:
    # To take a pack is not to have heard what others said.
    own = events_of_change(change.pk).filter(actor=actor.name).exclude(kind="receipt_kept")
    return own.aggregate(last=Max("number"))["last"] or 0


def news_after(actor: Actor, change: Change, number: int) -> list[Event]:
    events = events_of_change(change.pk).filter(number__gt=number, kind__in=[*SAID, "state_changed"])
    others = events.exclude(actor=actor.name)
    return [event for event in others if _is_news(event)]


def standing_revisions(change: Change) -> set[int]:
    """The numbers of the revisions whose reviews still count."""
    revision = shown_revision(change)
    return set(change.revisions.filter(pk__in=revision.lineage).values_list("number", flat=True)) if revision else set()


def _is_news(event: Event) -> bool:
    """A hypothesis that its test did not confirm is only an opinion, and gives the author nothing to answer."""
    if event.kind == "hypothesis_tested":
        return bool(event.data["result"] == "confirmed")
    return event.kind in SAID or event.data["state"] in STATES_TO_HEAR_OF
