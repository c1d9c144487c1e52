"""REST: transactions."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.ledger.transactions import Proposal
from patchdiff.web.rest import Shape, read
from review.changes.actions import edit
from review.changes.queries import change_numbered


class NewTransaction(Shape):
    intent = serializers.CharField(max_length=2000)
    operations = serializers.ListField()
    reset = serializers.BooleanField(default=False, help_text="Start again from the base.")
    base_commit = serializers.CharField(default="", max_length=300, help_text="With `reset`, the new base.")


class MovedTarget(Shape):
    target_file_id = serializers.UUIDField()
    path = serializers.CharField()
    version = serializers.IntegerField()
    sha256 = serializers.CharField(allow_null=True)


class Accepted(Shape):
    pdcp_log_id = serializers.IntegerField()
    files = MovedTarget(many=True)


@extend_schema(request=NewTransaction, responses={201: Accepted})
@api_view(["POST"])
def create_transaction(request: Request, id: int) -> Response:
    """Apply all of the operations, or none."""
    actor = actor_of(request)
    logged = edit(actor, change_numbered(actor, id), Proposal(**read(NewTransaction, request.data)))
    files = [{"target_file_id": t.pk, "path": t.path, "version": t.version, "sha256": t.blob} for t in logged.targets]
    return Response({"pdcp_log_id": logged.entry.pk, "files": files}, status=201)
