from functools import cached_property

import msgspec
from django.conf import settings
from django.db import models

from patchdiff.database import JSONText
from review.changes.models import Change, Revision
from review.checks.plan import Plan


class PlanVersion(models.Model):
    change = models.ForeignKey(Change, models.PROTECT, related_name="plans", db_index=False)
    number = models.IntegerField()
    digest = models.TextField()
    document = JSONText()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["change", "number"], name="plan_number_in_change")]

    @cached_property
    def plan(self) -> Plan:
        return msgspec.convert(self.document, Plan)


class PlanReview(models.Model):
    """A person's verdict on a plan. It holds for the plan's digest, whatever code follows."""

    version = models.ForeignKey(PlanVersion, models.PROTECT, related_name="reviews")
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    verdict = models.TextField()
    message = models.TextField(default="")
    created_at = models.DateTimeField(auto_now_add=True)


class StoredAssessment(models.Model):
    """An `assessment.Assessment` of a revision. It can be made again at any time."""

    revision = models.OneToOneField(Revision, models.CASCADE, primary_key=True, related_name="+")
    # "low", "medium" or "high", in a column of its own for lists of changes.
    risk = models.TextField()
    # The risk's, apart from the document, which has every hunk.
    reasons = JSONText(default=list)
    # A digest of the settings that the risk was worked out with.
    settings = models.TextField()
    document = JSONText()
