"""What a person does to the team: invite, take a role away, and hand out and revoke tokens.

No one comes out of these with more than they had. Server commands call `tokens` directly, and may do anything.
"""

from datetime import datetime

from django.db import transaction
from django.db.models import Q, QuerySet

from patchdiff.accounts import tokens
from patchdiff.accounts.access import Actor, may, may_manage, may_revoke, require, visible
from patchdiff.accounts.models import Account, Grant, Role, SignInLink, Token
from patchdiff.errors import Conflict, Forbidden, NotFound
from patchdiff.ledger.models import Repository

RELOAD = "Reload the Team page."


def visible_grants(actor: Actor) -> QuerySet[Grant]:
    """The roles that hold in the actor's repositories."""
    scope = visible(actor, "repository")
    grants = Grant.objects.filter(scope | Q(repository=None) if scope else Q())
    return grants.select_related("account__owner", "repository")


def _where(repository: Repository | None) -> str:
    return repository.name if repository else "every repository"


@transaction.atomic
def invite(actor: Actor, name: str, role: Role, repository: Repository | None) -> str | None:
    """Give the role, and return the path of a sign-in link; None for one who has roles beyond the actor's reach."""
    require(actor, Role.LEAD, repository.pk if repository else None, f"invite people to {_where(repository)}")
    account = tokens.grant_role(name, role, repository, actor.name).account
    # A link of one's own would turn a session that is limited by its token into one that is not.
    gets_link = account != actor.account and may_manage(actor, account)
    return tokens.create_sign_in_link(account, actor.name, "invitation") if gets_link else None


@transaction.atomic
def remove_role(actor: Actor, number: int) -> None:
    """Its tokens go with it, and those of the person's agents, wherever the person is left without a role."""
    # Locked, so that two leads cannot remove each other at the same moment.
    leads = list(Grant.objects.filter(role=Role.LEAD, repository=None).order_by("pk").select_for_update(no_key=True))
    if (grant := visible_grants(actor).filter(pk=number).first()) is None:
        raise NotFound("role_not_found", "There is no such role.", RELOAD)
    require(actor, Role.LEAD, grant.repository_id, f"remove a role in {_where(grant.repository)}")
    if leads == [grant]:
        message = f"{grant.account.name} is the only lead of every repository."
        raise Conflict("last_lead", message, "Make someone else such a lead first.")
    before = Actor(grant.account, (grant,))
    after = Actor(grant.account, tuple(grant.account.grants.exclude(pk=grant.pk)))
    for token in Token.objects.filter(Q(grant=grant) | Q(grant__account__owner=grant.account), revoked_at=None):
        scope = token.grant.repository_id
        if token.grant == grant or (may(before, Role.AGENT, scope) and not may(after, Role.AGENT, scope)):
            tokens.revoke(token, actor.name)
    SignInLink.objects.filter(account=grant.account).delete()
    tokens.note("role_removed", actor.name, grant)
    grant.delete()


def change_owner(actor: Actor, number: int, owner: str) -> None:
    if (grant := visible_grants(actor).filter(account=number).first()) is None:
        raise NotFound("account_not_found", "There is no such agent.", RELOAD)
    if not may_manage(actor, grant.account):
        message = "Only a lead of all the agent's repositories may change its owner."
        raise Forbidden("role_required", message, "Ask such a lead to do it.", role=Role.LEAD.value)
    tokens.set_owner(grant.account, tokens.person_named(owner), actor.name)


@transaction.atomic
def issue_token(
    actor: Actor,
    role: Role,
    repository: Repository | None,
    agent: str = "",
    label: str = "",
    days: int | None = None,
    edit_only: bool = False,
) -> str:
    """For an agent, which becomes the actor's if it is new, or else for the actor. Never for another person."""
    needed = Role.REVIEWER if role == Role.AGENT else role
    require(
        actor,
        needed,
        repository.pk if repository else None,
        f"create a token with the role {role} in {_where(repository)}",
    )
    name, owner = actor.name, None
    if role == Role.AGENT:
        name, known = agent, Account.objects.filter(name=agent).first()
        if known and known.is_agent and known.owner_id != actor.account.pk and not may_manage(actor, known):
            raise Conflict("name_taken", f"{agent} is someone else's agent.", "Give your agent a name of its own.")
        owner = None if known else actor.account
    expires_at = _earliest(tokens.expiry_after(days), actor.token.expires_at if actor.token else None)
    return tokens.create_token(
        name, role, repository, actor.name, owner=owner, label=label, edit_only=edit_only, expires_at=expires_at
    )


def _earliest(*moments: datetime | None) -> datetime | None:
    return min(filter(None, moments), default=None)


def revoke_token(actor: Actor, number: int) -> None:
    token = tokens.token_numbered(number)
    if token is None or not visible_grants(actor).filter(pk=token.grant_id).exists():
        raise NotFound("token_not_found", "There is no such token.", RELOAD)
    if not may_revoke(actor, token):
        message = "Only its owner or a lead of its repositories may revoke a token."
        raise Forbidden("role_required", message, "Ask one of them to do it.", role=Role.LEAD.value)
    tokens.revoke(token, actor.name)
