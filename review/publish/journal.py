"""Taking turns on a repository, and the journal that makes a publication all or nothing."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import msgspec
from django.db import transaction

from patchdiff.advisory import advisory_lock
from patchdiff.ledger.models import Repository
from patchdiff.server.locks import lock
from patchdiff.trail.chain import SERVER
from review.changes.states import note
from review.publish import workspace
from review.publish.branches import create_branch, remove_branch
from review.publish.models import Journal, Mode, Publication


@contextlib.contextmanager
def turn(repository: Repository, *, wait: bool = True) -> Iterator[bool]:
    """Yields whether it is ours. It spans transactions, comes before any change's lock, and ends with the process."""
    # A restart of PostgreSQL frees its lock while the holder still writes files, which the sweep would then undo.
    with (
        lock(f"publication-{repository.pk}", wait=wait) as has_file,
        advisory_lock(b"publ", repository.pk, wait=wait) if has_file else contextlib.nullcontext(False) as is_ours,
    ):
        yield is_ours


def carry_out(journal: Journal) -> None:
    """The journal is committed. The caller records the publication in the same transaction, and then calls `close`."""
    root = Path(journal.repository.path)
    if journal.mode == Mode.BRANCH:
        create_branch(root, **journal.work)
    else:
        workspace.write(root, msgspec.convert(journal.work, workspace.Work))


def close(repository: Repository, *, was_interrupted: bool = True) -> None:
    """Finish or undo what the journal holds, if anything. The caller has the repository's turn."""
    journal = Journal.objects.filter(repository=repository).first()
    if journal is None:
        return
    root, kept = Path(repository.path), []
    is_published = Publication.objects.filter(revision=journal.revision_id).exists()
    if journal.mode == Mode.WORKSPACE:
        settle = workspace.finish if is_published else workspace.undo
        kept = settle(root, msgspec.convert(journal.work, workspace.Work))
    elif not is_published:
        remove_branch(root, **journal.work)
    with transaction.atomic():
        change = journal.revision.change
        journal.delete()
        if was_interrupted:
            note(change, "publication_recovered", SERVER, outcome="finished" if is_published else "undone")
        for path in kept:
            note(change, "edit_kept", SERVER, path=path)
