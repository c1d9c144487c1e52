"""The policy's refusal of edits to lines that their writer never read."""

from patchdiff.edits.apply import Outcome
from patchdiff.errors import Refusal
from patchdiff.ledger.heads import Heads
from patchdiff.ledger.overlays import file_of
from patchdiff.ledger.snapshots import entry_at
from review.changes.models import Change
from review.context.pruning import ranges_of, spelt
from review.context.readings import Seen, carried
from review.context.sight import edited_unread
from review.context.sources import lines_of

MAX_RANGES = 20


def refuse_unread(tree: Heads, outcome: Outcome) -> None:
    """Lines that the change itself wrote may always be edited, and so may what the server edits."""
    if tree.writer is None or not tree.overlay.repository.policy.get("refuse_unread_edits"):
        return
    moved = set(outcome.moved_from.values())
    sources = {
        path: outcome.moved_from.get(path, path) for path, file in outcome.files.items() if file or path not in moved
    }
    origins = {path: _origin(tree, source) for path, source in sources.items()}
    seen = Seen(Change.objects.get(pk=tree.overlay.pk), set(origins.values()))
    for path, source in sources.items():
        entry, before, after = entry_at(tree.base, origins[path]), tree.file(source), outcome.files[path]
        if not (entry and before and (original := file_of(entry, origins[path]))):
            continue
        base, old, new = (lines_of(file.content) or [] if file else [] for file in (original, before, after))
        unread = set(range(1, len(base) + 1)) - seen.lines(origins[path], entry.blob, [tree.writer])
        known = set(range(1, len(old) + 1)) - carried(unread, base, old)
        if new != base and (ranges := ranges_of(edited_unread(old, new, known))[:MAX_RANGES]):
            raise Refusal(
                "lines_unread",
                f"The edit touches lines of {source} that you have not read: {spelt(ranges)}.",
                "Read those lines in this change, then send the edit again with a new `client_request_id`.",
                path=source,
                ranges=ranges,
            )


def _origin(tree: Heads, path: str) -> str:
    head = None if tree.reset else tree.heads.get(path)
    return (head and head.moved_from) or path
