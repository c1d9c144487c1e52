"""Comparing the working tree with what a revision expects of it."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from patchdiff.edits.files import FOLDER, SYMLINK
from patchdiff.errors import Conflict
from patchdiff.ledger.overlays import entries_after
from patchdiff.ledger.scan import mode_of
from patchdiff.ledger.snapshots import Entry, difference
from review.changes.models import Revision
from review.changes.revisions import files_of
from review.publish.renames import place_of
from review.wording import some


class Step(NamedTuple):
    before: Entry | None
    after: Entry | None


def steps_of(revision: Revision) -> dict[str, Step]:
    return {path: Step(*sides) for path, sides in sorted(difference(revision.base, revision.snapshot).items())}


def drift(paths: list[str], *, branch: str = "", published: int | None = None) -> Conflict:
    """Of the working tree, or of `branch`. `published` is the change that brought the difference, if one did."""
    where = f"The branch {branch}" if branch else "The working tree"
    advice = "Rebase the change, which merges those edits into a new revision."
    if published:
        advice = f"Change {published} was published there. {advice}"
    elif not branch:
        advice += " If they were a mistake, undo them and publish again."
    message = f"{where} has changed since this change's base: {some(paths)}. Nothing was written."
    return Conflict("external_disk_drift", message, advice, paths=paths)


def obstruction(root: Path, path: str) -> str | None:
    """The first folder on the way to `path` that is something else now: a file, or a link that leads anywhere."""
    for parent in reversed(Path(path).parents[:-1]):
        if os.path.lexists(root / parent) and not stat.S_ISDIR((root / parent).lstat().st_mode):
            return str(parent)
    return None


def on_disk(root: Path, path: str) -> Entry | None:
    with place_of(root, path) as place:
        return place.entry() if place else None


def _same_bytes(one: Entry | None, other: Entry | None) -> bool:
    if one is None or other is None:
        return one == other
    return one.blob == other.blob and (one.mode == SYMLINK) == (other.mode == SYMLINK)


def drifted(root: Path, steps: Mapping[str, Step]) -> list[str]:
    """The paths that hold neither the base's bytes nor the approved ones."""
    deleted = {path for path, step in steps.items() if step.after is None}
    paths = []
    for path, step in steps.items():
        found = on_disk(root, path)
        if found and found.mode == FOLDER and (step.after is None or _files_below(root, path) <= deleted):
            # A folder is fine where the change deletes a file, or deletes all that the folder holds.
            found = None
        in_the_way = obstruction(root, path) if step.after else None
        if (found != step.before and not _same_bytes(found, step.after)) or in_the_way not in (None, *deleted):
            paths.append(path)
    return paths


def drifted_in(snapshot: str, revision: Revision) -> list[str]:
    """As `drifted`, but of a scan and without the disk. It misses what git ignores, so it can warn but not clear."""
    if not (moved := difference(revision.base, snapshot)):
        return []
    own = entries_after(files_of(revision))
    return sorted(path for path in own.keys() & moved.keys() if not _same_bytes(moved[path][1], own[path]))


def _files_below(root: Path, path: str) -> set[str]:
    if not (root / path).is_dir():
        return {path}
    return {str(file.relative_to(root)) for file in (root / path).rglob("*") if mode_of(file.lstat())}
