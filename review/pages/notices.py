"""A person's own mail, and a repository's webhooks and deliveries."""

from django.conf import settings
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from patchdiff.accounts.access import Actor, may
from patchdiff.accounts.authentication import signed_in
from patchdiff.accounts.models import Role
from patchdiff.ledger.repositories import repository_named, visible_repositories
from patchdiff.web.pages import go_to
from patchdiff.web.rest import read
from review.api.notices import Mailbox, NewWebhook
from review.notices import actions
from review.notices.models import Kind

PAGE_SIZE = 50


@signed_in
def notices_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    context = {
        "mailbox": actions.mailbox_of(actor),
        "has_mail": bool(settings.PATCHDIFF_SMTP_URL),
        "led": [one for one in visible_repositories(actor) if may(actor, Role.LEAD, one.pk)],
    }
    return render(request, "review/notices.html", context)


@require_POST
@signed_in
def save_mailbox(request: HttpRequest, actor: Actor) -> HttpResponse:
    wishes = {name: name in request.POST for name in ("your_turn", "publication")}
    actions.set_mailbox(actor, **read(Mailbox, {"address": request.POST.get("address", ""), **wishes}))
    return go_to(request, "/notices?saved")


@signed_in
def webhooks_page(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    """A POST adds a webhook, and is answered with the page, which shows its secret this once."""
    repository, made = repository_named(name, actor), None
    webhooks = actions.webhooks_of(actor, repository)
    if request.method == "POST":
        given = {"url": request.POST.get("url"), "kinds": request.POST.getlist("kinds")}
        made = actions.add_webhook(actor, repository, **read(NewWebhook, given))
    context = {
        "repository": repository,
        "made": made,
        "webhooks": webhooks,
        "kinds": Kind.choices,
        "deliveries": Paginator(actions.deliveries_of(actor, repository), PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return render(request, "review/webhooks.html", context)


@require_POST
@signed_in
def remove_webhook(request: HttpRequest, actor: Actor, name: str, webhook: int) -> HttpResponse:
    actions.remove_webhook(actor, repository_named(name, actor), webhook)
    return go_to(request, f"/repos/{name}/webhooks")


@require_POST
@signed_in
def ping_webhook(request: HttpRequest, actor: Actor, name: str, webhook: int) -> HttpResponse:
    actions.ping_webhook(actor, repository_named(name, actor), webhook)
    return go_to(request, f"/repos/{name}/webhooks")


@require_POST
@signed_in
def retry_delivery(request: HttpRequest, actor: Actor, name: str, delivery: int) -> HttpResponse:
    actions.retry_delivery(actor, repository_named(name, actor), delivery)
    return go_to(request, f"/repos/{name}/webhooks")
