"""Making a pull request's head a revision. What is fetched is kept aside until the ledger has it."""

import os
import tempfile
from pathlib import Path

from django.db import transaction

from patchdiff import home
from patchdiff.accounts.access import Actor
from patchdiff.accounts.models import Account
from patchdiff.canonical import storable
from patchdiff.errors import Conflict, Refusal
from patchdiff.git import GitFailed, git, git_line, git_records, objects_aside
from patchdiff.ledger.models import Overlay, Repository
from patchdiff.ledger.overlays import changed_files, file_of, freeze
from patchdiff.ledger.repositories import snapshot_of_commit
from patchdiff.ledger.snapshots import difference
from patchdiff.trail.chain import SERVER
from review.changes.actions import submit
from review.changes.bases import at_commit, working_tree
from review.changes.models import Change, State
from review.changes.states import locked, note
from review.github.api import Pull
from review.github.models import PullRequest
from review.outside import one_line
from review.policy import policy_from
from review.publish.branches import PATIENCE, complaint_of, require_remote
from review.publish.merge import Edit
from review.publish.models import Publication
from review.publish.rebase import follow, put, resubmit
from review.wording import some

FETCH_OBJECTS = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
MAX_REQUIREMENT = 20_000


def fetch(repository: Repository, pull: Pull) -> str:
    """Returns the target branch's tip, as the remote has it: the API's `base.sha` can lag behind."""
    root, remote = Path(repository.path), policy_from(repository.policy).push_remote
    require_remote(root, remote)
    try:
        listed = os.fsdecode(git(root, "ls-remote", "--", remote, f"refs/heads/{pull.base.ref}", env=PATIENCE))
        tips = {ref: commit for commit, _, ref in (line.partition("\t") for line in listed.split("\n"))}
        if tip := tips.get(f"refs/heads/{pull.base.ref}"):
            git(root, *FETCH_OBJECTS, "--refmap=", "--", remote, tip, pull.head.sha, env=PATIENCE)
            return tip
        said = f"The remote {remote} has no branch {pull.base.ref}."
    except GitFailed as failure:
        said = complaint_of(failure)
    advice = f"Check that {remote} is the policy's `github_repository`, and that the server's user can fetch from it."
    raise Conflict("fetch_failed", said, advice)


def open_for(repository: Repository, place: str, pull: Pull, by: str) -> PullRequest:
    """An empty change for the pull request, which takes over from any earlier one."""
    base = working_tree(repository)
    start = {"base": base.snapshot, "base_commit": base.commit}
    with transaction.atomic():
        overlay = Overlay.objects.create(repository=repository, **start)
        # No account that is made by hand can have brackets in its name. This one has no role and no token.
        author, _ = Account.objects.get_or_create(name=f"{_login(pull)} (GitHub)", defaults={"is_agent": True})
        change = Change.objects.create(
            overlay=overlay,
            title=one_line(pull.title, 300) or f"Pull request {pull.number}",
            requirement=storable(pull.body or "")[:MAX_REQUIREMENT],
            author=author,
            branch=pull.base.ref,
        )
        note(change, "change_opened", by, title=change.title, author=author.name, branch=change.branch, **start)
        return tie(change, place, pull, by, is_followed=True)


def tie(change: Change, place: str, pull: Pull, by: str, *, is_followed: bool) -> PullRequest:
    same = {"repository": change.repository, "place": place, "number": pull.number}
    with transaction.atomic():
        earlier = PullRequest.objects.filter(**same, is_watched=True)
        status = earlier.values_list("status", flat=True).first()
        earlier.update(is_watched=False)
        fields = {"url": pull.html_url, "is_followed": is_followed, "status": status}
        row = PullRequest(change=change, **same, **fields)
        row.save()
        kind = "pull_request_followed" if is_followed else "pull_request_opened"
        note(change, kind, by, place=place, number=pull.number, url=pull.html_url)
    return row


def take(row: PullRequest, pull: Pull) -> None:
    """Afterwards the row's `head` and `target` are the pull request's, unless this refuses."""
    root = Path(row.repository.path)
    with tempfile.TemporaryDirectory(dir=home.folder("cache")) as store, objects_aside(root, Path(store)):
        tip = fetch(row.repository, pull)
        if row.is_followed:
            _make_revision(row, pull, tip)
        else:
            _require_only_published(row, pull, tip)
            row.head, row.target = pull.head.sha, pull.base.ref
            row.save()


def _require_only_published(row: PullRequest, pull: Pull, tip: str) -> None:
    commits = git(Path(row.repository.path), "rev-list", f"{tip}..{pull.head.sha}").decode().split()
    published = Publication.objects.filter(revision__change__overlay__repository=row.repository, commit__in=commits)
    if others := set(commits) - set(published.values_list("commit", flat=True)):
        message = f"It also holds commits that were not reviewed here: {some(sorted(one[:8] for one in others))}."
        advice = f"Push those to {pull.base.ref} first, or follow the pull request to review it whole."
        raise Conflict("commits_unreviewed", message, advice)


def _make_revision(row: PullRequest, pull: Pull, tip: str) -> None:
    repository, change, head = row.repository, row.change, pull.head.sha
    root = Path(repository.path)
    fork = git_line(root, "merge-base", tip, head)
    if fork is None or fork == head:
        why = "has no history in common with" if fork is None else "adds nothing to"
        raise Refusal(
            "change_empty", f"The pull request {why} {pull.base.ref}.", "Push a commit on top of that branch."
        )
    base, snapshot = at_commit(repository, fork), snapshot_of_commit(repository, head)
    files = difference(base.snapshot, snapshot)
    options = ("-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none")
    if unseen := sorted(set(git_records(root, "diff-tree", *options, fork, head)) - files.keys()):
        message = f"It changes what a revision cannot show, such as a submodule's commit: {some(unseen)}."
        raise Refusal("head_unreviewable", message, "Move that to a pull request of its own.")
    edits = [Edit(path, file_of(old, path), path, file_of(new, path)) for path, (old, new) in sorted(files.items())]
    with locked(change):
        if not change.is_open:
            return
        if (change.overlay.base, freeze(change.overlay)) != (base.snapshot, snapshot):
            put(change, base, edits, f"Take {head[:12]} from pull request {pull.number}", _writer(change, pull))
            if change.revision:
                resubmit(change, change.author, SERVER)
        change.branch = pull.base.ref
        change.save(update_fields=["branch"])
        if change.state == State.DRAFT and changed_files(change.overlay):
            submit(Actor(change.author, ()), change)
        if change.state == State.DRAFT or change.revision is None:
            raise Refusal("change_empty", "The pull request changes no file.", "Push a commit that does.")
        taken = {"commit": head, "target": pull.base.ref, "revision": change.revision.number}
        note(change, "pull_request_head", SERVER, digest=change.revision.digest, **taken)
        row.head, row.target, row.base, row.snapshot = head, pull.base.ref, base.snapshot, snapshot
        row.save()
    follow(change)


def _login(pull: Pull) -> str:
    return one_line(pull.user.login, 50) if pull.user else "ghost"


def _writer(change: Change, pull: Pull) -> Actor:
    """A person here who has the author's login as their name has written it, and so cannot approve it."""
    return Actor(Account.objects.filter(name__iexact=_login(pull), is_agent=False).first() or change.author, ())
