"""Signing in and out."""

from django.contrib.auth import login, logout
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import path
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET, require_POST

from patchdiff.accounts import rates, team_pages
from patchdiff.accounts.authentication import SESSION_TOKEN
from patchdiff.accounts.models import Account, Token
from patchdiff.accounts.tokens import redeem_sign_in_link, usable_token
from patchdiff.errors import Unauthenticated
from patchdiff.trail.chain import record


def _start_session(request: HttpRequest, account: Account, token: Token | None) -> HttpResponse:
    login(request, account)
    request.session[SESSION_TOKEN] = token and token.pk
    record("signed_in", account.name, by="token" if token else "link", token=token and token.pk)
    wanted = request.GET.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    return HttpResponseRedirect(wanted if is_ours else "/")


def _refused(request: HttpRequest, problem: str) -> HttpResponse:
    rates.count_failed_sign_in(request)
    return render(request, "accounts/sign_in.html", {"problem": problem}, status=401)


def sign_in(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "accounts/sign_in.html")
    rates.allow_sign_in(request)
    try:
        token = usable_token(request.POST.get("token", "").strip())
    except Unauthenticated as refusal:
        is_unknown = refusal.code == "unauthenticated"
        problem = "That token is not known. Check that you copied all of it."
        return _refused(request, problem if is_unknown else f"{refusal.message} Ask a lead for a sign-in link.")
    if token.grant.account.is_agent:
        return _refused(request, "That is an agent's token. Use a reviewer's or a lead's.")
    return _start_session(request, token.grant.account, token)


def _redeem(request: HttpRequest, secret: str) -> HttpResponse:
    rates.allow_sign_in(request)
    if account := redeem_sign_in_link(secret):
        return _start_session(request, account, None)
    if request.user.is_authenticated:
        return HttpResponseRedirect("/")
    return _refused(request, "That link was already used, or has expired.")


def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    """It takes a click, because chat and mail programs open the links that pass through them."""
    return _redeem(request, secret) if request.method == "POST" else render(request, "accounts/invitation.html")


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    logout(request)
    return HttpResponseRedirect("/sign-in")


urlpatterns = [
    path("sign-in", sign_in, name="sign-in"),
    path("sign-in/<str:secret>", require_GET(_redeem)),
    path("invitation/<str:secret>", invitation),
    path("sign-out", sign_out, name="sign-out"),
    path("team", team_pages.team_page, name="team"),
    path("team/invitations", team_pages.invite, name="team-invite"),
    path("team/roles/<int:grant>/remove", team_pages.remove_role, name="team-remove-role"),
    path("team/agents/<int:agent>/owner", team_pages.change_owner, name="team-owner"),
    path("team/tokens", team_pages.create_token, name="team-tokens"),
    path("team/tokens/<int:token>/revoke", team_pages.revoke_token, name="team-revoke"),
]
