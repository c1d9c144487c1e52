"""Which suites and tests a change is verified with."""

from review.policy.verification import SuiteSetting
from review.verify.evidence import Evidence
from review.verify.suite import Suite, matching, suites_of


def choose_suites(evidence: Evidence) -> list[SuiteSetting]:
    """Those whose paths the change touches; all, if it touches a file that no suite claims."""
    suites = suites_of(evidence.policy)
    claims = {suite: matching(suite.paths, evidence.touched) if suite.paths else evidence.touched for suite in suites}
    is_all_claimed = evidence.touched <= {path for paths in claims.values() for path in paths}
    return [suite for suite in suites if claims[suite] or not is_all_claimed]


def choose_tests(evidence: Evidence, suite: Suite) -> list[str] | None:
    """Test ids or files, in the order to run them in; None for the whole suite."""
    return None
