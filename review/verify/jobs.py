"""Queuing, claiming and cancelling jobs. Any message may be lost or come twice, and any worker may die."""

import contextlib
import threading
from collections.abc import Iterator
from datetime import timedelta
from typing import Any, Generic, TypeVar

from django.db import DatabaseError, connection, transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from patchdiff.celery import ring
from patchdiff.ledger.models import Repository
from review.changes.models import Change, Revision
from review.verify.models import PENDING, Job, Status, Trial, Verification

J = TypeVar("J", bound=Job)
JOBS: tuple[type[Job], ...] = (Trial, Verification)
BEAT_SECONDS = 0.5
SILENCE = timedelta(seconds=10)
# A job that takes its worker down with it must not do so for ever.
MAX_ATTEMPTS = 5


def queue_verification(revision: Revision) -> None:
    ring(Verification.task, Verification.objects.create(revision=revision).pk)


def cancel_verifications(change: Change) -> None:
    _cancel(Verification.objects.filter(revision__change=change))


@transaction.atomic
def queue_trial(repository: Repository) -> None:
    _cancel(repository.trials.all())
    ring(Trial.task, Trial.objects.create(repository=repository).pk)


def _cancel(jobs: QuerySet[J]) -> None:
    jobs.filter(status__in=PENDING).update(status=Status.CANCELLED, step="", finished_at=Now())


def resend_lost() -> None:
    """Ring again for jobs that no worker took, and for those whose worker fell silent."""
    for model in JOBS:
        with transaction.atomic():
            silent = model._default_manager.filter(status__in=PENDING, heard_at__lt=Now() - SILENCE)
            lost = list(silent.select_for_update(skip_locked=True).values_list("pk", flat=True))
            model._default_manager.filter(pk__in=lost).update(status=Status.QUEUED, step="", heard_at=Now())
            for number in lost:
                ring(model.task, number)


class Claim(Generic[J]):
    """A worker's hold on a job. `lost` is set once the job was cancelled or given to another worker."""

    def __init__(self, job: J) -> None:
        self.job = job
        self.lost = threading.Event()

    @property
    def is_hopeless(self) -> bool:
        return self.job.attempt > MAX_ATTEMPTS

    def update(self, **values: Any) -> bool:
        mine = type(self.job)._default_manager.filter(pk=self.job.pk, status=Status.RUNNING, attempt=self.job.attempt)
        if not mine.update(heard_at=Now(), **values):
            self.lost.set()
        return not self.lost.is_set()

    def finish(self, status: Status, **values: Any) -> bool:
        return self.update(status=status, step="", finished_at=Now(), **values)


@contextlib.contextmanager
def claimed(model: type[J], number: int) -> Iterator[Claim[J] | None]:
    """Yields None if the job is not waiting any more."""
    jobs = model._default_manager.filter(pk=number)
    with transaction.atomic():
        won = jobs.filter(status=Status.QUEUED).update(status=Status.RUNNING, attempt=F("attempt") + 1, heard_at=Now())
        claim = Claim(jobs.get()) if won else None
    if claim is None:
        yield None
        return
    done = threading.Event()
    threading.Thread(target=_beat, args=[claim, done], daemon=True).start()
    try:
        yield claim
    finally:
        done.set()


def _beat(claim: Claim[Any], done: threading.Event) -> None:
    while not done.wait(BEAT_SECONDS):
        try:
            claim.update()
        except DatabaseError:
            connection.close()
    connection.close()
