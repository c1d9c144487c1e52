"""Finding changes."""

from django.db.models import QuerySet

from patchdiff.accounts.access import Actor, sees, visible
from patchdiff.compiled import compiled_first
from patchdiff.errors import NotFound
from review.changes.models import Change

RELATED = ("overlay__repository", "author", "revision")

_change = compiled_first(lambda number: Change.objects.select_related(*RELATED).filter(pk=number))


def visible_changes(actor: Actor) -> QuerySet[Change]:
    return Change.objects.select_related(*RELATED).filter(visible(actor, "overlay__repository"))


def change_numbered(actor: Actor, number: int) -> Change:
    if (change := _change(number)) and sees(actor, change.overlay.repository_id):
        return change
    advice = "Use the `id` that you got when the change was opened."
    raise NotFound("change_not_found", f"There is no change {number}.", advice)
