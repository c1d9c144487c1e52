"""Which change a client's connection works in. It is kept here, so that it outlives the web process."""

import zlib

from patchdiff.accounts.access import Actor
from patchdiff.advisory import advisory_lock
from patchdiff.ledger.models import Repository
from review.changes.actions import open_change
from review.changes.models import UNTITLED, Change, Connection, State
from review.changes.queries import visible_changes
from review.changes.rewording import reword


def change_of(actor: Actor, key: str) -> Change | None:
    """A key means something only to the token that used it."""
    return visible_changes(actor).filter(connections__token=actor.token, connections__key=key).first()


def join(actor: Actor, key: str, change: Change) -> None:
    Connection.objects.update_or_create(token=actor.token, key=key, defaults={"change": change})


def join_or_open(actor: Actor, repository: Repository, key: str, title: str, requirement: str, new: bool) -> Change:
    """The connection's open change, or else a new one. `title` and `requirement` fill only what is still blank."""
    # Agents send their first reads side by side, and all of those must land in one change.
    with advisory_lock(b"conn", zlib.crc32(f"{actor.name} {key}".encode()) >> 1):
        change = change_of(actor, key)
        if new or change is None or not change.is_open or change.repository != repository:
            change = open_change(actor, repository, title or UNTITLED, requirement)
            join(actor, key, change)
        elif change.state == State.DRAFT:
            title, requirement = title if change.title == UNTITLED else "", "" if change.requirement else requirement
            if title or requirement:
                reword(actor, change, title, requirement)
    return change
