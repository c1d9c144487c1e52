"""Finding a change's pull request."""

from patchdiff.errors import Conflict, NotFound
from review.changes.models import Change
from review.github.models import PullRequest


def pull_request_of(change: Change) -> PullRequest | None:
    return PullRequest.objects.filter(change=change).first()


def require_not_followed(change: Change) -> None:
    if (row := pull_request_of(change)) and row.is_followed:
        message = f"The change follows pull request {row.number}, and is published by merging that."
        raise Conflict("pull_request_followed", message, f"Merge it on GitHub: {row.url}")


def required_pull_request(change: Change) -> PullRequest:
    if row := pull_request_of(change):
        return row
    advice = "Publish it to a branch, and open one with `patchdiff pr open`."
    raise NotFound("pull_request_not_found", f"Change {change.pk} has no pull request.", advice)
