"""From a request to its actor: a bearer token for REST, a session for pages."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, cast
from urllib.parse import urlencode

from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django_htmx.http import HttpResponseClientRedirect
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from patchdiff.accounts import rates
from patchdiff.accounts.access import Actor, leads_anything, require_within_token
from patchdiff.accounts.models import Account
from patchdiff.accounts.tokens import actor_with, token_numbered, usable_token
from patchdiff.errors import Unauthenticated

# A session that began with a token may do only what that token may, and ends with it.
SESSION_TOKEN = "token"
# Where the request's log line finds who sent it.
ACTOR_NAME = "patchdiff.actor"


def bearer_secret(request: HttpRequest) -> str:
    scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def bearer_actor(request: HttpRequest) -> Actor:
    try:
        token = usable_token(bearer_secret(request))
    except Unauthenticated:
        rates.count_unknown_token(request)
        raise
    request.META[ACTOR_NAME] = token.grant.account.name
    rates.count_call(request, token.pk)
    require_within_token(token, request.method or "", request.resolver_match.route if request.resolver_match else "")
    return actor_with(token)


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Account, Actor]:
        actor = bearer_actor(request._request)
        return actor.account, actor


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def actor_of(request: Request) -> Actor:
    return cast(Actor, request.auth)


def _session_actor(request: HttpRequest) -> Actor | None:
    if not isinstance(request.user, Account):
        return None
    if number := request.session.get(SESSION_TOKEN):
        token = token_numbered(number)
        actor = actor_with(token) if token and token.status == "active" else None
    else:
        grants = tuple(request.user.grants.all())
        actor = Actor(request.user, grants) if grants else None
    if actor is None:
        logout(request)
    return actor


def signed_in(view: Callable[Concatenate[HttpRequest, Actor, ...], HttpResponse]) -> Callable[..., HttpResponse]:
    """Hand a page's view its actor, or send the visitor to sign in."""

    @wraps(view)
    def page(request: HttpRequest, /, **arguments: Any) -> HttpResponse:
        if (actor := _session_actor(request)) is None:
            if request.headers.get("HX-Request"):
                return HttpResponseClientRedirect("/sign-in")
            return HttpResponseRedirect(f"/sign-in?{urlencode({'next': request.get_full_path()})}")
        request.META[ACTOR_NAME] = actor.name
        # For the navigation, which offers no page that would be refused.
        request.META["is_lead"] = leads_anything(actor)
        return view(request, actor, **arguments)

    return page
