from django.conf import settings
from django.db import models

from patchdiff.database import JSONText
from patchdiff.ledger.models import Repository
from review.changes.models import Change


class Kind(models.TextChoices):
    YOUR_TURN = "your_turn", "A person's turn"
    AGENT_TURN = "agent_turn", "The agent's turn"
    PUBLICATION = "publication", "Publications"


class Webhook(models.Model):
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="+")
    url = models.TextField()
    secret = models.TextField()
    kinds = JSONText()
    created_at = models.DateTimeField(auto_now_add=True)


class Mailbox(models.Model):
    """A person's address, and what they want there."""

    account = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="+")
    address = models.TextField(default="")
    your_turn = models.BooleanField(default=True)
    publication = models.BooleanField(default=True)


class Outcome(models.TextChoices):
    WAITING = "waiting"
    DELIVERED = "delivered"
    FAILED = "failed"
    DROPPED = "dropped"


class Delivery(models.Model):
    """One notice for one webhook or person. It is made in the transaction of the action that it tells of."""

    # The same in every attempt, for a receiver to know a repeat by.
    key = models.UUIDField()
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="+")
    change = models.ForeignKey(Change, models.CASCADE, null=True, related_name="+")
    webhook = models.ForeignKey(Webhook, models.SET_NULL, null=True, related_name="+")
    mailbox = models.ForeignKey(Mailbox, models.CASCADE, null=True, related_name="+")
    # The webhook's host, or the person's name.
    recipient = models.TextField()
    reason = models.TextField()
    notice = JSONText()
    outcome = models.TextField(choices=Outcome.choices, default=Outcome.WAITING)
    attempts = models.IntegerField(default=0)
    # What the last attempt came to.
    answer = models.TextField(default="")
    due_at = models.DateTimeField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["due_at"], condition=models.Q(outcome="waiting"), name="delivery_waiting")]
