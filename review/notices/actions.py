"""What a lead does about webhooks and deliveries, and a person about their own mail."""

import re
from collections.abc import Iterable

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from patchdiff.accounts.access import Actor, require
from patchdiff.accounts.models import Role
from patchdiff.celery import ring
from patchdiff.errors import Conflict, Forbidden, Malformed, NotFound
from patchdiff.ledger.models import Repository
from patchdiff.trail.chain import record
from review.notices.models import Delivery, Mailbox, Outcome, Webhook
from review.notices.outbox import DELIVER, host_of, notice_of, queue
from review.notices.webhooks import new_secret
from review.outside import web_address

MAX_WEBHOOKS = 20
ADDRESS = re.compile(r"[\w+'-]+(\.[\w+'-]+)*@[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)*", re.ASCII)


def webhooks_of(actor: Actor, repository: Repository) -> QuerySet[Webhook]:
    require(actor, Role.LEAD, repository.pk, "manage webhooks")
    return Webhook.objects.filter(repository=repository).order_by("pk")


def deliveries_of(actor: Actor, repository: Repository) -> QuerySet[Delivery]:
    require(actor, Role.LEAD, repository.pk, "see deliveries")
    return Delivery.objects.filter(repository=repository).order_by("-pk")


@transaction.atomic
def add_webhook(actor: Actor, repository: Repository, url: str, kinds: Iterable[str]) -> Webhook:
    if webhooks_of(actor, repository).count() >= MAX_WEBHOOKS:
        raise Conflict("too_many_webhooks", f"{repository.name} has {MAX_WEBHOOKS} webhooks.", "Remove one first.")
    if (address := web_address(url)) is None:
        advice = "Give an http or https address without a password, such as https://chat.example/hooks/1."
        raise Malformed("url_invalid", "That is not an address to post to.", advice)
    kinds = sorted(set(kinds))
    webhook = Webhook.objects.create(repository=repository, url=str(address), kinds=kinds, secret=new_secret())
    record(
        "webhook_added",
        actor.name,
        repository=repository.name,
        on=repository.snapshot,
        webhook=webhook.pk,
        host=host_of(webhook),
        kinds=kinds,
    )
    return webhook


def _webhook(actor: Actor, repository: Repository, number: int) -> Webhook:
    if webhook := webhooks_of(actor, repository).filter(pk=number).first():
        return webhook
    raise NotFound("webhook_not_found", f"{repository.name} has no webhook {number}.", "List its webhooks.")


@transaction.atomic
def remove_webhook(actor: Actor, repository: Repository, number: int) -> Webhook:
    webhook = _webhook(actor, repository, number)
    waiting = Delivery.objects.filter(webhook=webhook, outcome=Outcome.WAITING)
    waiting.update(outcome=Outcome.DROPPED, answer="The webhook was removed")
    Webhook.objects.filter(pk=number).delete()
    record(
        "webhook_removed",
        actor.name,
        repository=repository.name,
        on=repository.snapshot,
        webhook=number,
        host=host_of(webhook),
    )
    return webhook


@transaction.atomic
def ping_webhook(actor: Actor, repository: Repository, number: int) -> Delivery:
    webhook, notice = _webhook(actor, repository, number), notice_of("ping", "ping", repository.name, actor.name)
    ring(DELIVER)
    return queue(notice, repository=repository, webhook=webhook, recipient=host_of(webhook))


@transaction.atomic
def retry_delivery(actor: Actor, repository: Repository, number: int) -> Delivery:
    """One more attempt, now."""
    deliveries = deliveries_of(actor, repository).filter(pk=number)
    if not deliveries.exists():
        raise NotFound("delivery_not_found", f"{repository.name} has no delivery {number}.", "List its deliveries.")
    unsent = deliveries.filter(outcome__in=(Outcome.WAITING, Outcome.FAILED))
    if not unsent.update(outcome=Outcome.WAITING, due_at=timezone.now()):
        raise Conflict(
            "wrong_state", "Only a delivery that waits or has failed is tried again.", "There is nothing to do."
        )
    ring(DELIVER)
    return deliveries.get()


def mailbox_of(actor: Actor) -> Mailbox:
    if actor.account.is_agent or all(grant.role == Role.AGENT for grant in actor.grants):
        advice = "An agent waits with `patchdiff wait`, or is woken by a webhook."
        raise Forbidden("role_required", "Only a reviewer or a lead gets mail.", advice, role=Role.REVIEWER.value)
    return Mailbox.objects.filter(account=actor.account).first() or Mailbox(account=actor.account)


def set_mailbox(actor: Actor, address: str, your_turn: bool, publication: bool) -> Mailbox:
    mailbox = mailbox_of(actor)
    # Mail tells of every repository that the person has, so a token for fewer must not redirect it.
    own = {grant.repository_id for grant in actor.grants}
    if None not in own and not own.issuperset(actor.account.grants.values_list("repository", flat=True)):
        advice = "Sign in by link, and set it on the Notices page."
        raise Forbidden("role_required", "This token covers only some of your repositories.", advice)
    if address and not ADDRESS.fullmatch(address):
        advice = "Give one address, such as name@example.org, or none to turn mail off."
        raise Malformed("address_invalid", f"{address[:80]!r} is not a mail address.", advice)
    mailbox.address, mailbox.your_turn, mailbox.publication = address, your_turn, publication
    mailbox.save()
    return mailbox
