"""REST: a change's plan, its versions, hunks and reviews."""

from collections.abc import Callable
from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from index.store.view import index_of
from patchdiff.accounts.authentication import actor_of
from patchdiff.ledger.overlays import freeze
from patchdiff.ledger.repositories import repository_named, rescan
from patchdiff.web.rest import Paging, Shape, StrictShape, list_of, page_of, read
from review.api.changes import Blocker
from review.api.decisions import review_response
from review.changes.models import Change, Revision
from review.changes.queries import change_numbered
from review.plans import drafting
from review.plans.actions import review_plan, set_plan
from review.plans.assessment import Assessment, assessment_of, current_assessment
from review.plans.demands import demands_at
from review.plans.models import PlanVersion
from review.plans.reading import read_plan
from review.plans.risk import LEVELS
from review.plans.versions import STATUSES, UNREVIEWED, reviews_of, status_of
from review.policy import policy_from
from review.policy.plans import DEMANDS
from review.rounds.queries import revision_numbered


class PlanCapability(Shape):
    id = serializers.CharField()
    claim = serializers.CharField(help_text="One statement that a test can show to be true.")
    kind = serializers.ChoiceField(["feature", "refactor", "removal"], required=False)
    surface = serializers.CharField(required=False, help_text="Where the claim can be observed.")
    action = serializers.CharField(required=False, help_text="What is done there.")
    expect = serializers.CharField(required=False, help_text="What must then be seen.")
    cleanup = serializers.CharField(required=False, help_text="What is put back afterwards.")
    tests = serializers.ListField(child=serializers.CharField(), required=False)


class PlanAction(Shape):
    path = serializers.CharField(help_text="A file, a folder, or a pattern with * and **.")
    symbol = serializers.CharField(required=False)
    capability = serializers.CharField(required=False)
    reason = serializers.ChoiceField(["required", "contract_sync", "mirror", "test"], required=False)
    confidence = serializers.ChoiceField(["high", "medium", "low"], required=False)
    why = serializers.CharField(required=False)


class Omission(Shape):
    what = serializers.CharField()
    why = serializers.CharField(required=False)


class Plan(Shape):
    capabilities = PlanCapability(many=True, required=False)
    actions = PlanAction(many=True, required=False)
    not_doing = Omission(many=True, required=False)
    migration_note = serializers.CharField(required=False)


class RiskReason(Shape):
    kind = serializers.ChoiceField(["blast_radius", "reversibility", "sensitive_area", "unknown"])
    level = serializers.ChoiceField(LEVELS)
    text = serializers.CharField()
    paths = serializers.ListField(child=serializers.CharField())


class Risk(Shape):
    level = serializers.ChoiceField(LEVELS)
    reasons = RiskReason(many=True)
    demands = serializers.ListField(child=serializers.ChoiceField(DEMANDS), help_text="What policy asks at this level.")


class PlanVerdict(Shape):
    reviewer = serializers.CharField()
    verdict = serializers.CharField()
    message = serializers.CharField()


class PlanOfVersion(Plan):
    version = serializers.IntegerField(allow_null=True, help_text="Null, like `digest`, for a derived plan.")
    digest = serializers.CharField(allow_null=True)
    derived = serializers.BooleanField()
    author = serializers.CharField(allow_null=True)
    status = serializers.ChoiceField([UNREVIEWED, *STATUSES.values()])
    reviews = PlanVerdict(many=True)


class AssessedPlan(PlanOfVersion):
    risk = Risk()


class OfRevision(Shape):
    revision = serializers.IntegerField(
        required=False, min_value=1, max_value=2**31 - 1, help_text="By default, the change as it is now."
    )


class HunkQuery(OfRevision, Paging):
    pass


class Hunk(Shape):
    path = serializers.CharField()
    old_start = serializers.IntegerField()
    old_count = serializers.IntegerField()
    new_start = serializers.IntegerField()
    new_count = serializers.IntegerField()
    symbol = serializers.CharField(help_text="Empty outside any definition.")
    action = serializers.IntegerField(allow_null=True, help_text="The position among the plan's actions, from 0.")
    capability = serializers.CharField(help_text="Empty if it serves none.")


class NewPlanReview(Shape):
    verdict = serializers.ChoiceField(list(STATUSES), help_text="Each also sends your draft comments.")
    digest = serializers.CharField(help_text="The plan's own.")
    message = serializers.CharField(default="", allow_blank=True, max_length=100_000)


class PlanReview(Shape):
    id = serializers.IntegerField()
    verdict = serializers.CharField()
    state = serializers.CharField(help_text="The change's state after this review.")
    blockers = Blocker(many=True)


class Seed(StrictShape):
    symbol = serializers.CharField(max_length=1000, help_text="As the index takes it; `path:Name` for a new one.")
    signature = serializers.CharField(default="", allow_blank=True, max_length=2000, help_text="What it shall become.")
    claim = serializers.CharField(default="", allow_blank=True, max_length=2000)
    capability = serializers.CharField(default="", allow_blank=True, max_length=60, help_text="An id, to group seeds.")

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value({"symbol": data} if isinstance(data, str) else data)


class Seeds(StrictShape):
    seeds = serializers.ListField(child=Seed(), min_length=1, max_length=50)


class DraftPlan(Plan):
    notes = serializers.ListField(child=serializers.CharField(), help_text="What was left out.")


def version_json(version: PlanVersion) -> dict[str, Any]:
    reviews = [{"reviewer": r.reviewer.name, "verdict": r.verdict, "message": r.message} for r in reviews_of(version)]
    named = {"version": version.number, "digest": version.digest, "author": version.author.name}
    return {**named, "status": status_of(version), **msgspec.to_builtins(version.plan), "reviews": reviews}


def plan_json(change: Change, version: PlanVersion | None, assessment: Assessment) -> dict[str, Any]:
    derived: dict[str, Any] = {"version": None, "digest": None, "author": None, "status": UNREVIEWED, "reviews": []}
    shown = version_json(version) if version else derived | msgspec.to_builtins(assessment.plan)
    level, reasons = assessment.risk
    demands = demands_at(level, policy_from(change.repository.policy))
    return shown | {"risk": {"level": level, "reasons": [reason._asdict() for reason in reasons], "demands": demands}}


def _asked_for(request: Request, change: Change) -> tuple[Change | Revision, Assessment]:
    if number := read(OfRevision, request.query_params).get("revision"):
        revision = revision_numbered(change, number)
        return revision, assessment_of(revision)
    return change, current_assessment(change)


@extend_schema(methods=["GET"], parameters=[OfRevision], responses=AssessedPlan)
@extend_schema(methods=["PUT"], request={"application/json": Plan, "application/yaml": Plan}, responses=AssessedPlan)
@api_view(["GET", "PUT"])
def plan(request: Request, id: int) -> Response:
    """The plan, derived from the diff if none was sent, and the risk. A new plan makes the change a draft."""
    change = change_numbered(actor_of(request), id)
    if request.method == "PUT":
        set_plan(actor_of(request), change, read_plan(request.body))
    owner, assessment = _asked_for(request, change)
    return Response(plan_json(change, owner.plan, assessment))


@extend_schema(parameters=[Paging], responses=list_of(PlanOfVersion))
@api_view(["GET"])
def list_versions(request: Request, id: int) -> Response:
    """Oldest first."""
    versions = change_numbered(actor_of(request), id).plans.select_related("author").order_by("number")
    return Response(page_of(request, versions, version_json))


@extend_schema(parameters=[HunkQuery], responses=list_of(Hunk))
@api_view(["GET"])
def list_hunks(request: Request, id: int) -> Response:
    """Each hunk, with its symbol, action and capability."""
    _, assessment = _asked_for(request, change_numbered(actor_of(request), id))
    return Response(page_of(request, assessment.hunks, lambda hunk: hunk._asdict()))


def _drafted(request: Request, snapshot: Callable[[], str]) -> Response:
    seeds = [drafting.Seed(**seed) for seed in read(Seeds, request.data)["seeds"]]
    draft = drafting.draft_plan(index_of(snapshot()), seeds)
    return Response(DraftPlan(msgspec.to_builtins(draft.plan) | {"notes": draft.notes}).data)


@extend_schema(request=Seeds, responses=DraftPlan)
@api_view(["POST"])
def draft_in_change(request: Request, id: int) -> Response:
    """A plan for changing these symbols, as the change has them now. Nothing is stored: edit it, and PUT it."""
    change = change_numbered(actor_of(request), id)
    return _drafted(request, lambda: freeze(change.overlay))


@extend_schema(request=Seeds, responses=DraftPlan)
@api_view(["POST"])
def draft_in_repository(request: Request, name: str) -> Response:
    """A plan for changing these symbols of the working tree. Nothing is stored: edit it, and open a change with it."""
    repository = repository_named(name, actor_of(request))
    return _drafted(request, lambda: rescan(repository))


@extend_schema(request=NewPlanReview, responses={201: PlanReview})
@api_view(["POST"])
def create_review(request: Request, id: int) -> Response:
    """Approve the plan, send it back, or reject the change. There need be no code yet."""
    change = change_numbered(actor_of(request), id)
    review = review_plan(actor_of(request), change, **read(NewPlanReview, request.data))
    return review_response(change, review.pk, review.verdict)
