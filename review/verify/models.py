from django.db import models
from django.db.models.functions import Now

from patchdiff.database import JSONText
from patchdiff.ledger.models import Repository
from review.changes.models import Revision


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    PASSED = "passed"
    FAILED = "failed"
    INCOMPLETE = "incomplete"
    CANCELLED = "cancelled"


PENDING = (Status.QUEUED, Status.RUNNING)


class Job(models.Model):
    """Work for a worker. This row is the truth; the message in the queue only points at it."""

    task: str

    status = models.TextField(choices=Status.choices, default=Status.QUEUED)
    # Counts the claims, so that a worker which was given up on can no longer report.
    attempt = models.IntegerField(default=0)
    step = models.TextField(default="")
    # While queued, when the queue was last told; while running, the worker's last sign of life.
    heard_at = models.DateTimeField(db_default=Now())
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["heard_at"], condition=models.Q(status__in=PENDING), name="%(class)s_pending")]

    @property
    def is_pending(self) -> bool:
        return self.status in PENDING


class Run(models.Model):
    """One run of a repository's tests on one snapshot."""

    repository = models.ForeignKey(Repository, models.PROTECT, related_name="+", db_index=False)
    snapshot = models.TextField()
    # A digest of all else that decides the result: command, interpreter, installed packages, limits.
    environment = models.TextField()
    command = models.TextField()
    sandboxed = models.BooleanField()
    exit_code = models.IntegerField(null=True)
    # Why the run's results are not whole; empty when they are.
    problem = models.TextField(default="")
    # Test id to `junit.Result`; null when there was no report.
    results = JSONText(null=True)
    log = models.TextField()
    seconds = models.FloatField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["repository", "snapshot", "environment"], name="run_by_snapshot")]

    def get_absolute_url(self) -> str:
        return f"/runs/{self.pk}"


class Trial(Job):
    """A run of the tests on the working tree, which shows whether a repository is set up right."""

    task = "trial"

    repository = models.ForeignKey(Repository, models.PROTECT, related_name="trials")
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+")
    summary = models.TextField(default="")
    next_action = models.TextField(default="")


class Verification(Job):
    task = "verify"

    revision = models.ForeignKey(Revision, models.PROTECT, related_name="verifications")
    base_run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+")
    change_run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+")
    # `attribution.Tests`, as a dict.
    tests = JSONText(default=dict)
    tests_skipped = models.BooleanField(default=False)
    sandbox_off = models.BooleanField(default=False)
    not_verified = JSONText(default=list)


class Finding(models.Model):
    verification = models.ForeignKey(Verification, models.PROTECT, related_name="findings")
    key = models.TextField()
    code = models.TextField()
    severity = models.TextField()
    path = models.TextField()
    line = models.IntegerField(null=True)
    message = models.TextField()
    next_action = models.TextField()

    @property
    def headline(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def evidence(self) -> str:
        return self.message.partition("\n")[2]
