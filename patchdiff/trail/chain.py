"""Appending to the trail, and checking a chain."""

from typing import Any

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from patchdiff.canonical import canonical_json, digest_of, sha256_of
from patchdiff.trail.models import Chain, Event

# Account names cannot hold brackets, so no account can pass for these two.
SERVER = "(server)"
OPERATOR = "(operator)"

# One statement takes the chain's lock, moves its head and adds the event.
APPEND = """
WITH link AS (
    INSERT INTO trail_chain AS chain (name, length, previous, head)
    VALUES (%(chain)s, 1, '', encode(sha256(convert_to(%(body)s, 'UTF8')), 'hex'))
    ON CONFLICT (name) DO UPDATE
    SET length = chain.length + 1, previous = chain.head, is_signed = false,
        head = encode(sha256(convert_to(chain.head || %(body)s, 'UTF8')), 'hex')
    RETURNING length, previous, head
)
INSERT INTO trail_event (chain, number, kind, actor, at, repository, change, snapshot, data, previous, hash)
SELECT %(chain)s, length, %(kind)s, %(actor)s, %(at)s, %(repository)s, %(change)s, %(snapshot)s, %(data)s,
    previous, head
FROM link
"""
COLUMNS = ("chain", "kind", "actor", "at", "repository", "change", "snapshot")


def chain_name(repository: str, change: int | None) -> str:
    return f"change/{change}" if change else f"repository/{repository}" if repository else "server"


def record(
    kind: str, actor: str, /, *, repository: str = "", change: int | None = None, on: str = "", **data: Any
) -> None:
    """Append an event within the caller's database transaction. Do it last: it locks the chain until the commit.

    `on` is the snapshot that the action was taken on, which is also what names an index.
    """
    event = Event(
        chain=chain_name(repository, change),
        kind=kind,
        actor=actor,
        at=timezone.now(),
        repository=repository,
        change=change,
        snapshot=on,
        data=data,
    )
    columns = {name: getattr(event, name) for name in COLUMNS}
    with connection.cursor() as cursor:
        cursor.execute(APPEND, {**columns, "data": canonical_json(data), "body": _body_digest(event)})


def _body_digest(event: Event) -> str:
    at = event.at.isoformat(timespec="microseconds")
    body = [event.chain, event.kind, event.actor, at, event.repository, event.change, event.data]
    return digest_of([*body, event.snapshot] if event.snapshot else body)


def events_of_change(change: int) -> QuerySet[Event]:
    return Event.objects.filter(chain=chain_name("", change)).order_by("number")


def first_break(chain: Chain) -> str | None:
    previous, number, place = "", 0, 0
    events = Event.objects.filter(chain=chain.name, number__lte=chain.length).order_by("number")
    try:
        for number, event in enumerate(events.iterator(), 1):
            if event.number != number or event.previous != previous or event.pk < place:
                return f"{chain.name}: event {number} is missing or out of order"
            if event.hash != sha256_of((previous + _body_digest(event)).encode()):
                return f"{chain.name}: event {number} was altered"
            previous, place = event.hash, event.pk
    except ValueError:
        return f"{chain.name}: event {number + 1} was altered, and cannot be read"
    if (number, previous) != (chain.length, chain.head):
        return f"{chain.name}: the events after number {number} are missing"
    return None
