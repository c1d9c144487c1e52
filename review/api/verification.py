"""REST: a revision's verification, and the logs of its runs."""

from dataclasses import asdict
from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.errors import Conflict
from patchdiff.web.rest import Shape, read, wait_until
from review.api.changes import Revision
from review.changes.queries import change_numbered
from review.decisions.gate import waived_keys
from review.verify import attribution, models
from review.verify.causes import CAUSES
from review.verify.queries import latest_verification, run_numbered

MAX_WAIT_SECONDS = 60


def _test_ids() -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField())


class Wait(Shape):
    wait = serializers.FloatField(default=0, min_value=0, help_text="Seconds to wait for the verdict, up to 60.")


class Finding(Shape):
    id = serializers.IntegerField()
    code = serializers.CharField()
    severity = serializers.ChoiceField(["block", "confirm", "note"])
    path = serializers.CharField(allow_null=True)
    line = serializers.IntegerField(allow_null=True)
    message = serializers.CharField()
    next_action = serializers.CharField()
    waived = serializers.BooleanField()
    details = serializers.DictField(help_text="For a failing test: cause, test, assertion, expected, actual, frame.")


class Tests(Shape):
    ran = serializers.IntegerField()
    regressions = _test_ids()
    preexisting = _test_ids()
    fixed = _test_ids()
    added = _test_ids()
    flaky = _test_ids()
    removed = _test_ids()
    skipped = _test_ids()


class Gap(Shape):
    what = serializers.CharField()
    why = serializers.CharField()


class Layer(Shape):
    name = serializers.CharField()
    title = serializers.CharField()
    status = serializers.ChoiceField([*models.Status.values, "skipped"])
    seconds = serializers.FloatField(allow_null=True)
    budget_seconds = serializers.IntegerField()
    summary = serializers.CharField()


class Run(Shape):
    id = serializers.IntegerField()
    layer = serializers.CharField()
    suite = serializers.CharField()
    side = serializers.CharField()
    cached = serializers.BooleanField()
    command = serializers.CharField()
    exit_code = serializers.IntegerField(allow_null=True)
    seconds = serializers.FloatField()
    log_url = serializers.CharField()


class Verification(Shape):
    status = serializers.ChoiceField(models.Status.values)
    step = serializers.CharField()
    revision = Revision()
    sandbox = serializers.ChoiceField(["on", "off"])
    network = serializers.ChoiceField(["on", "off"])
    cause = serializers.ChoiceField(CAUSES, allow_null=True)
    layers = Layer(many=True)
    findings = Finding(many=True)
    tests = Tests()
    not_verified = Gap(many=True)
    runs = Run(many=True)


def verification_json(request: Request, verification: models.Verification) -> dict[str, Any]:
    revision = verification.revision
    waived = waived_keys(revision)
    return {
        "status": verification.status,
        "step": verification.step,
        "revision": {"number": revision.number, "digest": revision.digest},
        "sandbox": "off" if verification.sandbox_off else "on",
        "network": "on" if verification.network_on else "off",
        "cause": verification.cause or None,
        "layers": verification.shown_layers,
        "findings": [
            {
                "id": finding.pk,
                "code": finding.code,
                "severity": finding.severity,
                "path": finding.path or None,
                "line": finding.line,
                "message": finding.message,
                "next_action": finding.next_action,
                "waived": finding.key in waived,
                "details": finding.details,
            }
            for finding in verification.findings.order_by("pk")
        ],
        "tests": asdict(attribution.Tests()) | verification.tests,
        "not_verified": [{"what": what, "why": why} for what, why in verification.not_verified],
        "runs": [run | {"log_url": _log_url(request, run["id"])} for run in verification.runs],
    }


def _log_url(request: Request, run: int) -> str:
    return request.build_absolute_uri(f"/api/v1/runs/{run}/log")


@extend_schema(parameters=[Wait], responses=Verification)
@api_view(["GET"])
def show_verification(request: Request, id: int) -> Response:
    """The verification of the change's latest revision."""
    seconds = min(read(Wait, request.query_params)["wait"], MAX_WAIT_SECONDS)
    revision = change_numbered(actor_of(request), id).revision
    if revision is None:
        raise Conflict("not_submitted", "The change has no revision to verify.", "Submit it first.")
    wait_until(lambda: not revision.verifications.filter(status__in=models.PENDING).exists(), seconds)
    return Response(verification_json(request, latest_verification(revision)))


@extend_schema(responses={(200, "text/plain"): str})
@api_view(["GET"])
def read_log(request: Request, id: int) -> HttpResponse:
    """What a run of the tests printed."""
    return HttpResponse(run_numbered(actor_of(request), id).log, content_type="text/plain; charset=utf-8")
