"""Who may do what. Pages and REST both come here, through the actions that they call."""

import re
from dataclasses import dataclass

from django.db.models import Q

from patchdiff.accounts.models import Account, Grant, Role, Token
from patchdiff.errors import Forbidden

RANKS = {Role.AGENT.value: 1, Role.REVIEWER.value: 2, Role.LEAD.value: 3}
# What a token that is limited to editing may call, besides reading. A new route is closed to it until it stands here.
EDITING_ROUTES = re.compile(
    r"api/v1/repos/<[^/]+>/(changes|context|manifests|plan/draft)"
    r"|api/v1/(repos|changes)/<[^/]+>/connections"
    r"|api/v1/changes/<[^/]+>/(transactions(/<[^/]+>/undo)?|observations|bundles|checkpoints|fixes|test-runs"
    r"|context|manifests|receipts|hypotheses"
    r"|plan/draft|dead-ends|ambiguities|threads(/<[^/]+>/comments)?|comments/<[^/]+>(/apply)?)"
)


@dataclass(frozen=True)
class Actor:
    account: Account
    grants: tuple[Grant, ...]
    # None for a person who signed in by link.
    token: Token | None = None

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


def require_within_token(token: Token, method: str, route: str) -> None:
    if token.edit_only and method not in ("GET", "HEAD", "OPTIONS") and not EDITING_ROUTES.fullmatch(route):
        advice = "Finish your edits and report to the agent that gave you the work: it plans and submits."
        raise Forbidden("edit_only", "This token is limited to editing.", advice)


def leads_anything(actor: Actor) -> bool:
    return any(grant.role == Role.LEAD for grant in actor.grants)


def may_manage(actor: Actor, account: Account) -> bool:
    """Whether the actor leads wherever the account has a role, and so gains nothing by acting as it."""
    scopes = [grant.repository_id for grant in account.grants.all()] or [None]
    return all(may(actor, Role.LEAD, scope) for scope in scopes)


def may_revoke(actor: Actor, token: Token) -> bool:
    account, scope = token.grant.account, token.grant.repository_id
    is_own = actor.account.pk in (account.pk, account.owner_id)
    return may(actor, Role.REVIEWER if is_own else Role.LEAD, scope)


def sees(actor: Actor, repository_id: int) -> bool:
    return may(actor, Role.AGENT, repository_id)


def visible(actor: Actor, repository_field: str) -> Q:
    """A filter for the rows that belong to the actor's repositories."""
    repositories = {grant.repository_id for grant in actor.grants}
    return Q() if None in repositories else Q(**{f"{repository_field}__in": repositories})
