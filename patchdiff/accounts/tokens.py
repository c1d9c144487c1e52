"""Accounts and the secrets that stand for them: tokens and one-time sign-in links. Only hashes are stored."""

import re
import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from patchdiff.accounts.access import Actor
from patchdiff.accounts.models import Account, Grant, Role, SignInLink, Token
from patchdiff.canonical import sha256_of
from patchdiff.errors import Conflict, Malformed
from patchdiff.ledger.models import Repository
from patchdiff.trail.chain import record

NAME = re.compile(r"\w[\w.@+ -]{0,63}")
LINK_LIFETIME = timedelta(hours=24)


def _hash(secret: str) -> str:
    return sha256_of(secret.encode(errors="replace"))


@transaction.atomic
def grant_role(name: str, role: Role, repository: Repository | None, by: str) -> Grant:
    if not NAME.fullmatch(name):
        advice = "Use up to 64 letters, digits, spaces and . _ @ + -, starting with a letter or digit."
        raise Malformed("name_invalid", f"{name!r} cannot name an account.", advice)
    is_agent = role == Role.AGENT
    account, _ = Account.objects.get_or_create(name=name, defaults={"is_agent": is_agent, "password": "!"})
    if account.is_agent != is_agent:
        kind = "an agent" if account.is_agent else "a person"
        raise Conflict("name_taken", f"{name} is {kind}, and cannot have the role {role}.", "Choose another name.")
    grant, is_new = Grant.objects.get_or_create(account=account, role=role, repository=repository)
    if is_new:
        record("role_granted", by, account=name, role=role.value, scope=repository.name if repository else None)
    return grant


@transaction.atomic
def create_token(name: str, role: Role, repository: Repository | None, by: str) -> str:
    secret = f"pdt_{secrets.token_urlsafe(32)}"
    token = Token.objects.create(grant=grant_role(name, role, repository, by), hash=_hash(secret))
    record("token_created", by, account=name, role=role.value, token=token.pk)
    return secret


def actor_of_token(secret: str) -> Actor | None:
    token = Token.objects.select_related("grant__account").filter(hash=_hash(secret)).first()
    return Actor(token.grant.account, (token.grant,)) if token else None


@transaction.atomic
def create_sign_in_link(account: Account, by: str) -> str:
    """The path of a link that signs `account` in once. It replaces the account's earlier links."""
    if account.is_agent:
        raise Conflict("agent_cannot_sign_in", f"{account.name} is an agent.", "Agents use tokens, not the pages.")
    secret = secrets.token_urlsafe(32)
    SignInLink.objects.filter(account=account).delete()
    SignInLink.objects.create(account=account, hash=_hash(secret), expires_at=timezone.now() + LINK_LIFETIME)
    record("sign_in_link_created", by, account=account.name)
    return f"/sign-in/{secret}"


@transaction.atomic
def redeem_sign_in_link(secret: str) -> Account | None:
    link = SignInLink.objects.select_for_update().filter(hash=_hash(secret), expires_at__gt=timezone.now()).first()
    if link is None:
        return None
    link.delete()
    return link.account
