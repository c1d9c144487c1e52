"""REST: pull requests on GitHub."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.ledger.repositories import repository_named
from patchdiff.web.rest import Paging, Shape, StrictShape, list_of, page_of, read
from review.changes.queries import change_numbered
from review.github import actions, models
from review.github.queries import required_pull_request
from review.github.statuses import Status


class CommitStatus(Shape):
    commit = serializers.CharField()
    context = serializers.CharField()  # type: ignore[assignment]
    state = serializers.ChoiceField(["pending", "success", "failure", "error"])
    description = serializers.CharField()
    target_url = serializers.CharField()


class PullRequest(Shape):
    change = serializers.IntegerField()
    github_repository = serializers.CharField()
    number = serializers.IntegerField()
    url = serializers.CharField()
    state = serializers.ChoiceField(["open", "closed", "merged"])
    followed = serializers.BooleanField(help_text="Whether the change's revisions come from the pull request.")
    superseded = serializers.BooleanField(help_text="Whether a later change has taken the open pull request over.")
    head = serializers.CharField(allow_null=True, help_text="The last commit that was read.")
    merge_commit = serializers.CharField(allow_null=True)
    status = CommitStatus(allow_null=True, help_text="The last one that GitHub is known to have.")
    problem = serializers.CharField(allow_null=True)


class NewPullRequest(StrictShape):
    base = serializers.CharField(
        default="", allow_blank=True, max_length=200, help_text="Default: the change's branch, or its parent's."
    )


class FollowPullRequest(StrictShape):
    number = serializers.IntegerField(min_value=1, max_value=2**31 - 1)


def pull_request_json(row: models.PullRequest) -> dict[str, Any]:
    status = Status(*row.status) if row.status else None
    return {
        "change": row.pk,
        "github_repository": row.place,
        "number": row.number,
        "url": row.url,
        "state": row.state,
        "followed": row.is_followed,
        "superseded": row.state == "open" and not row.is_watched,
        "head": row.head or None,
        "merge_commit": row.merge_commit or None,
        "status": status._asdict() if status and status.state else None,
        "problem": row.problem or None,
    }


@extend_schema(methods=["GET"], responses=PullRequest)
@extend_schema(methods=["POST"], request=NewPullRequest, responses=PullRequest)
@api_view(["GET", "POST"])
def pull_request(request: Request, id: int) -> Response:
    """The change's pull request. POST pushes the published branch, and opens one with the delivery note."""
    actor = actor_of(request)
    change = change_numbered(actor, id)
    if request.method != "POST":
        return Response(pull_request_json(required_pull_request(change)))
    return Response(pull_request_json(actions.open_pull_request(actor, change, **read(NewPullRequest, request.data))))


@extend_schema(request=None, responses=PullRequest)
@api_view(["POST"])
def refresh(request: Request, id: int) -> Response:
    """Look at the pull request now. The answer is about the change that stands for it afterwards."""
    actor = actor_of(request)
    return Response(pull_request_json(actions.refresh(actor, change_numbered(actor, id))))


@extend_schema(methods=["GET"], parameters=[Paging], responses=list_of(PullRequest))
@extend_schema(methods=["POST"], request=FollowPullRequest, responses=PullRequest)
@api_view(["GET", "POST"])
def pull_requests(request: Request, name: str) -> Response:
    """The repository's pull requests, newest first. POST follows one: each of its heads becomes a revision."""
    actor = actor_of(request)
    repository = repository_named(name, actor)
    if request.method != "POST":
        rows = models.PullRequest.objects.filter(repository=repository).order_by("-pk")
        return Response(page_of(request, rows, pull_request_json))
    asked = read(FollowPullRequest, request.data)
    return Response(pull_request_json(actions.follow_pull_request(actor, repository, **asked)))
