from typing import Any

from django.db import models
from django.db.models.functions import Now
from django.utils.module_loading import import_string

from patchdiff.database import JSONText
from patchdiff.ledger.models import Repository
from review.changes.models import Change, Revision


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    PASSED = "passed"
    FAILED = "failed"
    INCOMPLETE = "incomplete"
    CANCELLED = "cancelled"


PENDING = (Status.QUEUED, Status.RUNNING)
# Even these are limited, since a job can use up the memory of the whole machine.
MAX_OUTAGES = 20


def _redacted(text: str) -> str:
    # Every command loads the models, and the detectors would be a sixth of its start.
    return str(import_string("patchdiff.credentials.redacted")(text))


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

    @property
    def own_attempts(self) -> int:
        """Those whose end the job itself may have brought about."""
        return self.attempt


class Run(models.Model):
    """One run of a command on one snapshot: a suite's tests, a linter, a generator."""

    repository = models.ForeignKey(Repository, models.PROTECT, related_name="+", db_index=False)
    suite = models.TextField(default="")
    snapshot = models.TextField()
    # A digest of all else that decides the result: command, interpreter, installed packages, limits.
    environment = models.TextField()
    command = models.TextField()
    # The test ids and files that were asked for; null for all.
    asked = JSONText(null=True)
    # Whether the results can stand for a later run of the same tests.
    reusable = models.BooleanField(default=False)
    # Whether the exit code is all that is known.
    coarse = models.BooleanField(default=False)
    sandboxed = models.BooleanField()
    network = models.BooleanField(default=False)
    exit_code = models.IntegerField(null=True)
    # Why the run's results are not whole; empty when they are.
    problem = models.TextField(default="")
    # As `suite.results_of` reads them; null when there was no report.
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


class Recording(Job):
    """A run of one suite in the background, which learns the lines that each test runs."""

    task = "record"

    repository = models.ForeignKey(Repository, models.PROTECT, related_name="+")
    suite = models.TextField()
    # The working tree's or a change's base, and never a change's own.
    snapshot = models.TextField()
    environment = models.TextField(default="")
    problem = models.TextField(default="")


class Verification(Job):
    task = "verify"

    revision = models.ForeignKey(Revision, models.PROTECT, related_name="verifications")
    # A repeat that was asked for, which uses no earlier run.
    fresh = models.BooleanField(default=False)
    # The attempts that a restart of the database or the worker cut short.
    outages = models.IntegerField(db_default=0)
    # Each layer's name, title, status, seconds, budget and summary.
    layers = JSONText(default=list)
    # As `Evidence.cite` lists them.
    runs = JSONText(default=list)
    # One of `causes.CAUSES`, unless it passed.
    cause = models.TextField(default="")
    # `attribution.Tests`, as a dict.
    tests = JSONText(default=dict)
    # The tests that ran, in groups that were chosen for one reason.
    selection = JSONText(default=list)
    # The first test that the change was seen to break, before any run that might show it to be flaky.
    first_failure = JSONText(null=True)
    # Whether a block kept a layer from running.
    tests_skipped = models.BooleanField(default=False)
    # The keys of the findings that must be confirmed before the tests can run.
    awaited = JSONText(default=list)
    sandbox_off = models.BooleanField(default=False)
    network_on = models.BooleanField(default=False)
    not_verified = JSONText(default=list)

    class Meta(Job.Meta):
        indexes = [*Job.Meta.indexes, models.Index(fields=["created_at"], name="verification_by_time")]

    @property
    def own_attempts(self) -> int:
        return self.attempt - min(self.outages, MAX_OUTAGES)

    @property
    def shown_layers(self) -> list[dict[str, Any]]:
        """With those that a cancellation cut short marked as such."""
        cut = {"status": Status.CANCELLED} if self.status == Status.CANCELLED else {}
        return [layer | cut if layer["status"] in PENDING else layer for layer in self.layers]


class DraftRun(Job):
    """A run of tests on a change as it stands. It moves no state, and is no evidence for a reviewer."""

    task = "draft_run"

    change = models.ForeignKey(Change, models.PROTECT, related_name="+")
    base = models.TextField()
    snapshot = models.TextField()
    # `ChangedFile`s, as in a revision.
    files = JSONText()
    # Test ids and files; null for those that a verification would choose.
    asked = JSONText(null=True)
    # Findings, tests, gaps and runs, once it has finished.
    outcome = JSONText(default=dict)


class Finding(models.Model):
    verification = models.ForeignKey(Verification, models.PROTECT, related_name="findings")
    key = models.TextField()
    code = models.TextField()
    severity = models.TextField()
    path = models.TextField()
    line = models.IntegerField(null=True)
    message = models.TextField()
    next_action = models.TextField()
    details = JSONText(default=dict)

    @property
    def headline(self) -> str:
        return _redacted(self.message).partition("\n")[0]

    @property
    def evidence(self) -> str:
        return _redacted(self.message).partition("\n")[2]
