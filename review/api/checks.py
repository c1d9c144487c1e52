"""REST: the checks on a draft, and the fixes that the server can make."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.web.rest import MAX_ID, Shape, StrictShape, read
from review.api.transactions import Accepted, accepted_response
from review.api.verification import Found, Gap
from review.changes.queries import change_numbered
from review.fixes.actions import FIXES, apply_fix
from review.verify.checks import check_draft


class Checks(Shape):
    status = serializers.ChoiceField(["passed", "failed", "incomplete"])
    findings = Found(many=True)
    not_verified = Gap(many=True)


class NewFix(StrictShape):
    fix = serializers.ChoiceField(list(FIXES), required=False)
    finding = serializers.IntegerField(required=False, min_value=1, max_value=MAX_ID, help_text="In place of `fix`.")

    def validate(self, fields: dict[str, Any]) -> dict[str, Any]:
        if len(fields) != 1:
            raise serializers.ValidationError({"fix": "Give either `fix` or `finding`."})
        return fields


@extend_schema(responses=Checks)
@api_view(["GET"])
def show_checks(request: Request, id: int) -> Response:
    """Run the checks that need no tests on the change as it stands. Nothing is submitted."""
    checked = check_draft(change_numbered(actor_of(request), id))
    findings = [Found(found).data | {"path": found.path or None} for found in checked.findings]
    gaps = [gap._asdict() for gap in (*checked.not_verified, *checked.unfinished)]
    return Response({"status": checked.status, "findings": findings, "not_verified": gaps})


@extend_schema(request=NewFix, responses={201: Accepted})
@api_view(["POST"])
def create_fix(request: Request, id: int) -> Response:
    """Have the server mend a finding, by a transaction of its own."""
    actor = actor_of(request)
    return accepted_response(apply_fix(actor, change_numbered(actor, id), **read(NewFix, request.data)))
