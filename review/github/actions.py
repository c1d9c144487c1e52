"""Opening, following and refreshing a pull request."""

import contextlib
import re
from collections.abc import Iterator

from patchdiff.accounts.access import Actor, require
from patchdiff.accounts.models import Role
from patchdiff.errors import Conflict, Refusal
from patchdiff.ledger.models import Repository
from review.changes.models import Change, Revision
from review.github import heads
from review.github.api import GitHub, connect
from review.github.models import PullRequest
from review.github.queries import pull_request_of, required_pull_request
from review.github.sync import adopt, sync, turn, watched
from review.notes.compose import note_of
from review.notes.markdown import note_markdown
from review.outside import link_to, one_line
from review.policy import policy_from
from review.publish.actions import push
from review.publish.destination import publication_of, unmerged_parent

MAX_TITLE = 256
# GitHub takes 65,536 characters.
MAX_NOTE = 60_000


@contextlib.contextmanager
def _talking(actor: Actor, repository: Repository, to: str) -> Iterator[GitHub]:
    require(actor, Role.REVIEWER, repository.pk, to)
    if not (place := policy_from(repository.policy).github_repository):
        advice = "Have a lead set `github_repository` in its policy, such as acme/shop."
        raise Conflict("github_unconfigured", f"{repository.name} is not tied to a repository on GitHub.", advice)
    with connect(place) as github, turn(repository):
        yield github


def open_pull_request(actor: Actor, change: Change, base: str = "") -> PullRequest:
    """Pushes the branch if need be. Asking twice gives the same pull request."""
    with _talking(actor, change.repository, "open a pull request") as github:
        if (row := pull_request_of(change)) and (row.is_followed or row.state != "closed"):
            return row
        publication = publication_of(change)
        if publication is None or not publication.commit:
            advice = "Publish it with the mode `branch` first."
            raise Conflict("wrong_state", "Only a published branch gets a pull request.", advice, state=change.state)
        parent = unmerged_parent(change)
        is_stacked = parent and not PullRequest.objects.filter(change=change.parent, state="merged").exists()
        if not (base := base or (parent.branch if parent and is_stacked else change.branch)):
            raise Conflict(
                "base_unknown", "The change was made on a detached HEAD.", "Give the target branch as `base`."
            )
        if not publication.pushed_to:
            push(actor, change)
        # It is there already if someone opened it by hand, or if GitHub's reply to us was lost.
        existing = github.open_pulls(head=f"{github.place.partition('/')[0]}:{publication.branch}", base=base)
        pull = next(iter(existing), None) or github.create_pull(
            title=one_line(change.title, MAX_TITLE),
            head=publication.branch,
            base=base,
            body=_body(publication.revision),
        )
        other = watched(change.repository).filter(number=pull.number).first()
        return _synced(github, other or heads.tie(change, github.place, pull, actor.name, is_followed=False))


def _body(revision: Revision) -> str:
    # A word joiner, so that an agent's text summons no one.
    text = re.sub(r"(?<![^\W_])@(?=\w)", "@\N{WORD JOINER}", note_markdown(note_of(revision)))
    if len(text) > MAX_NOTE:
        text = text[:MAX_NOTE].rpartition("\n")[0] + "\n\nThe note is cut short here.\n"
    return f"Reviewed in PatchDIFF: {link_to(revision.change.get_absolute_url())}\n\n{text}"


def follow_pull_request(actor: Actor, repository: Repository, number: int) -> PullRequest:
    """Asking twice gives the same change, while that is open or its commit stands approved."""
    with _talking(actor, repository, "follow a pull request") as github:
        pull, row = github.pull(number), watched(repository).filter(number=number).first()
        if pull.state != "open":
            raise Conflict("pull_request_closed", f"Pull request {number} is closed.", "Follow one that is open.")
        if row is None:
            row = adopt(repository, github.place, pull, actor.name)
        elif not row.change.is_open and (row.is_followed or (row.head, row.target) != (pull.head.sha, pull.base.ref)):
            row = heads.open_for(repository, github.place, pull, actor.name)
        return _synced(github, row)


def _synced(github: GitHub, row: PullRequest) -> PullRequest:
    """The tie stands even if this fails: the row says why, and the next poll tries again."""
    try:
        return sync(github, row)
    except Refusal:
        row.refresh_from_db()
        return row


def refresh(actor: Actor, change: Change) -> PullRequest:
    """Look now, rather than at the next poll."""
    with _talking(actor, change.repository, "refresh a pull request") as github:
        row = required_pull_request(change)
        current = watched(change.repository).filter(place=row.place, number=row.number).first()
        return sync(github, current) if current else row
