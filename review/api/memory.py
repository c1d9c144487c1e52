"""REST: what a new agent needs to take a change over."""

from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.web.rest import Paging, Shape, StrictShape, list_of, page_of, read
from review.api.ambiguities import Ambiguity, ambiguity_json
from review.api.changes import Change, change_json
from review.api.conversation import Thread, threads_json
from review.api.plans import AssessedPlan, PlanAction, plan_json
from review.changes.queries import change_numbered
from review.memory import actions, models
from review.memory.claims import claims_of
from review.memory.takeover import takeover_of
from review.plans.progress import Progress
from review.proof.record import CapabilityProof
from review.verify.models import Finding, Verification


class NewDeadEnd(StrictShape):
    what = serializers.CharField(max_length=2000, help_text="What was tried.")
    where = serializers.CharField(default="", allow_blank=True, max_length=2000, help_text="Where it failed.")
    why = serializers.CharField(max_length=10_000, help_text="Why it is ruled out.")
    capability = serializers.CharField(default="", allow_blank=True, max_length=60)


class DeadEnd(NewDeadEnd):
    id = serializers.IntegerField()
    author = serializers.CharField()
    created_at = serializers.DateTimeField()


class Claim(Shape):
    path = serializers.CharField()
    symbol = serializers.CharField(help_text="Empty for the whole file.")
    how = serializers.ChoiceField(["planned", "touched"])


class CapabilityProgress(Shape):
    id = serializers.CharField()
    claim = serializers.CharField()
    status = serializers.ChoiceField(["not_started", "in_progress", "written"], help_text="Of its code, not its proof.")
    proof = serializers.ChoiceField(
        ["proven", "weak", "unproven", "failing"], allow_null=True, help_text="Null unless these edits are verified."
    )
    proof_reason = serializers.CharField(allow_null=True)
    hunks = serializers.IntegerField()
    remaining = PlanAction(many=True, help_text="Its actions that have no hunk yet.")


class LayerProgress(Shape):
    name = serializers.CharField(help_text="Empty for the edits since the last layer was closed.")
    closed = serializers.BooleanField()
    transactions = serializers.IntegerField()


class LastVerification(Shape):
    revision = serializers.IntegerField()
    status = serializers.CharField()
    layers = serializers.ListField(child=serializers.DictField(), help_text="Each with `name`, `status` and `summary`.")
    findings = serializers.ListField(child=serializers.DictField(), help_text="Those that block or await a person.")


class Stop(Shape):
    code = serializers.CharField()
    message = serializers.CharField()
    failures = serializers.IntegerField()
    evidence_needed = serializers.CharField()


class Said(Shape):
    by = serializers.CharField()
    kind = serializers.CharField(help_text="A review's verdict, or `resumed`.")
    message = serializers.CharField()


class Resume(Change):
    goal = serializers.CharField(help_text="The title and the requirement.")
    next_action = serializers.CharField()
    plan = AssessedPlan()  # type: ignore[assignment]
    capabilities = CapabilityProgress(many=True)
    layers = LayerProgress(many=True)
    verification = LastVerification(allow_null=True)
    open_questions = Ambiguity(many=True)
    threads = Thread(many=True, help_text="The unresolved ones.")
    messages = Said(many=True, help_text="What people said of the latest revision.")
    dead_ends = DeadEnd(many=True)
    stop = Stop(allow_null=True)


class Resumption(StrictShape):
    message = serializers.CharField(default="", allow_blank=True, max_length=100_000, help_text="For the agent.")


def _dead_end_json(dead_end: models.DeadEnd) -> dict[str, Any]:
    told = {name: getattr(dead_end, name) for name in ("id", "what", "where", "why", "capability", "created_at")}
    return told | {"author": dead_end.author.name}


@extend_schema(methods=["GET"], operation_id="list_dead_ends", parameters=[Paging], responses=list_of(DeadEnd))
@extend_schema(methods=["POST"], operation_id="record_dead_end", request=NewDeadEnd, responses={201: DeadEnd})
@api_view(["GET", "POST"])
def dead_ends(request: Request, id: int) -> Response:
    """Approaches that were ruled out, so that no one tries them again."""
    change = change_numbered(actor_of(request), id)
    if request.method == "GET":
        return Response(page_of(request, change.dead_ends.select_related("author").order_by("pk"), _dead_end_json))
    dead_end = actions.record_dead_end(actor_of(request), change, **read(NewDeadEnd, request.data))
    return Response(_dead_end_json(dead_end), 201)


@extend_schema(parameters=[Paging], responses=list_of(Claim))
@api_view(["GET"])
def list_claims(request: Request, id: int) -> Response:
    """The symbols that the change plans or touches. The change itself lists its `overlaps`."""
    return Response(page_of(request, claims_of(change_numbered(actor_of(request), id)), lambda claim: claim._asdict()))


@extend_schema(methods=["GET"], operation_id="take_over", responses=Resume)
@extend_schema(methods=["POST"], operation_id="resume_change", request=Resumption, responses=Resume)
@api_view(["GET", "POST"])
def resume(request: Request, id: int) -> Response:
    """All that a new agent needs to take the change over. With POST, a person lets a stopped change go on."""
    actor = actor_of(request)
    change = change_numbered(actor, id)
    if request.method == "POST":
        actions.resume_change(actor, change, **read(Resumption, request.data))
    found = takeover_of(actor, change)
    return Response(
        {"goal": f"{change.title}\n\n{change.requirement}".strip(), "next_action": found.next_action}
        | change_json(request, change)
        | {
            "plan": plan_json(change, change.plan, found.assessment),
            "capabilities": [_progress_json(progress, proof) for progress, proof in found.capabilities],
            "layers": [layer._asdict() for layer in found.layers],
            "verification": found.verification and _verification_json(found.verification, found.findings),
            "open_questions": [ambiguity_json(question) for question in found.questions],
            "threads": threads_json(change, found.threads),
            "messages": [said._asdict() for said in found.messages],
            "dead_ends": [_dead_end_json(dead_end) for dead_end in found.dead_ends],
            "stop": found.stop and _stop_json(found.stop),
        }
    )


def _progress_json(progress: Progress, proof: CapabilityProof | None) -> dict[str, Any]:
    assert progress.capability
    named: dict[str, Any] = {
        "id": progress.capability.id,
        "claim": progress.capability.claim,
        "status": progress.status,
    }
    named |= {"proof": proof and proof.status, "proof_reason": proof and proof.reason}
    return named | {"hunks": len(progress.hunks), "remaining": msgspec.to_builtins(progress.remaining)}


def _verification_json(verification: Verification, findings: list[Finding]) -> dict[str, Any]:
    fields = ("id", "code", "severity", "path", "line", "message", "next_action")
    return {
        "revision": verification.revision.number,
        "status": verification.status,
        "layers": [{name: one[name] for name in ("name", "status", "summary")} for one in verification.shown_layers],
        "findings": [{name: getattr(finding, name) for name in fields} for finding in findings],
    }


def _stop_json(stop: models.Stop) -> dict[str, Any]:
    blocker = {"code": stop.finding.code, "message": stop.finding.headline}
    return blocker | {"failures": stop.failures, "evidence_needed": stop.evidence_needed}
