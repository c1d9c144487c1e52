from django.conf import settings
from django.db import models

from patchdiff.database import JSONText
from patchdiff.ledger.models import Transaction
from review.changes.models import Change, Revision
from review.decisions.models import Review


class Thread(models.Model):
    """Comments on some lines, a file, a plan item or, with none of these, the whole change."""

    change = models.ForeignKey(Change, models.PROTECT, related_name="threads")
    # What was on the page; null for a draft.
    revision = models.ForeignKey(Revision, models.PROTECT, null=True, related_name="+", db_index=False)
    opened_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    plan_item = models.TextField(default="")
    path = models.TextField(default="")
    # The file's path in the base, by which the thread finds it again after a rename.
    origin = models.TextField(default="")
    # "old" for lines of the base, else "new".
    side = models.TextField(default="new")
    # The lines count in this blob. Where they are in any other version is worked out from it.
    blob = models.TextField(default="")
    line = models.IntegerField(null=True)
    end_line = models.IntegerField(null=True)
    quote = JSONText(default=list)
    # False while its only comments are drafts.
    is_sent = models.BooleanField(default=False)
    # Whether an agent had the last word.
    is_answered = models.BooleanField(default=False)
    resolved_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )

    def get_absolute_url(self) -> str:
        return f"/changes/{self.change_id}/conversation#thread-{self.pk}"

    @property
    def is_blocking(self) -> bool:
        return self.is_sent and self.resolved_by_id is None


class Comment(models.Model):
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="comments")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    body = models.TextField()
    # Null for a draft, which only its author sees.
    sent_at = models.DateTimeField(null=True)
    review = models.ForeignKey(Review, models.PROTECT, null=True, related_name="comments")
    # The transaction that applied its suggestion.
    applied = models.OneToOneField(Transaction, models.PROTECT, null=True, related_name="suggestion")
