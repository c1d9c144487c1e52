from django.db import models

from patchdiff.database import JSONText
from patchdiff.ledger.models import Repository


class Answer(models.Model):
    """What a person said of a reference. See `keys.Remembered`."""

    repository = models.ForeignKey(Repository, models.PROTECT, related_name="+", db_index=False)
    key = models.TextField()
    path = models.TextField()
    choice = models.TextField()
    target = models.TextField()
    ruled_out = JSONText(default=list)
    about = models.TextField()
    by = models.TextField()
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repository", "key"], name="one_answer_for_a_reference")]
