"""Replay: rebuilding an overlay from its base and its log, and checking each step by hash."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db import transaction

from patchdiff.canonical import sha256_of
from patchdiff.edits.apply import Outcome, apply
from patchdiff.edits.files import File
from patchdiff.edits.operations import read_operations
from patchdiff.errors import Conflict, NotFound, Refusal
from patchdiff.ledger import log
from patchdiff.ledger.blobs import read_blob, read_blobs
from patchdiff.ledger.models import Overlay, Target, TargetVersion, Transaction
from patchdiff.ledger.overlays import Head, OverlayTree, entry_for, entry_of, file_of, lock
from patchdiff.ledger.snapshots import Entry, entry_at
from patchdiff.trail.chain import events_of_change


class Broken(Conflict):
    def __init__(self, overlay: Overlay, what: str) -> None:
        advice = "The database was altered or damaged. Tell a lead, who can run `patchdiff audit verify`."
        super().__init__("replay_broken", f"change/{overlay.pk}: {what}", advice)


class Step(NamedTuple):
    entry: Transaction
    heads: list[Head]
    # The files that the transaction looked at, and those that it made. None where a purge keeps it from running.
    read: list[File]
    written: dict[str, File | None] | None


class Replayed(NamedTuple):
    version: int
    file: File | None
    transactions: int
    # Those that could not run again because of a purge; their stored results stood in.
    purged: list[int]


class _ReplayTree(OverlayTree):
    def __init__(self, base: str) -> None:
        super().__init__(base, [])
        self.read: dict[str, File] = {}

    def file(self, path: str) -> File | None:
        if file := super().file(path):
            self.read[path] = file
        return file


def steps(overlay: Overlay, through: int | None = None, after: int = 0) -> Iterator[Step]:
    """Run the accepted transactions again. Those up to `after`, where a checkpoint must stand, are taken as read."""
    tree: _ReplayTree | None = None
    versions: dict[str, int] = {}
    accepted = log.entries(overlay).filter(refusal="")
    for entry in (accepted if through is None else accepted.filter(pk__lte=through)).iterator(500):
        heads = log.heads_of(entry)
        if any(head.version != versions.get(head.path, 0) + 1 for head in heads):
            raise Broken(overlay, f"a version is missing before transaction {entry.pk}")
        try:
            payload = log.read_document(entry.payload) if entry.pk > after else None
            if tree is None or tree.base != entry.base or (payload and payload["reset"]):
                tree = _ReplayTree(entry.base)
            tree.read = {}
            outcome = apply(tree, read_operations(payload["operations"]), versions) if payload else None
        except Refusal as refusal:
            if refusal.code != "content_purged":
                raise Broken(overlay, f"transaction {entry.pk} does not apply: {refusal.message}") from None
            outcome = None
        except (ValueError, KeyError, TypeError):
            raise Broken(overlay, f"the payload of transaction {entry.pk} cannot be read") from None
        assert tree is not None
        if outcome:
            _check(overlay, entry, heads, outcome)
        if entry.pk > after:
            yield Step(entry, heads, list(tree.read.values()), outcome.files if outcome else None)
        for head in heads:
            versions[head.path] = head.version
            tree.put(head.path, entry_of(head), outcome.files.get(head.path) if outcome else None)


def _check(overlay: Overlay, entry: Transaction, heads: list[Head], outcome: Outcome) -> None:
    logged = {head.path: entry_of(head) for head in heads}
    for path in sorted(logged.keys() | outcome.files.keys()):
        # A target that no operation wrote was taken back by a reset.
        made = entry_for(outcome.files[path]) if path in outcome.files else entry_at(entry.base, path)
        if path not in logged or made != logged[path]:
            raise Broken(overlay, f"transaction {entry.pk} does not give the logged content of {path}")


def replay_target(target: Target, version: int) -> Replayed:
    """The target at that version, made from the base by the log's operations rather than read from the store."""
    if version > target.version:
        message, advice = f"{target.path} has no version {version}.", f"Ask for one from 0 to {target.version}."
        raise NotFound("version_not_found", message, advice, path=target.path, current_version=target.version)
    if version == 0:
        return Replayed(0, file_of(entry_of_version(target, 0), target.path), 0, [])
    row = target.versions.get(version=version)
    count, purged, written = 0, [], None
    for step in steps(target.overlay, row.transaction_id):
        count, written = count + 1, step.written
        if written is None:
            purged.append(step.entry.pk)
    file = written[target.path] if written and target.path in written else file_of(entry_of(row), target.path)
    if entry_for(file) != entry_of(row):
        raise Broken(target.overlay, f"the stored content of {target.path} was altered")
    return Replayed(version, file, count, purged)


def entry_of_version(target: Target, version: int) -> Entry | None:
    if version:
        return entry_of(target.versions.get(version=version))
    first = TargetVersion.objects.filter(target=target.pk, version=1).select_related("transaction").first()
    return entry_at(first.transaction.base if first else target.overlay.base, target.path)


def contents_of(overlay: Overlay, hashes: set[str], through: int) -> dict[str, bytes]:
    """From the store, or by one replay where compaction has dropped some. Purged ones are left out."""
    contents = {sha256: content for sha256, content in read_blobs(hashes) if content is not None}
    for step in steps(overlay, through) if len(contents) < len(hashes) else ():
        for head in step.heads:
            if head.blob in hashes and (file := (step.written or {}).get(head.path)):
                contents[head.blob] = file.content
    return contents


def first_replay_break(overlay: Overlay) -> str | None:
    """None if the log is what the trail says, and replaying it gives the overlay's targets as they are stored."""
    with transaction.atomic():
        # Briefly, so that the targets, the log's end and the trail's end are of one moment.
        lock(overlay)
        targets = {target.path: (target.version, entry_of(target)) for target in overlay.targets.all()}
        through = overlay.transactions.order_by("pk").values_list("pk", flat=True).last() or 0
        events = events_of_change(overlay.pk).values_list("number", flat=True).last() or 0
    try:
        _check_log(overlay, through, events)
        heads = (head for step in steps(overlay, through) for head in step.heads)
        replayed = {head.path: (head.version, entry_of(head)) for head in heads}
        for path in sorted(targets.keys() | replayed.keys()):
            if targets.get(path) != replayed.get(path):
                raise Broken(overlay, f"replay does not give the current {path}")
            version, entry = targets[path]
            # A target that has moved on meanwhile may have lost this blob to compaction.
            if entry and not _is_sound(entry.blob) and overlay.targets.filter(path=path, version=version).exists():
                raise Broken(overlay, f"the stored content of {path} is altered or missing")
    except Broken as broken:
        return broken.message
    return None


def _check_log(overlay: Overlay, through: int, events: int) -> None:
    said = events_of_change(overlay.pk).filter(kind__startswith="transaction_", number__lte=events).iterator()
    for entry in log.entries(overlay).filter(pk__lte=through).iterator(500):
        event = next(said, None)
        files = {head.path: [head.version, head.blob, head.mode] for head in log.heads_of(entry)}
        if event:
            # These come from the payload, which a purge may have taken.
            event.data.pop("paths", None)
        if not event or (event.actor, event.kind, event.data) != (entry.by, *log.event_of(entry, files)):
            raise Broken(overlay, f"transaction {entry.pk} is not as the trail records it")
        if not all(_is_sound(sha256) for sha256 in (entry.payload, entry.outcome) if sha256):
            raise Broken(overlay, f"what transaction {entry.pk} sent or was told is altered or missing")
    if event := next(said, None):
        raise Broken(overlay, f"transaction {event.data['transaction']} is missing from the log")


def _is_sound(sha256: str) -> bool:
    try:
        return sha256_of(read_blob(sha256, "")) == sha256
    except Refusal as refusal:
        return refusal.code in ("content_purged", "file_too_large")
