"""REST: reviews."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.web.rest import Shape, read
from review.api.changes import Blocker, blockers_json
from review.changes.models import Change
from review.changes.queries import change_numbered
from review.decisions.actions import review_change
from review.decisions.models import Verdict


class NewReview(Shape):
    verdict = serializers.ChoiceField(Verdict.values, help_text="Each also sends your draft comments.")
    digest = serializers.CharField(default="", allow_blank=True, help_text="Of the revision that was reviewed.")
    message = serializers.CharField(default="", allow_blank=True, max_length=100_000)
    waive = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**62),
        default=list,
        help_text="Ids of the findings that the reviewer accepts; needs `message`.",
    )


class Review(Shape):
    id = serializers.IntegerField()
    verdict = serializers.CharField()
    state = serializers.CharField(help_text="The change's state after this review.")
    blockers = Blocker(many=True)


def review_response(change: Change, id: int, verdict: str) -> Response:
    return Response({"id": id, "verdict": verdict, "state": change.state, "blockers": blockers_json(change)}, 201)


@extend_schema(request=NewReview, responses={201: Review})
@api_view(["POST"])
def create_review(request: Request, id: int) -> Response:
    """For reviewers: give a verdict on the revision with that digest."""
    change = change_numbered(actor_of(request), id)
    review = review_change(actor_of(request), change, **read(NewReview, request.data))
    return review_response(change, review.pk, review.verdict)
