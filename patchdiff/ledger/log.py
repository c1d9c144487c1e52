"""The append-only log of transactions: writing an entry, and reading what it holds by hash."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection
from django.db.models import Prefetch, QuerySet

from patchdiff.canonical import canonical_json, sha256_of
from patchdiff.errors import NotFound
from patchdiff.ledger.blobs import Gone, read_blob, store_blobs
from patchdiff.ledger.models import Overlay, TargetVersion, Transaction
from patchdiff.ledger.overlays import Head
from patchdiff.trail.chain import record

MAX_PATHS_NAMED, MAX_PATH_NAMED = 100, 500
COLUMNS = [field.attname for field in Transaction._meta.fields if field.name not in ("id", "created_at")]
# One statement instead of three through the ORM, whose cost would be a third of a whole edit.
APPEND = f"""
WITH entry AS (
    INSERT INTO ledger_transaction (created_at, {", ".join(COLUMNS)})
    VALUES (clock_timestamp(), {", ".join(f"%({column})s" for column in COLUMNS)}) RETURNING id
), head AS (
    SELECT * FROM json_populate_recordset(NULL::ledger_target, %(heads)s) ORDER BY id
), target AS (
    INSERT INTO ledger_target (id, overlay_id, path, version, blob, mode, moved_from)
    SELECT id, %(overlay_id)s, path, version, blob, mode, moved_from FROM head
    ON CONFLICT (id) DO UPDATE
    SET version = excluded.version, blob = excluded.blob, mode = excluded.mode, moved_from = excluded.moved_from
), version AS (
    INSERT INTO ledger_targetversion (transaction_id, target_id, version, blob, mode)
    SELECT entry.id, head.id, version, blob, mode FROM entry, head
)
SELECT id FROM entry
"""


def append(
    entry: Transaction,
    payload: dict[str, Any],
    outcome: dict[str, Any],
    heads: Sequence[Head] = (),
    contents: Iterable[bytes] = (),
) -> None:
    """Save `entry`, move its targets to `heads`, and put it on the trail. The caller holds the overlay's lock."""
    files = {sha256_of(content): content for content in contents}
    documents: dict[str, bytes] = {}
    entry.payload = _add(documents, payload)
    entry.outcome = _add(documents, outcome) if outcome else ""
    store_blobs((content for _, content in sorted((files | documents).items())), files.keys() - documents.keys())
    rows = json.dumps([head._asdict() for head in heads], default=str, ensure_ascii=False)
    with connection.cursor() as cursor:
        cursor.execute(APPEND, {column: getattr(entry, column) for column in COLUMNS} | {"heads": rows})
        [entry.pk] = cursor.fetchone()
    kind, data = event_of(entry, {head.path: [head.version, head.blob, head.mode] for head in heads})
    if entry.refusal:
        data["paths"] = _paths_tried(payload, outcome["error"])
    overlay = entry.overlay
    record(kind, entry.by, repository=overlay.repository.name, change=overlay.pk, on=overlay.base, **data)


def _paths_tried(payload: dict[str, Any], refusal: dict[str, Any]) -> list[str]:
    """So that the trail can be searched for attempts on a file. The operations may have any shape."""
    places = [refusal.get("details"), *payload.get("operations", ())]
    named = (place.get(field) for place in places if isinstance(place, dict) for field in ("path", "to"))
    return sorted({path[:MAX_PATH_NAMED] for path in named if isinstance(path, str)})[:MAX_PATHS_NAMED]


def _add(documents: dict[str, bytes], document: dict[str, Any]) -> str:
    content = canonical_json(document).encode()
    documents[sha256 := sha256_of(content)] = content
    return sha256


def event_of(entry: Transaction, files: dict[str, list[Any]]) -> tuple[str, dict[str, Any]]:
    """What the trail says of an entry."""
    optional = {
        "outcome": entry.outcome,
        "parent": entry.parent_id,
        "undoes": entry.undoes_id,
        "capability": entry.capability,
        "model_requested": entry.model_requested,
        "model_served": entry.model_served,
    }
    data = {"transaction": entry.pk, "intent": entry.intent, "payload": entry.payload}
    data |= {name: value for name, value in optional.items() if value}
    if entry.refusal:
        return "transaction_rejected", data | {"code": entry.refusal}
    return "transaction_accepted", data | {"base": entry.base, "files": files}


def entries(overlay: Overlay) -> QuerySet[Transaction]:
    """Oldest first, with what `heads_of` needs."""
    versions = Prefetch("versions", TargetVersion.objects.select_related("target"))
    return overlay.transactions.select_related("actor").prefetch_related(versions).order_by("pk")


def entry_numbered(overlay: Overlay, number: int) -> Transaction:
    if entry := entries(overlay).filter(pk=number).first():
        return entry
    advice = f"Use a `pdcp_log_id` of this change; GET /changes/{overlay.pk}/transactions lists them."
    raise NotFound("transaction_not_found", f"The change has no transaction {number}.", advice)


def with_same_key(entry: Transaction) -> Transaction | None:
    """The entry for which the same account used the same `client_request_id` in this overlay."""
    if entry.request_key is None:
        return None
    with connection.cursor() as cursor:
        query = "SELECT id FROM ledger_transaction WHERE overlay_id = %s AND actor_id = %s AND request_key = %s"
        cursor.execute(query, [entry.overlay_id, entry.actor_id, entry.request_key])
        row = cursor.fetchone()
    return entry_numbered(entry.overlay, row[0]) if row else None


def heads_of(entry: Transaction) -> list[Head]:
    """What the entry made of its targets, by path."""
    heads = [Head(row.target_id, row.target.path, row.version, row.blob, row.mode, "") for row in entry.versions.all()]
    return sorted(heads, key=lambda head: head.path)


def read_document(sha256: str) -> dict[str, Any] | None:
    """An entry's payload or outcome; None once it is purged."""
    try:
        return dict(json.loads(read_blob(sha256, "the log"))) if sha256 else {}
    except Gone as gone:
        if gone.code == "content_purged":
            return None
        raise


def last_move(overlay: Overlay, path: str) -> Transaction | None:
    """The transaction that gave a target its current version."""
    target = overlay.targets.filter(path=path).first()
    row = target and target.versions.select_related("transaction__actor").filter(version=target.version).first()
    return row.transaction if row else None
