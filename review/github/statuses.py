"""The commit status that stands for a change's review."""

from typing import NamedTuple

from review.changes.models import Change, State
from review.decisions.gate import approvers, blockers
from review.github.api import GitHub, Pull
from review.github.models import PullRequest
from review.outside import link_to, one_line

MAX_DESCRIPTION = 140


class Status(NamedTuple):
    commit: str
    context: str
    state: str
    description: str
    target_url: str


def is_approved(row: PullRequest, change: Change, pull: Pull) -> bool:
    """Whether merging the pull request as it stands would bring in the approved revision, and nothing unreviewed."""
    return change.state in (State.APPROVED, State.PUBLISHED) and _is_same(row, change, pull)


def _is_same(row: PullRequest, change: Change, pull: Pull) -> bool:
    if change.revision is None or (row.head, row.target) != (pull.head.sha, pull.base.ref):
        return False
    if row.is_followed:
        return (change.revision.base, change.revision.snapshot) == (row.base, row.snapshot)
    return change.revision.publication.commit == pull.head.sha


def status_for(row: PullRequest, change: Change, pull: Pull) -> Status:
    if change.revision and is_approved(row, change, pull):
        names = ", ".join(approvers(change.revision)) or "policy"
        state, said = "success", f"Digest {change.revision.digest[:12]} is approved by {names}"
    elif change.state in (State.REJECTED, State.ABANDONED):
        state, said = "failure", f"The change was {change.state}"
    elif row.problem:
        # The problem itself can name the server's paths, and a status may be public.
        state, said = "error", "This commit cannot be cleared as it stands; the change's page says why"
    elif change.state == State.DRAFT or not _is_same(row, change, pull):
        state, said = "pending", "The change was edited in PatchDIFF, and is no longer this commit"
    else:
        state = "failure" if change.state == State.NEEDS_WORK else "pending"
        said = "; ".join(blocker.message for blocker in blockers(change))
    # GitHub refuses four-byte characters here.
    said = one_line("".join(letter for letter in said if ord(letter) <= 0xFFFF), MAX_DESCRIPTION)
    # A status belongs to a commit. Without the target in its name, a small diff against one branch would clear the
    # same commit for every other.
    return Status(pull.head.sha, f"patchdiff/{pull.base.ref}", state, said, link_to(change.get_absolute_url()))


def post(github: GitHub, row: PullRequest, status: Status) -> None:
    """Only news is posted, since a commit takes 1,000 statuses at most."""
    last = Status(*row.status) if row.status else None
    if last == status:
        return
    if last and (last.commit, last.context) != (status.commit, status.context):
        withdraw(github, row)
    _send(github, row, status)


def withdraw(github: GitHub, row: PullRequest) -> None:
    """A success that is no longer watched could outlast its approval, and be pushed back."""
    last = Status(*row.status) if row.status else None
    if last and last.state in ("success", ""):
        _send(github, row, last._replace(state="pending", description="This commit is no longer under review"))


def _send(github: GitHub, row: PullRequest, status: Status) -> None:
    row.status = status._replace(state="")
    row.save(update_fields=["status"])
    github.create_status(**status._asdict())
    row.status = status
    row.save(update_fields=["status"])
