"""REST: purging a leaked secret."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.access import require
from patchdiff.accounts.authentication import actor_of
from patchdiff.accounts.models import Role
from patchdiff.web.rest import Shape, StrictShape, read
from review.audit.purge import purge


class NewPurge(StrictShape):
    secret = serializers.CharField(max_length=20_000, help_text="Each line is looked for on its own.")
    reason = serializers.CharField(max_length=2000)
    preview = serializers.BooleanField(default=False, help_text="Only count what would go.")


class Purge(Shape):
    blobs = serializers.IntegerField()
    transactions = serializers.IntegerField()
    changes = serializers.ListField(child=serializers.IntegerField())
    stale_bases = serializers.ListField(child=serializers.IntegerField(), help_text="Open changes whose base had it.")
    remaining = serializers.DictField(child=serializers.IntegerField(), help_text="Columns that still have it.")


@extend_schema(request=NewPurge, responses=Purge)
@api_view(["POST"])
def purge_secret(request: Request) -> Response:
    """Remove a leaked secret from the whole server. Repositories share blobs, so it takes a lead of them all."""
    actor = actor_of(request)
    require(actor, Role.LEAD, None, "purge a secret, with a token for every repository")
    body = read(NewPurge, request.data)
    return Response(purge(body["secret"], actor.name, body["reason"], preview=body["preview"])._asdict())
