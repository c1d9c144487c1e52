"""Purging a leaked secret from the ledger's blobs. Markers take their place, and no hash anywhere changes."""

import base64
import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.db import connection
from django.db.models import Max

from patchdiff.canonical import sha256_of
from patchdiff.edits.files import SYMLINK
from patchdiff.errors import Conflict, Malformed
from patchdiff.ledger import log
from patchdiff.ledger.blobs import Gone, read_blobs, store_blobs
from patchdiff.ledger.models import Blob, Overlay, Purged, Repository, Transaction
from patchdiff.ledger.replay import Broken, steps
from patchdiff.ledger.repositories import rescan
from patchdiff.ledger.snapshots import manifest
from patchdiff.ledger.transactions import Proposal, commit
from patchdiff.trail.chain import chain_name, record
from patchdiff.trail.models import Event

MARKER = "PURGED"
MIN_CHARACTERS = 8


class Secret:
    """Each line counts on its own, since a patch or a string literal puts other text between them."""

    def __init__(self, text: str) -> None:
        self.lines = [line.strip() for line in text.splitlines() if line.strip()]
        if not self.lines or any(len(line) < MIN_CHARACTERS or not line.isprintable() for line in self.lines):
            message = f"Each line of the secret needs at least {MIN_CHARACTERS} characters, all printable."
            raise Malformed("secret_invalid", message, "Leave out the shorter lines; they would match innocent text.")
        # As it is, and as it stands inside JSON.
        self.texts = sorted({text for line in self.lines for text in (line, json.dumps(line)[1:-1])}, key=len)[::-1]
        self.spellings = {
            text.encode(encoding): MARKER.encode(encoding)
            for encoding in ("utf-8", "latin-1", "utf-16-le", "utf-16-be")
            for text in self.texts
            if encoding != "latin-1" or max(text) <= "\xff"
        }

    def is_in(self, content: bytes) -> bool:
        return any(spelling in content for spelling in self.spellings)

    def removed_from(self, content: bytes) -> bytes:
        for spelling, marker in self.spellings.items():
            content = content.replace(spelling, marker)
        return content


@dataclass
class Traces:
    blobs: set[str] = field(default_factory=set)
    # Overlay number to the ids of its transactions that lose their payload.
    transactions: dict[int, list[int]] = field(default_factory=dict)
    # Clean results of those transactions. Replay cannot make them any more, so they must be stored.
    to_keep: list[bytes] = field(default_factory=list)
    # The log's last id when the search began.
    through: int = 0


def find_traces(secret: Secret) -> Traces:
    """Search everything, without holding up any writer. Refuses while a working tree has the secret."""
    through = Transaction.objects.aggregate(last=Max("pk"))["last"] or 0
    blobs = _blobs_with(secret)
    if suspects := [each for each in Repository.objects.all() if paths_with(each.snapshot, blobs)]:
        # A checkout that is gone cannot be scanned, and so cannot bring the secret back.
        trees = {each: rescan(each) for each in suspects if Path(each.path, ".git").exists()}
        blobs = _blobs_with(secret)
        for repository, snapshot in trees.items():
            if paths := paths_with(snapshot, blobs):
                raise Conflict(
                    "secret_in_working_tree",
                    f"{paths[0]} in the working tree of {repository.name} has that text; a scan would store it again.",
                    "Take it out of the working tree, and purge again.",
                    repository=repository.name,
                    paths=paths[:100],
                )
    traces = Traces(blobs, through=through)
    for overlay in Overlay.objects.all():
        _trace_overlay(traces, overlay, secret)
    return traces


def paths_with(snapshot: str, blobs: set[str]) -> list[str]:
    return sorted(path for path, entry in manifest(snapshot).items() if entry.blob in blobs) if blobs else []


def _blobs_with(secret: Secret) -> set[str]:
    with connection.cursor() as cursor:
        holds = "SELECT FROM unnest(%s::bytea[]) spelling WHERE position(spelling IN content) > 0"
        cursor.execute(f"SELECT sha256 FROM ledger_blob WHERE EXISTS ({holds})", [list(secret.spellings)])
        return {sha256 for (sha256,) in cursor.fetchall()}


def _trace_overlay(traces: Traces, overlay: Overlay, secret: Secret) -> None:
    """By replay, which also sees what compaction dropped and what a binary patch hides."""
    rejected, tainted = [], set()
    for entry in overlay.transactions.all():
        if entry.payload in traces.blobs or _was_sent(secret, entry):
            tainted.add(entry)
        if entry.refusal:
            rejected.append(entry)
    # A damaged change must not stand in the way of a purge; `audit verify` reports it.
    with contextlib.suppress(Broken):
        for step in steps(overlay):
            made = [file.content for file in (step.written or {}).values() if file]
            was_stored = any(head.blob in traces.blobs for head in step.heads)
            if step.entry in tainted or was_stored or any(map(secret.is_in, made + [f.content for f in step.read])):
                tainted.add(step.entry)
                traces.blobs.update(sha256_of(content) for content in made if secret.is_in(content))
                traces.to_keep += [content for content in made if not secret.is_in(content)]
    if tainted:
        traces.transactions[overlay.pk] = sorted(entry.pk for entry in tainted)
        traces.blobs.update(entry.payload for entry in tainted)
        # A refusal quotes files in part, and a part of the secret cannot be searched for.
        traces.blobs.update(entry.outcome for entry in [*tainted, *rejected] if entry.outcome)


def _was_sent(secret: Secret, entry: Transaction) -> bool:
    with contextlib.suppress(Gone, ValueError):
        return any(map(secret.is_in, _readings(log.read_document(entry.payload))))
    return False


def _readings(payload: Any) -> Iterator[bytes]:
    """Every string of a payload, and what it says if it is base64."""
    pending = [payload]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += [*value, *value.values()]
        elif isinstance(value, list):
            pending += value
        elif isinstance(value, str):
            yield value.encode(errors="replace")
            with contextlib.suppress(ValueError):
                yield base64.b64decode("".join(value.split()), validate=True)


def purge_blobs(secret: Secret, found: Traces, by: str, reason: str) -> tuple[Traces, list[int]]:
    """Remove what `found` holds and what came since. Also returns the open overlays whose files were rewritten.

    Call it within a database transaction. No change can be edited until that ends.
    """
    with connection.cursor() as cursor:
        cursor.execute("LOCK TABLE ledger_overlay IN EXCLUSIVE MODE")
    newer = Transaction.objects.filter(pk__gt=found.through).values_list("overlay", flat=True)
    overlays = list(Overlay.objects.filter(pk__in={*found.transactions, *newer}).order_by("pk"))
    traces = Traces(set(found.blobs))
    rewritten = [overlay.pk for overlay in overlays if overlay.is_open and _rewrite_heads(overlay, secret)]
    for overlay in overlays:
        _trace_overlay(traces, overlay, secret)
    _leave_markers(traces, by, reason)
    for overlay in overlays:
        if numbers := traces.transactions.get(overlay.pk):
            record(
                "purged",
                by,
                repository=overlay.repository.name,
                change=overlay.pk,
                on=overlay.base,
                transactions=numbers,
            )
    return traces, rewritten


def _leave_markers(traces: Traces, by: str, reason: str) -> None:
    store_blobs(traces.to_keep)
    Blob.objects.filter(pk__in=traces.blobs).delete()
    Purged.objects.bulk_create([Purged(sha256=sha256) for sha256 in sorted(traces.blobs)], ignore_conflicts=True)
    record("secret_purged", by, reason=reason, blobs=sorted(traces.blobs))


def _rewrite_heads(overlay: Overlay, secret: Secret) -> bool:
    operations: list[dict[str, Any]] = []
    for target in overlay.targets.exclude(blob=None).order_by("path"):
        [(_, content)] = read_blobs([target.blob or ""])
        if content and secret.is_in(content):
            clean = base64.b64encode(secret.removed_from(content)).decode()
            what = {"op": "delete_file"} if target.mode == SYMLINK else {"op": "modify_file", "base64": clean}
            operations.append({"path": target.path, "expected_target_version": target.version, **what})
    if operations and (refusal := commit(None, overlay, Proposal("Remove a purged secret", operations)).refusal):
        raise refusal
    return bool(operations)


def first_unrecorded_marker() -> str | None:
    """Replay accepts a marker in place of a blob, so each must come from a purge that the trail records."""
    markers = set(Purged.objects.values_list("pk", flat=True))
    for data in Event.objects.filter(chain=chain_name("", None), kind="secret_purged").values_list("data", flat=True):
        markers -= set(data["blobs"])
    return f"server: the trail records no purge of blob {min(markers)}" if markers else None
