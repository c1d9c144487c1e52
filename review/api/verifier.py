"""REST: what a change's author never saw, and an independent verifier's pack and hypotheses."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.web.rest import Paging, Shape, StrictShape, list_of, page_of, read
from review.api.context import MAX_BUDGET, Pack, pack_response, ranges_field
from review.changes.queries import change_numbered
from review.changes.revisions import shown_revision
from review.changes.waiting import wait_until
from review.context.actions import serve_verifier_pack
from review.context.hypotheses import attach, hypothesis_json
from review.context.queries import hypotheses_of
from review.context.sight import sight_of
from review.context.verifier import DEFAULT_BUDGET
from review.rounds.comparison import Comparison
from review.verify.models import PENDING

SIGHT = "seen, unseen, or unknown where the agent read by other means."


class VerifierQuery(Shape):
    budget_tokens = serializers.IntegerField(default=DEFAULT_BUDGET, min_value=1, max_value=MAX_BUDGET)
    path = serializers.ListField(child=serializers.CharField(), default=list, help_text="Only these changed files.")


class NewHypothesis(StrictShape):
    statement = serializers.CharField(max_length=2000, help_text="What you believe is wrong.")
    test_path = serializers.CharField(max_length=1024, help_text="A new test file.")
    test_text = serializers.CharField(max_length=100_000, trim_whitespace=False, help_text="It fails if you are right.")
    digest = serializers.CharField(default="", allow_blank=True, help_text="Refuse if the revision is another.")


class HypothesisQuery(Paging):
    wait = serializers.FloatField(default=0, min_value=0, help_text="Up to 60 seconds, until every test has run.")


class HypothesisTest(Shape):
    id = serializers.CharField()
    outcome = serializers.CharField()
    message = serializers.CharField()


class HypothesisRun(Shape):
    outcome = serializers.CharField(help_text="passed, failed or no_result.")
    tests = HypothesisTest(many=True)
    problem = serializers.CharField()
    run = serializers.IntegerField(help_text="For /runs/{id}/log.")
    sandboxed = serializers.BooleanField()


class Hypothesis(Shape):
    id = serializers.IntegerField()
    by = serializers.CharField()
    revision = serializers.IntegerField()
    statement = serializers.CharField(help_text="The verifier's claim.")
    test_path = serializers.CharField()
    test_text = serializers.CharField(allow_null=True, help_text="Null once it is purged.")
    result = serializers.CharField(help_text="pending, confirmed (its test fails), refuted or inconclusive.")
    summary = serializers.CharField()
    on_revision = HypothesisRun(allow_null=True)
    on_base = HypothesisRun(allow_null=True, help_text="Only for a test that fails on the revision.")


class FileSight(Shape):
    path = serializers.CharField()
    old_path = serializers.CharField()
    status = serializers.CharField(help_text=SIGHT)
    ranges = ranges_field("The edited lines of the base that were not served.")
    why = serializers.CharField()


class CallerSight(Shape):
    symbol = serializers.CharField(help_text="What was changed.")
    caller = serializers.CharField()
    path = serializers.CharField()
    line = serializers.IntegerField(help_text="In the base.")
    resolution = serializers.CharField()
    status = serializers.CharField(help_text=SIGHT)


class Sight(Shape):
    status = serializers.CharField(help_text=SIGHT)
    why_unknown = serializers.CharField()
    files = FileSight(many=True)
    callers = CallerSight(many=True, help_text="Those that were not served.")
    callers_seen = serializers.IntegerField()
    symbols_left_out = serializers.IntegerField(help_text="Those whose callers there was no time to find.")
    not_indexed = serializers.ListField(child=serializers.CharField(), help_text="Files whose callers are not known.")


@extend_schema(responses=Sight)
@api_view(["GET"])
def show_unseen(request: Request, id: int) -> Response:
    """The lines that were edited, and the callers that are affected, without having been read."""
    change = change_numbered(actor_of(request), id)
    sight = sight_of(Comparison(change, shown_revision(change)))
    lists = {"files": [one._asdict() for one in sight.files], "callers": [one._asdict() for one in sight.callers]}
    return Response(sight._asdict() | lists | {"status": sight.status})


@extend_schema(parameters=[VerifierQuery], responses=Pack)
@api_view(["GET"])
def verifier_pack(request: Request, id: int) -> Response:
    """The requirement, the submitted diff and the code around it, without the author's reasoning."""
    actor, query = actor_of(request), read(VerifierQuery, request.query_params)
    return pack_response(*serve_verifier_pack(actor, change_numbered(actor, id), query["budget_tokens"], query["path"]))


@extend_schema(
    methods=["GET"], operation_id="list_hypotheses", parameters=[HypothesisQuery], responses=list_of(Hypothesis)
)
@extend_schema(methods=["POST"], operation_id="attach_hypothesis", request=NewHypothesis, responses={202: Hypothesis})
@api_view(["GET", "POST"])
def hypotheses(request: Request, id: int) -> Response:
    """Guesses at a fault by someone other than the author, each with a test that the server runs."""
    actor = actor_of(request)
    change = change_numbered(actor, id)
    if request.method == "POST":
        return Response(hypothesis_json(attach(actor, change, **read(NewHypothesis, request.data))), 202)
    seconds = read(HypothesisQuery, request.query_params)["wait"]
    wait_until(change.pk, lambda: not hypotheses_of(change).filter(status__in=PENDING).exists(), seconds)
    return Response(page_of(request, hypotheses_of(change), hypothesis_json))
