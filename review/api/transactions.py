"""REST: sending transactions, in each of their forms."""

from collections.abc import Iterable
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.edits.hooks import HOOKS
from patchdiff.ledger.models import Target
from patchdiff.ledger.overlays import Head
from patchdiff.ledger.preview import preview
from patchdiff.ledger.transactions import Logged, Proposal
from patchdiff.web.rest import MAX_ID, Shape, StrictShape, read
from review.api.shapes import OperationField
from review.changes.actions import edit
from review.changes.queries import change_numbered


class Sending(StrictShape):
    intent = serializers.CharField(max_length=2000)
    client_request_id = serializers.CharField(
        required=False, max_length=200, help_text="A retry with the same id gets the first outcome."
    )
    parent_pdcp_log_id = serializers.IntegerField(
        required=False, min_value=1, max_value=MAX_ID, help_text="The transaction that this one corrects or follows."
    )
    capability = serializers.CharField(required=False, allow_blank=True, max_length=200)
    model_requested = serializers.CharField(required=False, allow_blank=True, max_length=200)
    model_served = serializers.CharField(required=False, allow_blank=True, max_length=200)
    preview = serializers.BooleanField(default=False, help_text="Write nothing; answer with the diff and the hooks.")
    hooks = serializers.ListField(
        child=serializers.CharField(), required=False, help_text=f"For a preview, some of: {', '.join(HOOKS)}."
    )


class NewTransaction(Sending):
    operations = serializers.ListField(child=OperationField())
    reset = serializers.BooleanField(default=False, help_text="Start again from the base.")
    base_commit = serializers.CharField(
        default="", allow_blank=True, max_length=300, help_text="What it was written for; with `reset`, the new base."
    )


class NewUndo(Sending):
    intent = serializers.CharField(required=False, max_length=2000)


class MovedTarget(Shape):
    target_file_id = serializers.UUIDField()
    path = serializers.CharField()
    version = serializers.IntegerField()
    sha256 = serializers.CharField(allow_null=True)


class EditWarning(Shape):
    code = serializers.CharField()
    path = serializers.CharField(allow_null=True)
    line = serializers.IntegerField(allow_null=True)
    message = serializers.CharField()


class Accepted(Shape):
    pdcp_log_id = serializers.IntegerField()
    files = MovedTarget(many=True)
    warnings = EditWarning(many=True)
    deduplicated = serializers.BooleanField()


class HookResult(Shape):
    hook = serializers.CharField(allow_null=True)
    path = serializers.CharField()
    status = serializers.ChoiceField(["passed", "failed", "not_run"])
    faults = serializers.ListField(child=serializers.DictField())
    reason = serializers.CharField(required=False, help_text="Why it did not run.")


class Validity(Shape):
    semantic = serializers.ChoiceField(["valid", "invalid", "unknown"])


class Previewed(Shape):
    preview = serializers.BooleanField()
    files = MovedTarget(many=True)
    warnings = EditWarning(many=True)
    hooks = HookResult(many=True)
    validity = Validity()
    diff = serializers.CharField(help_text="For reading: bytes that are not UTF-8 are replaced.")


ANSWERS = {200: Previewed, 201: Accepted}


def targets_json(heads: Iterable[Head | Target]) -> list[dict[str, Any]]:
    return [{"target_file_id": h.id, "path": h.path, "version": h.version, "sha256": h.blob} for h in heads]


def accepted_response(logged: Logged) -> Response:
    answer = {"pdcp_log_id": logged.entry.pk, "files": targets_json(logged.targets), "warnings": logged.warnings}
    return Response(answer | {"deduplicated": logged.deduplicated}, status=201)


def send(request: Request, id: int, fields: dict[str, Any]) -> Response:
    """Commit or preview the proposal that `fields`, read as a `Sending`, describe."""
    actor = actor_of(request)
    change = change_numbered(actor, id)
    is_preview, hooks = fields.pop("preview"), fields.pop("hooks", None)
    fields["writer"] = None if "undo" in fields else actor.account.pk
    if is_preview:
        seen = preview(change.overlay, Proposal(**fields), hooks)
        answer = {"preview": True, "files": targets_json(seen.targets), "warnings": seen.warnings, "hooks": seen.hooks}
        return Response(answer | {"validity": {"semantic": seen.semantic}, "diff": seen.diff.decode(errors="replace")})
    if hooks is not None:
        raise serializers.ValidationError({"hooks": "Hooks run only with `preview`."})
    return accepted_response(edit(actor, change, Proposal(**fields)))


@extend_schema(request=NewUndo, responses=ANSWERS)
@api_view(["POST"])
def undo_transaction(request: Request, id: int, number: int) -> Response:
    """Take one transaction back, by a new one. Later edits elsewhere in its files stay."""
    return send(request, id, {"intent": f"Undo transaction {number}", **read(NewUndo, request.data), "undo": number})
