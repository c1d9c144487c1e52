"""Collecting what nothing needs: in the ledger, in the index, and on this machine's disk."""

import time
from collections import defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings
from django.db import connection, transaction

from index.models import BlobFacts, Covered
from patchdiff import home
from patchdiff.advisory import advisory_lock
from patchdiff.canonical import storable
from patchdiff.celery import ring
from patchdiff.errors import Conflict
from patchdiff.ledger.collection import find_unused, remove_unused
from patchdiff.ledger.models import Blob, Overlay, Repository, Target
from patchdiff.ledger.snapshots import difference, manifest
from patchdiff.trail.chain import record
from review.collection.caches import collect_caches
from review.verify.models import Recording, Status

COLLECT = "collect"
# Longer than any job holds a snapshot that no row names.
GRACE = timedelta(hours=24)
# They describe blobs, and are no reason to keep one.
DERIVED_TABLES = [BlobFacts._meta.db_table, Covered._meta.db_table]
REMOVE_FACTS = (
    f"DELETE FROM {BlobFacts._meta.db_table} WHERE NOT EXISTS (SELECT FROM {Blob._meta.db_table} WHERE sha256 = blob)"
)


class Collected(NamedTuple):
    blobs: int
    blob_bytes: int
    folders: int
    facts: int
    coverage: int
    cache_entries: int
    cache_bytes: int


def collect(by: str, *, preview: bool = False) -> Collected:
    """Others may write meanwhile. A preview does the same work in the database, and rolls it back."""
    with advisory_lock(b"coll", wait=False) as is_ours:
        if not is_ours:
            raise Conflict("collection_running", "A collection is running already.", "Wait for that to end.")
        with connection.cursor() as cursor:
            # The clock that stamps blobs and leases.
            cursor.execute("SELECT now() - make_interval(secs => %s)", [GRACE.total_seconds()])
            [before] = cursor.fetchone()
        unused = find_unused(before, DERIVED_TABLES)
        stale = _stale_coverage(before)
        with transaction.atomic(), connection.cursor() as cursor:
            coverage, _ = Covered.objects.filter(pk__in=stale, recorded_at__lt=before).delete()
            # Coverage of an earlier version is carried over by comparing the two.
            unused.blobs.difference_update(Covered.objects.values_list("blob", flat=True))
            folders, blobs = remove_unused(unused, before)
            cursor.execute(REMOVE_FACTS)
            counts = {"blobs": len(blobs), "folders": folders, "facts": cursor.rowcount, "coverage": coverage}
            if preview:
                transaction.set_rollback(True)
            elif any(counts.values()):
                record("collected", by, **counts)
        entries, size = collect_caches(preview=preview)
    return Collected(**counts, blob_bytes=sum(blobs.values()), cache_entries=entries, cache_bytes=size)


def _stale_coverage(before: datetime) -> list[int]:
    """Of files that are in no working tree, no open change and no suite's latest recording."""
    rows: dict[int, list[tuple[int, str]]] = defaultdict(list)
    old = Covered.objects.filter(recorded_at__lt=before)
    for repository_id, number, path in old.values_list("repository", "pk", "path"):
        rows[repository_id].append((number, path))
    stale: list[int] = []
    for repository in Repository.objects.filter(pk__in=rows):
        paths = set(map(storable, _paths_in_use(repository)))
        stale += [number for number, path in rows[repository.pk] if path not in paths]
    return stale


def _paths_in_use(repository: Repository) -> set[str]:
    overlays = Overlay.objects.filter(repository=repository, is_open=True)
    recorded = Recording.objects.filter(repository=repository, status=Status.PASSED).order_by("suite", "-pk")
    paths = {
        *manifest(repository.snapshot),
        *Target.objects.filter(overlay__in=overlays).values_list("path", flat=True),
    }
    latest = recorded.distinct("suite").values_list("snapshot", flat=True)
    for snapshot in {*overlays.values_list("base", flat=True), *latest}:
        paths.update(difference(repository.snapshot, snapshot))
    return paths


def ring_due() -> None:
    """A sweep. The time is kept on disk, so that a server which is restarted every day still collects."""
    rung = home.folder("run") / "collected"
    if not rung.exists():
        rung.touch()
    elif 0 < settings.PATCHDIFF_COLLECT_HOURS * 3600 < time.time() - rung.stat().st_mtime:
        rung.touch()
        ring(COLLECT)
