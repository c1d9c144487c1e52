"""REST: repositories and their policy."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.errors import Malformed
from patchdiff.ledger.repositories import repository_named, visible_repositories
from patchdiff.web.rest import Paging, Shape, list_of, page_of
from review.api.shapes import POLICY, POLICY_EDITS
from review.policy import policy_json
from review.repositories import edit_policy, repository_json


class Trial(Shape):
    status = serializers.CharField()
    summary = serializers.CharField()
    next_action = serializers.CharField()


class Repository(Shape):
    name = serializers.CharField()
    path = serializers.CharField()
    branch = serializers.CharField()
    head = serializers.CharField(allow_null=True)
    snapshot = serializers.CharField()
    policy = serializers.DictField()
    trial = Trial(allow_null=True)


@extend_schema(operation_id="list_repositories", parameters=[Paging], responses=list_of(Repository))
@api_view(["GET"])
def list_repositories(request: Request) -> Response:
    """The repositories that you can see."""
    return Response(page_of(request, visible_repositories(actor_of(request)), repository_json))


@extend_schema(responses=Repository)
@api_view(["GET"])
def show_repository(request: Request, name: str) -> Response:
    """One repository."""
    return Response(repository_json(repository_named(name, actor_of(request))))


@extend_schema(request={"application/json": POLICY_EDITS}, responses={200: POLICY})
@api_view(["GET", "PATCH"])
def policy(request: Request, name: str) -> Response:
    """A repository's settings. Only a lead may change them."""
    repository = repository_named(name, actor_of(request))
    if request.method == "PATCH":
        if not isinstance(request.data, dict):
            raise Malformed("request_malformed", "The body is not an object.", "Send the settings to change.")
        edit_policy(actor_of(request), repository, request.data)
    return Response(policy_json(repository.policy))
