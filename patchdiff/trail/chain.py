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
    SET length = chain.length + 1, previous = chain.head,
        head = encode(sha256(convert_to(chain.head || %(body)s, 'UTF8')), 'hex')
    RETURNING length, previous, head
)
INSERT INTO trail_event (chain, number, kind, actor, at, repository, change, data, previous, hash)
SELECT %(chain)s, length, %(kind)s, %(actor)s, %(at)s, %(repository)s, %(change)s, %(data)s, previous, head FROM link
"""


def chain_name(repository: str, change: int | None) -> str:
    return f"change/{change}" if change else f"repository/{repository}" if repository else "server"


def record(kind: str, actor: str, /, *, repository: str = "", change: int | None = None, **data: Any) -> None:
    """Append an event within the caller's database transaction. Do it last: it locks the chain until the commit."""
    event = Event(
        chain=chain_name(repository, change),
        kind=kind,
        actor=actor,
        at=timezone.now(),
        repository=repository,
        change=change,
        data=data,
    )
    columns = {name: getattr(event, name) for name in ("chain", "kind", "actor", "at", "repository", "change")}
    with connection.cursor() as cursor:
        cursor.execute(APPEND, {**columns, "data": canonical_json(data), "body": _body_digest(event)})


def _body_digest(event: Event) -> str:
    at = event.at.isoformat(timespec="microseconds")
    return digest_of([event.chain, event.kind, event.actor, at, event.repository, event.change, event.data])


def events_of_change(change: int) -> QuerySet[Event]:
    return Event.objects.filter(chain=chain_name("", change)).order_by("number")


def first_break(chain: Chain) -> str | None:
    previous, number = "", 0
    events = Event.objects.filter(chain=chain.name, number__lte=chain.length).order_by("number")
    for number, event in enumerate(events.iterator(), 1):
        if event.number != number or event.previous != previous:
            return f"{chain.name}: event {number} is missing or out of order"
        if event.hash != sha256_of((previous + _body_digest(event)).encode()):
            return f"{chain.name}: event {number} was altered"
        previous = event.hash
    if (number, previous) != (chain.length, chain.head):
        return f"{chain.name}: the events after number {number} are missing"
    return None
