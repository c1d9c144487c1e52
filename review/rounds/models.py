from django.conf import settings
from django.db import models

from patchdiff.database import JSONText
from review.changes.models import Change, Revision


class Viewed(models.Model):
    """A reviewer has read a file. The mark holds for as long as the file has this content."""

    change = models.ForeignKey(Change, models.PROTECT, related_name="+", db_index=False)
    account = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    path = models.TextField()
    content = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["change", "account", "path"], name="viewed_once")]


class StoredSurvey(models.Model):
    """A revision's `review.diff.survey.Survey`. It is only a cache: a missing row is worked out again."""

    revision = models.OneToOneField(Revision, models.CASCADE, primary_key=True, related_name="+")
    added = models.IntegerField()
    removed = models.IntegerField()
    files = models.IntegerField()
    sizes = JSONText()
    moves = JSONText()
