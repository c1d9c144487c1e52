"""Running a task in a worker, as an ordinary client of the REST API, and noticing when it should run again."""

import contextlib
import logging
from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import CharField, Exists, Max, OuterRef, QuerySet, Value
from django.db.models.functions import Concat, Now
from django.utils import timezone

from patchdiff.accounts.access import Actor, may
from patchdiff.accounts.models import Account, Role
from patchdiff.accounts.tokens import create_token, revoke, usable_token
from patchdiff.advisory import advisory_lock
from patchdiff.canonical import storable
from patchdiff.celery import ring
from patchdiff.client.connection import DEFAULT_URL, Connection, server_url
from patchdiff.client.loop.endpoints import Endpoint, key_in
from patchdiff.client.loop.engine import run_round
from patchdiff.client.loop.journal import Journal
from patchdiff.client.loop.limits import Limits
from patchdiff.compiled import compiled
from patchdiff.errors import Forbidden, Refusal
from patchdiff.trail.chain import SERVER, events_of_change
from patchdiff.trail.models import Event
from review.changes.models import CLOSED, State
from review.conversation.feedback import SAID
from review.loop.actions import queue_round
from review.loop.endpoints import endpoint_named
from review.loop.models import Task
from review.verify.jobs import MAX_ATTEMPTS, SILENCE, Claim, claimed
from review.verify.models import PENDING, Status

TOKEN_LIFETIME = timedelta(days=1)
ENDINGS = {"ready": Status.PASSED, "waiting": Status.INCOMPLETE}

logger = logging.getLogger(__name__)


class ClaimLost(Exception):
    """The task was stopped, or given to another worker."""


def run_task(number: int) -> None:
    # Without a slot the task stays queued, and a sweep rings for it again.
    with _slot() as has_slot, claimed(Task, number) if has_slot else contextlib.nullcontext() as claim:
        if claim is None:
            return
        try:
            _run(claim)
        except ClaimLost:
            pass
        except Refusal as refusal:
            if refusal.code == "server_unreachable" and claim.job.attempt - claim.job.first_attempt < MAX_ATTEMPTS:
                # A worker may be up before the web server.
                claim.update(status=Status.QUEUED)
            else:
                claim.finish(Status.FAILED, outcome=storable(f"{refusal.message} {refusal.next_action}"))
        except Exception:
            logger.exception("Task %s failed", number)
            claim.finish(Status.FAILED, outcome="The loop itself failed. The server's log has the reason.")
    if oldest := Task.objects.filter(status=Status.QUEUED).exclude(pk=number).order_by("heard_at").first():
        ring(Task.task, oldest.pk)


@contextlib.contextmanager
def _slot() -> Iterator[bool]:
    """A round waits for its own verification, so rounds must never hold all of a worker's processes."""
    for number in range(settings.PATCHDIFF_TASKS):
        with advisory_lock(b"loop", number, wait=False) as is_ours:
            if is_ours:
                yield True
                return
    yield False


def _run(claim: Claim[Task]) -> None:
    task = claim.job
    claim.update(heard_through=events_of_change(task.change_id).aggregate(last=Max("number"))["last"])
    if task.attempt - task.first_attempt > MAX_ATTEMPTS:
        raise Refusal("task_lost", f"Its worker was lost {MAX_ATTEMPTS} times.", "Look at the server's log.")
    chosen = endpoint_named(task.endpoint)
    endpoint = Endpoint(
        chosen.url, chosen.protocol, chosen.model, key_in(chosen.key_variable), chosen.allow_other_model
    )
    limits = Limits(chosen.budget_tokens, chosen.max_turns, chosen.max_tokens)

    def check_wanted() -> None:
        if claim.lost.is_set():
            raise ClaimLost

    with _connection(claim) as connection:
        outcome = run_round(Journal(connection, task.change_id, check_wanted=check_wanted), endpoint, limits)
    claim.finish(ENDINGS.get(outcome.status, Status.FAILED), outcome=storable(outcome.message))


@contextlib.contextmanager
def _connection(claim: Claim[Task]) -> Iterator[Connection]:
    """With an agent's token for this repository and this round alone."""
    task, change = claim.job, claim.job.change
    if not may(Actor(task.requester, tuple(task.requester.grants.all())), Role.REVIEWER, change.repository.pk):
        raise Forbidden("role_required", f"{task.requester.name} has no role here any more.", "Start a new task.")
    with transaction.atomic():
        if task.token:
            revoke(task.token, SERVER)
        expiry, label = timezone.now() + TOKEN_LIFETIME, f"Task of change {change.pk}"
        secret = create_token(change.author.name, Role.AGENT, change.repository, SERVER, label=label, expires_at=expiry)
        token = usable_token(secret)
        if not claim.update(token=token):
            raise ClaimLost
    url = server_url()
    connection = Connection(settings.PATCHDIFF_PUBLIC_URL or url if url == DEFAULT_URL else url, secret)
    try:
        yield connection
    finally:
        connection.http.close()
        revoke(token, SERVER)


@compiled
def _silent() -> QuerySet[Task, int]:
    silent = Task.objects.filter(status__in=PENDING, heard_at__lt=Now() - SILENCE)
    return silent.select_for_update(skip_locked=True).values_list("pk", flat=True)


@compiled
def _spoken_of() -> QuerySet[Task]:
    # People only: two agents could keep each other going for ever.
    news = Event.objects.filter(
        chain=Concat(Value("change/"), OuterRef("change_id"), output_field=CharField()),
        number__gt=OuterRef("heard_through"),
        kind__in=SAID,
        actor__in=Account.objects.filter(is_agent=False).values("name"),
    )
    resting = Task.objects.exclude(status__in=[*PENDING, Status.CANCELLED])
    return resting.exclude(change__state__in=[*CLOSED, State.APPROVED]).filter(Exists(news))


def ring_due() -> None:
    """For tasks whose message or worker was lost, and for those of which a person has spoken."""
    if not Task.objects.exists():
        return
    with transaction.atomic():
        for number in _silent():
            Task.objects.filter(pk=number).update(status=Status.QUEUED, heard_at=Now())
            ring(Task.task, number)
    for task in _spoken_of():
        queue_round(task)
