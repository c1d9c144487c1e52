"""The ledger's Celery task. It is safe to deliver twice."""

from patchdiff.celery import app
from patchdiff.ledger.compaction import COMPACT, compact
from patchdiff.ledger.models import Overlay


@app.task(name=COMPACT)
def compact_overlay(number: int) -> None:
    compact(Overlay.objects.get(pk=number))
