"""Searching the trail. Pages go by the last event seen, so the millionth costs what the first does."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from typing import Any

from django.db import connection
from django.db.models import Q, QuerySet

from patchdiff.accounts.access import Actor, may, require
from patchdiff.accounts.models import Role
from patchdiff.canonical import canonical_json
from patchdiff.errors import NotFound
from patchdiff.ledger.models import Repository, Target
from patchdiff.ledger.repositories import repository_named, visible_repositories
from patchdiff.trail.chain import chain_name
from patchdiff.trail.models import Event

TRANSACTIONS = ("transaction_accepted", "transaction_rejected")
BATCH = 2000
# One step through the index for each kind, where DISTINCT would read every event.
KINDS = """
WITH RECURSIVE kinds (kind) AS (
    SELECT min(kind) FROM trail_event
    UNION ALL SELECT (SELECT min(kind) FROM trail_event WHERE kind > kinds.kind) FROM kinds WHERE kind IS NOT NULL
)
SELECT kind FROM kinds WHERE kind IS NOT NULL
"""


def led_repositories(actor: Actor, name: str = "") -> list[Repository]:
    """Those that the actor leads, or the named one. Refuses someone who leads none."""
    candidates = [repository_named(name, actor)] if name else visible_repositories(actor)
    led = [repository for repository in candidates if may(actor, Role.LEAD, repository.pk)]
    if not led:
        require(actor, Role.LEAD, None, "read the whole trail")
    return led


def known_kinds() -> list[str]:
    with connection.cursor() as cursor:
        cursor.execute(KINDS)
        return [kind for (kind,) in cursor.fetchall()]


def find_events(
    lead: Actor,
    *,
    repo: str = "",
    actor: str = "",
    kind: str = "",
    path: str = "",
    change: int | None = None,
    since: date | None = None,
    until: date | None = None,
) -> QuerySet[Event]:
    """Newest first. The server's own chain, with its tokens and sign-ins, is for leads of all repositories."""
    repositories = led_repositories(lead, repo)
    wanted: dict[str, Any] = {
        "actor": actor,
        "kind": kind,
        "chain": change and chain_name("", change),
        "at__gte": since and datetime.combine(since, time.min, UTC),
        "at__lte": until and datetime.combine(until, time.max, UTC),
    }
    events = Event.objects.filter(**{field: value for field, value in wanted.items() if value})
    if repo or not may(lead, Role.LEAD, None):
        events = events.filter(repository__in=[repository.name for repository in repositories])
    if path := path.removeprefix("./").strip("/"):
        events = events.filter(_about(path, repositories))
    return events.order_by("-at", "-pk")


def _about(path: str, repositories: list[Repository]) -> Q:
    """The transactions that wrote or tried a file, or one in a folder, and all else of the changes that wrote it."""
    targets = Target.objects.filter(Q(path=path) | Q(path__startswith=f"{path}/"), overlay__repository__in=repositories)
    chains = [chain_name("", number) for number in targets.values_list("overlay", flat=True).distinct()]
    quoted = canonical_json(path).removesuffix('"')
    # Within a JSON string every quote is escaped, so an intent cannot pass for a path.
    spelt = re.escape(quoted) + r'(/([^"\\]|\\.)*)?"'
    wrote = Q(kind="transaction_accepted", data__contains=quoted, data__regex=rf"[{{,]{spelt}:\[")
    refused = Event.objects.filter(kind="transaction_rejected", data__contains=quoted)
    tried = refused.filter(data__regex=rf'"paths":\[("([^"\\]|\\.)*",)*{spelt}').values_list("pk", flat=True)
    return (Q(chain__in=chains) & (wrote | ~Q(kind__in=TRANSACTIONS))) | Q(pk__in=list(tried))


def page_before(events: QuerySet[Event], before: int | None, limit: int) -> tuple[list[Event], int | None]:
    """The events that follow the one with the id `before`, and the `before` of the next page."""
    if before:
        if (last := events.filter(pk=before).first()) is None:
            raise NotFound("event_not_found", f"These filters find no event {before}.", "Leave out `before`.")
        events = events.filter(at__lte=last.at).exclude(at=last.at, pk__gte=last.pk)
    found = list(events[: limit + 1])
    return found[:limit], found[limit - 1].pk if len(found) > limit else None


def batches(events: QuerySet[Event]) -> Iterator[list[Event]]:
    """All of them, oldest first, up to the newest that there is now. No cursor stays open between batches."""
    if (newest := events.first()) is None:
        return
    rest = events = events.reverse().filter(at__lte=newest.at)
    while found := list(rest[:BATCH]):
        yield found
        rest = events.filter(at__gte=found[-1].at).exclude(at=found[-1].at, pk__lte=found[-1].pk)
