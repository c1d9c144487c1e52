"""What a change can stand on: the working tree, or a commit."""

from pathlib import Path
from typing import NamedTuple

from patchdiff.git import resolve_commit
from patchdiff.ledger.models import Repository
from patchdiff.ledger.repositories import rescan, snapshot_of_commit


class Base(NamedTuple):
    snapshot: str
    commit: str


def working_tree(repository: Repository) -> Base:
    return Base(rescan(repository), resolve_commit(Path(repository.path), "HEAD") or "")


def at_commit(repository: Repository, commit: str) -> Base:
    return Base(snapshot_of_commit(repository, commit), commit)
