"""Accounts and the secrets that stand for them: tokens and one-time sign-in links. Only hashes are stored."""

import re
import secrets
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from patchdiff.accounts.access import Actor
from patchdiff.accounts.models import Account, Grant, Role, SignInLink, Token
from patchdiff.canonical import sha256_of
from patchdiff.compiled import compiled_first
from patchdiff.errors import Conflict, Malformed, NotFound, Unauthenticated
from patchdiff.ledger.models import Repository
from patchdiff.trail.chain import record

NAME = re.compile(r"\w[\w.@+ -]{0,63}")
LINK_LIFETIME = timedelta(hours=24)
MAX_DAYS = 3650

_token_hashed = compiled_first(lambda digest: Token.objects.select_related("grant__account").filter(hash=digest))
_token_numbered = compiled_first(
    lambda number: Token.objects.select_related("grant__account", "grant__repository").filter(pk=number)
)


def _hash(secret: str) -> str:
    return sha256_of(secret.encode(errors="replace"))


def note(kind: str, by: str, grant: Grant, **data: Any) -> None:
    """What concerns one repository goes on its chain, where its leads see it."""
    record(kind, by, repository=grant.scope, account=grant.account.name, role=grant.role, **data)


def person_named(name: str) -> Account:
    if NAME.fullmatch(name) and (person := Account.objects.filter(name=name, is_agent=False).first()):
        return person
    advice = "Invite them on the Team page, or with `patchdiff token create NAME --role reviewer`."
    raise NotFound("account_not_found", f"There is no person {name[:80]!r}.", advice)


@transaction.atomic
def grant_role(name: str, role: Role, repository: Repository | None, by: str) -> Grant:
    if not NAME.fullmatch(name):
        advice = "Use up to 64 letters, digits, spaces and . _ @ + -, starting with a letter or digit."
        raise Malformed("name_invalid", f"{name[:80]!r} cannot name an account.", advice)
    is_agent = role == Role.AGENT
    account, _ = Account.objects.get_or_create(name=name, defaults={"is_agent": is_agent, "password": "!"})
    if account.is_agent != is_agent:
        kind = "an agent" if account.is_agent else "a person"
        raise Conflict("name_taken", f"{name} is {kind}, and cannot have the role {role}.", "Choose another name.")
    grant, is_new = Grant.objects.get_or_create(account=account, role=role.value, repository=repository)
    if is_new:
        note("role_granted", by, grant)
    return grant


@transaction.atomic
def set_owner(agent: Account, owner: Account, by: str) -> None:
    if not agent.is_agent:
        raise Conflict("not_an_agent", f"{agent.name} is a person, and has no owner.", "Leave the owner out.")
    if agent.owner_id != owner.pk:
        before, agent.owner = agent.owner, owner
        agent.save(update_fields=["owner"])
        record("owner_changed", by, account=agent.name, owner=owner.name, before=before and before.name)


def adopt_agents(by: str) -> None:
    """An agent for which no owner was named belongs to the first lead, once there is one."""
    if lead := Grant.objects.filter(role=Role.LEAD, repository=None).order_by("pk").first():
        for agent in Account.objects.filter(is_agent=True, owner=None):
            set_owner(agent, lead.account, by)


def expiry_after(days: float | None) -> datetime | None:
    if days is not None and not 0 < days <= MAX_DAYS:
        advice = f"Give up to {MAX_DAYS} days, or none for a token that does not expire."
        raise Malformed("expiry_invalid", f"A token cannot last {days:g} days.", advice)
    return None if days is None else timezone.now() + timedelta(days=days)


@transaction.atomic
def create_token(
    name: str,
    role: Role,
    repository: Repository | None,
    by: str,
    *,
    owner: Account | None = None,
    label: str = "",
    edit_only: bool = False,
    expires_at: datetime | None = None,
) -> str:
    if edit_only and role != Role.AGENT:
        raise Malformed("edit_only_invalid", "Only an agent's token can be limited to editing.", "Use the role agent.")
    grant, secret = grant_role(name, role, repository, by), f"pdt_{secrets.token_urlsafe(32)}"
    token = Token.objects.create(
        grant=grant, hash=_hash(secret), label=label, edit_only=edit_only, expires_at=expires_at
    )
    expiry = expires_at and expires_at.isoformat(timespec="seconds")
    note("token_created", by, grant, token=token.pk, label=label, edit_only=edit_only, expires_at=expiry)
    if owner:
        set_owner(grant.account, owner, by)
    elif grant.account.is_agent:
        adopt_agents(by)
    return secret


def token_numbered(number: int) -> Token | None:
    return _token_numbered(number)


@transaction.atomic
def revoke(token: Token, by: str) -> None:
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        note("token_revoked", by, token.grant, token=token.pk, label=token.label)


def usable_token(secret: str) -> Token:
    token = _token_hashed(_hash(secret)) if secret else None
    if token is None:
        raise Unauthenticated(
            "unauthenticated",
            "The token is not known." if secret else "The request has no token.",
            "Send `Authorization: Bearer TOKEN`. The Team page or `patchdiff token create` makes one.",
        )
    if (status := token.status) != "active":
        message = "The token was revoked." if token.revoked_at else "The token has expired."
        raise Unauthenticated(f"token_{status}", message, "Ask its owner or a lead for a new one. Do not retry.")
    return token


def actor_with(token: Token) -> Actor:
    return Actor(token.grant.account, (token.grant,), token)


def actor_of_token(secret: str) -> Actor | None:
    try:
        return actor_with(usable_token(secret))
    except Unauthenticated:
        return None


@transaction.atomic
def create_sign_in_link(account: Account, by: str, page: str = "sign-in") -> str:
    """The path of a link that signs `account` in once. It replaces the account's earlier links."""
    if account.is_agent:
        raise Conflict("agent_cannot_sign_in", f"{account.name} is an agent.", "Agents use tokens, not the pages.")
    secret = secrets.token_urlsafe(32)
    SignInLink.objects.filter(account=account).delete()
    SignInLink.objects.create(account=account, hash=_hash(secret), expires_at=timezone.now() + LINK_LIFETIME)
    record("sign_in_link_created", by, account=account.name)
    return f"/{page}/{secret}"


@transaction.atomic
def redeem_sign_in_link(secret: str) -> Account | None:
    link = SignInLink.objects.select_for_update().filter(hash=_hash(secret), expires_at__gt=timezone.now()).first()
    if link is None:
        return None
    link.delete()
    return link.account
