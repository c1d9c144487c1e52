"""Which lines were written for which capability, from the ledger's transactions."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from patchdiff.ledger.blobs import read_blobs
from patchdiff.ledger.models import Overlay, TargetVersion
from patchdiff.ledger.overlays import ChangedFile
from patchdiff.ledger.replay import steps
from patchdiff.ledger.snapshots import entry_at
from review.diff.files import text_lines
from review.plans.hunks import Tags, tags_of


class _Edit(NamedTuple):
    transaction: int
    capability: str
    blob: str | None
    base: str


def tags_in(overlay: Overlay, base: str, files: list[ChangedFile]) -> dict[str, Tags]:
    """By path. `files` may be those of an earlier revision."""
    if not overlay.transactions.filter(refusal="").exclude(capability="").exists():
        return {}
    rows = TargetVersion.objects.filter(transaction__overlay=overlay).order_by("transaction")
    by_path: dict[str, dict[int, _Edit]] = defaultdict(dict)
    columns = ("target__path", "version", "transaction", "transaction__capability", "blob", "transaction__base")
    for path, version, *edit in rows.values_list(*columns):
        by_path[path][version] = _Edit(*edit)
    edits = {file: _edits_of(file, base, by_path) for file in files}
    edits = {file: found for file, found in edits.items() if any(edit.capability for edit in found)}
    wanted = {edit.blob for found in edits.values() for edit in found} | {f.before and f.before.blob for f in edits}
    contents = _contents(overlay, {blob for blob in wanted if blob})

    def lines(blob: str | None) -> list[str]:
        return text_lines(contents.get(blob or "") or b"")

    return {
        file.path: tags_of(lines(file.before and file.before.blob), [(e.capability, lines(e.blob)) for e in found])
        for file, found in edits.items()
    }


def _edits_of(file: ChangedFile, base: str, by_path: dict[str, dict[int, _Edit]]) -> list[_Edit]:
    """Under its old name and its new one. Of several in a row for one capability, only the last matters."""
    edits = [edit for version, edit in by_path[file.path].items() if version <= file.version]
    if edits and file.old_path != file.path:
        edits[:0] = [old for old in by_path[file.old_path].values() if old.transaction < edits[0].transaction]
    # Edits on an earlier base still count if the file was the same there.
    edits = [edit for edit in edits if edit.base == base or entry_at(edit.base, file.old_path) == file.before]
    return [edit for edit, later in pairwise(edits) if edit.capability != later.capability] + edits[-1:]


def _contents(overlay: Overlay, blobs: set[str]) -> dict[str, bytes | None]:
    contents = dict(read_blobs(blobs))
    if overlay.compacted and None in contents.values():
        for step in steps(overlay):
            for head in step.heads:
                if head.blob in blobs and step.written and (file := step.written.get(head.path)):
                    contents[head.blob or ""] = file.content
    return contents
