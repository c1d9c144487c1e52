"""Registering, finding and rescanning repositories."""

import re
from pathlib import Path
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from patchdiff.accounts.access import Actor, sees, visible
from patchdiff.compiled import compiled_first
from patchdiff.errors import Conflict, Malformed, NotFound, Refusal
from patchdiff.git import GitFailed, git, resolve_commit, top_folder
from patchdiff.ledger.models import Repository
from patchdiff.ledger.scan import scan_commit, scan_working_tree
from patchdiff.ledger.snapshots import EMPTY
from patchdiff.trail.chain import record

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")

_repository = compiled_first(lambda name: Repository.objects.filter(name=name))


def checkout_root(path: Path) -> Path:
    """The top folder of the checkout that holds `path`."""
    path = path.expanduser().absolute()
    if not path.is_dir():
        raise Refusal("not_a_repository", f"There is no folder {path}.", "Give the path of a git checkout.")
    if root := top_folder(path):
        return root
    try:
        git(path, "rev-parse", "--show-toplevel")
    except GitFailed as failure:
        if "not a git repository" not in failure.message:
            raise
    raise Refusal("not_a_repository", f"{path} is not a git checkout.", "Run `git init` there, and try again.")


def free_name(root: Path) -> str:
    stem = re.sub(r"[^A-Za-z0-9._-]+", "-", root.name).strip("._-")[:56] or "repository"
    taken = set(Repository.objects.values_list("name", flat=True))
    return next(name for n in range(1, len(taken) + 2) if (name := stem if n == 1 else f"{stem}-{n}") not in taken)


def register(root: Path, name: str, policy: dict[str, Any], by: str) -> Repository:
    if not NAME.fullmatch(name):
        advice = "Use up to 64 letters, digits, dots, dashes and underscores."
        raise Malformed("name_invalid", f"{name!r} cannot name a repository.", advice)
    started = timezone.now()
    snapshot = scan_working_tree(root, EMPTY)
    try:
        with transaction.atomic():
            repository = Repository.objects.create(
                name=name, path=str(root), snapshot=snapshot, scanned_at=started, policy=policy
            )
            record("repository_added", by, repository=name, on=snapshot, path=str(root), policy=policy)
    except IntegrityError:
        if same := Repository.objects.filter(path=str(root)).first():
            advice = f"Use that name; `patchdiff repo set {same.name}` changes its settings."
            raise Conflict("repository_exists", f"{root} is already registered as {same.name}.", advice) from None
        raise Conflict("name_taken", f"Another repository is named {name}.", "Choose another --name.") from None
    return repository


def visible_repositories(actor: Actor) -> QuerySet[Repository]:
    return Repository.objects.filter(visible(actor, "pk")).order_by("name")


def repository_named(name: str, actor: Actor | None = None) -> Repository:
    """Server commands pass no actor, and see every repository."""
    if NAME.fullmatch(name) and (repository := _repository(name)) and (not actor or sees(actor, repository.pk)):
        return repository
    repositories = visible_repositories(actor) if actor else Repository.objects.order_by("name")
    known = ", ".join(repositories.values_list("name", flat=True)[:20])
    advice = f"Use one of: {known}." if known else "Register it on the server with `patchdiff repo add PATH`."
    raise NotFound("repository_not_found", f"There is no repository {name[:80]!r}.", advice)


def rescan(repository: Repository) -> str:
    """Snapshot the working tree as it is now."""
    started = timezone.now()
    repository.snapshot = scan_working_tree(Path(repository.path), repository.snapshot)
    # A slower scan that began earlier must not overwrite this one.
    Repository.objects.filter(pk=repository.pk, scanned_at__lte=started).update(
        snapshot=repository.snapshot, scanned_at=started
    )
    return repository.snapshot


def known_commit(repository: Repository, name: str) -> str:
    commit = resolve_commit(Path(repository.path), name)
    if commit is None:
        raise Conflict(
            "base_mismatch",
            f"The repository {repository.name} has no commit {name[:80]!r}.",
            "Make the patch against a commit that the server's checkout has, or push that commit to it.",
        )
    return commit


def snapshot_of_commit(repository: Repository, commit: str) -> str:
    return scan_commit(Path(repository.path), commit, rescan(repository))
