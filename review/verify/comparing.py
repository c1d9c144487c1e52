"""Running the same tests on change and base, and judging each by both outcomes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from patchdiff.credentials import redacted
from review.checks.finding import Found, Gap, Report
from review.verify.attribution import Side, attribute
from review.verify.baseline import base_in_order, base_side
from review.verify.evidence import Evidence
from review.verify.failures import cause_of, explained
from review.verify.models import Status
from review.verify.reruns import Rerun, rerun
from review.verify.results import FAILED, PASSED, UNCOLLECTED, Order, Results
from review.verify.suite import Suite, Tested, run_tests
from review.wording import some

RED = (FAILED, UNCOLLECTED)
# Whether a test, with its path, passes when the whole suite runs.
IsGreen = Callable[[str, str], bool]


class Pair(NamedTuple):
    on_base: Suite
    on_change: Suite

    @property
    def name(self) -> str:
        return self.on_change.name


class Compared(NamedTuple):
    # Of the tests that no earlier layer had run.
    first_run: Results
    # Those that were not judged, since they fail on the base too when the rest of the suite is left out.
    out_of_order: list[str]


def called(suite: str) -> str:
    return "the tests" if suite == "tests" else f"the tests of {suite}"


def compare(
    evidence: Evidence,
    pair: Pair,
    waves: Sequence[list[str]] | None,
    is_green: IsGreen | None = None,
) -> Compared:
    """Add to the evidence what each test's outcome says about the change.

    `waves` are the tests, in the runs to make; None is the whole suite. With `is_green`, the change is not blamed for
    what comes of leaving the other tests out.
    """
    if waves is None:
        base = base_side(evidence, pair.on_base, None)
        runs, stopped_at = [_run(evidence, pair, Order())], list[str]()
    else:
        runs, stopped_at = _run_waves(evidence, pair, waves)
        base = base_side(evidence, pair.on_base, [test for wave in waves for test in wave])
    last = runs[-1]
    if is_green and last.run.problem and base_in_order(evidence, pair.on_base, last.run.asked).problem:
        return Compared({}, last.run.asked)
    results = {test: result for tested in runs for test, result in (tested.results or {}).items()}
    change = Side(None if last.results is None else results, last.run.problem, last.run.coarse)
    _raise_alarm(evidence, base, last)
    out_of_order = _out_of_order(evidence, pair, base, last, is_green) if is_green else []
    progress, earlier = evidence.suites[pair.name], evidence.results.setdefault(pair.name, {})
    settled = {*out_of_order, *_judged_before(evidence, pair.name, results)}
    progress.judged.update({*results, *(base.results or ())} - settled)
    first_run = {test: result for test, result in results.items() if test not in earlier and test not in settled}
    base, change = _without(base, settled), _without(change, settled)
    again = _reruns(evidence, pair, base, change, last.run.asked)
    wavered = [test for test in stopped_at if test in (change.results or ()) and results[test].outcome == PASSED]
    _judge(evidence, pair, base, change, last, again._replace(flaky=list(dict.fromkeys(again.flaky + wavered))))
    earlier.update({test: result for test, result in results.items() if test not in settled})
    _review_alarm(evidence, [*evidence.tests.flaky, *out_of_order])
    return Compared(first_run, out_of_order)


def _run(evidence: Evidence, pair: Pair, order: Order) -> Tested:
    evidence.say(f"Running {pair.name} on the change")
    tested = run_tests(pair.on_change, evidence.snapshot, order)
    evidence.cite(tested.run, "change")
    return tested


def _run_waves(evidence: Evidence, pair: Pair, waves: Sequence[list[str]]) -> tuple[list[Tested], list[str]]:
    """The runs that count, of which only the last has failures; and the tests at which a run was stopped.

    All but the last wave stop at a failure, to tell of it early. What is left then runs to its end.
    """
    runs: list[Tested] = []
    for number, wave in enumerate(waves):
        if not wave:
            continue
        is_last = number == len(waves) - 1
        tested = _run(evidence, pair, Order(wave, stop_early=not is_last))
        failed = [test for test, result in (tested.results or {}).items() if result.outcome in RED]
        if tested.run.problem or is_last:
            return [*runs, tested], []
        if failed:
            _raise_alarm(evidence, base_side(evidence, pair.on_base, failed), tested)
            return [*runs, _run(evidence, pair, Order([test for rest in waves[number:] for test in rest]))], failed
        runs.append(tested)
    return runs, []


def _raise_alarm(evidence: Evidence, base: Side, tested: Tested) -> None:
    if evidence.first_failure or base.problem:
        return
    for test, result in (tested.results or {}).items():
        before = (base.results or {}).get(test)
        if result.outcome in RED and not (before and before.outcome in RED):
            place = {"test": test, "path": result.path or None, "line": result.line, "layer": evidence.layer}
            log_url = f"/api/v1/runs/{tested.run.pk}/log"
            evidence.first_failure = place | {"message": redacted(result.message), "log_url": log_url}
            evidence.show(first_failure=evidence.first_failure)
            return


def _review_alarm(evidence: Evidence, excused: list[str]) -> None:
    alarm = evidence.first_failure
    if alarm and (alarm["test"] in excused or evidence.status() != Status.FAILED):
        evidence.first_failure = None
        evidence.show(first_failure=None)


def _out_of_order(evidence: Evidence, pair: Pair, base: Side, tested: Tested, is_green: IsGreen) -> list[str]:
    """The base's results may come from a whole run, in which an earlier test prepared what a later one needs."""
    results = tested.results or {}
    failed = [test for test, result in results.items() if result.outcome in RED and is_green(test, result.path)]
    if not failed:
        return []
    sides = (base.results or {}, base_in_order(evidence, pair.on_base, tested.run.asked).results or {})
    return [test for test in failed if any(test in side and side[test].outcome in RED for side in sides)]


def _judged_before(evidence: Evidence, suite: str, results: Results) -> set[str]:
    """Those of which an earlier layer has said all that there is to say."""
    earlier = evidence.results[suite]
    now, before = ({test: result.outcome for test, result in side.items()} for side in (results, earlier))
    return {
        test
        for test in evidence.suites[suite].judged
        if now.get(test) == before.get(test) or test in evidence.tests.flaky
    }


def _judge(evidence: Evidence, pair: Pair, base: Side, change: Side, tested: Tested, again: Rerun) -> None:
    report, earlier = Report(), evidence.results[pair.name]
    _note_flaky(evidence, report, again.flaky, base, change)
    counted_before = sum(earlier[test].outcome in (PASSED, FAILED) for test in change.results or () if test in earlier)
    base, change = _without(base, again.flaky), _without(change, again.flaky)
    found = attribute(report, base, change, evidence.touched, called(pair.name), evidence.findings)
    ran = max(found.ran + len(again.flaky) - counted_before, 0)
    evidence.tests.add(replace(found, ran=ran, flaky=again.flaky, added=[t for t in found.added if t not in earlier]))
    for finding in report.findings:
        result = (tested.results or {}).get(finding.subject)
        if result and result.outcome in RED and finding.severity == "block":
            finding = explained(evidence, finding, result, again.lines_of(finding.subject), tested.run.pk)
        elif finding.code == "tests_broken":
            details = {"cause": cause_of(evidence, finding.message), "log_url": f"/api/v1/runs/{tested.run.pk}/log"}
            finding = replace(finding, details=details)
        evidence.findings.append(finding)
    evidence.not_verified += report.not_verified


def _reruns(evidence: Evidence, pair: Pair, base: Side, change: Side, tests: Sequence[str] | None) -> Rerun:
    on_base, on_change = pair
    times = evidence.policy.flaky_reruns
    before, after = ({test: r.outcome for test, r in (side.results or {}).items()} for side in (base, change))
    broken = [test for test, outcome in after.items() if outcome == FAILED and before.get(test) != FAILED]
    fixed = [test for test, outcome in after.items() if outcome == PASSED and before.get(test) == FAILED]
    again = rerun(evidence, on_change, "change", broken, tests, times)
    # A fix blocks nothing, so one look at whether it was luck is enough.
    return again._replace(flaky=again.flaky + rerun(evidence, on_base, "base", fixed, tests, min(times, 1)).flaky)


def _without(side: Side, tests: Collection[str]) -> Side:
    return side._replace(results=side.results and {test: r for test, r in side.results.items() if test not in tests})


def _note_flaky(evidence: Evidence, report: Report, flaky: list[str], base: Side, change: Side) -> None:
    for test in flaky:
        result = (change.results or {})[test]
        is_own = test not in (base.results or {}) or result.path in evidence.touched
        message = f"{test} both passes and fails on the same code.\n{result.message}".strip()
        advice = "Find what it depends on: time, chance, order or a race."
        report.findings.append(
            Found("flaky_test", "confirm" if is_own else "note", message, advice, result.path, result.line, test)
        )
    if flaky:
        report.not_verified.append(Gap(some(flaky), "flaky, so neither outcome is evidence"))
