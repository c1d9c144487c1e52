"""The Team page: people, agents and tokens."""

from itertools import groupby
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST
from rest_framework import serializers

from patchdiff.accounts import team
from patchdiff.accounts.access import Actor, leads_anything, may, may_manage, may_revoke
from patchdiff.accounts.authentication import signed_in
from patchdiff.accounts.models import Account, Grant, Role, Token
from patchdiff.accounts.tokens import usable_token
from patchdiff.ledger.models import Repository
from patchdiff.ledger.repositories import repository_named, visible_repositories
from patchdiff.web.pages import go_to
from patchdiff.web.rest import Shape, read


class Invitation(Shape):
    name = serializers.CharField()
    role = serializers.ChoiceField([Role.REVIEWER.value, Role.LEAD.value])
    repo = serializers.CharField(default="", allow_blank=True)


class NewToken(Shape):
    role = serializers.ChoiceField(Role.values)
    repo = serializers.CharField(default="", allow_blank=True)
    agent = serializers.CharField(default="", allow_blank=True)
    purpose = serializers.CharField(default="", allow_blank=True, max_length=100)
    days = serializers.IntegerField(default=None, allow_null=True, max_value=2**31, min_value=0)
    edit_only = serializers.BooleanField(default=False)


class Owner(Shape):
    owner = serializers.CharField()


class Member(NamedTuple):
    account: Account
    # Each with whether the visitor may remove it.
    roles: list[tuple[Grant, bool]]
    is_managed: bool


def _scopes(actor: Actor, repositories: list[Repository], role: Role) -> list[tuple[str, str]]:
    """The options of a repository field."""
    named = [(repository.name, repository.name) for repository in repositories if may(actor, role, repository.pk)]
    return [("", "Every repository"), *named] if may(actor, role, None) else named


def _context(actor: Actor) -> dict[str, Any]:
    grants = list(team.visible_grants(actor).order_by("account__name", "pk"))
    prefetch_related_objects(grants, "account__grants")
    members = [
        Member(account, [(g, may(actor, Role.LEAD, g.repository_id)) for g in held], may_manage(actor, account))
        for account, held in groupby(grants, lambda grant: grant.account)
    ]
    found = Token.objects.filter(grant__in=grants).select_related("grant__account", "grant__repository")
    tokens = [token for token in found.order_by("-pk") if may_revoke(actor, token)]
    repositories = list(visible_repositories(actor))
    return {
        "people": [member for member in members if not member.account.is_agent],
        "agents": [member for member in members if member.account.is_agent],
        "tokens": [token for token in tokens if token.status == "active"],
        "ended_tokens": [token for token in tokens if token.status != "active"],
        "is_lead": leads_anything(actor),
        "led_scopes": _scopes(actor, repositories, Role.LEAD),
        "scopes": _scopes(actor, repositories, Role.REVIEWER),
    }


def _shown(request: HttpRequest, actor: Actor, **made: Any) -> HttpResponse:
    """A secret is shown in the answer that made it, and never again."""
    origin = settings.PATCHDIFF_PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")
    return render(request, "accounts/team.html", _context(actor) | made | {"origin": origin})


def _repository(actor: Actor, name: str) -> Repository | None:
    return repository_named(name, actor) if name else None


@signed_in
def team_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    return _shown(request, actor)


@require_POST
@signed_in
def invite(request: HttpRequest, actor: Actor) -> HttpResponse:
    asked = read(Invitation, request.POST)
    link = team.invite(actor, asked["name"], Role(asked["role"]), _repository(actor, asked["repo"]))
    return _shown(request, actor, invited=asked["name"], link=link)


@require_POST
@signed_in
def create_token(request: HttpRequest, actor: Actor) -> HttpResponse:
    asked = read(NewToken, request.POST)
    role, repository = Role(asked.pop("role")), _repository(actor, asked.pop("repo"))
    secret = team.issue_token(actor, role, repository, label=asked.pop("purpose"), **asked)
    return _shown(request, actor, secret=secret, made=usable_token(secret))


@require_POST
@signed_in
def revoke_token(request: HttpRequest, actor: Actor, token: int) -> HttpResponse:
    team.revoke_token(actor, token)
    return go_to(request, "/team")


@require_POST
@signed_in
def remove_role(request: HttpRequest, actor: Actor, grant: int) -> HttpResponse:
    team.remove_role(actor, grant)
    return go_to(request, "/team")


@require_POST
@signed_in
def change_owner(request: HttpRequest, actor: Actor, agent: int) -> HttpResponse:
    team.change_owner(actor, agent, **read(Owner, request.POST))
    return go_to(request, "/team")
