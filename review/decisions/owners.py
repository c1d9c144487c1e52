"""The policy that keeps a person from approving the work of their own agents."""

from django.db.models import Exists, OuterRef, Q

from patchdiff.accounts.access import Actor
from patchdiff.errors import Forbidden
from patchdiff.ledger.models import Repository, Transaction
from review.changes.models import Change, Revision
from review.plans.models import PlanVersion
from review.policy import policy_from


def bars_owners(repository: Repository) -> bool:
    return not policy_from(repository.policy).owner_may_approve


def by_agents_of(actor: Actor) -> Q:
    """A filter for the changes that one of the actor's agents opened, edited, planned or submitted."""
    change, owner = OuterRef("pk"), actor.account
    return Q(
        Q(author__owner=owner)
        | Exists(Transaction.objects.filter(overlay=change, actor__owner=owner, refusal=""))
        | Exists(PlanVersion.objects.filter(change=change, author__owner=owner))
        | Exists(Revision.objects.filter(change=change, submitted_by__owner=owner))
    )


def is_barred_owner(actor: Actor, change: Change) -> bool:
    return bars_owners(change.repository) and Change.objects.filter(by_agents_of(actor), pk=change.pk).exists()


def require_not_owner(actor: Actor, change: Change) -> None:
    if is_barred_owner(actor, change):
        message = "Your agent worked on this change, and policy bars an agent's owner from approving."
        raise Forbidden("own_agent", message, "Ask another reviewer.")
