"""From a request to its actor: a bearer token for REST, a session for pages."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, cast
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django_htmx.http import HttpResponseClientRedirect
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from patchdiff.accounts.access import Actor
from patchdiff.accounts.models import Account
from patchdiff.accounts.tokens import actor_of_token
from patchdiff.errors import Unauthenticated

# A session that began with a token may do only what that token may.
SESSION_GRANT = "grant"


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Account, Actor]:
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        actor = actor_of_token(secret.strip()) if scheme.lower() == "bearer" else None
        if actor is None:
            raise Unauthenticated(
                "unauthenticated",
                "The token is not known." if secret else "The request has no token.",
                "Send `Authorization: Bearer TOKEN`. On the server, `patchdiff token create` makes one.",
            )
        return actor.account, actor


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def actor_of(request: Request) -> Actor:
    return cast(Actor, request.auth)


def signed_in(view: Callable[Concatenate[HttpRequest, Actor, ...], HttpResponse]) -> Callable[..., HttpResponse]:
    """Hand a page's view its actor, or send the visitor to sign in."""

    @wraps(view)
    def page(request: HttpRequest, /, **arguments: Any) -> HttpResponse:
        if not isinstance(request.user, Account):
            if request.headers.get("HX-Request"):
                return HttpResponseClientRedirect("/sign-in")
            return HttpResponseRedirect(f"/sign-in?{urlencode({'next': request.get_full_path()})}")
        only = request.session.get(SESSION_GRANT)
        grants = tuple(grant for grant in request.user.grants.all() if only in (None, grant.pk))
        return view(request, Actor(request.user, grants), **arguments)

    return page
