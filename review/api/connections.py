"""REST: the change that a connection works in, for clients that name none."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.ledger.repositories import repository_named
from patchdiff.web.rest import Shape, StrictShape, read
from review.api.changes import ChangeSummary, summary_json
from review.changes import connections
from review.changes.models import Change
from review.changes.queries import change_numbered
from review.memory.lessons import lessons_of


class ConnectionKey(StrictShape):
    key = serializers.CharField(max_length=200, help_text="Chosen by the client. Each token has its own keys.")


class NewConnection(ConnectionKey):
    title = serializers.CharField(default="", allow_blank=True, max_length=300, help_text="If it has none yet.")
    requirement = serializers.CharField(default="", allow_blank=True, max_length=100_000, help_text="Likewise.")
    new = serializers.BooleanField(default=False, help_text="Open another change even if the connection has one.")


class Connection(Shape):
    change = ChangeSummary(allow_null=True)


class JoinedConnection(Connection):
    opened = serializers.BooleanField(help_text="Whether the connection was in another change before, or in none.")
    lessons = serializers.ListField(child=serializers.CharField())


def _connection_json(request: Request, change: Change | None) -> dict[str, Any]:
    return {"change": change and summary_json(request, change)}


@extend_schema(parameters=[ConnectionKey], responses=Connection)
@api_view(["GET"])
def show_connection(request: Request) -> Response:
    """The change that a connection last worked in, open or closed."""
    key = read(ConnectionKey, request.query_params.dict())["key"]
    return Response(_connection_json(request, connections.change_of(actor_of(request), key)))


@extend_schema(request=NewConnection, responses=JoinedConnection)
@api_view(["POST"])
def join_or_open(request: Request, name: str) -> Response:
    """The connection's open change in this repository. If it has none, one is opened."""
    actor = actor_of(request)
    repository, body = repository_named(name, actor), read(NewConnection, request.data)
    before = connections.change_of(actor, body["key"])
    change = connections.join_or_open(actor, repository, **body)
    lessons = [lesson.text for lesson in lessons_of(repository)]
    return Response(_connection_json(request, change) | {"opened": change != before, "lessons": lessons})


@extend_schema(request=ConnectionKey, responses=Connection)
@api_view(["POST"])
def join(request: Request, id: int) -> Response:
    """Make this the connection's change."""
    change = change_numbered(actor_of(request), id)
    connections.join(actor_of(request), read(ConnectionKey, request.data)["key"], change)
    return Response(_connection_json(request, change))
