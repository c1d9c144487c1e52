"""The audit: every chain, checkpoint, row, blob and replay, up to the first break."""

import contextlib
from collections.abc import Iterator, Sequence

from django.core.exceptions import ObjectDoesNotExist
from django.db import connection, transaction
from django.db.models import Count
from django.utils import timezone

from patchdiff.accounts.access import Actor, require
from patchdiff.accounts.models import Role
from patchdiff.canonical import storable
from patchdiff.celery import ring
from patchdiff.errors import NotFound, Refusal
from patchdiff.ledger.models import Overlay
from patchdiff.ledger.purge import first_unrecorded_marker
from patchdiff.ledger.replay import first_replay_break
from patchdiff.limits import MAX_FILE_BYTES
from patchdiff.trail.chain import chain_name, first_break
from patchdiff.trail.checkpoints import checkpoint_breaks, kept_copy
from patchdiff.trail.models import Audit, Chain, Event, SignedCheckpoint
from review.audit.rows import row_breaks

AUDIT = "audit"
# What reading a row that was tampered with can end in.
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, ObjectDoesNotExist)
ALTERED_CONTENT = {
    "blob": f"""
        SELECT sha256 FROM ledger_blob WHERE CASE WHEN content IS NULL THEN size <= {MAX_FILE_BYTES}
        ELSE encode(sha256(content), 'hex') <> sha256 OR length(content) <> size END LIMIT 1
    """,
    "folder": "SELECT digest FROM ledger_folder WHERE encode(sha256(convert_to(entries, 'UTF8')), 'hex') <> digest",
}


def find_break(change: int | None = None, copies: Sequence[SignedCheckpoint] = ()) -> str | None:
    """None if all holds. `copies` are checkpoints that were kept elsewhere. Others may write meanwhile."""
    # Read first: a copy is written after its commit, so the moment below has it.
    copies = [*copies, *filter(None, [kept_copy()])]
    with _one_moment():
        if broken := next(_breaks(change, copies), None):
            return broken
    # Replay takes each change's lock for an instant, which a read-only transaction cannot.
    for overlay in list(Overlay.objects.filter(pk=change) if change else Overlay.objects.order_by("pk")):
        try:
            if broken := first_replay_break(overlay):
                return broken
        except UNREADABLE:
            return f"{chain_name('', overlay.pk)}: its log refers to something that was removed or altered"
    return None


@contextlib.contextmanager
def _one_moment() -> Iterator[None]:
    is_outermost = not connection.in_atomic_block
    with transaction.atomic():
        if is_outermost:
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield


def _breaks(change: int | None, copies: Sequence[SignedCheckpoint]) -> Iterator[str]:
    only = [chain_name("", change)] if change else []
    chains = {chain.name: chain for chain in (Chain.objects.filter(pk__in=only) if only else Chain.objects.all())}
    events = Event.objects.filter(chain__in=only) if only else Event.objects.all()
    yield from filter(None, (first_break(chains[name]) for name in sorted(chains)))
    for name, count in events.values_list("chain").annotate(Count("pk")):
        if name not in chains or chains[name].length != count:
            yield f"{name}: the chain's head was removed, or is not its last event"
    yield from checkpoint_breaks(copies, only)
    yield from _content_breaks()
    yield from filter(None, [first_unrecorded_marker()])
    overlays = Overlay.objects.filter(pk=change) if change else Overlay.objects.all()
    numbers = {*overlays.values_list("pk", flat=True), *events.filter(number=1).values_list("change", flat=True)}
    if change and not numbers:
        raise NotFound("change_not_found", f"There is no trace of a change {change}.", "Leave out --change.")
    was_purged = Event.objects.filter(kind="secret_purged").exists()
    for number in sorted(filter(None, numbers)):
        try:
            yield from row_breaks(number, was_purged=was_purged)
        except UNREADABLE:
            yield f"{chain_name('', number)}: one of its rows cannot be read, or refers to something that was removed"


def _content_breaks() -> Iterator[str]:
    for kind, query in ALTERED_CONTENT.items():
        with connection.cursor() as cursor:
            cursor.execute(query)
            row = cursor.fetchone()
        if row:
            yield f"{kind} {row[0]} was altered"


def run_audit(audit: Audit, copies: Sequence[SignedCheckpoint] = ()) -> str | None:
    """`find_break` on everything, with the outcome kept for the status page."""
    try:
        broken = find_break(None, copies)
    except Refusal as refusal:
        broken = f"{refusal.message} {refusal.next_action}"
    audit.first_break, audit.finished_at = storable(broken or ""), timezone.now()
    audit.save()
    return broken


def ask_for_audit(actor: Actor) -> None:
    require(actor, Role.LEAD, None, "check the whole trail")
    ring(AUDIT, Audit.objects.create(by=actor.name).pk)
