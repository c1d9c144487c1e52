"""The states of a change, and the lock that every move between them holds."""

import contextlib
from collections.abc import Iterator
from typing import Any

from django.db import transaction

from patchdiff.compiled import compiled
from patchdiff.errors import Conflict
from patchdiff.ledger.models import Overlay
from patchdiff.trail.chain import record
from review.changes.models import CLOSED, Change, State
from review.changes.waiting import wake
from review.notices.outbox import announce

MOVES: dict[str, set[State]] = {
    State.DRAFT: {State.VERIFYING},
    State.VERIFYING: {State.IN_REVIEW, State.NEEDS_WORK, State.PUBLISHED},
    State.NEEDS_WORK: {State.VERIFYING, State.IN_REVIEW},
    State.IN_REVIEW: {State.APPROVED, State.NEEDS_WORK, State.VERIFYING},
    State.APPROVED: {State.PUBLISHED, State.IN_REVIEW, State.NEEDS_WORK, State.VERIFYING},
}
FROM_ANY_OPEN_STATE = {State.DRAFT, State.REJECTED, State.ABANDONED}

WHAT_NEXT: dict[str, str] = {
    State.DRAFT: "Submit it first.",
    State.VERIFYING: "Wait for its verification.",
    State.NEEDS_WORK: "Its author must edit it and submit it again.",
    State.IN_REVIEW: "Wait for a reviewer, or edit it to start a new revision.",
    State.APPROVED: "A reviewer can publish it; an edit would start a new revision.",
}

_lock_overlay = compiled(
    lambda number: Overlay.objects.select_for_update(of=["self"]).select_related("repository").filter(pk=number)
)
_change = compiled(lambda number: Change.objects.select_related("author", "revision", "plan").filter(pk=number))


@contextlib.contextmanager
def locked(change: Change) -> Iterator[None]:
    """A database transaction in which `change` is up to date and no one else can move or edit it."""
    with transaction.atomic():
        # The same lock that a ledger transaction takes first.
        [overlay] = _lock_overlay(change.pk)
        [current] = _change(change.pk)
        vars(change).update(vars(current))
        change.overlay = overlay
        yield


def note(change: Change, kind: str, by: str, /, **data: Any) -> None:
    announce(change, kind, by, data)
    revision = change.revision if change.state != State.DRAFT or "revision" in data else None
    snapshot = revision.snapshot if revision else change.overlay.base
    record(kind, by, repository=change.repository.name, change=change.pk, on=snapshot, **data)
    wake(change.pk)


def require_state(change: Change, to: str, *allowed: str) -> None:
    if change.state not in allowed:
        raise Conflict(
            "wrong_state" if change.is_open else "change_closed",
            f"The change is {change.state.replace('_', ' ')}, and so cannot be {to}.",
            WHAT_NEXT.get(change.state, "Open a new change."),
            state=change.state,
        )


def move(change: Change, state: State, by: str) -> None:
    """The caller holds `locked(change)`."""
    previous = change.state
    if not change.is_open or state not in MOVES[previous] | FROM_ANY_OPEN_STATE:
        raise ValueError(f"A change cannot go from {previous} to {state}")
    change.state = state
    change.save(update_fields=["state", "revision", "updated_at"])
    if state in CLOSED:
        Overlay.objects.filter(pk=change.pk).update(is_open=False)
    note(change, "state_changed", by, previous=previous, state=state)
