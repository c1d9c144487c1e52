"""Making a commit and a branch with git's plumbing, which leaves the working tree, the index and HEAD alone."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from patchdiff import home
from patchdiff.edits.files import SYMLINK
from patchdiff.errors import Conflict, Malformed
from patchdiff.git import GitFailed, git, git_line, git_records, resolve_commit
from patchdiff.ledger.blobs import read_blob
from patchdiff.ledger.snapshots import Entry
from review.changes.models import Change
from review.publish.drift import Step

ATTRIBUTES = ".gitattributes"
MAX_SLUG = 40
# A remote that falls silent is given up on.
PATIENCE = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "60", "SSH_ASKPASS_REQUIRE": "never"}
# Objects and refs are on disk before the database says so. Line ends are converted without a warning or a refusal.
SETTINGS = {"GIT_CONFIG_PARAMETERS": "'core.fsync=committed,reference' 'core.safecrlf=false'"}


def branch_for(change: Change, prefix: str) -> str:
    slug = "-".join(re.findall(r"[a-z0-9]+", change.title.lower()))[:MAX_SLUG]
    return f"{prefix}{change.pk}-{slug}".rstrip("-")


def require_free(root: Path, branch: str) -> None:
    if branch.startswith("-") or branch == "HEAD" or git_line(root, "check-ref-format", f"refs/heads/{branch}") is None:
        raise Malformed("branch_invalid", f"{branch[:100]!r} cannot name a branch.", "Choose a name such as fix/vat.")
    taken = os.fsdecode(git(root, "for-each-ref", "--format=%(refname:strip=2)", "refs/heads")).splitlines()
    for name in [*taken, *_checked_out(root)]:
        if f"{name}/".startswith(f"{branch}/") or branch.startswith(f"{name}/"):
            raise Conflict("branch_exists", f"There is a branch {name} already.", "Give another name as `branch`.")


def remotes_of(root: Path) -> list[str]:
    return (git_line(root, "remote") or "").splitlines()


def require_remote(root: Path, remote: str) -> None:
    if remote not in remotes_of(root):
        advice = "Add it with `git remote add`, or have a lead set `push_remote` in the policy."
        raise Conflict("remote_unknown", f"The checkout has no remote {remote!r}.", advice)


def is_ancestor(root: Path, commit: str, of: str) -> bool:
    return git_line(root, "merge-base", "--is-ancestor", commit, of) is not None


class Staging:
    """A commit's files in an index of our own, over a working tree that holds nothing but attributes."""

    def __init__(self, root: Path, commit: str, scratch: Path) -> None:
        self.commit, self.tree = commit, scratch / "tree"
        self.tree.mkdir()
        self.env = SETTINGS | {
            "GIT_DIR": git_line(root, "rev-parse", "--absolute-git-dir") or "",
            "GIT_WORK_TREE": str(self.tree),
            "GIT_INDEX_FILE": str(scratch / "index"),
        }
        self.git("read-tree", "--no-sparse-checkout", commit or "--empty")
        records = git_records(root, "ls-tree", "-rz", "--full-tree", commit) if commit else []
        # A path's mode and git's id for its content.
        self.files = {path: tuple(about.split()[::2]) for about, _, path in (r.partition("\t") for r in records)}
        for path, (mode, id) in self.files.items():
            if Path(path).name == ATTRIBUTES and mode != SYMLINK and ".." not in Path(path).parts:
                self._set_attributes(path, self.git("cat-file", "blob", id))

    def git(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        return git(self.tree, *arguments, stdin=stdin, env=self.env | dict(env or {}))

    def holds(self, path: str, entry: Entry | None) -> bool:
        """Whether git would find the bytes of `entry` unchanged at `path`."""
        if entry is None or path not in self.files:
            return entry is None and path not in self.files
        mode, id = self.files[path]
        is_same_kind = (mode == SYMLINK) == (entry.mode == SYMLINK)
        return is_same_kind and any(self._id(path, entry, raw=raw) == id for raw in (True, False))

    def write_tree(self, steps: Mapping[str, Step]) -> str:
        # Like git, leave the line ends of a file that was committed without conversion.
        raw = {path for path, step in steps.items() if step.before and self._is_unconverted(path, step.before)}
        for path, step in steps.items():
            if Path(path).name == ATTRIBUTES:
                is_file = step.after and step.after.mode != SYMLINK
                self._set_attributes(path, read_blob(step.after.blob, path) if step.after and is_file else b"")
        removed = [path for path, step in steps.items() if step.after is None]
        self.git("update-index", "-z", "--force-remove", "--stdin", stdin=_joined(removed))
        records = []
        for path, (before, after) in steps.items():
            if after:
                # A mode that the change left alone stays as committed, whatever the checkout's file system says.
                mode = self.files[path][0] if before and before.mode == after.mode else after.mode
                records.append(f"{mode} {self._id(path, after, '-w', raw=path in raw)}\t{path}")
        self.git("update-index", "-z", "--index-info", stdin=_joined(records))
        return self.git("write-tree").decode().strip()

    def _is_unconverted(self, path: str, entry: Entry) -> bool:
        if b"\r\n" not in read_blob(entry.blob, path):
            return False
        return self.files[path][1] == self._id(path, entry, raw=True) != self._id(path, entry, raw=False)

    def _id(self, path: str, entry: Entry, *options: str, raw: bool) -> str:
        how = "--no-filters" if raw or entry.mode == SYMLINK else f"--path={path}"
        return self.git("hash-object", "--stdin", how, *options, stdin=read_blob(entry.blob, path)).decode().strip()

    def _set_attributes(self, path: str, content: bytes) -> None:
        (self.tree / path).parent.mkdir(parents=True, exist_ok=True)
        (self.tree / path).write_bytes(content)


def _joined(records: list[str]) -> bytes:
    return b"".join(os.fsencode(record) + b"\0" for record in records)


@contextlib.contextmanager
def staging(root: Path, commit: str) -> Iterator[Staging]:
    """`commit` is empty in a repository that has none yet."""
    with tempfile.TemporaryDirectory(dir=home.folder("cache")) as scratch:
        yield Staging(root, commit, Path(scratch))


def make_commit(root: Path, parent: str, steps: Mapping[str, Step], message: str, author: str, committer: str) -> str:
    """No ref leads to it yet. The checkout's own identity, where it has one, is the committer."""
    people = {"AUTHOR": author} | ({} if git_line(root, "config", "user.email") else {"COMMITTER": committer})
    env: dict[str, str] = {}
    for role, name in people.items():
        plain = re.sub(r"[^\w.-]+", "-", name).strip(".-") or "patchdiff"
        env |= {f"GIT_{role}_NAME": plain, f"GIT_{role}_EMAIL": f"{plain}@patchdiff.invalid"}
    with staging(root, parent) as staged:
        command = ("commit-tree", "--no-gpg-sign", *(("-p", parent) if parent else ()))
        return staged.git(*command, staged.write_tree(steps), stdin=message.encode(), env=env).decode().strip()


def create_branch(root: Path, branch: str, commit: str) -> None:
    # The empty old value makes git refuse a branch that has appeared meanwhile.
    git(root, "update-ref", "-m", "PatchDIFF", f"refs/heads/{branch}", commit, "", env=SETTINGS)


def remove_branch(root: Path, branch: str, commit: str) -> None:
    """Unless someone has begun to use it."""
    # A git that was killed while it made the branch leaves its lock, which would refuse every later attempt.
    stale = root / (git_line(root, "rev-parse", "--git-path", f"refs/heads/{branch}.lock") or "")
    if stale.is_file() and stale.read_bytes().strip() in (b"", commit.encode()):
        stale.unlink()
    if resolve_commit(root, f"refs/heads/{branch}") == commit and branch not in _checked_out(root):
        git(root, "update-ref", "-d", f"refs/heads/{branch}", commit)


def _checked_out(root: Path) -> list[str]:
    lines = os.fsdecode(git(root, "worktree", "list", "--porcelain")).splitlines()
    return [line.removeprefix("branch refs/heads/") for line in lines if line.startswith("branch ")]


def push_commit(root: Path, remote: str, branch: str, commit: str) -> str:
    """Never by force. Returns git's complaint, or nothing."""
    options = ("--quiet", "--no-follow-tags", "--recurse-submodules=no")
    try:
        git(root, "push", *options, "--", remote, f"{commit}:refs/heads/{branch}", env=PATIENCE)
    except GitFailed as failure:
        return complaint_of(failure)
    return ""


def complaint_of(failure: GitFailed) -> str:
    lines = [line for line in failure.message.splitlines() if not line.startswith("hint:")]
    # A remote's address can hold a password.
    return re.sub(r"://[^/@\s]+@", "://", "\n".join(lines))[:2000]
