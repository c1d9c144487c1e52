from django.conf import settings
from django.db import models

from review.changes.models import Change, Revision
from review.verify.models import Finding


class Verdict(models.TextChoices):
    APPROVE = "approve"
    REQUEST_CHANGES = "request_changes"
    REJECT = "reject"
    # Sends the reviewer's drafts, and decides nothing.
    COMMENT = "comment"


class Review(models.Model):
    change = models.ForeignKey(Change, models.PROTECT, related_name="reviews")
    # Null for a rejection of, or a comment on, what was never submitted.
    revision = models.ForeignKey(Revision, models.PROTECT, null=True, related_name="reviews")
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    verdict = models.TextField(choices=Verdict.choices)
    message = models.TextField(default="")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["created_at"], name="review_by_time")]


class Waiver(models.Model):
    """A person accepted a finding. It holds for the finding's key throughout the revision; the review says why."""

    review = models.ForeignKey(Review, models.PROTECT, related_name="waivers")
    finding = models.ForeignKey(Finding, models.PROTECT, related_name="+")
