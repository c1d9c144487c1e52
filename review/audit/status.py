"""How the trail stands, as far as can be said without reading all of it."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Q, Sum
from django.utils import timezone

from patchdiff.accounts.access import Actor, may, require
from patchdiff.accounts.models import Role
from patchdiff.trail.checkpoints import latest_checkpoint, sign_checkpoint, statement_of
from patchdiff.trail.models import Audit, Chain
from review.audit.events import led_repositories

# After this long, an audit that has not finished is taken for lost, and can be asked for again.
PATIENCE = timedelta(hours=1)


def trail_status(actor: Actor) -> dict[str, Any]:
    """A lead of some repositories learns whether the trail holds, and nothing about the others."""
    led_repositories(actor)
    sees_all = may(actor, Role.LEAD, None)
    checkpoint = latest_checkpoint()
    statement = statement_of(checkpoint) if checkpoint else None
    audit = Audit.objects.exclude(finished_at=None).order_by("finished_at").last()
    since: datetime = max(timezone.now() - PATIENCE, audit.created_at) if audit else timezone.now() - PATIENCE
    counts = Chain.objects.aggregate(
        events=Sum("length", default=0), chains=Count("pk"), unsigned_chains=Count("pk", filter=Q(is_signed=False))
    )
    return {
        **(counts if sees_all else dict.fromkeys(counts)),
        "checkpoint": statement and statement.number,
        "signed_at": statement and statement.at,
        "public_key": statement and statement.public_key,
        "holds": audit and not audit.first_break,
        "first_break": (audit.first_break or None) if audit and sees_all else None,
        "audited_at": audit and audit.finished_at,
        "audited_by": audit and audit.by,
        "is_auditing": Audit.objects.filter(finished_at=None, created_at__gt=since).exists(),
    }


def sign_now(actor: Actor) -> None:
    require(actor, Role.LEAD, None, "sign a checkpoint of the whole trail")
    sign_checkpoint()
