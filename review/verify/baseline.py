"""What the tests do on the base. A test is run there once for each snapshot and environment, and never assumed."""

from collections.abc import Sequence

from django.db.models import QuerySet

from review.verify.attribution import Side
from review.verify.evidence import Evidence
from review.verify.models import Run
from review.verify.results import Order, Results, is_among, only
from review.verify.suite import Suite, results_of, run_tests

MAX_RUNS_READ = 50


def base_side(evidence: Evidence, suite: Suite, tests: Sequence[str] | None) -> Side:
    runs, missing = ([], tests) if evidence.fresh else _earlier_runs(suite, evidence.base, tests)
    for run in runs:
        evidence.cite(run, "base", cached=True)
    if missing or not runs:
        evidence.say(f"Running {suite.name} on the base")
        runs.append(evidence.cite(run_tests(suite, evidence.base, Order(missing)).run, "base"))
    results: Results = {}
    for run in runs:
        results |= results_of(run) or {}
    last = runs[-1]
    return Side(results if last.coarse else only(results, tests), last.problem, last.coarse)


def base_in_order(evidence: Evidence, suite: Suite, tests: Sequence[str]) -> Side:
    """From a run of exactly these tests, in this order."""
    run = None if evidence.fresh else _same(suite, evidence.base).filter(asked=list(tests)).first()
    if run is None:
        evidence.say("Running the same tests in the same order on the base")
        run = evidence.cite(run_tests(suite, evidence.base, Order(tests)).run, "base")
    return Side(results_of(run), run.problem)


def _same(suite: Suite, snapshot: str) -> QuerySet[Run]:
    same = Run.objects.filter(repository=suite.toolchain.repository, snapshot=snapshot, environment=suite.environment)
    return same.filter(reusable=True).defer("log").order_by("-pk")


def _earlier_runs(suite: Suite, snapshot: str, tests: Sequence[str] | None) -> tuple[list[Run], Sequence[str] | None]:
    """The runs that hold some of `tests`, and the tests that none of them holds."""
    same = _same(suite, snapshot)
    if whole := same.filter(asked__isnull=True).first():
        return [whole], []
    if tests is None:
        return [], None
    runs: list[Run] = []
    missing = list(tests)
    for run in same.defer("results")[:MAX_RUNS_READ]:
        asked = set(run.asked)
        rest = [test for test in missing if not is_among(test, "", asked)]
        if len(rest) < len(missing):
            runs, missing = [run, *runs], rest
    return runs, missing
