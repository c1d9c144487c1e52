"""Running tests on a change as it stands, without submitting it."""

from collections.abc import Sequence
from dataclasses import asdict, astuple
from functools import partial

from patchdiff.ledger.overlays import changed_files, freeze
from patchdiff.ledger.snapshots import manifest
from review.changes.models import Change
from review.changes.revisions import files_from
from review.changes.states import MOVES, locked, require_state
from review.changes.waiting import wake
from review.checks.finding import Found
from review.decisions.gate import waived_keys
from review.verify.attribution import incomplete
from review.verify.causes import VERIFIER, overall_cause
from review.verify.confirmations import confirmed_dependencies
from review.verify.environments import run_dependencies_layer
from review.verify.evidence import Evidence
from review.verify.jobs import Claim, queue_draft_run
from review.verify.models import DraftRun, Status
from review.verify.pipeline import attempt
from review.verify.results import is_among
from review.verify.sandbox.workspace import Clock
from review.verify.testing import has_tests_to_choose, run_asked_tests, run_mapped_layer, run_tests_layer
from review.wording import some


def request_draft_run(change: Change, tests: Sequence[str] | None) -> DraftRun:
    """It takes the place of the change's earlier one, if that has not finished."""
    with locked(change):
        require_state(change, "tested", *MOVES)
        files, base = changed_files(change.overlay), change.overlay.base
        snapshot = freeze(change.overlay)
        return queue_draft_run(
            change, base=base, snapshot=snapshot, files=list(map(astuple, files)), asked=tests or None
        )


def run_draft(claim: Claim[DraftRun]) -> None:
    claim.take_slot()
    job, confirmed = claim.job, confirmed_dependencies(claim.job.change)
    evidence = Evidence(
        repository=job.change.repository,
        base=job.base,
        snapshot=job.snapshot,
        files=files_from(job.files),
        # No one has seen a draft's code, so it starts no install.
        waived=waived_keys(job.change.revision) - confirmed.keys() if job.change.revision else set(),
        confirmed=confirmed,
        clock=Clock(claim.lost),
        say=lambda step: claim.update(step=step),
    )
    evidence.begin("tests", evidence.policy.tests_seconds)
    if claim.is_hopeless:
        incomplete(evidence, "the tests", "The worker died on each attempt.", "See the server's log.", VERIFIER)
    else:
        attempt(partial(_test, job.asked), evidence, "the tests")
    status = evidence.status()
    outcome = {
        "cause": overall_cause(status, evidence.findings),
        "findings": [_as_json(found) for found in evidence.findings],
        "tests": asdict(evidence.tests),
        "not_verified": evidence.not_verified,
        "runs": evidence.runs,
        "selection": evidence.selection,
    }
    claim.finish(status, outcome=outcome)
    wake(job.change_id)


def _as_json(found: Found) -> dict[str, object]:
    return {name: value for name, value in asdict(found).items() if name != "subject"} | {"path": found.path or None}


def _test(asked: list[str] | None, evidence: Evidence) -> str:
    run_dependencies_layer(evidence)
    if asked is None:
        summary = run_mapped_layer(evidence) if has_tests_to_choose(evidence) else ""
        return summary if evidence.status() == Status.FAILED else run_tests_layer(evidence)
    files = manifest(evidence.snapshot)
    # Not every runner takes a folder.
    spelled = {name: [path for path in files if path.startswith(f"{name.rstrip('/')}/")] or [name] for name in asked}
    summary = run_asked_tests(evidence, [test for tests in spelled.values() for test in tests])
    seen = [(test, result.path) for results in evidence.results.values() for test, result in results.items()]
    unknown = [
        name
        for name, tests in spelled.items()
        for wanted in [set(tests)]
        if not any(is_among(*one, wanted) for one in seen)
    ]
    if unknown and not evidence.findings:
        incomplete(evidence, some(unknown), "No test has that name.", "Give a test file's path, or a test's id.")
    return summary
