from django.conf import settings
from django.db import models

from patchdiff.database import JSONText
from patchdiff.ledger.models import Repository
from patchdiff.trail.chain import SERVER
from review.changes.models import Revision


class Mode(models.TextChoices):
    WORKSPACE = "workspace"
    BRANCH = "branch"


class Publication(models.Model):
    revision = models.OneToOneField(Revision, models.PROTECT, related_name="publication")
    mode = models.TextField()
    # Null where policy published it; `rule` then names the setting.
    published_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    rule = models.TextField(default="")
    branch = models.TextField(default="")
    commit = models.TextField(default="")
    # The remote that has the branch, or else why the last push failed.
    pushed_to = models.TextField(default="")
    push_error = models.TextField(default="")
    created_at = models.DateTimeField(auto_now_add=True)


class Request(models.Model):
    """A publication that was asked for. It has a row only while it waits, for its turn or for a verification."""

    repository = models.ForeignKey(Repository, models.PROTECT, related_name="+")
    revision = models.OneToOneField(Revision, models.PROTECT, related_name="+")
    mode = models.TextField()
    branch = models.TextField(default="")
    # The remote to push the branch to, if any.
    remote = models.TextField(default="")
    asked_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    rule = models.TextField(default="")
    # Whether `revision` is the combined state, which is published however the tree moves on.
    is_frozen = models.BooleanField(default=False)

    @property
    def by(self) -> str:
        return self.asked_by.name if self.asked_by else SERVER


class Journal(models.Model):
    """What a publication is about to do. Once its `Publication` exists it is to be finished, and until then undone."""

    repository = models.OneToOneField(Repository, models.PROTECT, primary_key=True, related_name="+")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="+")
    mode = models.TextField()
    # A `workspace.Work`, or a branch and its commit.
    work = JSONText()
