"""Queuing, claiming and cancelling jobs. Any message may be lost or come twice, and any worker may die."""

import contextlib
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from typing import IO, Any, Generic, TypeVar

import psutil
from django.conf import settings
from django.db import DatabaseError, InterfaceError, close_old_connections, connection, transaction
from django.db.models import DateTimeField, F, Func, Q, QuerySet, Value
from django.db.models.functions import Now

from patchdiff.celery import ring
from patchdiff.compiled import compiled
from patchdiff.ledger.models import Repository
from patchdiff.trail.chain import SERVER
from review.changes.models import Change, Revision
from review.changes.states import note
from review.changes.waiting import wake
from review.context.models import Hypothesis
from review.verify.models import PENDING, DraftRun, Job, Recording, Status, Trial, Verification
from review.verify.slots import free_slot

J = TypeVar("J", bound=Job)
JOBS: tuple[type[Job], ...] = (Trial, Verification, DraftRun, Recording, Hypothesis)
BEAT_SECONDS = 0.5
SILENCE = timedelta(seconds=10)
# A job that takes its worker down with it must not do so for ever.
MAX_ATTEMPTS = 5
WAITING = "Waiting for other runs to finish"

# One thread for all the jobs of a process, which it does one at a time, so that none needs a new connection.
_beater = ThreadPoolExecutor(1, "beat")


def queue_verification(revision: Revision, *, fresh: bool = False) -> None:
    ring(Verification.task, Verification.objects.create(revision=revision, fresh=fresh).pk)


def cancel_verifications(change: Change) -> None:
    """The caller holds `locked(change)`, and records who brought this about."""
    pending = Verification.objects.filter(revision__change=change, status__in=PENDING)
    for number, digest in pending.values_list("pk", "revision__digest"):
        note(change, "verification_cancelled", SERVER, verification=number, digest=digest)
    _cancel(pending)


@transaction.atomic
def queue_trial(repository: Repository) -> None:
    _cancel(repository.trials.all())
    ring(Trial.task, Trial.objects.create(repository=repository).pk)


def queue_draft_run(change: Change, **values: Any) -> DraftRun:
    _cancel(DraftRun.objects.filter(change=change))
    wake(change.pk)
    job = DraftRun.objects.create(change=change, **values)
    ring(DraftRun.task, job.pk)
    return job


@transaction.atomic
def queue_recording(repository: Repository, suite: str, snapshot: str, *, again: bool = False) -> None:
    """It takes the place of those that have not begun."""
    same = Recording.objects.filter(repository=repository, suite=suite)
    if again or not same.filter(snapshot=snapshot).exclude(status=Status.CANCELLED).exists():
        _cancel(same.filter(status=Status.QUEUED))
        ring(Recording.task, Recording.objects.create(repository=repository, suite=suite, snapshot=snapshot).pk)


def _cancel(jobs: QuerySet[J]) -> None:
    jobs.filter(status__in=PENDING).update(status=Status.CANCELLED, step="", finished_at=Now())


def resend_lost() -> None:
    """Ring again for jobs that no worker took, and for those whose worker fell silent."""
    pending = _kinds_pending()
    for model in pending:
        with transaction.atomic():
            silent = model._default_manager.filter(status__in=PENDING, heard_at__lt=Now() - SILENCE)
            silent = silent.exclude(step=WAITING)
            lost = list(silent.select_for_update(skip_locked=True).values_list("pk", flat=True))
            if lost and model is Verification:
                _count_outage(lost)
            model._default_manager.filter(pk__in=lost).update(status=Status.QUEUED, step="", heard_at=Now())
            for number in lost:
                ring(model.task, number)
    _ring_for_waiting(pending)


@compiled
def _tasks_pending() -> QuerySet[Any, str]:
    first, *others = (
        model._default_manager.filter(status__in=PENDING).values_list(Value(model.task), flat=True) for model in JOBS
    )
    return first.union(*others)


def _kinds_pending() -> list[type[Job]]:
    """Most of the time there are none, which one query tells."""
    tasks = _tasks_pending()
    return [model for model in JOBS if model.task in tasks]


def _count_outage(lost: list[int]) -> None:
    """For the verifications that were running when the database or this worker last went down."""
    database_start = Func(function="pg_postmaster_start_time", output_field=DateTimeField())
    worker_start = Now() - timedelta(seconds=time.time() - psutil.Process().create_time())
    cut_short = Q(heard_at__lt=database_start) | Q(heard_at__lt=worker_start)
    Verification.objects.filter(cut_short, pk__in=lost, status=Status.RUNNING).update(outages=F("outages") + 1)


def _ring_for_waiting(kinds: list[type[Job]]) -> None:
    """Offer the jobs that have waited longest for a slot to whichever worker has one."""
    waiting = [
        (since, model.task, number)
        for model in kinds
        for since, number in model._default_manager.filter(status=Status.QUEUED, step=WAITING)
        .order_by("created_at")
        .values_list("created_at", "pk")[: settings.PATCHDIFF_RUNS]
    ]
    for _, task, number in sorted(waiting)[: settings.PATCHDIFF_RUNS]:
        ring(task, number)


class NoSlot(Exception):
    """The job went back to the queue, so that its process is free for quick work."""


class Claim(Generic[J]):
    """A worker's hold on a job. `lost` is set once the job was cancelled or given to another worker."""

    def __init__(self, job: J, slot: IO[bytes] | None) -> None:
        self.job = job
        self.slot = slot
        self.lost = threading.Event()

    @property
    def is_hopeless(self) -> bool:
        return self.job.own_attempts > MAX_ATTEMPTS

    def update(self, **values: Any) -> bool:
        mine = type(self.job)._default_manager.filter(pk=self.job.pk, status=Status.RUNNING, attempt=self.job.attempt)
        if not mine.update(heard_at=Now(), **values):
            self.lost.set()
        return not self.lost.is_set()

    def take_slot(self, **values: Any) -> None:
        """Go on with a slot for runs, or store `values` and leave the job to wait for one."""
        self.slot = self.slot or free_slot()
        if self.slot is None:
            # Waiting is not a failed attempt.
            self.update(status=Status.QUEUED, step=WAITING, attempt=F("attempt") - 1, **values)
            raise NoSlot

    def finish(self, status: Status, **values: Any) -> bool:
        return self.update(status=status, step="", finished_at=Now(), **values)


@contextlib.contextmanager
def claimed(model: type[J], number: int) -> Iterator[Claim[J] | None]:
    """Yields None if the job is not waiting any more."""
    jobs = model._default_manager.filter(pk=number)
    slot = None
    if jobs.filter(step=WAITING).exists() and not (slot := free_slot()):
        yield None
        return
    with transaction.atomic():
        running = {"status": Status.RUNNING, "step": "", "attempt": F("attempt") + 1, "heard_at": Now()}
        claim = Claim(jobs.get(), slot) if jobs.filter(status=Status.QUEUED).update(**running) else None
    done = threading.Event()
    if claim:
        # The callback has a failure logged.
        _beater.submit(_beat, claim, done).add_done_callback(Future.result)
    try:
        with contextlib.suppress(NoSlot):
            yield claim
    finally:
        done.set()
        if held := claim.slot if claim else slot:
            held.close()
    if claim and claim.slot:
        _ring_for_waiting(_kinds_pending())


def _beat(claim: Claim[Any], done: threading.Event) -> None:
    close_old_connections()
    while not done.wait(BEAT_SECONDS):
        try:
            claim.update()
        except (DatabaseError, InterfaceError):
            connection.close()
