"""A stored change, in the form in which the checks read it."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

from index.queries.search import search
from index.store.view import Index, index_of, query
from patchdiff.ledger.blobs import read_blobs
from patchdiff.ledger.overlays import ChangedFile
from review.checks.plan import Plan
from review.checks.view import ChangeView, FileChange, Hits, Version
from review.policy import Policy

T = TypeVar("T")
MAX_HITS = 500


def with_view(
    work: Callable[[ChangeView], T],
    base: str,
    snapshot: str,
    files: list[ChangedFile],
    policy: Policy,
    plan: Plan | None = None,
    deadline: float = math.inf,
    **more: Any,
) -> T:
    """The view holds the locks of both indexes, so it is good only while `work` runs."""
    before, after = index_of(base), index_of(snapshot)
    before.read_ahead(file.old_path for file in files)
    after.read_ahead(file.path for file in files)
    changed = [file_change(before, after, file) for file in files]
    _read_contents(files, changed)
    view = ChangeView(
        before=before,
        after=after,
        files=changed,
        search=lambda text: _search(after, text),
        policy=policy,
        plan=plan,
        deadline=deadline,
        mentions=after.catalogue.mentioning,
        **more,
    )
    # In one order, since a revert has the same two snapshots the other way round.
    first, second = sorted((before, after), key=lambda index: index.snapshot)
    return query(lambda _: query(lambda _: work(view))(second))(first)


def file_change(before: Index, after: Index, file: ChangedFile) -> FileChange:
    return FileChange(
        Version(before, file.old_path, file.before.mode if file.before else ""),
        Version(after, file.path, file.after.mode if file.after else ""),
    )


def _read_contents(files: list[ChangedFile], changed: list[FileChange]) -> None:
    """Together, since one by one they take four round trips a file."""
    sides = [
        (version, entry.blob)
        for file, change in zip(files, changed, strict=True)
        for version, entry in ((change.old, file.before), (change.new, file.after))
        if entry and version.is_file
    ]
    contents = dict(read_blobs(blob for _, blob in sides))
    for version, blob in sides:
        version.content = contents[blob] or b""


def _search(index: Index, text: str) -> Hits:
    hits = search(index, text, limit=MAX_HITS)
    return Hits([(hit.path, hit.line, hit.text) for hit in hits.found], hits.cut)
