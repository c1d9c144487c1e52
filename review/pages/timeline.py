"""A change's trail, in words."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet

from patchdiff.trail.models import Event

MAX_MOMENTS = 100
SENTENCES = {
    "change_opened": "opened the change",
    "transaction_accepted": "edited: {intent}",
    "transaction_rejected": "had an edit refused ({code})",
    "revision_submitted": "submitted revision {revision}",
    "verification_finished": "verified revision {revision}: {status}",
    "reviewed/approve": "approved revision {revision}",
    "reviewed/request_changes": "requested changes",
    "reviewed/reject": "rejected the change",
    "publication_refused": "could not publish ({code})",
    "published": "published the change",
    "state_changed/abandoned": "abandoned the change",
}


class Moment(NamedTuple):
    at: datetime
    actor: str
    text: str
    message: str


def timeline(events: QuerySet[Event]) -> list[Moment]:
    """The latest moments, newest first."""
    moments = []
    for event in events.reverse()[:MAX_MOMENTS]:
        variant = event.data.get("verdict") or event.data.get("state")
        if sentence := SENTENCES.get(f"{event.kind}/{variant}") or SENTENCES.get(event.kind):
            text = sentence.format_map(defaultdict(str, event.data))
            moments.append(Moment(event.at, event.actor.strip("()"), text, event.data.get("message", "")))
    return moments
