"""The git checkout that a client command runs in: its repository on the server, and its own difference."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from patchdiff import home
from patchdiff.client.connection import Connection
from patchdiff.errors import NotFound, Refusal
from patchdiff.git import (
    GitFailed,
    branch_commit,
    common_folder,
    current_branch,
    git,
    git_line,
    resolve_commit,
    untracked_files,
)

# A user's diff settings must not change what the server is sent.
DIFF = ("diff-index", "--cached", "--patch", "--binary", "--full-index", "--find-renames", "--ignore-submodules")
# One that can stand in an address as it is.
PLAIN_NAME = re.compile(r"\w[\w.-]*", re.ASCII)


def find_repository(connection: Connection, name: str | None, checkout: Path | None) -> dict[str, Any]:
    """The named repository; or the one that `checkout` is, is a worktree of, or was cloned from."""
    # The list costs the server two calls of git for each repository.
    if name and PLAIN_NAME.fullmatch(name):
        try:
            return dict(connection.get(f"/repos/{name}"))
        except Refusal as refusal:
            if refusal.code != "repository_not_found":
                raise
    repositories: list[dict[str, Any]] = connection.get("/repos", limit=1000)["results"]
    if name:
        fitting = [repository for repository in repositories if repository["name"] == name]
    elif checkout:
        fitting = [repository for repository in repositories if repository["path"] == str(checkout)]
        fitting = fitting or _related(checkout, repositories)
    else:
        fitting = repositories
    if len(fitting) == 1:
        return fitting[0]
    names = ", ".join(repository["name"] for repository in repositories)
    raise NotFound(
        "repository_not_found",
        f"There is no repository {name!r}." if name else "This folder does not tell which repository is meant.",
        f"Give --repo with one of: {names}." if names else "Register it on the server with `patchdiff repo add PATH`.",
    )


def is_related(checkout: Path, repository: dict[str, Any]) -> bool:
    return bool(_related(checkout, [repository]))


def _related(checkout: Path, repositories: list[dict[str, Any]]) -> list[dict[str, Any]]:
    common = common_folder(checkout)
    origin = (git_line(checkout, "remote", "get-url", "origin") or "").removeprefix("file://")
    source = (checkout / origin).resolve() if origin else None
    return [
        repository
        for repository in repositories
        for registered in [Path(repository["path"])]
        if source in (registered, registered / ".git") or common == common_folder(registered)
    ]


def fork_point(checkout: Path, ref: str | None, repository: dict[str, Any]) -> str:
    """Where this checkout's work began: its last commit in common with `ref`, or with the registered checkout.

    A difference against the tip itself would undo whatever landed there since.
    """
    head = resolve_commit(checkout, "HEAD")
    if head is None:
        raise Refusal("no_commit", "This checkout has no commit to compare with.", "Make a first commit.")
    if ref and not resolve_commit(checkout, ref):
        raise Refusal("ref_unknown", f"This checkout has no commit {ref!r}.", "Name a branch, tag or commit.")
    for tip in [ref] if ref else [repository["head"], f"origin/{repository['branch']}"]:
        if tip and (commit := resolve_commit(checkout, tip)):
            return git_line(checkout, "merge-base", head, commit) or commit
    return head


def branch_named(checkout: Path, ref: str, repository: dict[str, Any]) -> str:
    """`ref`, if a linked worktree names another branch by it. The registered checkout may be on any by now."""
    registered = Path(repository["path"])
    is_linked = checkout != registered and common_folder(checkout) == common_folder(registered)
    is_branch = branch_commit(checkout, ref) and ref != current_branch(checkout)
    return ref if is_linked and is_branch else ""


@contextlib.contextmanager
def _scratch_index(checkout: Path) -> Iterator[dict[str, str]]:
    """An index and an object folder of our own: a worktree shares its objects with the repository under review."""
    objects = checkout / (git_line(checkout, "rev-parse", "--git-path", "objects") or "")
    quoted = str(objects.resolve()).replace("\\", "\\\\").replace('"', '\\"')
    with tempfile.TemporaryDirectory() as scratch:
        yield {
            "GIT_INDEX_FILE": f"{scratch}/index",
            "GIT_OBJECT_DIRECTORY": scratch,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"',
        }


def own_difference(checkout: Path, base: str) -> bytes:
    """Commits since `base`, staged and unstaged edits, and untracked files, as one patch."""
    with _scratch_index(checkout) as env:
        index = checkout / (git_line(checkout, "rev-parse", "--git-path", "index") or "")
        if index.is_file():
            shutil.copy2(index, env["GIT_INDEX_FILE"])
        git(checkout, "add", "--update", env=env)
        names = b"".join(os.fsencode(path) + b"\0" for path in untracked_files(checkout, home.home()))
        git(checkout, "update-index", "--add", "--replace", "-z", "--stdin", stdin=names, env=env)
        return git(checkout, *DIFF, base, "--", env=env)


def _applies(checkout: Path, patch: bytes, *options: str, env: dict[str, str] | None = None) -> bool:
    try:
        git(checkout, "apply", "--check", "--whitespace=nowarn", *options, stdin=patch, env=env)
    except GitFailed:
        return False
    return True


def base_of_patch(checkout: Path, patch: bytes, repository: dict[str, Any]) -> str | None:
    """The commit that a patch was made against, or None for the registered working tree as it is."""
    head = resolve_commit(checkout, "HEAD")
    is_registered = str(checkout) == repository["path"]
    if head is None or (is_registered and not _applies(checkout, patch, "--reverse")):
        return None
    for commit in dict.fromkeys([fork_point(checkout, None, repository), head]):
        with _scratch_index(checkout) as env:
            git(checkout, "read-tree", commit, env=env)
            if _applies(checkout, patch, "--cached", env=env):
                return commit
    return None if is_registered else head
