"""REST: whose token this is, and a token for a person's agent."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.access import require
from patchdiff.accounts.authentication import actor_of
from patchdiff.accounts.models import Role
from patchdiff.accounts.team import issue_token
from patchdiff.ledger.repositories import repository_named
from patchdiff.web.rest import Shape, StrictShape, read


class Account(Shape):
    name = serializers.CharField()
    is_agent = serializers.BooleanField()


class NewAgent(StrictShape):
    name = serializers.CharField(max_length=64)
    label = serializers.CharField(default="", allow_blank=True, max_length=200)  # type: ignore[assignment]


class AgentToken(Shape):
    name = serializers.CharField()
    token = serializers.CharField(help_text="Shown this once.")


@extend_schema(responses=Account)
@api_view(["GET"])
def show_account(request: Request) -> Response:
    """The account that the token stands for."""
    account = actor_of(request).account
    return Response({"name": account.name, "is_agent": account.is_agent})


@extend_schema(operation_id="create_agent_token", request=NewAgent, responses={201: AgentToken})
@api_view(["POST"])
def create_agent_token(request: Request, name: str) -> Response:
    """For reviewers: a token for an agent in this repository. A new agent becomes the caller's."""
    actor = actor_of(request)
    repository = repository_named(name, actor)
    require(actor, Role.REVIEWER, repository.pk, "create a token for an agent")
    new = read(NewAgent, request.data)
    token = issue_token(actor, Role.AGENT, repository, agent=new["name"], label=new["label"])
    return Response({"name": new["name"], "token": token}, 201)
