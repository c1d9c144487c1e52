from django.conf import settings
from django.db import models

from patchdiff.ledger.models import Repository
from review.changes.models import Change
from review.verify.models import Finding


class DeadEnd(models.Model):
    """An approach that was tried and ruled out."""

    change = models.ForeignKey(Change, models.PROTECT, related_name="dead_ends")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    what = models.TextField()
    where = models.TextField(default="")
    why = models.TextField()
    capability = models.TextField(default="")
    created_at = models.DateTimeField(auto_now_add=True)


class Stop(models.Model):
    """The change failed on one blocker too often, and cannot be submitted until a person resumes it."""

    change = models.ForeignKey(Change, models.PROTECT, related_name="stops")
    # The blocker, as it was last found.
    finding = models.ForeignKey(Finding, models.PROTECT, related_name="+", db_index=False)
    failures = models.IntegerField()
    evidence_needed = models.TextField()
    resumed_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # What that person told the agent.
    message = models.TextField(default="")
    created_at = models.DateTimeField(auto_now_add=True)


class Lesson(models.Model):
    """What a lead wants every agent in a repository to know."""

    repository = models.ForeignKey(Repository, models.PROTECT, related_name="lessons")
    # The findings that it answers: all of one code, or those in one file. Both are empty for a lead's own.
    code = models.TextField(default="")
    path = models.TextField(default="")
    # Empty once it is dismissed. The row stays, so that it is not offered again.
    text = models.TextField()
    decided_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["repository", "code", "path"], condition=~models.Q(code=""), name="lesson_once_for_finding"
            )
        ]
