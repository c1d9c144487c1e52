"""The capabilities' tests on the base, with only the change's test files applied."""

import time
from collections.abc import Collection, Sequence

from patchdiff.ledger.snapshots import derive, entry_at
from review.proof.bench import Bench
from review.proof.record import UNKNOWN, UNLOADED, Witness
from review.verify.evidence import Evidence
from review.verify.results import FAILED, PASSED, UNCOLLECTED, Order, enclosing
from review.verify.suite import Tested, run_tests

# A fix for an endless loop has a test that never ends on the base.
SLOWER_BY, SPARE_SECONDS = 10, 20


def run_before(
    evidence: Evidence, benches: Sequence[Bench], tests: Sequence[Witness], test_files: Collection[str]
) -> None:
    snapshot = derive(evidence.base, {path: entry_at(evidence.snapshot, path) for path in test_files})
    for bench in benches:
        own = [test for test in tests if test.suite == bench.name]
        if snapshot == evidence.snapshot:
            for test in own:
                test.before, test.before_run = PASSED, test.after_run
        elif own:
            _run(bench, own, snapshot, "without the change")


def take_from_base(benches: Sequence[Bench], tests: Sequence[Witness]) -> None:
    """Untouched tests may share a file or package with new ones, which do not load on the base."""
    for bench in benches:
        own = (test for test in tests if test.suite == bench.name and test.id not in bench.written)
        if unloaded := [test for test in own if test.before == UNLOADED]:
            _run(bench, unloaded, bench.evidence.base, "base")


def _run(bench: Bench, tests: Sequence[Witness], snapshot: str, side: str) -> None:
    evidence, ids = bench.evidence, list(dict.fromkeys(test.id for test in tests))
    evidence.say(f"Running the capabilities' {bench.name} without the change")
    seconds = SPARE_SECONDS + SLOWER_BY * (bench.start_up + bench.seconds_of(ids))
    tested = run_tests(bench.on_base, snapshot, Order(ids, seconds=seconds))
    evidence.cite(tested.run, side)
    if time.monotonic() < evidence.clock.deadline:
        for test in tests:
            test.before, test.before_run = _outcome(test, tested), tested.run.pk


def _outcome(test: Witness, tested: Tested) -> str:
    if tested.results is None:
        # The same tests left a report on the change, so it is the code that keeps them from ending or starting.
        return FAILED if tested.run.exit_code is None else UNLOADED
    if test.id in tested.results:
        return tested.results[test.id].outcome
    around = set(enclosing(test.id))
    broken = (name for name, result in tested.results.items() if result.outcome == UNCOLLECTED)
    return UNLOADED if any(name in around or tested.results[name].path == test.path for name in broken) else UNKNOWN
