from django.conf import settings
from django.db import models

from patchdiff.database import JSONText
from patchdiff.ledger.models import Repository
from review.changes.models import Change, Revision
from review.verify.models import Job


class Kind(models.TextChoices):
    PACK = "pack"
    MANIFEST = "manifest"
    VERIFIER_PACK = "verifier_pack"
    # A client measured the payload itself.
    CLAIM = "claim"


class Receipt(models.Model):
    """What one payload held. The payload itself is not kept."""

    repository = models.ForeignKey(Repository, models.PROTECT, related_name="+", db_index=False)
    change = models.ForeignKey(Change, models.PROTECT, null=True, related_name="receipts")
    account = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    kind = models.TextField(choices=Kind.choices)
    document = JSONText()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["account", "created_at"], name="receipt_by_account")]


class Reading(models.Model):
    """Lines that the server gave to an account, as lines of the file in the change's base.

    Only those can be unread, and unlike the versions in between, a base's blobs are never compacted away.
    """

    # Without constraints, a read takes no lock that an edit could wait for.
    change = models.ForeignKey(Change, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    account = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    path = models.TextField()
    blob = models.TextField()
    first_line = models.IntegerField()
    last_line = models.IntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["change", "path", "account", "blob", "first_line", "last_line"], name="reading_once"
            )
        ]


class Result(models.TextChoices):
    CONFIRMED = "confirmed", "Its test fails on the revision"
    REFUTED = "refuted", "Its test passes on the revision"
    INCONCLUSIVE = "inconclusive", "Its test gave no result"


class Hypothesis(Job):
    """A second agent's guess at a fault, with a test that fails if the guess is right. It is no part of the change."""

    task = "hypothesis"

    revision = models.ForeignKey(Revision, models.PROTECT, related_name="hypotheses")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    statement = models.TextField()
    test_path = models.TextField()
    test_blob = models.TextField()
    # Empty until the test has run.
    result = models.TextField(choices=Result.choices, default="")
    # `summary`, and what the tests did `on_revision` and `on_base`.
    outcome = JSONText(default=dict)
