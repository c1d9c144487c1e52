from django.db import models

from patchdiff.accounts.models import Account, Token
from review.changes.models import Change
from review.verify.models import Job


class ModelEndpoint(models.Model):
    """A model that the dashboard offers. The key itself is never stored."""

    name = models.TextField(unique=True)
    url = models.TextField()
    protocol = models.TextField()
    model = models.TextField()
    key_variable = models.TextField(default="")
    allow_other_model = models.BooleanField(default=False)
    budget_tokens = models.IntegerField()
    max_turns = models.IntegerField()
    max_tokens = models.IntegerField()


class Task(Job):
    """A change that a worker takes through the loop. It is queued again for each round."""

    task = "loop.run_task"

    change = models.OneToOneField(Change, models.CASCADE, related_name="loop_task")
    # By name, so that a lead can correct an endpoint under a task that waits.
    endpoint = models.TextField()
    requester = models.ForeignKey(Account, models.PROTECT, related_name="+")
    # The running round's. Revoking it shuts out a worker that was given up on.
    token = models.ForeignKey(Token, models.SET_NULL, null=True, related_name="+")
    # The change's last event when the latest round began. What a person says after it starts another.
    heard_through = models.BigIntegerField(default=0)
    # The claims before this round's.
    first_attempt = models.IntegerField(default=0)
    outcome = models.TextField(default="")
