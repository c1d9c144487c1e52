"""Undoing a published change, by a new one."""

from django.db import transaction

from patchdiff.accounts.access import Actor
from patchdiff.errors import Conflict
from patchdiff.ledger.models import Overlay
from patchdiff.ledger.overlays import ChangedFile
from review.changes.actions import submit
from review.changes.bases import Base
from review.changes.models import Change
from review.changes.revisions import files_of
from review.changes.states import locked, note
from review.publish.destination import publication_of
from review.publish.merge import merge
from review.publish.rebase import latest_base, put

MAX_TITLE = 290


@transaction.atomic
def revert(actor: Actor, original: Change) -> Change:
    """The inverse, on the files as they are now, submitted.

    Where later edits are in its way, it is left as a draft on the published state, for a rebase to resolve.
    """
    with locked(original):
        publication = publication_of(original)
    if publication is None:
        advice = "Abandon or reject it instead." if original.is_open else "It changed nothing; there is nothing to do."
        raise Conflict("wrong_state", "Only a published change can be reverted.", advice, state=original.state)
    revision = publication.revision
    published = Base(revision.snapshot, publication.commit or original.overlay.base_commit)
    change = _open(actor, original, published, is_stacked=bool(publication.commit))
    inverse = [ChangedFile(file.old_path, file.path, file.after, file.before, 0) for file in files_of(revision)]
    with locked(change):
        base = latest_base(change)
        edits, conflicts = merge(inverse, published.snapshot, base.snapshot, {})
        if conflicts:
            base, edits = published, merge(inverse, published.snapshot, published.snapshot, {}).edits
        if not edits:
            message = "The files no longer hold anything of this change."
            raise Conflict("already_reverted", message, "There is nothing to do.")
        put(change, base, edits, f"Revert change {original.pk}")
        note(original, "revert_opened", actor.name, revert=change.pk)
        if conflicts:
            note(change, "revert_conflicted", actor.name, paths=[conflict["path"] for conflict in conflicts])
        else:
            submit(actor, change)
    return change


def _open(actor: Actor, original: Change, base: Base, *, is_stacked: bool) -> Change:
    overlay = Overlay.objects.create(repository=original.repository, base=base.snapshot, base_commit=base.commit)
    change = Change.objects.create(
        overlay=overlay,
        title=f'Revert "{original.title[:MAX_TITLE]}"',
        requirement=f"Undo change {original.pk}.",
        author=actor.account,
        branch=original.branch,
        parent=original if is_stacked else None,
        reverts=original,
    )
    place = {"base": base.snapshot, "base_commit": base.commit, "branch": change.branch}
    note(change, "change_opened", actor.name, title=change.title, reverts=original.pk, **place)
    return change
