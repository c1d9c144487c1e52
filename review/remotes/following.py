"""Keeping the server's own clones at the tip of the branches that they follow."""

import contextlib
import logging
import tempfile
import threading
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from patchdiff import home
from patchdiff.canonical import storable
from patchdiff.compiled import compiled, compiled_first
from patchdiff.errors import Conflict, Refusal
from patchdiff.git import GitFailed, current_branch, git, git_line, resolve_commit
from patchdiff.ledger.models import Repository
from patchdiff.ledger.repositories import rescan
from patchdiff.server.locks import lock
from patchdiff.trail.chain import SERVER, record
from review.publish import journal
from review.publish.branches import PATIENCE
from review.remotes.models import Remote

logger = logging.getLogger(__name__)
_fetching: dict[int, threading.Thread] = {}
_remotes = compiled(lambda: Remote.objects.select_related("repository"))
_remote = compiled_first(lambda number: Remote.objects.select_related("repository").filter(pk=number))


def _reach(folder: Path, url: str, *arguments: str) -> None:
    try:
        git(folder, *arguments, env=PATIENCE)
    except GitFailed as failure:
        advice = "Check the address and the branch, and that the server's user can reach them without a prompt."
        message = f"{url} cannot be fetched: {failure.message.partition(f'{folder}: ')[2][:2000]}"
        raise Conflict("remote_unreachable", message, advice) from None


def clone(url: str, branch: str, root: Path) -> None:
    """Made aside, so that `root` is whole or absent. With no branch, it takes the remote's default."""
    with tempfile.TemporaryDirectory(dir=home.folder("clones"), prefix=".") as scratch:
        draft, chosen = Path(scratch, "clone"), [f"--branch={branch}"] if branch else []
        _reach(Path(scratch), url, "clone", "--quiet", "--no-local", "--origin=origin", *chosen, "--", url, str(draft))
        if not current_branch(draft) or not resolve_commit(draft, "HEAD"):
            message = f"{url} has no branch {branch}." if branch else f"{url} has no commit on its default branch."
            raise Conflict("branch_absent", message, "Push a commit, or name a branch with --branch.")
        draft.rename(root)


def remote_of(repository: Repository) -> Remote | None:
    return _remote(repository.pk)


def catch_up(remote: Remote) -> str:
    """Fetch, and return the commit that the clone is now at."""
    row = Remote.objects.filter(pk=remote.pk)
    with lock(f"remote-{remote.pk}", wait=True):
        row.update(tried_at=timezone.now())
        try:
            tip = _fetch(remote)
            _move_to(remote, tip)
        except Refusal as refusal:
            if row.exclude(problem=storable(refusal.message)).update(problem=storable(refusal.message)):
                logger.warning("%s is behind its remote. %s", remote.repository.name, refusal.message)
            raise
        row.update(fetched_at=timezone.now(), problem="")
    return tip


def _fetch(remote: Remote) -> str:
    root = Path(remote.repository.path)
    if not root.exists():
        clone(remote.url, remote.branch, root)
    # A clone that comes from a backup has none.
    if git_line(root, "remote", "get-url", "origin") is None:
        git(root, "remote", "add", "--", "origin", remote.url)
    _reach(root, remote.url, "fetch", "--quiet", "--prune", "origin")
    if tip := resolve_commit(root, f"refs/remotes/origin/{remote.branch}"):
        return tip
    raise Conflict("branch_absent", f"{remote.url} no longer has the branch {remote.branch}.", "Push it again.")


def _move_to(remote: Remote, tip: str) -> None:
    repository, root = remote.repository, Path(remote.repository.path)
    if (before := resolve_commit(root, "HEAD")) == tip:
        return
    with journal.turn(repository):
        try:
            git(root, "update-index", "-q", "--refresh")
            # It follows a forced push too, but stops rather than overwrite what someone wrote in the clone.
            git(root, "reset", "--quiet", "--keep", tip)
        except GitFailed as failure:
            raise Conflict("clone_edited", failure.message, f"Save and undo the edits in {root}.") from None
        record(
            "remote_followed",
            SERVER,
            repository=repository.name,
            on=repository.snapshot,
            branch=remote.branch,
            before=before,
            commit=tip,
        )
    rescan(repository)


def commit_to_build_on(repository: Repository, asked: str) -> str:
    """In a clone, a new change is based on a commit, since its working tree may be halfway to the next."""
    if (remote := remote_of(repository)) is None:
        return asked
    if asked and not resolve_commit(Path(repository.path), asked):
        # It may have been pushed a moment ago.
        catch_up(remote)
    return asked or "HEAD"


def keep_following() -> None:
    """A sweep. Each fetch has a thread, so that a slow remote holds up neither the others nor the heartbeat."""
    due = timezone.now() - timedelta(seconds=settings.PATCHDIFF_FETCH_SECONDS)
    for remote in (remote for remote in _remotes() if remote.tried_at <= due):
        is_busy = remote.pk in _fetching and _fetching[remote.pk].is_alive()
        if not is_busy and home.has_checkouts() and Path(remote.repository.path).is_dir():
            _fetching[remote.pk] = threading.Thread(target=_in_background, args=[remote], daemon=True)
            _fetching[remote.pk].start()


def _in_background(remote: Remote) -> None:
    try:
        with contextlib.suppress(Refusal):
            catch_up(remote)
    except Exception as error:
        logger.warning("Fetching %s failed: %s", remote.repository.name, error)
    finally:
        connection.close()
