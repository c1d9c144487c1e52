"""What the agent never saw: the lines that it edited, and the callers that it affected, without having read them."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from index.queries.graph import impact
from index.queries.symbols import definition_of
from index.store.view import index_of
from patchdiff.ledger.blobs import read_blobs
from patchdiff.ledger.models import TargetVersion
from patchdiff.ledger.overlays import ChangedFile, freeze
from review.changes.models import Change
from review.checks.view import ChangeView
from review.context.models import Kind, Receipt
from review.context.pruning import ranges_of
from review.context.readings import Seen
from review.context.sources import lines_of
from review.diff.align import readable_differences
from review.impact import outermost
from review.policy import Policy
from review.rounds.comparison import FILES_READ_AT_ONCE, Comparison
from review.verify.reading import with_view

SEEN, UNSEEN, UNKNOWN = "seen", "unseen", "unknown"
SECONDS = 6
NO_READS = "The agent read nothing through the server, so it saw the code by other means, if at all."
PATCHED = "The edit came as a patch, so the agent had this code from elsewhere."
CLAIMED = "A client's own receipt says that it showed this code to the agent."
ELSEWHERE = "The agent also read code by other means."


class FileSight(NamedTuple):
    path: str
    old_path: str
    status: str
    # Lines of the base that were edited and never served.
    ranges: list[tuple[int, int]]
    # Why it is unknown.
    why: str = ""


class CallerSight(NamedTuple):
    symbol: str
    caller: str
    # In the base.
    path: str
    line: int
    resolution: str
    status: str


class Sight(NamedTuple):
    # Of the text files that the base has. Only the callers that were not served are listed.
    files: list[FileSight]
    callers: list[CallerSight]
    callers_seen: int
    # Changed symbols whose callers there was no time for, and changed files of which the index knows nothing.
    symbols_left_out: int
    not_indexed: list[str]
    why_unknown: str

    @property
    def status(self) -> str:
        statuses = {file.status for file in self.files} | {caller.status for caller in self.callers}
        is_unsure = UNKNOWN in statuses or self.symbols_left_out or self.why_unknown == NO_READS
        return UNSEEN if UNSEEN in statuses else UNKNOWN if is_unsure else SEEN


def edited_unread(old: Sequence[str], new: Sequence[str], seen: Collection[int]) -> set[int]:
    """Lines of `old`, but no blank ones. To insert, it is enough to have read the line above or the one below."""
    unread = set()
    for start, end, *_ in readable_differences(old, new):
        if replaced := {at + 1 for at in range(start, end) if old[at].strip()}:
            unread |= {number for number in replaced if number not in seen}
            continue
        above = next((at + 1 for at in range(start - 1, -1, -1) if old[at].strip()), 0)
        below = next((at + 1 for at in range(end, len(old)) if old[at].strip()), 0)
        if (above or below) and above not in seen and below not in seen:
            unread.add(above or below)
    return unread


class _Work:
    """Who wrote each file of a change, what they were served, and the signs that they read elsewhere."""

    def __init__(self, change: Change) -> None:
        self.seen = Seen(change)
        self.editors = defaultdict[str, set[int]](set)
        paths = defaultdict[str, set[str]](set)
        versions = TargetVersion.objects.filter(target__overlay=change.pk, transaction__actor__isnull=False)
        for path, actor, payload in versions.values_list("target__path", "transaction__actor", "transaction__payload"):
            self.editors[path].add(actor)
            paths[payload].add(path)
        self.everyone = {change.author_id}.union(*self.editors.values())
        self.patched = {path for payload, sent in read_blobs(paths) if _is_own_patch(sent) for path in paths[payload]}
        claims = list(Receipt.objects.filter(change=change, kind=Kind.CLAIM).values_list("document", flat=True))
        self.claimed = {file["path"] for claim in claims for file in claim["files"]}

    def why_unknown(self, paths: Collection[str], accounts: set[int]) -> str:
        if not accounts & self.seen.readers:
            return NO_READS
        return PATCHED if self.patched.intersection(paths) else CLAIMED if self.claimed.intersection(paths) else ""


def _is_own_patch(payload: bytes | None) -> bool:
    """Not the server's, as in a rebase. Within a string of canonical JSON every quote is escaped."""
    return payload is not None and b'"op":"patch"' in payload and b'"base":"' not in payload


def sight_of(whole: Comparison) -> Sight:
    work = _Work(whole.change)
    files = list(_files(work, [file for file in whole.whole if file.before and file.before != file.after]))
    why = work.why_unknown((), work.everyone) or (ELSEWHERE if work.patched else "")
    snapshot = whole.revision.snapshot if whole.revision else freeze(whole.change.overlay)
    sight = Sight(files, [], 0, 0, [], why)
    deadline = time.monotonic() + SECONDS
    return with_view(
        lambda view: _with_callers(sight, work, view, whole.base),
        whole.base,
        snapshot,
        whole.whole,
        Policy(),
        None,
        deadline,
    )


def _files(work: _Work, files: list[ChangedFile]) -> Iterator[FileSight]:
    for start in range(0, len(files), FILES_READ_AT_ONCE):
        batch = files[start : start + FILES_READ_AT_ONCE]
        contents = dict(read_blobs(entry.blob for file in batch for entry in (file.before, file.after) if entry))
        for file in batch:
            old, new = (lines_of(contents[entry.blob]) if entry else [] for entry in (file.before, file.after))
            if file.before and old:
                editors = work.editors[file.path] | work.editors[file.old_path] or work.everyone
                unread = edited_unread(old, new or [], work.seen.lines(file.old_path, file.before.blob, editors))
                why = work.why_unknown([file.path, file.old_path], editors) if unread else ""
                status = UNKNOWN if why else UNSEEN if unread else SEEN
                yield FileSight(file.path, file.old_path, status, ranges_of(unread), why)


def _with_callers(sight: Sight, work: _Work, view: ChangeView, base: str) -> Sight:
    """Those outside tests that the base has."""
    index, lines = index_of(base), dict[str, set[int]]()
    own = [file for file in view.files if file.provenance != "test" and file.old.exists]
    symbols = [changed.old_symbol for file in own for changed in outermost(file.definitions) if changed.old_symbol]
    callers, seen, left_out = [], 0, 0
    for symbol in symbols:
        if time.monotonic() > view.deadline:
            left_out += 1
            continue
        for one in impact(index, [symbol], 1).affected:
            path = one.symbol.path
            if one.relation == "import" or index.provenance(path) == "test":
                continue
            if path not in lines:
                lines[path] = work.seen.lines(path, index.catalogue.entries[path].blob, work.everyone)
            if one.line in lines[path]:
                seen += 1
            else:
                status = UNKNOWN if sight.why_unknown or path in work.claimed else UNSEEN
                names = [definition_of(index, each).qualified for each in (symbol, one.symbol)]
                callers.append(CallerSight(names[0], names[1], path, one.line, one.resolution, status))
    callers.sort(key=lambda caller: caller.resolution != "static")
    not_indexed = [file.path for file in own if not file.old.facts]
    return sight._replace(callers=callers, callers_seen=seen, symbols_left_out=left_out, not_indexed=not_indexed)
