"""Running git without letting it write to the repository or start the repository's hooks."""

import contextlib
import os
import subprocess
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path

from patchdiff.errors import Refusal

SAFE_OPTIONS = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false")
# A hook or an alias that calls us would otherwise point every command at its own repository.
INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX")
ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta/history")
_objects: ContextVar[Path | None] = ContextVar("objects", default=None)


class GitFailed(Refusal):
    status = 409


def git(folder: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    environment = {name: value for name, value in os.environ.items() if name not in INHERITED}
    environment |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", **(env or {})}
    if objects := _objects.get():
        environment["GIT_OBJECT_DIRECTORY"] = str(objects)
    command = ["git", *SAFE_OPTIONS, "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, env=environment, check=False)
    except FileNotFoundError:
        raise Refusal("git_missing", "git is not installed.", "Install git and try again.") from None
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip()
        raise GitFailed(
            "git_failed",
            f"git {arguments[0]} failed in {folder}: {complaint}",
            "Check that the folder is a git checkout that this user may read.",
        )
    return done.stdout


@contextlib.contextmanager
def objects_aside(root: Path, store: Path) -> Iterator[None]:
    """Meanwhile this thread's commands write objects to the empty folder `store`, and read the checkout's too."""
    own = git(root, "rev-parse", "--git-path", "objects").removesuffix(b"\n")
    (store / "info").mkdir()
    (store / "info" / "alternates").write_bytes(os.fsencode(root / os.fsdecode(own)) + b"\n")
    earlier = _objects.set(store)
    try:
        yield
    finally:
        _objects.reset(earlier)


def git_line(folder: Path, *arguments: str) -> str | None:
    """The one line that a query prints, or None where git says no, as it would for a folder that is gone."""
    try:
        return os.fsdecode(git(folder, *arguments)).removesuffix("\n") if os.path.isdir(folder) else None  # noqa: PTH112
    except GitFailed:
        return None


def git_records(folder: Path, *arguments: str) -> list[str]:
    """The output of a command that was given `-z`."""
    return os.fsdecode(git(folder, *arguments)).split("\0")[:-1]


def top_folder(folder: Path) -> Path | None:
    top = git_line(folder, "rev-parse", "--show-toplevel")
    return Path(top).resolve() if top else None


def common_folder(folder: Path) -> Path | None:
    """The `.git` folder that a checkout shares with all its worktrees."""
    common = git_line(folder, "rev-parse", "--git-common-dir")
    return (folder / common).resolve() if common else None


def current_branch(folder: Path) -> str:
    """Empty when HEAD is detached."""
    return (git_line(folder, "symbolic-ref", "--quiet", "HEAD") or "").removeprefix("refs/heads/")


def resolve_commit(folder: Path, name: str) -> str | None:
    return git_line(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")


def branch_commit(folder: Path, branch: str) -> str | None:
    """Of a local branch. Unlike `resolve_commit`, this takes no `main~1` for one."""
    return git_line(folder, "show-ref", "--verify", "--hash", f"refs/heads/{branch}")


def untracked_files(root: Path, state_folder: Path) -> list[str]:
    """Untracked files that git does not ignore, less installed dependencies and PatchDIFF's own state."""
    paths = git_records(root, "ls-files", "-z", "--others", "--exclude-standard", "--exclude=node_modules")
    left_out = [path.removesuffix(mark) for path in paths for mark in ENVIRONMENT_MARKERS if path.endswith(f"/{mark}")]
    if state_folder.is_relative_to(root):
        left_out.append(f"{state_folder.relative_to(root)}/")
    prefixes = tuple(left_out)
    # A name that ends in a slash is another repository, or an agent's worktree, inside this one.
    return [path for path in paths if not path.endswith("/") and not path.startswith(prefixes) and path != ".venv"]
