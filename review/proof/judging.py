"""From the evidence on a capability to its status, with the reason in a sentence. Pure."""

from collections.abc import Iterable
from typing import NamedTuple

from patchdiff.wording import counted
from review.proof.record import FLAKY, UNKNOWN, CapabilityProof, Status
from review.verify.results import FAILED, PASSED, UNCOLLECTED
from review.wording import some

DANGLING = ("dangling_reference", "unresolved_import", "undefined_name")
FEWEST_MUTANTS = 3
Verdict = tuple[Status, str]


class Whole(NamedTuple):
    """What the verification found of the change as a whole."""

    ran: int
    regressions: list[str]
    fixed: list[str]
    dangling: int
    # Why nothing can be proven, or "".
    obstacle: str = ""


def dangling_among(codes: Iterable[str]) -> int:
    return sum(code in DANGLING for code in codes)


def judge(proof: CapabilityProof, whole: Whole) -> None:
    proof.status, proof.reason = _verdict(proof, whole)
    if proof.missing and proof.status == "proven":
        proof.status, proof.reason = "weak", f"It declares {some(proof.missing)}, which cannot be found."


def _verdict(proof: CapabilityProof, whole: Whole) -> Verdict:
    kind = proof.capability.kind
    failing = [test.id for test in proof.tests if test.after in (FAILED, UNCOLLECTED)]
    if failing := failing or (whole.regressions if kind != "feature" else []):
        return "failing", f"{some(failing)} {'fails' if len(failing) == 1 else 'fail'} on the change."
    if kind == "removal" and whole.dangling:
        return "failing", f"The removal leaves {counted(whole.dangling, 'reference')} dangling."
    if whole.obstacle:
        return "unproven", whole.obstacle
    if kind == "removal":
        return "proven", f"Nothing dangles, and {counted(whole.ran, 'remaining test')} ran without a regression."
    if not proof.passing:
        return "unproven", _why_no_test(proof, whole)
    return _of_refactor(proof) if kind == "refactor" else _of_feature(proof)


def _why_no_test(proof: CapabilityProof, whole: Whole) -> str:
    if proof.tests:
        return f"Its tests are {'flaky' if any(test.after == FLAKY for test in proof.tests) else 'skipped'}."
    if proof.missing:
        return f"It declares {some(proof.missing)}, which cannot be found."
    if proof.capability.kind == "refactor":
        return "No test is known to run its changed lines."
    hint = f" A plan could declare {some(whole.fixed)}, which the change fixes." if whole.fixed else ""
    return f"It declares no test, and the change adds or edits none for it.{hint}"


def _of_refactor(proof: CapabilityProof) -> Verdict:
    if differing := [test.id for test in proof.passing if test.before != PASSED]:
        return "weak", f"{some(differing)} did not pass on the base, so behaviour may have changed."
    if proof.covered < proof.statements:
        return "weak", f"Its tests run {proof.covered} of {counted(proof.statements, 'changed statement')}."
    if proof.unmeasured:
        return "weak", f"It is not known which lines of {some(proof.unmeasured)} its tests run."
    return "proven", "Its tests pass on both sides, and run every changed statement."


def _of_feature(proof: CapabilityProof) -> Verdict:
    if not proof.failing_before:
        if any(test.before == UNKNOWN for test in proof.passing):
            return "weak", "It is not known whether its tests fail without the change."
        return "weak", "Its tests also pass without the change."
    if proof.tried and proof.killed <= proof.alive:
        return "weak", f"Its tests miss {proof.alive} of {counted(proof.tried, 'mutant')}."
    if proof.is_cut_short and proof.tried < FEWEST_MUTANTS:
        return "weak", f"Too few mutants were tried to tell. {proof.untried_why}"
    if proof.unmeasured and not proof.tried:
        return "weak", f"Its tests fail without the change, but no mutant can be made of {some(proof.unmeasured)}."
    if proof.statements and not proof.covered:
        return "weak", "Its tests run none of its changed statements."
    kills = f"kill {proof.killed} of {counted(proof.tried, 'mutant')}" if proof.tried else "pass with it"
    return "proven", f"Its tests fail without the change, and {kills}." + ("" if proof.tried else " It has no mutants.")
