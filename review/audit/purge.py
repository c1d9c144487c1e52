"""A lead's purge of a leaked secret: from the ledger, from what review made of it, and from the disk."""

import shutil
from typing import Any, NamedTuple

from django.apps import apps
from django.db import connection, models, transaction

from index.models import BlobFacts
from patchdiff import home
from patchdiff.ledger.models import Blob, Overlay
from patchdiff.ledger.purge import MARKER, Secret, find_traces, paths_with, purge_blobs
from patchdiff.ledger.snapshots import is_stored
from review.changes.actions import back_to_draft
from review.changes.models import Change
from review.changes.states import locked
from review.collection.caches import is_whole_tree

# Prose that may quote a file, and that no hash depends on.
REWRITTEN = {
    "ambiguities.Ambiguity": ("text", "options", "code", "candidates", "message"),
    "changes.Change": ("title", "requirement"),
    "context.Hypothesis": ("statement", "outcome"),
    "context.Receipt": ("document",),
    "conversation.Comment": ("body",),
    "conversation.Thread": ("quote",),
    "decisions.Review": ("message",),
    "loop.Task": ("outcome",),
    "memory.DeadEnd": ("what", "where", "why"),
    "memory.Lesson": ("text",),
    "memory.Stop": ("evidence_needed", "message"),
    "plans.PlanReview": ("message",),
    "plans.PlanVersion": ("document",),
    "plans.StoredAssessment": ("document", "reasons"),
    "proof.StoredProof": ("document",),
    "verify.DraftRun": ("outcome",),
    "verify.Finding": ("key", "message", "next_action", "details"),
    "verify.Recording": ("problem",),
    "verify.Run": ("log", "results", "problem"),
    "verify.Trial": ("summary",),
    "verify.Verification": ("tests", "layers", "not_verified", "selection", "first_failure"),
}


class Purge(NamedTuple):
    blobs: int
    transactions: int
    changes: list[int]
    # Open changes whose base had the secret. They must be sent again on a newer one.
    stale_bases: list[int]
    # Table and column to the number of rows that have the secret now.
    remaining: dict[str, int]

    def as_text(self, *, preview: bool) -> str:
        verb = "Would purge" if preview else "Purged"
        lines = [f"{verb} {self.blobs:,} blobs, from {self.transactions:,} transactions."]
        lines += [f"Change {number} has it in its base: send it again on a newer one." for number in self.stale_bases]
        lines += [f"It is still in {column}, in {rows:,} rows." for column, rows in self.remaining.items()]
        return "\n".join(lines)


def purge(text: str, by: str, reason: str, *, preview: bool = False) -> Purge:
    """The caller has checked that `by` may. It cannot run within a database transaction."""
    secret = Secret(text)
    traces = find_traces(secret)
    if not preview:
        with transaction.atomic():
            traces, rewritten = purge_blobs(secret, traces, by, secret.removed_from(reason.encode()).decode())
            for change in Change.objects.filter(pk__in=rewritten):
                with locked(change):
                    back_to_draft(change, by)
            tables = _rewrite_prose(secret)
            # These are compressed, so no search would find the secret in them.
            if BlobFacts.objects.filter(blob__in=traces.blobs).delete()[0]:
                tables.add(BlobFacts._meta.db_table)
        _wipe({Blob._meta.db_table, *tables})
        _drop_cached_trees(traces.blobs)
    transactions = sum(map(len, traces.transactions.values()))
    stale = _stale_bases(traces.blobs)
    return Purge(len(traces.blobs), transactions, sorted(traces.transactions), stale, _remaining(secret))


def _rewrite_prose(secret: Secret) -> set[str]:
    tables = set()
    for label, columns in REWRITTEN.items():
        table = apps.get_model(label)._meta.db_table
        with connection.cursor() as cursor:
            for column in map(connection.ops.quote_name, columns):
                for text in secret.texts:
                    update = f"UPDATE {table} SET {column} = replace({column}, %s, %s) WHERE strpos({column}, %s) > 0"
                    cursor.execute(update, [text, MARKER, text])
                    if cursor.rowcount:
                        tables.add(table)
    return tables


def _wipe(tables: set[str]) -> None:
    """A deleted row stays in its table's file until that is written anew."""
    with connection.cursor() as cursor:
        for table in sorted(tables):
            cursor.execute(f"VACUUM FULL {table}")


def _drop_cached_trees(purged: set[str]) -> None:
    for tree in list(home.folder("cache", "trees").glob("*/*")):
        # Of a tree whose snapshot was collected, nothing tells what it holds.
        if paths_with(tree.name, purged) if is_stored(tree.name) else is_whole_tree(tree):
            # Renamed first, so that a half-removed tree is never taken for its snapshot.
            shutil.rmtree(tree.rename(tree.with_suffix(".purged")), ignore_errors=True)


def _stale_bases(purged: set[str]) -> list[int]:
    overlays = list(Overlay.objects.filter(is_open=True).order_by("pk").values_list("pk", "base"))
    stale = {base for base in {base for _, base in overlays} if paths_with(base, purged)}
    return [number for number, base in overlays if base in stale]


def _remaining(secret: Secret) -> dict[str, int]:
    """Look in every column of every table, so that a purge never claims more than it did."""
    counts = {}
    for model in apps.get_models():
        for field in model._meta.local_concrete_fields:
            if rows := _rows_with(secret, model._meta.db_table, field):
                counts[f"{model._meta.db_table}.{field.column}"] = rows
    return counts


def _rows_with(secret: Secret, table: str, field: "models.Field[Any, Any]") -> int:
    column = connection.ops.quote_name(field.column or "")
    if isinstance(field, models.TextField | models.CharField | models.JSONField):
        column = f"convert_to({column}::text, 'UTF8')"
    elif not isinstance(field, models.BinaryField):
        return 0
    with connection.cursor() as cursor:
        holds = f"SELECT FROM unnest(%s::bytea[]) spelling WHERE position(spelling IN {column}) > 0"
        cursor.execute(f"SELECT count(*) FROM {table} WHERE EXISTS ({holds})", [list(secret.spellings)])
        return int(cursor.fetchone()[0])
