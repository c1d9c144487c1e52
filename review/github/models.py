from django.db import models

from patchdiff.database import JSONText
from patchdiff.ledger.models import Repository
from review.changes.models import Change


class PullRequest(models.Model):
    """What ties a change to a pull request. One that outlives its change goes on in another, with a row of its own."""

    change = models.OneToOneField(Change, models.PROTECT, primary_key=True, related_name="+")
    repository = models.ForeignKey(Repository, models.PROTECT, related_name="+")
    # GitHub's owner/name.
    place = models.TextField()
    number = models.IntegerField()
    url = models.TextField()
    # Whether the change's files come from the pull request, rather than the other way round.
    is_followed = models.BooleanField()
    is_watched = models.BooleanField(default=True)
    # open, closed or merged.
    state = models.TextField(default="open")
    merge_commit = models.TextField(default="")
    # The head and the target branch that were last read in full, and the snapshots of that head and its merge base.
    head = models.TextField(default="")
    target = models.TextField(default="")
    snapshot = models.TextField(default="")
    base = models.TextField(default="")
    # The `statuses.Status` that was last posted. Its state is empty while GitHub may or may not have it.
    status = JSONText(null=True)
    problem = models.TextField(default="")
    # The change's `updated_at` when its status was last worked out.
    change_seen_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["repository", "place", "number"], condition=models.Q(is_watched=True), name="pull_watched_once"
            )
        ]


class Poll(models.Model):
    """When a repository's pull requests are next looked at, and why the last listing failed."""

    repository = models.OneToOneField(Repository, models.CASCADE, primary_key=True, related_name="+")
    due_at = models.DateTimeField()
    problem = models.TextField(default="")


class Reply(models.Model):
    """The part that we read of GitHub's last reply at an address, for a conditional request."""

    url = models.TextField(primary_key=True)
    etag = models.TextField()
    body = JSONText()
    next_url = models.TextField()


class RateLimit(models.Model):
    """No process calls this API before `until`."""

    api = models.TextField(primary_key=True)
    until = models.DateTimeField()
    # How many calls in a row were refused.
    refusals = models.IntegerField()
