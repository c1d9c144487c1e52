from django.db import models

from patchdiff.database import JSONText


class Chain(models.Model):
    """The head of one hash chain. There is one for each change, one for each repository and one for the server."""

    name = models.TextField(primary_key=True)
    length = models.BigIntegerField()
    previous = models.TextField()
    head = models.TextField()


class Event(models.Model):
    """Names stand here as text, not as keys, so that nothing outside an event can alter what it says."""

    chain = models.TextField()
    number = models.BigIntegerField()
    kind = models.TextField()
    actor = models.TextField()
    at = models.DateTimeField()
    repository = models.TextField(default="")
    change = models.BigIntegerField(null=True)
    data = JSONText()
    previous = models.TextField()
    hash = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["chain", "number"], name="event_number_in_chain")]
