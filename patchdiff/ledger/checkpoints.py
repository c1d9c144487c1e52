"""Checkpoints, and the layers that the named ones close."""

from typing import NamedTuple

from django.conf import settings
from django.db import transaction

from patchdiff.accounts.models import Account
from patchdiff.celery import ring
from patchdiff.edits.patches.write import write_file_diff
from patchdiff.errors import Conflict, NotFound
from patchdiff.ledger.blobs import keep_blobs
from patchdiff.ledger.compaction import COMPACT
from patchdiff.ledger.models import Checkpoint, Overlay
from patchdiff.ledger.overlays import file_of, freeze, lock, require_open
from patchdiff.ledger.snapshots import difference
from patchdiff.trail.chain import record


class Layer(NamedTuple):
    number: int
    checkpoint: Checkpoint
    # The snapshot before the layer, and the id of the last transaction before it.
    start: str
    after: int


@transaction.atomic
def save_checkpoint(by: Account, overlay: Overlay, layer: str = "") -> Checkpoint:
    """With `layer`, all since the previous layer becomes one of that name. Asking twice gives the same checkpoint."""
    lock(overlay)
    require_open(overlay)
    through = _last_accepted(overlay)
    if same := overlay.checkpoints.filter(layer=layer, through=through).first():
        return same
    if layer:
        earlier = layers(overlay)
        if any(other.checkpoint.layer == layer for other in earlier):
            raise Conflict("layer_exists", f"The layer {layer!r} is already closed.", "Give this one another name.")
        if through == (earlier[-1].checkpoint.through if earlier else 0):
            raise Conflict("layer_empty", "The layer would hold no transaction.", "Send its edits first.")
    checkpoint = add_checkpoint(by, overlay, freeze(overlay), layer)
    place = {"checkpoint": checkpoint.number, "layer": layer, "through": through, "snapshot": checkpoint.snapshot}
    kind = "layer_closed" if layer else "checkpoint_saved"
    record(kind, by.name, repository=overlay.repository.name, change=overlay.pk, on=checkpoint.snapshot, **place)
    return checkpoint


def add_checkpoint(by: Account, overlay: Overlay, snapshot: str, layer: str = "") -> Checkpoint:
    """Keep the overlay's files, frozen as `snapshot`, for good. The caller holds the overlay's lock."""
    keep_blobs(blob for blob in overlay.targets.values_list("blob", flat=True) if blob)
    checkpoint = overlay.checkpoints.create(
        number=overlay.checkpoints.count() + 1,
        layer=layer,
        actor=by,
        through=_last_accepted(overlay),
        base=overlay.base,
        snapshot=snapshot,
    )
    # If this message is lost, the next checkpoint rings again.
    if 0 < settings.PATCHDIFF_COMPACT_AFTER <= checkpoint.number - overlay.compacted:
        ring(COMPACT, overlay.pk)
    return checkpoint


def _last_accepted(overlay: Overlay) -> int:
    return overlay.transactions.filter(refusal="").order_by("pk").values_list("pk", flat=True).last() or 0


def layers(overlay: Overlay) -> list[Layer]:
    found: list[Layer] = []
    for number, checkpoint in enumerate(overlay.checkpoints.exclude(layer="").order_by("number"), 1):
        previous = found[-1].checkpoint if found else None
        # After a move to another base, the layer starts from that, and does not take in what happened upstream.
        start = previous.snapshot if previous and previous.base == checkpoint.base else checkpoint.base
        found.append(Layer(number, checkpoint, start, previous.through if previous else 0))
    return found


def layer_named(overlay: Overlay, name: str) -> Layer:
    known = {layer.checkpoint.layer: layer for layer in layers(overlay)}
    if name not in known:
        advice = f"Use one of: {', '.join(known)}." if known else "Close one with a checkpoint that names it."
        raise NotFound("layer_not_found", f"The change has no layer {name!r}.", advice)
    return known[name]


def layer_diff(layer: Layer) -> bytes:
    """The layers' patches apply one after the other."""
    return b"".join(
        write_file_diff(path, file_of(before, path), path, file_of(after, path))
        for path, (before, after) in sorted(difference(layer.start, layer.checkpoint.snapshot).items())
    )
