"""Turning a change's events into deliveries, within the transaction that records them."""

import uuid
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from patchdiff.accounts.models import Role
from patchdiff.celery import ring
from review.changes.models import Change
from review.notices.models import Delivery, Kind, Mailbox, Webhook
from review.outside import link_to

DELIVER = "deliver_notices"
# By the trail's event, with the new state for a move: the notice's kind, its reason, and how a mail puts it.
NOTICES = {
    "state_changed/in_review": (Kind.YOUR_TURN, "review", "Ready for review"),
    "state_changed/approved": (Kind.YOUR_TURN, "approved", "Approved"),
    "plan_set": (Kind.YOUR_TURN, "plan", "A plan to review"),
    "question_asked": (Kind.YOUR_TURN, "question", "A question"),
    "commented": (Kind.YOUR_TURN, "reply", "The author replied"),
    "change_stopped": (Kind.YOUR_TURN, "stopped", "Stopped after repeated failures"),
    "state_changed/needs_work": (Kind.AGENT_TURN, "needs_work", "Needs work"),
    "ambiguity_answered": (Kind.AGENT_TURN, "answer", "Answered"),
    "plan_reviewed": (Kind.AGENT_TURN, "plan_reviewed", "Plan reviewed"),
    "published": (Kind.PUBLICATION, "published", "Published"),
    "pull_request_merged": (Kind.PUBLICATION, "merged", "Pull request merged"),
}
HEADLINES = {reason: headline for _, reason, headline in NOTICES.values()}
DETAILS = ("mode", "branch", "commit", "approvers", "rule", "verdict")
# An agent answers a review's threads, or redrafts a plan, in a burst; one mail stands for all of it.
BURSTS, BURST = ("reply", "plan"), timedelta(minutes=10)


def announce(change: Change, event: str, by: str, data: dict[str, Any]) -> None:
    found = NOTICES.get(f"{event}/{data['state']}" if event == "state_changed" else event)
    if found is None:
        return
    kind, reason, _ = found
    webhooks = [one for one in Webhook.objects.filter(repository=change.repository) if kind in one.kinds]
    mailboxes = list(_mailboxes(change, kind, reason, by)) if settings.PATCHDIFF_SMTP_URL else []
    if not (webhooks or mailboxes) or not _is_a_turn(change, reason, by):
        return
    about = {
        "id": change.pk,
        "title": change.title,
        "author": change.author.name,
        "state": "published" if reason == "published" else change.state,
        "revision": change.revision and change.revision.number,
        "digest": change.revision and change.revision.digest,
        "url": link_to(change.get_absolute_url()),
    }
    details = {name: data[name] for name in DETAILS if name in data}
    notice = notice_of(kind, reason, change.repository.name, by) | {"change": about, "details": details}
    for webhook in webhooks:
        queue(notice, repository=change.repository, change=change, webhook=webhook, recipient=host_of(webhook))
    for mailbox in mailboxes:
        queue(notice, repository=change.repository, change=change, mailbox=mailbox, recipient=mailbox.account.name)
    ring(DELIVER)


def _is_a_turn(change: Change, reason: str, by: str) -> bool:
    if reason == "plan":
        # A plan that comes with code is reviewed with that.
        return not change.overlay.targets.exists()
    return reason != "reply" or by == change.author.name


def readers(repository_id: int, kind: str) -> QuerySet[Mailbox]:
    """The people who want this kind of mail, and have a role in the repository."""
    if kind == Kind.AGENT_TURN:
        return Mailbox.objects.none()
    scope = Q(account__grants__repository=None) | Q(account__grants__repository=repository_id)
    role = Q(account__grants__role__in=(Role.REVIEWER, Role.LEAD))
    wanting = Mailbox.objects.filter(**{str(kind): True}).exclude(address="")
    return wanting.filter(scope & role).select_related("account").distinct()


def _mailboxes(change: Change, kind: str, reason: str, by: str) -> QuerySet[Mailbox]:
    mailboxes = readers(change.repository.pk, kind).exclude(account__name=by)
    if reason in BURSTS:
        recent = Delivery.objects.filter(change=change, reason=reason, created_at__gt=timezone.now() - BURST)
        return mailboxes.exclude(pk__in=recent.filter(mailbox__isnull=False).values("mailbox"))
    return mailboxes


def notice_of(kind: str, reason: str, repository: str, by: str) -> dict[str, Any]:
    at = timezone.now().isoformat(timespec="milliseconds")
    return {"type": str(kind), "reason": reason, "timestamp": at, "repository": repository, "actor": by}


def queue(notice: dict[str, Any], **fields: Any) -> Delivery:
    return Delivery.objects.create(
        key=uuid.uuid4(), reason=notice["reason"], notice=notice, due_at=timezone.now(), **fields
    )


def host_of(webhook: Webhook) -> str:
    """The rest of a webhook's address is often a secret itself."""
    return urlsplit(webhook.url).netloc
