"""The trial run of a repository's tests, so that a wrong set-up shows before any change is blamed for it."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from patchdiff.errors import Refusal
from patchdiff.ledger.models import Repository
from patchdiff.ledger.repositories import rescan
from patchdiff.wording import counted
from review.policy import policy_from
from review.policy.verification import SuiteSetting
from review.verify.jobs import Claim, queue_recording
from review.verify.models import Run, Status, Trial
from review.verify.results import FAILED, PASSED, SKIPPED, UNCOLLECTED
from review.verify.runners import COMMAND
from review.verify.sandbox.workspace import Clock
from review.verify.suite import NO_SUITE, Tested, prepare_suite, run_tests, suites_of
from review.verify.toolchain import prepare_toolchain

CHECK_SETUP = "Check the interpreter and the test command, and that the tests' dependencies are installed."
WORST_FIRST = (Status.INCOMPLETE, Status.FAILED, Status.PASSED)


class Outcome(NamedTuple):
    status: Status
    summary: str
    next_action: str
    run: Run | None = None


def run_trial(claim: Claim[Trial]) -> None:
    repository = claim.job.repository
    suites = suites_of(policy_from(repository.policy))
    if claim.is_hopeless:
        claim.finish(Status.INCOMPLETE, summary="The worker died on each attempt.", next_action="See the server's log.")
    elif not suites:
        claim.finish(Status.INCOMPLETE, summary=NO_SUITE[0], next_action=NO_SUITE[1])
    else:
        claim.take_slot()
        outcomes = {suite.name: _try(repository, suite, Clock(claim.lost)) for suite in suites}
        worst = min(outcomes.values(), key=lambda outcome: WORST_FIRST.index(outcome.status))
        summary = "\n".join(f"{name}: {outcome.summary}" for name, outcome in outcomes.items())
        summary = summary if len(outcomes) > 1 else worst.summary
        claim.finish(worst.status, run=worst.run, summary=summary, next_action=worst.next_action)


def _try(repository: Repository, setting: SuiteSetting, clock: Clock) -> Outcome:
    try:
        # A worker on another machine has no checkout.
        snapshot = rescan(repository) if Path(repository.path, ".git").exists() else repository.snapshot
        toolchain = prepare_toolchain(repository, snapshot, clock, setting.python)
        suite = prepare_suite(setting, toolchain, snapshot)
        tested = run_tests(suite, snapshot)
    except Refusal as refusal:
        return Outcome(Status.INCOMPLETE, refusal.message, refusal.next_action)
    if tested.results and not tested.run.problem and suite.runner is not COMMAND:
        queue_recording(repository, suite.name, snapshot, again=True)
    return Outcome(*_verdict(tested), tested.run)


def _verdict(tested: Tested) -> tuple[Status, str, str]:
    run = tested.run
    if run.problem:
        return Status.INCOMPLETE, run.problem, CHECK_SETUP
    if run.coarse:
        summary = f"The command exited with {run.exit_code}, and names no tests."
        return Status.FAILED if run.exit_code else Status.PASSED, summary, "Have it write JUnit XML to {junit}."
    count = Counter(result.outcome for result in (tested.results or {}).values())
    parts = [f"{count[outcome]} {outcome}" for outcome in (PASSED, FAILED, SKIPPED) if count[outcome]]
    parts += [f"{counted(count[UNCOLLECTED], 'file')} could not be collected"] if count[UNCOLLECTED] else []
    summary = ", ".join(parts) + "."
    if count[UNCOLLECTED]:
        return Status.INCOMPLETE, summary, CHECK_SETUP
    if count[FAILED]:
        return Status.FAILED, summary, "These count as already red, and no change is blamed for them."
    if not count[PASSED]:
        return Status.INCOMPLETE, "No test ran.", "Until there are tests, each change needs a reviewer's confirmation."
    return Status.PASSED, summary, ""
