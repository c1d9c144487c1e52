"""Bringing the index up to date with a repository or a change."""

import contextlib
import time
from datetime import timedelta
from typing import Any

from django.utils import timezone

from index.languages.registry import extractor_version
from index.models import BlobFacts, Update
from index.store.catalogue import Catalogue, derive_catalogue, source_keys
from index.store.parse import parse_blob
from index.store.rows import Ahead, Progress, parse_and_store, summaries
from index.store.view import Index, forget_indexes, index_of
from index.workers import warm_up
from patchdiff.advisory import advisory_lock
from patchdiff.errors import Conflict, Refusal
from patchdiff.ledger.models import Overlay, Repository
from patchdiff.ledger.overlays import freeze
from patchdiff.ledger.repositories import rescan
from patchdiff.ledger.snapshots import EMPTY, difference, manifest

PROGRESS_SECONDS = 0.5
# An update that has been silent for this long died with its process.
SILENCE = timedelta(seconds=60)
REBUILD_LOCK = b"rebl"


def repository_index(repository: Repository, *, refresh: bool = False) -> Index:
    """Of the working tree as last scanned, or with `refresh` as it is now."""
    run = _Run(repository)
    if refresh:
        rescan(repository)
    index = index_of(repository.snapshot, run.progress)
    if run.has_parsed:
        run.end()
    warm_up(parse_blob)
    return index


def overlay_index(overlay: Overlay) -> Index:
    """Of a change's files as they are now. A revision has its own snapshot, for `index_of`."""
    return index_of(freeze(overlay))


def update(repository: Repository, progress: Progress | None = None, ahead: Ahead | None = None) -> None:
    """Store the facts of the repository's snapshot, for a process that will not ask about them itself."""
    run = _Run(repository, progress)
    current = Update.objects.filter(pk=repository.pk, version=extractor_version())
    indexed = current.values_list("snapshot", flat=True).first()
    if indexed != repository.snapshot:
        if not indexed:
            run.begin()
            BlobFacts.objects.exclude(version=extractor_version()).delete()
        changes = {path: after for path, (_, after) in difference(indexed or EMPTY, repository.snapshot).items()}
        summaries(set(source_keys(changes).values()), run.progress, ahead)
        run.end()


def rebuild(repository: Repository) -> dict[str, Any]:
    """Parse every file again, and compare the outcome with what the updates had led to.

    Any role may: it changes nothing unless the two differ, queries go on meanwhile, and only one runs at a time.
    """
    with advisory_lock(REBUILD_LOCK, repository.pk, wait=False) as is_ours:
        if not is_ours:
            message = f"The index of {repository.name} is being rebuilt already."
            raise Conflict("rebuild_running", message, "Wait for that to end. Queries are answered meanwhile.")
        before = repository_index(repository, refresh=True).catalogue.digest
        run = _Run(repository)
        parse_and_store(set(source_keys(manifest(repository.snapshot)).values()), run.progress)
        catalogue = derive_catalogue(Catalogue(), repository.snapshot)
    if catalogue.digest != before:
        forget_indexes()
    return {
        "snapshot": catalogue.snapshot,
        "digest": catalogue.digest,
        "previous_digest": before,
        "files": len(catalogue.sources),
        "seconds": run.end(),
    }


def status(repository: Repository) -> dict[str, Any]:
    """How far the index has come. This never waits for it, so a page can poll it."""
    latest = Update.objects.filter(pk=repository.pk).first() or Update()
    is_running = latest.progressed_at is not None and timezone.now() - latest.progressed_at < SILENCE
    return {
        "state": "indexing" if is_running else "ready" if latest.version == extractor_version() else "waiting",
        "snapshot": repository.snapshot,
        "done": latest.done if is_running else 0,
        "total": latest.total if is_running else 0,
        "scanned_at": repository.scanned_at,
        "updated_at": latest.ended_at,
        "update_seconds": latest.seconds,
    }


def is_from_older_extractors(repository: Repository) -> bool:
    return Update.objects.filter(pk=repository.pk).exclude(snapshot="").exclude(version=extractor_version()).exists()


def being_added() -> set[int]:
    """The repositories whose first update is running."""
    running = Update.objects.filter(snapshot="", progressed_at__gt=timezone.now() - SILENCE)
    return set(running.values_list("pk", flat=True))


def freshness(repository: Repository, snapshot: str | None, path: str) -> dict[str, Any]:
    """How far `snapshot` is behind the working tree under `path`. A change, which never follows it, passes None."""
    seconds = round((timezone.now() - repository.scanned_at).total_seconds(), 1)
    files = None
    # A checkout that is gone or unreadable leaves the count unknown.
    with contextlib.suppress(Refusal):
        if snapshot:
            differing = difference(snapshot, rescan(repository))
            files = sum(not path or f"{other}/".startswith(f"{path}/") for other in differing)
    staleness = {"files": files, "seconds_since_scan": seconds}
    return {"staleness": staleness, "update_seconds": status(repository)["update_seconds"]}


class _Run:
    """Writes an update's progress where other processes can read it."""

    def __init__(self, repository: Repository, also: Progress | None = None) -> None:
        self.repository, self.also = repository, also
        self.started = self.written = time.monotonic()
        self.has_parsed = False

    def begin(self) -> None:
        self._write(progressed_at=timezone.now())

    def progress(self, done: int, total: int) -> None:
        self.has_parsed = True
        if self.also:
            self.also(done, total)
        if time.monotonic() - self.written > PROGRESS_SECONDS:
            self._write(done=done, total=total, progressed_at=timezone.now())

    def end(self) -> float:
        seconds = round(time.monotonic() - self.started, 3)
        indexed = {"snapshot": self.repository.snapshot, "version": extractor_version()}
        self._write(**indexed, seconds=seconds, ended_at=timezone.now(), progressed_at=None)
        return seconds

    def _write(self, **fields: Any) -> None:
        row = Update(repository=self.repository, **fields)
        Update.objects.bulk_create(
            [row], update_conflicts=True, update_fields=list(fields), unique_fields=["repository"]
        )
        self.written = time.monotonic()
