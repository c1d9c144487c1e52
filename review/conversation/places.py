"""Where a thread starts, and where its lines are in a later version."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from patchdiff.edits.paths import check_spelling
from patchdiff.errors import Malformed, Refusal
from patchdiff.ledger.blobs import read_blob, read_blobs
from patchdiff.ledger.overlays import ChangedFile
from patchdiff.ledger.snapshots import Entry, entry_at
from review.conversation.models import Thread
from review.diff.align import follow
from review.diff.files import text_lines
from review.rounds.comparison import Comparison

MAX_QUOTED_LINES = 500


class Place(NamedTuple):
    path: str
    line: int | None = None
    end_line: int | None = None
    # The quoted lines were changed or removed.
    is_outdated: bool = False


def anchor_at(
    shown: Comparison, path: str = "", side: str = "new", line: int | None = None, end_line: int | None = None
) -> dict[str, Any]:
    """The fields of a thread that starts on `shown`, which is compared with its base."""
    if (end_line and not line) or (line and not path) or (line and end_line and end_line < line):
        advice = "Give `path`, then `line`, and for a range an `end_line` that is not before it."
        raise Malformed("place_invalid", "The comment's place is incomplete or backwards.", advice)
    if not path:
        return {"revision": shown.revision}
    check_spelling(path)
    origin = next((file.old_path for file in shown.whole if file.path == path), path)
    old, new = entry_at(shown.base, origin), shown.entry(path)
    entry = old if side == "old" else new
    if entry is None and (line or not (old or new)):
        advice = "Check the path. The lines of a deleted file are on the `old` side."
        raise Refusal("path_absent", f"The {side} side has no file {path}.", advice, path=path)
    anchor = {"revision": shown.revision, "path": path, "origin": origin, "side": side}
    if entry is None or line is None:
        return anchor
    lines, end_line = text_lines(read_blob(entry.blob, path)), end_line or line
    if end_line > len(lines) or end_line - line >= MAX_QUOTED_LINES:
        advice = f"Choose up to {MAX_QUOTED_LINES} lines that it has, or leave `line` out to comment on the file."
        raise Refusal("line_absent", f"{path} has {len(lines):,} lines of text on the {side} side.", advice, path=path)
    return anchor | {"blob": entry.blob, "line": line, "end_line": end_line, "quote": lines[line - 1 : end_line]}


def file_of_thread(thread: Thread, shown: Comparison) -> ChangedFile | None:
    """The changed file that the thread is about, under whatever name it has now."""
    renamed = None
    for file in shown.whole:
        if file.path == thread.path:
            return file
        if file.old_path == thread.origin or (file.status == "added" and file.after and file.after.blob == thread.blob):
            renamed = file
    return renamed if renamed and (renamed.old_path == thread.origin or not shown.entry(thread.path)) else None


def places_of(threads: Iterable[Thread], shown: Comparison) -> dict[int, Place]:
    """By thread id, for those that are on a file."""
    found: list[tuple[Thread, str, Entry | None]] = []
    for thread in threads:
        if thread.path:
            file = file_of_thread(thread, shown)
            path, origin = (file.path, file.old_path) if file else (thread.path, thread.origin)
            found.append((thread, path, entry_at(shown.base, origin) if thread.side == "old" else shown.entry(path)))
    pairs = [(thread.blob, entry.blob) for thread, _, entry in found if entry and thread.blob not in ("", entry.blob)]
    lines = {blob: text_lines(content or b"") for blob, content in read_blobs(blob for pair in pairs for blob in pair)}
    places = {}
    for thread, path, entry in found:
        if not (thread.line and thread.end_line) or (entry and entry.blob == thread.blob):
            places[thread.pk] = Place(path, thread.line, thread.end_line)
        elif entry and (now := follow(lines[thread.blob], lines[entry.blob], thread.line, thread.end_line)):
            places[thread.pk] = Place(path, now.start, now.end, not now.is_intact)
        else:
            places[thread.pk] = Place(path, is_outdated=True)
    return places
