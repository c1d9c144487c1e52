"""Signing in and out."""

from django.contrib.auth import login, logout
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import path
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET, require_POST

from patchdiff.accounts.authentication import SESSION_GRANT
from patchdiff.accounts.models import Account
from patchdiff.accounts.tokens import actor_of_token, redeem_sign_in_link
from patchdiff.trail.chain import record


def _start_session(request: HttpRequest, account: Account, grant: int | None) -> HttpResponse:
    login(request, account)
    request.session[SESSION_GRANT] = grant
    record("signed_in", account.name, by="token" if grant else "link")
    wanted = request.GET.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    return HttpResponseRedirect(wanted if is_ours else "/")


def _form(request: HttpRequest, problem: str = "") -> HttpResponse:
    return render(request, "accounts/sign_in.html", {"problem": problem}, status=401 if problem else 200)


def sign_in(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _form(request)
    actor = actor_of_token(request.POST.get("token", "").strip())
    if actor is None:
        return _form(request, "That token is not known. Check that you copied all of it.")
    if actor.account.is_agent:
        return _form(request, "That is an agent's token. Use a reviewer's or a lead's.")
    return _start_session(request, actor.account, actor.grants[0].pk)


@require_GET
def sign_in_by_link(request: HttpRequest, secret: str) -> HttpResponse:
    if account := redeem_sign_in_link(secret):
        return _start_session(request, account, None)
    if request.user.is_authenticated:
        return HttpResponseRedirect("/")
    return _form(request, "That link was already used, or has expired.")


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    logout(request)
    return HttpResponseRedirect("/sign-in")


urlpatterns = [
    path("sign-in", sign_in, name="sign-in"),
    path("sign-in/<str:secret>", sign_in_by_link),
    path("sign-out", sign_out, name="sign-out"),
]
