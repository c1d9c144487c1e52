"""Recording in the background which tests run which lines. It takes none of the slots that verifications wait for."""

from collections.abc import Iterator
from dataclasses import replace

from django.db.models import F

from index.coverage import AT_IMPORT, coverage_of, store_coverage
from patchdiff.errors import Refusal
from patchdiff.ledger.snapshots import difference
from review.policy import policy_from
from review.verify.jobs import Claim
from review.verify.models import Recording, Status
from review.verify.results import Coverage, Order
from review.verify.sandbox.workspace import CannotRun, Clock
from review.verify.selection.graphs import index_with_graph
from review.verify.selection.known import Known, known_tests, recordings, unit_of
from review.verify.slots import background_slot
from review.verify.suite import Tested, prepare_suite, run_tests, suites_of
from review.verify.toolchain import prepare_toolchain

# About a tenth of a verification's share. At the very lowest, a worker that is always busy would never finish.
# Each run has a session of its own, and where Linux shares the processor by session, only that one's priority counts.
LOW_PRIORITY = "{ renice $(($(nice) + 10)) -p $$; echo 10 > /proc/self/autogroup; } > /dev/null 2>&1"
# A run's lines are all held in memory, and tracing makes it several times slower.
TESTS_PER_RUN, SECONDS_PER_RUN = 2500, 60


def run_recording(claim: Claim[Recording]) -> None:
    if claim.is_hopeless:
        claim.finish(Status.INCOMPLETE, problem="The worker died on each attempt.")
    elif (slot := background_slot()) is None:
        # The sweep for lost messages rings for it again.
        claim.update(status=Status.QUEUED, attempt=F("attempt") - 1)
    else:
        with slot:
            try:
                _record(claim)
            except Refusal as obstacle:
                claim.finish(Status.INCOMPLETE, problem=obstacle.message)
            else:
                claim.finish(Status.PASSED)


def _record(claim: Claim[Recording]) -> None:
    repository, snapshot = claim.job.repository, claim.job.snapshot
    setting = next((one for one in suites_of(policy_from(repository.policy)) if one.name == claim.job.suite), None)
    known = setting and known_tests(repository, setting, snapshot, snapshot)
    if not known:
        raise CannotRun("It is not known which tests the suite has.", "Run the repository's tests.")
    if known.inventory.seconds > policy_from(repository.policy).whole_suite_seconds:
        index_with_graph(snapshot)
    toolchain = prepare_toolchain(repository, snapshot, Clock(claim.lost), known.setting.python)
    suite = prepare_suite(known.setting, toolchain, snapshot)
    suite = replace(suite, toolchain=replace(suite.toolchain, prelude=f"{LOW_PRIORITY}\n{suite.toolchain.prelude}"))
    claim.update(environment=suite.environment)
    for batch in _batches(known, _outdated(claim.job, known, suite.environment)):
        tested = run_tests(suite, snapshot, Order(batch, coverage=True))
        if tested.run.problem:
            raise CannotRun(tested.run.problem, "See the run's log.")
        store_coverage(repository, suite.name, snapshot, _by_unit(known.runner, tested))


def _outdated(job: Recording, known: Known, environment: str) -> list[str]:
    """The units that ran in a file which has changed since the last recording; all, if there was none."""
    last = recordings(job.repository, job.suite).filter(environment=environment).order_by("pk").last()
    everything = [unit for path in known.test_files() for unit in known.units_in(path)]
    if last is None:
        return everything
    outdated: set[str] = set()
    for path in difference(last.snapshot, job.snapshot):
        outdated.update(known.units_in(path))
        if known.sources.search(path) and (ran := coverage_of(job.repository, last.snapshot, path, job.suite)):
            outdated.update(unit for recorded in ran.who_ran() for unit in known.current(recorded))
    return [unit for unit in everything if unit in outdated]


def _batches(known: Known, units: list[str]) -> Iterator[list[str]]:
    """A file is never split, since its tests may share a costly set-up."""
    batch: list[str] = []
    tests, seconds, path = 0, 0.0, ""
    for name in units:
        unit = known.about(name)
        if unit.path != path and (tests >= TESTS_PER_RUN or seconds >= SECONDS_PER_RUN):
            yield batch
            batch, tests, seconds = [], 0, 0.0
        batch.append(name)
        tests, seconds, path = tests + unit.tests, seconds + unit.seconds, unit.path
    if batch:
        yield batch


def _by_unit(runner: str, tested: Tested) -> Coverage:
    files_of_package: dict[str, set[str]] = {}
    for test, result in (tested.results or {}).items():
        if runner == "go" and result.path:
            files_of_package.setdefault(test.partition("::")[0], set()).add(result.path)
    coverage: Coverage = {}
    for who, files in (tested.coverage or {}).items():
        for unit in files_of_package.get(who, ()) if runner == "go" else [who and unit_of(runner, who, who)]:
            for path, lines in files.items():
                coverage.setdefault(unit or AT_IMPORT, {}).setdefault(path, set()).update(lines)
    return coverage
