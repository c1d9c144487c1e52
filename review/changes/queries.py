"""Finding changes."""

from django.db.models import QuerySet

from patchdiff.accounts.access import Actor, visible
from patchdiff.errors import NotFound
from review.changes.models import Change


def visible_changes(actor: Actor) -> QuerySet[Change]:
    changes = Change.objects.select_related("overlay__repository", "author", "revision")
    return changes.filter(visible(actor, "overlay__repository"))


def change_numbered(actor: Actor, number: int) -> Change:
    try:
        return visible_changes(actor).get(pk=number)
    except Change.DoesNotExist:
        advice = "Use the `id` that you got when the change was opened."
        raise NotFound("change_not_found", f"There is no change {number}.", advice) from None
