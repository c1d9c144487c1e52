"""Starting, stopping and continuing a task."""

from django.db import transaction
from django.db.models.functions import Now

from patchdiff.accounts.access import Actor, require
from patchdiff.accounts.models import Role
from patchdiff.accounts.tokens import grant_role, revoke, set_owner
from patchdiff.celery import ring
from patchdiff.client.loop.framing import title_of
from patchdiff.errors import NotFound
from patchdiff.ledger.models import Repository
from review.changes.actions import open_change
from review.changes.models import Change
from review.changes.states import MOVES, locked, note, require_state
from review.loop.endpoints import endpoint_named
from review.loop.models import Task
from review.verify.models import Status


def start_task(actor: Actor, repository: Repository, requirement: str, endpoint: str) -> Task:
    """The change is opened here and not by the worker, so that a message that comes twice cannot open two."""
    require(actor, Role.REVIEWER, repository.pk, "start a task")
    endpoint_named(endpoint)
    grant = grant_role(f"loop for {actor.name}"[:64], Role.AGENT, repository, actor.name)
    if grant.account.owner_id is None:
        set_owner(grant.account, actor.account, actor.name)
    change = open_change(Actor(grant.account, (grant,)), repository, title_of(requirement), requirement)
    with locked(change):
        task = Task.objects.create(change=change, endpoint=endpoint, requester=actor.account)
        note(change, "task_started", actor.name, endpoint=endpoint)
        ring(Task.task, task.pk)
    return task


def task_of(change: Change) -> Task:
    if task := Task.objects.filter(change=change).select_related("token__grant__account").first():
        return task
    advice = f"Go on with it by `patchdiff run --change {change.pk}`."
    raise NotFound("task_not_found", "The dashboard did not start this change.", advice)


def stop_task(actor: Actor, change: Change) -> Task:
    """Its edits stay, and comments no longer start it."""
    require(actor, Role.REVIEWER, change.repository.pk, "stop a task")
    with locked(change):
        task = task_of(change)
        running = Task.objects.filter(pk=task.pk).exclude(status=Status.CANCELLED)
        if running.update(status=Status.CANCELLED, outcome=f"{actor.name} stopped it.", finished_at=Now()):
            if token := task_of(change).token:
                revoke(token, actor.name)
            note(change, "task_stopped", actor.name)
    return task_of(change)


def continue_task(actor: Actor, change: Change) -> Task:
    require(actor, Role.REVIEWER, change.repository.pk, "continue a task")
    with locked(change):
        require_state(change, "continued", *MOVES)
        if not (task := task_of(change)).is_pending:
            queue_round(task)
            note(change, "task_continued", actor.name)
    return task_of(change)


@transaction.atomic
def queue_round(task: Task) -> None:
    """`attempt` only grows, so that no earlier round's worker can pass for this one's."""
    unmoved = Task.objects.filter(pk=task.pk, status=task.status, attempt=task.attempt)
    if unmoved.update(status=Status.QUEUED, outcome="", first_attempt=task.attempt, heard_at=Now(), finished_at=None):
        ring(Task.task, task.pk)
