from django.db import models

from patchdiff.database import JSONText


class Chain(models.Model):
    """The head of one hash chain. There is one for each change, one for each repository and one for the server."""

    name = models.TextField(primary_key=True)
    length = models.BigIntegerField()
    previous = models.TextField()
    head = models.TextField()
    # A flag, not the signed length: an append then leaves the index alone, except the first after a checkpoint.
    is_signed = models.BooleanField(db_default=False)

    class Meta:
        indexes = [models.Index(fields=["name"], condition=models.Q(is_signed=False), name="chain_unsigned")]


class Event(models.Model):
    """Names stand here as text, not as keys, so that nothing outside an event can alter what it says."""

    chain = models.TextField()
    number = models.BigIntegerField()
    kind = models.TextField()
    actor = models.TextField()
    at = models.DateTimeField()
    repository = models.TextField(default="")
    change = models.BigIntegerField(null=True)
    # Empty where no repository is concerned.
    snapshot = models.TextField(db_default="")
    data = JSONText()
    previous = models.TextField()
    hash = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["chain", "number"], name="event_number_in_chain")]
        indexes = [
            models.Index(fields=["at"], name="event_by_time"),
            models.Index(fields=["repository", "at"], name="event_by_repository"),
            models.Index(fields=["actor", "at"], name="event_by_actor"),
            models.Index(fields=["kind", "at"], name="event_by_kind"),
        ]


class SignedCheckpoint(models.Model):
    """The heads of the chains that have moved since the checkpoint before it."""

    number = models.BigIntegerField(primary_key=True)
    # The very text that was signed: a `checkpoints.Statement`, as JSON.
    statement = models.TextField()
    signature = models.TextField()


class Audit(models.Model):
    """One check of the whole trail. It only informs the status page, and is no evidence."""

    by = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)
    first_break = models.TextField(default="")
