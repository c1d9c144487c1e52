"""A second agent's hypotheses: attaching one, and running its test beside the change."""

from functools import partial
from typing import Any

from patchdiff.accounts.access import Actor
from patchdiff.celery import ring
from patchdiff.credentials import redacted
from patchdiff.edits.apply import apply
from patchdiff.edits.files import REGULAR
from patchdiff.edits.operations import read_operations
from patchdiff.errors import Conflict, Forbidden, Refusal
from patchdiff.ledger.blobs import read_blobs, store_blobs
from patchdiff.ledger.overlays import SnapshotTree
from patchdiff.ledger.snapshots import Entry, derive
from patchdiff.trail.chain import SERVER
from review.changes.models import Change, Revision, State
from review.changes.revisions import files_of, shown_revision
from review.changes.states import MOVES, locked, note, require_state
from review.context.models import Hypothesis, Result
from review.decisions.actions import outdated, wrote
from review.decisions.gate import waived_keys
from review.verify.environments import run_dependencies_layer
from review.verify.evidence import Evidence
from review.verify.jobs import Claim
from review.verify.models import Status
from review.verify.pipeline import attempt
from review.verify.results import FAILED, PASSED, Order
from review.verify.sandbox.workspace import CannotRun, Clock
from review.verify.sources import is_test_file
from review.verify.suite import NO_SUITE, Tested, matching, run_tests, suites_of
from review.verify.testing import suite_on_each_side

MAX_FOR_REVISION = 50
MAX_TESTS = 20
NO_RESULT = "no_result"
ON_BASE = {
    PASSED: "It passes on the base, so the change brought this in.",
    FAILED: "It fails on the base too.",
    NO_RESULT: "On the base it gave no result.",
}


def submitted_revision(change: Change, to: str) -> Revision:
    if (revision := shown_revision(change)) is None:
        message = f"The change has no submitted revision to {to}."
        raise Conflict("wrong_state", message, "Wait until its author submits it.", state=change.state)
    return revision


def attach(
    actor: Actor, change: Change, statement: str, test_path: str, test_text: str, digest: str = ""
) -> Hypothesis:
    """The change stays as it is, in its state. A retry gives the same hypothesis."""
    with locked(change):
        revision = submitted_revision(change, "test")
        require_state(change, "given a hypothesis", *(state for state in MOVES if state != State.DRAFT))
        if actor.account.pk == change.author_id or wrote(actor, change):
            advice = "Add the test to the change, or have another agent verify it."
            raise Forbidden("own_change", "An author cannot be the independent verifier of its change.", advice)
        if digest and digest != revision.digest:
            raise outdated(change, digest)
        [blob] = store_blobs([_test_file(revision, test_path, test_text)])
        own = {"author": actor.account, "statement": statement, "test_path": test_path, "test_blob": blob}
        if same := Hypothesis.objects.filter(revision=revision, **own).first():
            return same
        if Hypothesis.objects.filter(revision=revision).count() >= MAX_FOR_REVISION:
            message = f"Revision {revision.number} has {MAX_FOR_REVISION} hypotheses already."
            raise Refusal("too_many_hypotheses", message, "Wait for the next revision.")
        hypothesis = Hypothesis.objects.create(revision=revision, **own)
        ring(Hypothesis.task, hypothesis.pk)
        told = {"hypothesis": hypothesis.pk, "revision": revision.number, "path": test_path, "sha256": blob}
        note(change, "hypothesis_attached", actor.name, **told)
    return hypothesis


def _test_file(revision: Revision, path: str, text: str) -> bytes:
    """A new file, so that it can displace nothing of the code or its tests."""
    operations = read_operations([{"op": "create_file", "path": path, "text": text}])
    apply(SnapshotTree(revision.base), operations, {})
    file = apply(SnapshotTree(revision.snapshot), operations, {}).files[path]
    if file is None or not is_test_file(path):
        advice = "Name it as the project names its tests, such as tests/test_hypothesis_1.py."
        raise Refusal("not_a_test", f"{path} is not the path of a test file.", advice, path=path)
    return file.content


def hypothesis_json(hypothesis: Hypothesis) -> dict[str, Any]:
    [(_, content)] = read_blobs([hypothesis.test_blob])
    return {
        "id": hypothesis.pk,
        "by": hypothesis.author.name,
        "revision": hypothesis.revision.number,
        "statement": hypothesis.statement,
        "test_path": hypothesis.test_path,
        "test_text": None if content is None else redacted(content.decode(errors="replace")),
        "result": hypothesis.result or "pending",
        "summary": hypothesis.outcome.get("summary", ""),
        "on_revision": hypothesis.outcome.get("on_revision"),
        "on_base": hypothesis.outcome.get("on_base"),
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
