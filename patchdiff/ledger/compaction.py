"""Compaction: dropping the contents that files had between checkpoints. Replay can make them again."""

from django.db import transaction
from django.db.models import Exists, OuterRef

from patchdiff.ledger.models import Blob, Overlay, Target
from patchdiff.ledger.replay import steps
from patchdiff.trail.chain import SERVER, record

COMPACT = "compact"


def compact(overlay: Overlay) -> int:
    """Compact up to the latest checkpoint, and return how many blobs went. Writers need not wait for the replay."""
    latest = overlay.checkpoints.order_by("number").last()
    if latest is None or latest.number <= overlay.compacted:
        return 0
    after = overlay.checkpoints.get(number=overlay.compacted).through if overlay.compacted else 0
    # Only what this very replay has made again is dropped.
    remade = {
        head.blob
        for step in steps(overlay, latest.through, after)
        for head in step.heads
        if step.written and step.written.get(head.path)
    }
    with transaction.atomic():
        if not Overlay.objects.filter(pk=overlay.pk, compacted=overlay.compacted).update(compacted=latest.number):
            return 0
        # A writer of the same bytes, in any change, holds the blob's lock until its target is there to be seen.
        # So lock first, and look for targets in a later statement. A writer who comes after stores the blob anew.
        free = Blob.objects.filter(pk__in=remade, transient=True).select_for_update(skip_locked=True)
        locked = Blob.objects.filter(pk__in=list(free.values_list("pk", flat=True)))
        dropped, _ = locked.exclude(Exists(Target.objects.filter(blob=OuterRef("pk")))).delete()
        place = {"checkpoint": latest.number, "blobs": dropped}
        record("compacted", SERVER, repository=overlay.repository.name, change=overlay.pk, on=latest.snapshot, **place)
    return dropped
