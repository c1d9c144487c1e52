"""Working through the deliveries that are due. Each arrives at least once, or is shown as failed."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from patchdiff.advisory import advisory_lock
from patchdiff.celery import ring
from review.notices import mail, webhooks
from review.notices.models import Delivery, Outcome
from review.notices.outbox import DELIVER
from review.outside import one_line

# Seconds from each failed attempt to the next: about two days in all.
BACK_OFF = (5, 30, 120, 600, 1800, 7200, 21_600, 43_200, 86_400)
KEPT = timedelta(days=30)
SENDER = b"mail"


def _due() -> QuerySet[Delivery]:
    due = Delivery.objects.filter(outcome=Outcome.WAITING, due_at__lte=timezone.now()).order_by("due_at", "pk")
    return due if settings.PATCHDIFF_SMTP_URL else due.filter(mailbox=None)


def ring_due() -> None:
    """The sweep."""
    if _due().exists():
        with advisory_lock(SENDER, wait=False) as is_free:
            pass
        if is_free:
            ring(DELIVER)


def deliver_due() -> None:
    """One process sends at a time, so that slow receivers never take the workers from verification."""
    with advisory_lock(SENDER, wait=False) as is_ours:
        if not is_ours:
            return
        # A receiver that has just failed is left for the next round, so that its time-outs hold up no other.
        failing = Q()
        while delivery := _due().exclude(failing).select_related("webhook", "mailbox__account", "change").first():
            if _attempt(delivery) == Outcome.WAITING:
                failing |= Q(webhook=delivery.webhook) if delivery.webhook else Q(mailbox=delivery.mailbox)
        Delivery.objects.filter(due_at__lt=timezone.now() - KEPT).exclude(outcome=Outcome.WAITING).delete()


def _attempt(delivery: Delivery) -> Outcome:
    row, attempts = Delivery.objects.filter(pk=delivery.pk), delivery.attempts + 1
    # First, so that an attempt which kills its process is repeated later rather than at once.
    wait = timedelta(seconds=BACK_OFF[min(attempts, len(BACK_OFF)) - 1])
    row.update(attempts=attempts, due_at=timezone.now() + wait)
    if delivery.webhook:
        outcome, answer = webhooks.post(delivery, delivery.webhook)
    elif delivery.mailbox:
        outcome, answer = mail.send(delivery, delivery.mailbox)
    else:
        outcome, answer = Outcome.DROPPED, "The webhook was removed"
    if outcome == Outcome.WAITING and attempts > len(BACK_OFF):
        outcome = Outcome.FAILED
    row.update(outcome=outcome, answer=one_line(answer, 300), due_at=timezone.now() + wait)
    return outcome
