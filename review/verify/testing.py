"""A layer of tests: the same tests on change and base, compared."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from review.checks.finding import Found, Gap, Report
from review.policy.verification import SuiteSetting
from review.verify.attribution import Side, attribute, incomplete
from review.verify.baseline import base_side
from review.verify.choice import choose_suites, choose_tests
from review.verify.evidence import Evidence
from review.verify.failures import cause_of, explained
from review.verify.models import Status
from review.verify.reruns import Rerun, rerun
from review.verify.results import FAILED, PASSED, UNCOLLECTED, Order
from review.verify.sandbox.workspace import CannotRun
from review.verify.suite import NO_SUITE, Suite, Tested, prepare_suite, run_tests
from review.verify.wording import counted, some

Chooser = Callable[[Evidence, Suite], Sequence[str] | None]


def run_tests_layer(evidence: Evidence, choose: Chooser = choose_tests) -> str:
    settings, ran = choose_suites(evidence), evidence.tests.ran
    if not settings:
        raise CannotRun(*NO_SUITE)
    for setting in settings:
        try:
            if suites := suite_on_each_side(evidence, setting):
                tests = choose(evidence, suites[1])
                if tests is None or tests:
                    compare(evidence, *suites, tests)
        except CannotRun as obstacle:
            # One suite's missing toolchain must not hide what the others find.
            incomplete(evidence, _called(setting.name), obstacle.message, obstacle.next_action)
    if not (evidence.tests.ran or evidence.status() != Status.PASSED):
        why = "Every test was skipped." if evidence.tests.skipped else "There are no tests to run."
        incomplete(evidence, "the change's behaviour", why, "Add a test, or accept the change without one.")
    return f"{counted(evidence.tests.ran - ran, 'test')} ran"


def _called(suite: str) -> str:
    return "the tests" if suite == "tests" else f"the tests of {suite}"


def suite_on_each_side(evidence: Evidence, setting: SuiteSetting) -> tuple[Suite, Suite] | None:
    """For the base and for the change. None while the change's dependencies are not installed."""
    if setting.name in evidence.installed and evidence.installed[setting.name] is None:
        return None
    on_base = prepare_suite(setting, evidence.toolchain(setting.python), evidence.base)
    installed = evidence.installed.get(setting.name)
    return on_base, prepare_suite(setting, installed, evidence.snapshot) if installed else on_base


def compare(evidence: Evidence, on_base: Suite, on_change: Suite, tests: Sequence[str] | None) -> Tested:
    """Run `tests` on both sides, and add to the evidence what each one's outcome says about the change."""
    base = base_side(evidence, on_base, tests)
    evidence.say(f"Running {on_change.name} on the change")
    tested = run_tests(on_change, evidence.snapshot, Order(tests))
    evidence.cite(tested.run, "change")
    evidence.results.setdefault(on_change.name, {}).update(tested.results or {})
    change = Side(tested.results, tested.run.problem, tested.run.coarse)
    again = _reruns(evidence, on_base, on_change, base, change, tests)
    report = Report()
    _note_flaky(evidence, report, again.flaky, base, change)
    base, change = _without(base, again.flaky), _without(change, again.flaky)
    found = attribute(report, base, change, evidence.touched, _called(on_change.name))
    evidence.tests.add(replace(found, ran=found.ran + len(again.flaky), flaky=again.flaky))
    for finding in report.findings:
        result = (tested.results or {}).get(finding.subject)
        if result and result.outcome in (FAILED, UNCOLLECTED) and finding.severity == "block":
            finding = explained(evidence, finding, result, again.coverage.get(finding.subject, {}), tested.run.pk)
        elif finding.code == "tests_broken":
            details = {"cause": cause_of(evidence, finding.message), "log_url": f"/api/v1/runs/{tested.run.pk}/log"}
            finding = replace(finding, details=details)
        evidence.findings.append(finding)
    evidence.not_verified += report.not_verified
    return tested


def _reruns(
    evidence: Evidence, on_base: Suite, on_change: Suite, base: Side, change: Side, tests: Sequence[str] | None
) -> Rerun:
    times = evidence.policy.flaky_reruns
    before, after = ({test: r.outcome for test, r in (side.results or {}).items()} for side in (base, change))
    broken = [test for test, outcome in after.items() if outcome == FAILED and before.get(test) != FAILED]
    fixed = [test for test, outcome in after.items() if outcome == PASSED and before.get(test) == FAILED]
    again = rerun(evidence, on_change, "change", broken, tests, times)
    # A fix blocks nothing, so one look at whether it was luck is enough.
    return again._replace(flaky=again.flaky + rerun(evidence, on_base, "base", fixed, tests, min(times, 1)).flaky)


def _without(side: Side, tests: list[str]) -> Side:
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
