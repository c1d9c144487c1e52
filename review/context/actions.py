"""Serving packs and manifests, and keeping the receipt of each."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from django.db import transaction

from index.actions import overlay_index, repository_index
from index.store.view import Index
from patchdiff.accounts.access import Actor
from patchdiff.credentials import redacted
from patchdiff.git import resolve_commit
from patchdiff.ledger.models import Repository
from patchdiff.ledger.repositories import repository_named
from patchdiff.trail.chain import record
from review.ambiguities.queries import open_ambiguities
from review.changes.models import Change
from review.changes.states import MOVES, require_state
from review.context.foreign import contracts_in
from review.context.hypotheses import submitted_revision
from review.context.manifests import Wanted, build_manifest
from review.context.models import Kind, Receipt
from review.context.packs import FOREIGN_SHARE, Order, build_pack
from review.context.payloads import Payload
from review.context.readings import Served, note_served
from review.context.seeds import Doubt
from review.context.verifier import build_verifier_pack

MAX_QUESTIONS = 20


class Place(NamedTuple):
    """A repository's working tree as it is now, or a change."""

    repository: Repository
    change: Change | None = None

    def current_index(self) -> Index:
        return overlay_index(self.change.overlay) if self.change else repository_index(self.repository, refresh=True)

    def commit(self) -> str:
        if self.change:
            return self.change.overlay.base_commit
        return resolve_commit(Path(self.repository.path), "HEAD") or ""


def serve_pack(actor: Actor, place: Place, order: Order, contracts_from: Sequence[str] = ()) -> tuple[Payload, Receipt]:
    others = [repository_named(name, actor) for name in dict.fromkeys(contracts_from) if name != place.repository.name]
    room = int(order.budget_tokens * FOREIGN_SHARE / max(len(others), 1))
    # One after the other, so that no two indexes are locked at once.
    foreign = [contracts_in(repository_index(other), other, order.requirement, room) for other in others]
    asked = open_ambiguities(place.change)[:MAX_QUESTIONS] if place.change else ()
    questions = [Doubt("question", f"ambiguity {one.pk}", f"Not answered yet: {one.text}") for one in asked]
    index, commit = place.current_index(), place.commit()
    payload = build_pack(index, place.repository, commit, order, questions, foreign)
    return payload, _served(actor, place, Kind.PACK, payload, index.snapshot, commit)


def serve_manifest(actor: Actor, place: Place, files: Sequence[Wanted], **options: Any) -> tuple[Payload, Receipt]:
    index = place.current_index()
    payload = build_manifest(index, files, **options)
    return payload, _served(actor, place, Kind.MANIFEST, payload, index.snapshot, place.commit())


def serve_verifier_pack(actor: Actor, change: Change, budget: int, paths: Sequence[str]) -> tuple[Payload, Receipt]:
    revision = submitted_revision(change, "verify")
    payload = build_verifier_pack(revision, budget, paths)
    document = payload.receipt | {"snapshot": revision.snapshot, "base_commit": change.overlay.base_commit}
    return payload, keep_receipt(actor, Place(change.repository, change), Kind.VERIFIER_PACK, document)


def _served(actor: Actor, place: Place, kind: Kind, payload: Payload, snapshot: str, commit: str) -> Receipt:
    receipt = keep_receipt(actor, place, kind, payload.receipt | {"snapshot": snapshot, "base_commit": commit})
    if place.change:
        overlay = place.change.overlay
        moved = dict(overlay.targets.exclude(moved_from="").values_list("path", "moved_from"))
        own = [file for file in payload.receipt["files"] if not file["repository"]]
        note_served(
            actor, overlay, [Served(f["path"], f["sha256"], f["ranges"], moved.get(f["path"], "")) for f in own]
        )
    return receipt


def claim_receipt(actor: Actor, change: Change, measured: dict[str, Any]) -> Receipt:
    """The server never saw this payload, so its files do not count as read."""
    require_state(change, "given a receipt", *MOVES)
    document = measured | {"tail": redacted(measured["tail"]), "base_commit": change.overlay.base_commit}
    return keep_receipt(actor, Place(change.repository, change), Kind.CLAIM, document)


@transaction.atomic
def keep_receipt(actor: Actor, place: Place, kind: Kind, document: dict[str, Any]) -> Receipt:
    repository, change = place
    receipt = Receipt.objects.create(
        repository=repository, change=change, account=actor.account, kind=kind, document=document
    )
    told = {name: value for name, value in document.items() if name != "snapshot"} | {"receipt": receipt.pk, "of": kind}
    on = document.get("snapshot") or (change.overlay.base if change else "")
    record("receipt_kept", actor.name, repository=repository.name, change=receipt.change_id, on=on, **told)
    return receipt
