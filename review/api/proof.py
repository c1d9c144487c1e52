"""REST: the proof of a revision's capabilities, and its delivery note."""

from typing import Any

import msgspec
from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.errors import Conflict
from patchdiff.web.rest import Shape, read
from review.changes.models import Revision
from review.changes.queries import change_numbered
from review.notes.compose import note_of
from review.notes.markdown import note_markdown
from review.proof.record import FATES, STATUSES, CapabilityProof
from review.proof.stored import proof_of
from review.rounds.queries import revision_numbered
from review.verify.models import Verification
from review.verify.queries import latest_verification


class WhichRevision(Shape):
    revision = serializers.IntegerField(required=False, min_value=1, max_value=10**9, help_text="Default: the latest.")


class CapabilityStatus(Shape):
    id = serializers.CharField()
    status = serializers.ChoiceField(STATUSES)
    reason = serializers.CharField()


class ProofTest(Shape):
    id = serializers.CharField()
    suite = serializers.CharField()
    path = serializers.CharField()
    before = serializers.CharField(help_text="On the base with only the test files applied.")
    after = serializers.CharField()
    before_run = serializers.IntegerField(allow_null=True)
    after_run = serializers.IntegerField(allow_null=True)


class Mutant(Shape):
    path = serializers.CharField()
    line = serializers.IntegerField()
    kind = serializers.CharField()
    original = serializers.CharField()
    mutated = serializers.CharField()
    outcome = serializers.ChoiceField(FATES)
    killed_by = serializers.CharField()
    run = serializers.IntegerField(allow_null=True)


class CapabilityEvidence(CapabilityStatus):
    tests = ProofTest(many=True)
    missing = serializers.ListField(child=serializers.CharField(), help_text="Declared tests that were not found.")
    mutants = Mutant(many=True)
    untried = serializers.IntegerField()
    untried_why = serializers.CharField()


def _spans() -> serializers.ListField:
    span = serializers.ListField(child=serializers.IntegerField())
    return serializers.ListField(child=span, help_text="Changed statements, each as its first and last line.")


class ChangedLines(Shape):
    path = serializers.CharField()
    covered = _spans()
    uncovered = _spans()


class Proof(Shape):
    capabilities = CapabilityEvidence(many=True)
    coverage = ChangedLines(many=True)


class NoteEntry(Shape):
    label = serializers.CharField()  # type: ignore[assignment]
    subject = serializers.CharField()
    text = serializers.CharField(help_text="What the server found.")
    claim = serializers.CharField(help_text="What the agent wrote. It is not verified.")


class NoteCommand(Shape):
    run = serializers.IntegerField()
    layer = serializers.CharField()
    side = serializers.CharField()
    command = serializers.CharField()
    scope = serializers.CharField()
    exit_code = serializers.IntegerField(allow_null=True)
    cached = serializers.BooleanField()


class DeliveryNote(Shape):
    change = serializers.IntegerField()
    title = serializers.CharField()
    author = serializers.CharField()
    revision = serializers.IntegerField()
    digest = serializers.CharField()
    status = serializers.CharField()
    changed = NoteEntry(many=True)
    why = NoteEntry(many=True)
    not_changed = NoteEntry(many=True)
    verified = NoteEntry(many=True)
    not_verified = NoteEntry(many=True)
    docs = NoteEntry(many=True)
    risks = NoteEntry(many=True)
    commands = NoteCommand(many=True)


def _status_json(proof: CapabilityProof) -> dict[str, Any]:
    return {"id": proof.capability.id, "status": proof.status, "reason": proof.reason}


def capabilities_json(verification: Verification) -> list[dict[str, Any]]:
    return [_status_json(proof) for proof in proof_of(verification).capabilities]


def _revision(request: Request, id: int) -> Revision:
    change, asked = change_numbered(actor_of(request), id), read(WhichRevision, request.query_params)
    if change.revision is None:
        raise Conflict("not_submitted", "The change has no revision yet.", "Submit it first.")
    return revision_numbered(change, asked.get("revision", change.revision.number))


@extend_schema(parameters=[WhichRevision], responses=Proof)
@api_view(["GET"])
def show_proof(request: Request, id: int) -> Response:
    """Each capability's tests and mutants, and the coverage of changed lines. Empty until there is a verdict."""
    proof = proof_of(latest_verification(_revision(request, id)))
    shown = ("tests", "missing", "mutants", "untried", "untried_why")
    capabilities = [
        _status_json(one) | {name: msgspec.to_builtins(getattr(one, name)) for name in shown}
        for one in proof.capabilities
    ]
    coverage = [{"path": path} | msgspec.to_builtins(file) for path, file in proof.coverage.items()]
    return Response({"capabilities": capabilities, "coverage": coverage})


@extend_schema(parameters=[WhichRevision], responses=DeliveryNote)
@api_view(["GET"])
def show_note(request: Request, id: int) -> Response:
    """The delivery note: what changed and why, what was and was not verified, and what risk remains."""
    return Response(msgspec.to_builtins(note_of(_revision(request, id))))


@extend_schema(
    operation_id="delivery_note_markdown", parameters=[WhichRevision], responses={(200, "text/markdown"): str}
)
@api_view(["GET"])
def show_note_markdown(request: Request, id: int) -> HttpResponse:
    """The delivery note as Markdown."""
    return HttpResponse(note_markdown(note_of(_revision(request, id))), content_type="text/markdown; charset=utf-8")
