"""Revisions: numbered, frozen states of a change."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

from patchdiff.accounts.models import Account
from patchdiff.canonical import digest_of
from patchdiff.edits.patches.write import write_file_diff
from patchdiff.ledger.checkpoints import add_checkpoint
from patchdiff.ledger.overlays import ChangedFile, changed_files, entries_after, file_of
from patchdiff.ledger.snapshots import Entry, derive
from review.changes.models import Change, Revision, State
from review.plans.models import PlanVersion


def revision_digest(base: str, files: list[ChangedFile], plan: PlanVersion | None) -> str:
    return digest_of({"base": base, "files": entries_after(files), "plan": plan and plan.digest})


def create_revision(
    change: Change, files: list[ChangedFile], by: Account, carried_from: Sequence[int] = ()
) -> Revision:
    base = change.overlay.base
    snapshot = derive(base, entries_after(files))
    # This is what keeps compaction away from the revision's blobs.
    add_checkpoint(by, change.overlay, snapshot)
    return Revision.objects.create(
        change=change,
        number=change.revision.number + 1 if change.revision else 1,
        digest=revision_digest(base, files, change.plan),
        base=base,
        snapshot=snapshot,
        files=[astuple(file) for file in files],
        plan=change.plan,
        carried_from=list(carried_from),
        submitted_by=by,
    )


def files_of(revision: Revision) -> list[ChangedFile]:
    return files_from(revision.files)


def files_from(stored: list[Any]) -> list[ChangedFile]:
    return [
        ChangedFile(path, old_path, before and Entry(*before), after and Entry(*after), version)
        for path, old_path, before, after, version in stored
    ]


def shown_revision(change: Change) -> Revision | None:
    """The revision that stands for the change now: none while it is a draft."""
    return None if change.state == State.DRAFT else change.revision


def file_diff(file: ChangedFile) -> bytes:
    before, after = file_of(file.before, file.old_path), file_of(file.after, file.path)
    return write_file_diff(file.old_path, before, file.path, after)


def git_diff(change: Change) -> bytes:
    return b"".join(map(file_diff, changed_files(change.overlay)))
