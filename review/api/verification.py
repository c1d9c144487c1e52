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
from patchdiff.web.rest import Shape, read
from review.api.changes import Revision
from review.api.proof import CapabilityStatus, capabilities_json
from review.changes.queries import change_numbered
from review.changes.waiting import wait_until
from review.decisions.gate import waived_keys
from review.policy import policy_from
from review.verify import attribution, models
from review.verify.causes import CAUSES
from review.verify.drafts import request_draft_run
from review.verify.queries import draft_run_numbered, latest_verification, run_numbered
from review.verify.repeat import repeat_verification


def _test_ids() -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField())


class Wait(Shape):
    wait = serializers.FloatField(default=0, min_value=0, help_text="Seconds to wait for the verdict, up to 60.")


class VerdictWait(Wait):
    until = serializers.ChoiceField(
        ["verdict", "first_failure"], default="verdict", help_text="`first_failure` also ends the wait at a red test."
    )


class TestChoice(Shape):
    tests = serializers.ListField(
        child=serializers.CharField(max_length=4000),
        required=False,
        max_length=100_000,
        help_text="Test ids, files or folders, in the order to run them in. Without any, a verification's choice.",
    )
    wait = serializers.FloatField(default=0, min_value=0, help_text="Seconds to wait for the result, up to 60.")


class Found(Shape):
    code = serializers.CharField()
    severity = serializers.ChoiceField(["block", "confirm", "note"])
    path = serializers.CharField(allow_null=True)
    line = serializers.IntegerField(allow_null=True)
    message = serializers.CharField()
    next_action = serializers.CharField()
    details = serializers.DictField(help_text="For a failing test: cause, test, assertion, expected, actual, frame.")


class Finding(Found):
    id = serializers.IntegerField()
    waived = serializers.BooleanField()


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


class Chosen(Shape):
    layer = serializers.CharField()
    suite = serializers.CharField()
    why = serializers.CharField()
    count = serializers.IntegerField()
    tests = serializers.ListField(child=serializers.CharField(), help_text="Their ids; of over 500, their files.")


class FirstFailure(Shape):
    test = serializers.CharField()
    path = serializers.CharField(allow_null=True)
    line = serializers.IntegerField(allow_null=True)
    layer = serializers.CharField()
    message = serializers.CharField()
    log_url = serializers.CharField()


class Outcome(Shape):
    status = serializers.ChoiceField(models.Status.values)
    step = serializers.CharField()
    sandbox = serializers.ChoiceField(["on", "off"])
    network = serializers.ChoiceField(["on", "off"])
    cause = serializers.ChoiceField(CAUSES, allow_null=True)
    tests = Tests()
    not_verified = Gap(many=True)
    runs = Run(many=True)
    selection = Chosen(many=True)


class Verification(Outcome):
    revision = Revision()
    layers = Layer(many=True)
    findings = Finding(many=True)
    first_failure = FirstFailure(allow_null=True, help_text="Set early, and taken back if the test proves flaky.")
    capabilities = CapabilityStatus(many=True)


class TestRun(Outcome):
    id = serializers.IntegerField()
    findings = Found(many=True)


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
        "selection": verification.selection,
        "first_failure": verification.first_failure,
        "capabilities": capabilities_json(verification),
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
    } | _evidence_json(request, verification.tests, verification.not_verified, verification.runs)


def _evidence_json(
    request: Request, tests: dict[str, Any], gaps: list[list[str]], runs: list[dict[str, Any]]
) -> dict[str, Any]:
    return {
        "tests": asdict(attribution.Tests()) | tests,
        "not_verified": [{"what": what, "why": why} for what, why in gaps],
        "runs": [run | {"log_url": request.build_absolute_uri(f"/api/v1/runs/{run['id']}/log")} for run in runs],
    }


@extend_schema(methods=["GET"], parameters=[VerdictWait], responses=Verification)
@extend_schema(methods=["POST"], request=None, responses={202: Verification})
@api_view(["GET", "POST"])
def show_verification(request: Request, id: int) -> Response:
    """The verification of the change's latest revision. POST repeats it, using no earlier run."""
    asked = read(VerdictWait, request.query_params)
    change = change_numbered(actor_of(request), id)
    if request.method == "POST":
        repeat_verification(actor_of(request), change)
    if (revision := change.revision) is None:
        raise Conflict("not_submitted", "The change has no revision to verify.", "Submit it first.")
    awaited = revision.verifications.filter(status__in=models.PENDING)
    if asked["until"] == "first_failure":
        awaited = awaited.filter(first_failure__isnull=True)
    wait_until(revision.change_id, lambda: not awaited.exists(), asked["wait"])
    answer = verification_json(request, latest_verification(revision))
    return Response(answer, status=202 if request.method == "POST" else 200)


@extend_schema(request=TestChoice, responses={202: TestRun})
@api_view(["POST"])
def create_test_run(request: Request, id: int) -> Response:
    """Run tests on the change as it stands, compared with its base. Nothing is submitted."""
    asked = read(TestChoice, request.data)
    job = request_draft_run(change_numbered(actor_of(request), id), asked.get("tests"))
    return Response(_test_run_json(request, job, asked["wait"]), status=202)


@extend_schema(parameters=[Wait], responses=TestRun)
@api_view(["GET"])
def show_test_run(request: Request, id: int, run: int) -> Response:
    """A run of tests on a draft."""
    job = draft_run_numbered(change_numbered(actor_of(request), id), run)
    return Response(_test_run_json(request, job, read(Wait, request.query_params)["wait"]))


def _test_run_json(request: Request, job: models.DraftRun, wait: float) -> dict[str, Any]:
    pending = models.DraftRun.objects.filter(pk=job.pk, status__in=models.PENDING)
    wait_until(job.change_id, lambda: not pending.exists(), wait)
    job.refresh_from_db()
    outcome, policy = job.outcome, policy_from(job.change.repository.policy)
    return {
        "id": job.pk,
        "status": job.status,
        "step": job.step,
        "sandbox": "on" if policy.sandbox else "off",
        "network": "on" if policy.network or not policy.sandbox else "off",
        "cause": outcome.get("cause") or None,
        "findings": outcome.get("findings", []),
        "selection": outcome.get("selection", []),
    } | _evidence_json(request, outcome.get("tests", {}), outcome.get("not_verified", []), outcome.get("runs", []))


@extend_schema(responses={(200, "text/plain"): str})
@api_view(["GET"])
def read_log(request: Request, id: int) -> HttpResponse:
    """What a run of the tests printed."""
    return HttpResponse(run_numbered(actor_of(request), id).log, content_type="text/plain; charset=utf-8")
