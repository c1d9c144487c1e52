"""Which suites and tests a change is verified with."""

from typing import NamedTuple

from review.policy import Policy
from review.policy.verification import SuiteSetting
from review.verify.evidence import Evidence
from review.verify.selection.impacted import Unmappable, impacted_tests, is_plain_source, relevant_paths
from review.verify.selection.known import Known, known_tests
from review.verify.selection.picks import IMPACTED, Picks
from review.verify.suite import Suite, matching, suites_of

# Up to here, starting a second run would cost more than choosing could save.
SMALL_TESTS, SMALL_SECONDS = 200, 1.0
# Running the suite in its own order also shows what one test now leaves behind for another.
SECONDS_WORTH_REPEATING = 0.5


class Choice(NamedTuple):
    # None for the whole suite, in its own order.
    picks: Picks | None
    # For the tests that have no reason of their own.
    why: str = ""


def choose_suites(evidence: Evidence) -> list[SuiteSetting]:
    """Those whose paths the change touches; all, if it touches a file that no suite claims."""
    suites, touched = suites_of(evidence.policy), evidence.touched
    claims = {suite: matching(suite.paths, touched) if suite.paths else touched for suite in suites}
    is_all_claimed = touched <= {path for paths in claims.values() for path in paths}
    return [suite for suite in suites if claims[suite] or not is_all_claimed]


def known_in(evidence: Evidence, setting: SuiteSetting) -> Known | None:
    return known_tests(evidence.repository, setting, evidence.base, evidence.snapshot)


def _is_cheap(policy: Policy, known: Known) -> bool:
    return known.inventory.seconds <= policy.whole_suite_seconds


def is_small(policy: Policy, known: Known) -> bool:
    """Then the suite runs whole, at once."""
    units = known.inventory.units.values()
    is_quick = sum(unit.tests for unit in units) <= SMALL_TESTS and sum(unit.seconds for unit in units) < SMALL_SECONDS
    return is_quick and _is_cheap(policy, known)


def choose_rest(evidence: Evidence, known: Known | None, on_base: Suite) -> Choice:
    """What is to run after the mapped tests."""
    progress = evidence.suites[on_base.name]
    try:
        if known is None:
            raise Unmappable("nothing says yet which tests it has, or its command cannot choose among them")
        picks = _picks(evidence, known, on_base)
    except Unmappable as doubt:
        return Choice(None, f"The whole suite runs: {doubt}")
    asked = progress.asked
    return Choice(Picks({unit: why for unit, why in picks.items() if asked.isdisjoint([unit, known.about(unit).path])}))


def _picks(evidence: Evidence, known: Known, on_base: Suite) -> Picks:
    progress = evidence.suites[on_base.name]
    if evidence.policy.whole_suite:
        raise Unmappable("policy says so")
    if on_base.name in evidence.installed:
        raise Unmappable("its dependencies have changed")
    if not _is_cheap(evidence.policy, known):
        return impacted_tests(evidence, known, on_base)
    cheap = f"it takes only {known.inventory.seconds:.1f} s"
    spent = sum(known.about(unit).seconds for unit in progress.asked)
    if spent < SECONDS_WORTH_REPEATING or not all(is_plain_source(known, p) for p in relevant_paths(evidence, known)):
        raise Unmappable(cheap)
    rest = Picks()
    rest.add(
        (unit for path in known.test_files() for unit in known.units_in(path)),
        IMPACTED,
        f"The whole suite runs: {cheap}",
    )
    return rest
