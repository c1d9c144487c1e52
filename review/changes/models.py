from django.conf import settings
from django.db import models

from patchdiff.database import JSONText
from patchdiff.ledger.models import Overlay, Repository


class State(models.TextChoices):
    DRAFT = "draft"
    VERIFYING = "verifying"
    NEEDS_WORK = "needs_work"
    IN_REVIEW = "in_review"
    APPROVED = "approved"
    PUBLISHED = "published"
    REJECTED = "rejected"
    ABANDONED = "abandoned"


CLOSED = (State.PUBLISHED, State.REJECTED, State.ABANDONED)
# The title of a change that was opened for a connection, until its first edit or plan says what it is for.
UNTITLED = "Untitled"


class Change(models.Model):
    overlay = models.OneToOneField(Overlay, models.PROTECT, primary_key=True, related_name="+")
    title = models.TextField()
    requirement = models.TextField(default="")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    # What the registered checkout had checked out when the change was opened; empty for a detached HEAD.
    branch = models.TextField()
    state = models.TextField(choices=State.choices, default=State.DRAFT)
    # The latest one. While the change is a draft, the overlay may be ahead of it.
    revision = models.OneToOneField("Revision", models.PROTECT, null=True, related_name="+")
    # The latest version, if it has a plan.
    plan = models.OneToOneField("plans.PlanVersion", models.PROTECT, null=True, related_name="+")
    # The change that this one is stacked on, and the published one that it undoes.
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children")
    reverts = models.ForeignKey("self", models.PROTECT, null=True, related_name="reverted_by")
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        indexes = [
            models.Index(fields=["state", "-updated_at"], name="change_by_state"),
            models.Index(fields=["created_at"], name="change_by_time"),
        ]

    def get_absolute_url(self) -> str:
        return f"/changes/{self.pk}"

    @property
    def repository(self) -> Repository:
        return self.overlay.repository

    @property
    def is_open(self) -> bool:
        return self.state not in CLOSED


class Connection(models.Model):
    """The change that a client works in when it names none."""

    token = models.ForeignKey("accounts.Token", models.CASCADE, related_name="+", db_index=False)
    key = models.TextField()
    change = models.ForeignKey(Change, models.CASCADE, related_name="connections")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["token", "key"], name="connection_key_of_token")]


class Revision(models.Model):
    change = models.ForeignKey(Change, models.PROTECT, related_name="revisions", db_index=False)
    number = models.IntegerField()
    digest = models.TextField()
    base = models.TextField()
    snapshot = models.TextField()
    # `ChangedFile`s, as `revisions.files_of` reads them.
    files = JSONText()
    plan = models.ForeignKey("plans.PlanVersion", models.PROTECT, null=True, related_name="+", db_index=False)
    # The ids of the revisions, oldest first, that had the same files and plan on other bases.
    carried_from = JSONText(default=list)
    submitted_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["change", "number"], name="revision_number_in_change")]

    @property
    def lineage(self) -> list[int]:
        """The revisions whose approvals and waivers hold for this one, itself included."""
        return [*self.carried_from, self.pk]
