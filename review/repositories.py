"""Adding a repository and editing its policy. A new set-up of its tests is followed by a trial run."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from django.db import transaction

from index.actions import update
from index.store.head_start import head_start
from patchdiff.accounts.access import Actor, require
from patchdiff.accounts.models import Role
from patchdiff.git import current_branch, resolve_commit
from patchdiff.ledger.models import Repository
from patchdiff.ledger.repositories import register
from patchdiff.progress import progress_line
from patchdiff.trail.chain import record
from review.policy import policy_json, read_setting
from review.policy.verification import VerificationPolicy
from review.verify.detect import detect_python, detect_tests, resolve_python
from review.verify.jobs import queue_trial
from review.verify.queries import latest_trial


def repository_json(repository: Repository) -> dict[str, Any]:
    root, trial = Path(repository.path), latest_trial(repository)
    return {
        "name": repository.name,
        "path": repository.path,
        "branch": current_branch(root),
        "head": resolve_commit(root, "HEAD"),
        "snapshot": repository.snapshot,
        "policy": policy_json(repository.policy),
        "trial": trial and {"status": trial.status, "summary": trial.summary, "next_action": trial.next_action},
    }


def _read_settings(given: dict[str, Any]) -> dict[str, Any]:
    settings = {name: read_setting(name, value) for name, value in given.items()}
    if settings.get("python"):
        settings["python"] = resolve_python(str(settings["python"]))
    return settings


def add_repository(root: Path, name: str, given: dict[str, Any], by: str) -> Repository:
    policy = _read_settings(given)
    with head_start(root) as early:
        if "python" not in policy:
            policy["python"] = detect_python(root)
        if "test_command" not in policy and "suites" not in policy:
            policy = detect_tests(root, policy["python"]) | policy
        repository = register(root, name, policy, by)
        try:
            # Before the trial run, which would take half the machine from it.
            with progress_line(f"Indexing {name}") as progress:
                update(repository, progress, early.take)
        finally:
            queue_trial(repository)
    return repository


def edit_policy(actor: Actor, repository: Repository, given: dict[str, Any]) -> None:
    require(actor, Role.LEAD, repository.pk, "change policy")
    store_policy(repository, given, actor.name)


def store_policy(repository: Repository, given: dict[str, Any], by: str) -> None:
    settings = _read_settings(given)
    with transaction.atomic():
        repository.refresh_from_db(from_queryset=Repository.objects.select_for_update(no_key=True))
        before = policy_json(repository.policy)
        edits = {name: value for name, value in settings.items() if before[name] != value}
        if edits:
            repository.policy |= edits
            repository.save(update_fields=["policy"])
            if edits.keys() & {setting.name for setting in fields(VerificationPolicy)}:
                queue_trial(repository)
            changed = {name: [before[name], value] for name, value in edits.items()}
            record("policy_edited", by, repository=repository.name, on=repository.snapshot, edits=changed)


def repeat_trial(actor: Actor, repository: Repository) -> None:
    require(actor, Role.REVIEWER, repository.pk, "run a repository's tests")
    queue_trial(repository)
