"""Recording which lines the server gave to whom, and finding them again after edits."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple

from django.db import connection
from django.db.models import QuerySet

from patchdiff.accounts.access import Actor
from patchdiff.edits.lines import differences
from patchdiff.ledger.blobs import read_blobs
from patchdiff.ledger.models import Overlay, Target
from patchdiff.ledger.snapshots import entry_at
from review.changes.models import Change
from review.context.models import Kind, Reading, Receipt
from review.context.pruning import numbers_in, ranges_of
from review.context.sources import lines_of

Ranges = Sequence[Sequence[int]]

# A pack of the repository counts for a change that its reader opens within this time.
JUST_BEFORE = timedelta(hours=1)
# One statement, which does not wait for the disk: a crash can cost the last moment's readings, and never an edit.
INSERT = """
INSERT INTO context_reading (change_id, account_id, path, blob, first_line, last_line)
SELECT %s, %s, seen.* FROM unnest(%s::text[], %s::text[], %s::int[], %s::int[]) seen,
    (SELECT set_config('synchronous_commit', 'off', true)) setting
ON CONFLICT DO NOTHING
"""


class Served(NamedTuple):
    path: str
    blob: str
    ranges: Ranges
    # Where the file is in the base, if it was moved.
    moved_from: str = ""
    # Spares a query, if the caller has it.
    content: bytes | None = None


def note_read(actor: Actor, overlay: Overlay, target: Target, content: bytes, ranges: Ranges) -> None:
    note_served(actor, overlay, [Served(target.path, target.blob or "", ranges, target.moved_from, content)])


def note_served(actor: Actor, overlay: Overlay, files: Iterable[Served]) -> None:
    """Outside any database transaction, whose commit it would weaken."""
    rows = []
    for file in files if overlay.is_open else ():
        path, ranges = file.moved_from or file.path, file.ranges
        if (base := entry_at(overlay.base, path)) is None or not _is_storable(path):
            continue
        if base.blob != file.blob:
            contents = dict(read_blobs([base.blob] if file.content is not None else [base.blob, file.blob]))
            shown = contents.get(file.blob, file.content)
            ranges = ranges_of(carried(numbers_in(ranges), lines_of(shown) or [], lines_of(contents[base.blob]) or []))
        rows += [(path, base.blob, first, last) for first, last in ranges]
    if rows:
        with connection.cursor() as cursor:
            cursor.execute(INSERT, [overlay.pk, actor.account.pk, *map(list, zip(*rows, strict=True))])


def _is_storable(path: str) -> bool:
    """A file whose name is not UTF-8 cannot be edited either."""
    return path.isascii() or path.encode(errors="replace").decode() == path


def lines_within(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """The lines of `text[start:end]`. One that is cut counts if half of it is there, so paging misses none."""
    if start >= end:
        return []
    first = text.count("\n", 0, start) + 1
    last = first + text.count("\n", start, end - 1)

    def is_mostly_there(place: int) -> bool:
        begin = text.rfind("\n", 0, place) + 1
        stop = text.find("\n", place) + 1 or len(text)
        return 2 * (min(stop, end) - max(begin, start)) >= stop - begin

    first, last = first + (not is_mostly_there(start)), last - (not is_mostly_there(end - 1))
    return [(first, last)] if first <= last else []


def carried(numbers: Collection[int], old: Sequence[str], new: Sequence[str]) -> set[int]:
    """Where those lines of `old` are in `new`, if they are still there unchanged."""
    found: set[int] = set()
    at = shift = 0
    for old_start, old_end, _, new_end in [*differences(old, new), (len(old), 0, 0, 0)]:
        found.update(number + shift for number in range(at + 1, old_start + 1) if number in numbers)
        at, shift = old_end, new_end - old_end
    return found


def earlier_receipts(change: Change) -> QuerySet[Receipt]:
    """Those that its author took of the repository just before opening it."""
    span = (change.created_at - JUST_BEFORE, change.created_at)
    return Receipt.objects.filter(
        repository=change.repository, change=None, account=change.author_id, created_at__range=span
    )


class Seen:
    """What was served in one change."""

    def __init__(self, change: Change, paths: Collection[str] | None = None) -> None:
        """With `paths`, only of those files of the base."""
        # From a path, by account and blob, to ranges of lines.
        self._files = defaultdict[str, defaultdict[tuple[int, str], list[Sequence[int]]]](lambda: defaultdict(list))
        rows = Reading.objects.filter(change=change)
        rows = rows if paths is None else rows.filter(path__in=paths)
        for path, account, blob, *lines in rows.values_list("path", "account", "blob", "first_line", "last_line"):
            self._files[path][account, blob].append(lines)
        for document in earlier_receipts(change).exclude(kind=Kind.CLAIM).values_list("document", flat=True):
            for file in document["files"]:
                if not file["repository"]:
                    self._files[file["path"]][change.author_id, file["sha256"]] += file["ranges"]

    @property
    def readers(self) -> set[int]:
        return {account for readings in self._files.values() for account, _ in readings}

    def paths(self, accounts: Collection[int]) -> set[str]:
        return {path for path, readings in self._files.items() if any(key[0] in accounts for key in readings)}

    def lines(self, path: str, blob: str, accounts: Collection[int]) -> set[int]:
        """As lines of `blob`. They may have been read in another version of the file, as before a rebase."""
        by_blob = defaultdict[str, set[int]](set)
        for (account, read), ranges in self._files.get(path, {}).items():
            if account in accounts:
                by_blob[read] |= numbers_in(ranges)
        seen = by_blob.pop(blob, set())
        if by_blob:
            texts = {name: lines_of(content) or [] for name, content in read_blobs([blob, *by_blob])}
            seen = seen.union(*(carried(numbers, texts[read], texts[blob]) for read, numbers in by_blob.items()))
        return seen
