"""The layer of tests: the same tests on change and base, compared."""

from review.verify.attribution import attribute
from review.verify.evidence import Evidence
from review.verify.suite import earlier_run, prepare_suite, run_suite, side_of
from review.verify.wording import counted


def run_tests_layer(evidence: Evidence) -> str:
    suite = prepare_suite(evidence.repository, evidence.base, evidence.clock.cancelled)
    evidence.say("Running the tests on the base")
    earlier = earlier_run(suite, evidence.base)
    base = evidence.cite(earlier or run_suite(suite, evidence.base), "base", cached=bool(earlier))
    evidence.say("Running the tests on the change")
    change = evidence.cite(run_suite(suite, evidence.snapshot), "change")
    evidence.tests = attribute(evidence, side_of(base), side_of(change), evidence.touched)
    return f"{counted(evidence.tests.ran, 'test')} ran"
