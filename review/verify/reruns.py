"""Running failed tests again, to tell the flaky from the broken."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from patchdiff.wording import counted
from review.verify.evidence import Evidence
from review.verify.results import FAILED, PASSED, Coverage, Order, enclosing
from review.verify.runners import COMMAND
from review.verify.suite import Suite, run_tests

# So many failures are no accident, and running them again would only delay the verdict.
MAX_RERUN = 25
# With more than a few tests failing this often in a row, one more being flaky would not change the verdict.
FEW_TESTS, FEW_ROUNDS = 5, 3


class Rerun(NamedTuple):
    flaky: list[str]
    # The lines that the failing tests ran, where that was cheap to learn.
    coverage: Coverage

    def lines_of(self, test: str) -> dict[str, set[int]]:
        """JavaScript's are recorded for the file's failing tests together, and Go's for the package's."""
        return next((self.coverage[key] for key in (test, *enclosing(test)) if key in self.coverage), {})


def rerun(
    evidence: Evidence, suite: Suite, side: str, failed: list[str], first: Sequence[str] | None, times: int
) -> Rerun:
    """`failed` did so on `side` in a run of `first`. A test is flaky if the same run ends both ways."""
    snapshot = evidence.base if side == "base" else evidence.snapshot
    coverage: Coverage = {}
    if not failed or len(failed) > MAX_RERUN:
        return Rerun([], coverage)

    def again(tests: Sequence[str] | None, watched: Collection[str], *, traced: bool = False) -> dict[str, str]:
        evidence.say(f"Running {counted(len(watched), 'failed test')} again on the {side}")
        tested = run_tests(suite, snapshot, Order(tests, coverage=traced))
        coverage.update(tested.coverage or {})
        outcomes = {test: result.outcome for test, result in (tested.results or {}).items() if test in watched}
        if PASSED in outcomes.values():
            evidence.cite(tested.run, f"{side} again")
        return outcomes

    alone: dict[str, set[str]] = {test: set() for test in failed}
    for round_number in range(times):
        steady = {test.partition("[")[0] for test, seen in alone.items() if seen == {FAILED}}
        if round_number >= FEW_ROUNDS and len(steady) > FEW_TESTS:
            break
        if open_tests := [test for test, seen in alone.items() if not {PASSED, FAILED} <= seen]:
            traced = round_number == 0 and side == "change" and suite.runner is not COMMAND
            for test, outcome in again(open_tests, open_tests, traced=traced).items():
                alone[test].add(outcome)
    flaky = [test for test, seen in alone.items() if {PASSED, FAILED} <= seen]
    # One that passes alone may be broken by what an earlier test now leaves behind.
    doubtful = [test for test, seen in alone.items() if seen == {PASSED}]
    for _ in range(min(times, FEW_ROUNDS)):
        if doubtful:
            flaky += [test for test, outcome in again(first, doubtful).items() if outcome == PASSED]
            doubtful = [test for test in doubtful if test not in flaky]
    return Rerun(flaky, coverage)
