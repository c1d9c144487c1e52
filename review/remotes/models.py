from django.db import models

from patchdiff.ledger.models import Repository


class Remote(models.Model):
    """The repository's checkout is the server's own clone, and follows this branch."""

    repository = models.OneToOneField(Repository, models.PROTECT, primary_key=True, related_name="+")
    url = models.TextField()
    branch = models.TextField()
    tried_at = models.DateTimeField()
    fetched_at = models.DateTimeField()
    # Why the last try failed; empty if it did not.
    problem = models.TextField(default="")
