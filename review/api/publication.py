"""REST: publishing, pushing, rebasing and reverting, and a copy of a change's files."""

import base64
from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.ledger.overlays import freeze
from patchdiff.web.rest import Shape, StrictShape, read
from review.api.changes import Change, change_json
from review.changes import models
from review.changes.queries import change_numbered
from review.changes.states import locked
from review.publish import actions
from review.publish.archive import archive_of
from review.publish.merge import Resolution
from review.publish.models import Mode, Publication
from review.publish.rebase import rebase
from review.publish.revert import revert
from review.rounds.queries import revision_numbered


class Publish(Shape):
    mode = serializers.ChoiceField(Mode.values, required=False, help_text="`workspace`, unless policy forbids that.")
    digest = serializers.CharField(default="", allow_blank=True, help_text="Refuse if another revision is approved.")
    branch = serializers.CharField(default="", allow_blank=True, max_length=200, help_text="The new branch's name.")
    push = serializers.BooleanField(default=False, help_text="Push the branch to the policy's remote, never by force.")


class Published(Change):
    branch = serializers.CharField(help_text="In branch mode the new branch; else the one that the change is for.")
    commit = serializers.CharField(allow_null=True)


class NewResolution(StrictShape):
    path = serializers.CharField(trim_whitespace=False)
    take = serializers.ChoiceField(["change", "base"], required=False, help_text="That side's file, or its deletion.")
    text = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False)
    base64 = serializers.CharField(required=False, allow_blank=True)

    def validate(self, given: dict[str, Any]) -> tuple[str, Resolution]:
        if len(given) != 2:
            raise serializers.ValidationError("Give `path`, and one of `take`, `text` and `base64`.")
        try:
            content = base64.b64decode(given["base64"], validate=True) if "base64" in given else None
        except ValueError:
            raise serializers.ValidationError({"base64": "This is not base64."}) from None
        return given["path"], Resolution(given.get("take", ""), given.get("text"), content)


class Rebase(StrictShape):
    base_commit = serializers.CharField(
        default="", allow_blank=True, max_length=300, help_text="Default: the parent change, or the working tree."
    )
    onto = serializers.CharField(default="", allow_blank=True, help_text="From the refusal that is being resolved.")
    resolutions = serializers.ListField(child=NewResolution(), default=list)


class ArchiveQuery(Shape):
    revision = serializers.IntegerField(required=False, min_value=1, max_value=2**31 - 1)
    side = serializers.ChoiceField(["change", "base"], default="change")


def _published_json(request: Request, change: models.Change, publication: Publication | None) -> dict[str, Any]:
    made = {"commit": publication.commit, "branch": publication.branch} if publication and publication.commit else {}
    return change_json(request, change) | {"commit": None} | made


@extend_schema(request=Publish, responses={200: Published, 202: Published})
@api_view(["POST"])
def publish_change(request: Request, id: int) -> Response:
    """Write the approved revision. With 202 the combined state is verified first, and then published by itself."""
    change = change_numbered(actor_of(request), id)
    publication = actions.publish(actor_of(request), change, **read(Publish, request.data))
    return Response(_published_json(request, change, publication), status=200 if publication else 202)


@extend_schema(request=None, responses=Published)
@api_view(["POST"])
def push_change(request: Request, id: int) -> Response:
    """Push the branch that the change was published to."""
    change = change_numbered(actor_of(request), id)
    return Response(_published_json(request, change, actions.push(actor_of(request), change)))


@extend_schema(request=Rebase, responses=Change)
@api_view(["POST"])
def rebase_change(request: Request, id: int) -> Response:
    """Merge the change with what its base has become. A refusal for conflicts lists them in its `details`."""
    change, asked = change_numbered(actor_of(request), id), read(Rebase, request.data)
    rebase(actor_of(request), change, asked["base_commit"], asked["onto"], dict(asked["resolutions"]))
    return Response(change_json(request, change))


@extend_schema(request=None, responses={201: Change})
@api_view(["POST"])
def revert_change(request: Request, id: int) -> Response:
    """Open and submit a change that undoes this one."""
    actor = actor_of(request)
    return Response(change_json(request, revert(actor, change_numbered(actor, id))), status=201)


@extend_schema(parameters=[ArchiveQuery], responses={(200, "application/gzip"): bytes})
@api_view(["GET"])
def read_archive(request: Request, id: int) -> HttpResponse:
    """Every file of the change as it stands, of one revision, or of either's base, as a tar file."""
    change, query = change_numbered(actor_of(request), id), read(ArchiveQuery, request.query_params)
    if "revision" in query:
        revision = revision_numbered(change, query["revision"])
        sides = {"base": revision.base, "change": revision.snapshot}
    else:
        with locked(change):
            sides = {"base": change.overlay.base, "change": freeze(change.overlay)}
    return HttpResponse(archive_of(sides[query["side"]]), content_type="application/gzip")
