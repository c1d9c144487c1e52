"""Finding a change's parent, and where a stacked change stands with it."""

from collections.abc import Iterator

from patchdiff.errors import Malformed, NotFound
from patchdiff.ledger.models import Repository
from patchdiff.trail.chain import events_of_change
from review.changes.blockers import Blocker
from review.changes.models import Change, State


def parent_numbered(repository: Repository, number: int, base_commit: str) -> Change:
    if base_commit:
        advice = "Give either `base_change` or `base_commit`."
        raise Malformed("base_ambiguous", "A change has only one base.", advice)
    if parent := Change.objects.filter(pk=number, overlay__repository=repository).first():
        return parent
    message = f"The repository {repository.name} has no change {number}."
    raise NotFound("change_not_found", message, "Give the `id` of one of its changes as `base_change`.")


def stack_of(change: Change) -> set[int]:
    """The change, with the open ones that it stands on or that stand on it."""
    stacked = Change.objects.filter(overlay__repository=change.repository, overlay__is_open=True).exclude(parent=None)
    parents = dict(stacked.values_list("pk", "parent"))

    def line(number: int | None) -> Iterator[int]:
        while number:
            yield number
            number = parents.get(number)

    return {*line(change.pk), *(other for other in parents if change.pk in line(other))}


def parent_blockers(change: Change) -> list[Blocker]:
    """What a rebase must mend. A parent that is merely still open holds up the publication, but not the approval."""
    if (parent := change.parent) is None:
        return []
    if parent.state in (State.REJECTED, State.ABANDONED):
        return [Blocker("parent_closed", f"Its parent, change {parent.pk}, is {parent.state}: rebase it")]
    last = events_of_change(change.pk).filter(kind__in=("follow_failed", "rebased")).last()
    if last and last.kind == "follow_failed" and parent.revision and parent.revision.snapshot != change.overlay.base:
        return [
            Blocker("parent_moved", f"It could not follow change {parent.pk}: rebase it, and resolve the conflicts")
        ]
    return []
