"""Who may do what. Pages and REST both come here, through the actions that they call."""

from dataclasses import dataclass

from django.db.models import Q

from patchdiff.accounts.models import Account, Grant, Role
from patchdiff.errors import Forbidden

RANKS = {Role.AGENT.value: 1, Role.REVIEWER.value: 2, Role.LEAD.value: 3}


@dataclass(frozen=True)
class Actor:
    account: Account
    grants: tuple[Grant, ...]

    @property
    def name(self) -> str:
        return self.account.name


def may(actor: Actor, role: Role, repository_id: int | None) -> bool:
    """Each role includes those below it."""
    return any(
        RANKS[grant.role] >= RANKS[role] and grant.repository_id in (None, repository_id) for grant in actor.grants
    )


def require(actor: Actor, role: Role, repository_id: int | None, to: str) -> None:
    if not may(actor, role, repository_id):
        who = "a lead" if role == Role.LEAD else "a reviewer or a lead"
        raise Forbidden("role_required", f"Only {who} may {to}.", f"Ask {who} to do it.", role=role.value)


def visible(actor: Actor, repository_field: str) -> Q:
    """A filter for the rows that belong to the actor's repositories."""
    repositories = {grant.repository_id for grant in actor.grants}
    return Q() if None in repositories else Q(**{f"{repository_field}__in": repositories})
