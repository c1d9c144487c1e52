"""Running a hypothesis's test beside the change."""

from functools import partial
from typing import Any

from patchdiff.credentials import redacted
from patchdiff.edits.files import REGULAR
from patchdiff.ledger.snapshots import Entry, derive
from patchdiff.trail.chain import SERVER
from review.changes.revisions import files_of
from review.changes.states import locked, note
from review.context.models import Hypothesis, Result
from review.decisions.gate import waived_keys
from review.verify.confirmations import confirmed_dependencies
from review.verify.environments import run_dependencies_layer
from review.verify.evidence import Evidence
from review.verify.jobs import Claim
from review.verify.models import Status
from review.verify.pipeline import attempt
from review.verify.results import FAILED, PASSED, Order
from review.verify.sandbox.workspace import CannotRun, Clock
from review.verify.suite import NO_SUITE, Tested, matching, run_tests, suites_of
from review.verify.testing import suite_on_each_side

MAX_TESTS = 20
NO_RESULT = "no_result"
ON_BASE = {
    PASSED: "It passes on the base, so the change brought this in.",
    FAILED: "It fails on the base too.",
    NO_RESULT: "On the base it gave no result.",
}


def run_hypothesis(claim: Claim[Hypothesis]) -> None:
    claim.take_slot()
    hypothesis, revision = claim.job, claim.job.revision
    evidence = Evidence(
        repository=revision.change.repository,
        base=revision.base,
        snapshot=revision.snapshot,
        files=files_of(revision),
        waived=waived_keys(revision),
        confirmed=confirmed_dependencies(revision.change),
        clock=Clock(claim.lost),
    )
    evidence.begin("tests", evidence.policy.tests_seconds)
    outcome: dict[str, Any] = {"on_revision": None, "on_base": None}
    if not claim.is_hopeless:
        attempt(partial(_run, hypothesis, outcome), evidence, "the hypothesis")
    result, outcome["summary"] = _verdict(outcome, evidence)
    with locked(revision.change):
        status = {Result.CONFIRMED: Status.FAILED, Result.REFUTED: Status.PASSED}.get(result, Status.INCOMPLETE)
        if claim.finish(status, result=result, outcome=outcome):
            told = {"hypothesis": hypothesis.pk, "revision": revision.number, "result": result}
            note(revision.change, "hypothesis_tested", SERVER, **told)


def _run(hypothesis: Hypothesis, outcome: dict[str, Any], evidence: Evidence) -> str:
    path = hypothesis.test_path
    added, order = {path: Entry(hypothesis.test_blob, REGULAR)}, Order([path])
    if not (settings := suites_of(evidence.policy)):
        raise CannotRun(*NO_SUITE)
    run_dependencies_layer(evidence)
    for setting in sorted(settings, key=lambda setting: not matching(setting.paths, [path])):
        if pair := suite_on_each_side(evidence, setting):
            side = _side(run_tests(pair.on_change, derive(evidence.snapshot, added), order))
            if side["outcome"] != NO_RESULT or not outcome["on_revision"]:
                outcome["on_revision"] = side
            # The base tells whether the change is to blame, which matters only for a test that fails.
            if side["outcome"] == FAILED:
                outcome["on_base"] = _side(run_tests(pair.on_base, derive(evidence.base, added), order))
            if side["outcome"] != NO_RESULT:
                break
    return ""


def _side(tested: Tested) -> dict[str, Any]:
    run = tested.run
    # An exit code alone does not say that it was this test that ran.
    results = {} if run.coarse else tested.results or {}
    outcomes = {result.outcome for result in results.values()}
    outcome = FAILED if FAILED in outcomes else PASSED if outcomes == {PASSED} and not run.problem else NO_RESULT
    tests = [
        {"id": test, "outcome": result.outcome, "message": redacted(result.message)} for test, result in results.items()
    ]
    tests.sort(key=lambda test: test["outcome"] == PASSED)
    problem = run.problem or ("The test command does not report single tests." if run.coarse else "")
    return {
        "outcome": outcome,
        "tests": tests[:MAX_TESTS],
        "problem": problem,
        "run": run.pk,
        "sandboxed": run.sandboxed,
    }


def _verdict(outcome: dict[str, Any], evidence: Evidence) -> tuple[Result, str]:
    side, base = outcome["on_revision"], outcome["on_base"]
    if side is None:
        why = evidence.findings[-1].message if evidence.findings else "The worker died on each attempt."
        return Result.INCONCLUSIVE, f"The test could not run. {why}"
    if side["outcome"] == PASSED:
        return Result.REFUTED, "The test passes on the revision."
    if side["outcome"] == FAILED:
        return Result.CONFIRMED, f"The test fails on the revision. {ON_BASE[base['outcome'] if base else NO_RESULT]}"
    why = "It did not load, was skipped or was cut short." if side["tests"] else "The runner found no test in the file."
    return Result.INCONCLUSIVE, side["problem"] or why
