"""The trial run of a repository's tests, so that a wrong set-up shows before any change is blamed for it."""

from collections import Counter

from patchdiff.errors import Refusal
from patchdiff.ledger.repositories import rescan
from review.verify.jobs import Claim
from review.verify.junit import FAILED, PASSED, SKIPPED, UNCOLLECTED
from review.verify.models import Run, Status, Trial
from review.verify.suite import prepare_suite, run_suite, side_of

CHECK_SETUP = "Check the interpreter and the test command, and that the tests' dependencies are installed."


def run_trial(claim: Claim[Trial]) -> None:
    repository = claim.job.repository
    if claim.is_hopeless:
        claim.finish(Status.INCOMPLETE, summary="The worker died on each attempt.", next_action="See the server's log.")
        return
    claim.take_slot()
    try:
        snapshot = rescan(repository)
        run = run_suite(prepare_suite(repository, snapshot, claim.lost), snapshot)
    except Refusal as refusal:
        claim.finish(Status.INCOMPLETE, summary=refusal.message, next_action=refusal.next_action)
    else:
        status, summary, next_action = _verdict(run)
        claim.finish(status, run=run, summary=summary, next_action=next_action)


def _verdict(run: Run) -> tuple[Status, str, str]:
    if run.problem:
        return Status.INCOMPLETE, run.problem, CHECK_SETUP
    count = Counter(result.outcome for result in (side_of(run).results or {}).values())
    labels = {PASSED: "passed", FAILED: "failed", SKIPPED: "skipped", UNCOLLECTED: "files could not be collected"}
    summary = ", ".join(f"{count[outcome]} {label}" for outcome, label in labels.items() if count[outcome]) + "."
    if count[UNCOLLECTED]:
        return Status.INCOMPLETE, summary, CHECK_SETUP
    if count[FAILED]:
        return Status.FAILED, summary, "These count as already red, and no change is blamed for them."
    if not count[PASSED]:
        return Status.INCOMPLETE, "No test ran.", "Until there are tests, each change needs a reviewer's confirmation."
    return Status.PASSED, summary, ""
