"""Keeping and reading the proof of a verification."""

import msgspec

from patchdiff.compiled import compiled_first
from review.plans.assessment import plan_and_hunks
from review.policy import policy_from
from review.proof.claims import declared_tests, hunks_for, named, test_files_among, written_tests
from review.proof.judging import Whole, dangling_among, judge
from review.proof.models import StoredProof
from review.proof.record import CapabilityProof, Proof, Witness
from review.verify.models import Status, Verification
from review.verify.results import FAILED, UNCOLLECTED, Result

FAILURES = {"regression": FAILED, "added_test_failing": FAILED, "collection_error": UNCOLLECTED}

_stored = compiled_first(lambda verification: StoredProof.objects.filter(verification=verification))


def store_proof(verification: Verification, proof: Proof) -> None:
    values = {"proven": proof.proven, "capabilities": len(proof.capabilities), "document": msgspec.to_builtins(proof)}
    row = StoredProof(verification=verification, **values)
    StoredProof.objects.bulk_create(
        [row], update_conflicts=True, update_fields=list(values), unique_fields=["verification"]
    )


def proof_of(verification: Verification | None) -> Proof:
    """Empty until the verification has a verdict."""
    if verification is None or verification.is_pending or verification.status == Status.CANCELLED:
        return Proof()
    if row := _stored(verification.pk):
        return msgspec.convert(row.document, Proof)
    store_proof(verification, proof := _without_layer(verification))
    return proof


def _without_layer(verification: Verification) -> Proof:
    """Where the layer did not run, the findings still say which capabilities fail."""
    plan, hunks = plan_and_hunks(verification.revision)
    findings, tests = list(verification.findings.all()), verification.tests
    failed = {
        found.details["test"]: Result(FAILURES[found.code], path=found.path)
        for found in findings
        if found.code in FAILURES and "test" in found.details
    }
    test_files = test_files_among((hunk.path for hunk in hunks), {result.path for result in failed.values()})
    written = written_tests(plan, [hunk for hunk in hunks if hunk.path in test_files], failed, tests.get("added", ()))
    if verification.status == Status.FAILED:
        obstacle = "Proof was not tried, because of the blocks. After a waiver, a new verification tries it."
    else:
        is_on = policy_from(verification.revision.change.repository.policy).proof
        obstacle = "Proof could not finish." if is_on else "Proof is off in this repository's policy."
    whole = Whole(0, tests.get("regressions", []), [], dangling_among(found.code for found in findings), obstacle)
    run = next((run["id"] for run in reversed(verification.runs) if run["side"] == "change"), None)
    proofs = []
    for capability in plan.capabilities:
        names = declared_tests(plan, capability)
        own = [test for found in named(names, failed).values() for test in found] if names else written[capability.id]
        code = hunks_for(plan, capability.id, (hunk for hunk in hunks if hunk.path not in test_files))
        witnesses = [Witness(test, "", failed[test].path, FAILED, after_run=run) for test in dict.fromkeys(own)]
        proofs.append(CapabilityProof(capability, code, tests=witnesses))
        judge(proofs[-1], whole)
    return Proof(proofs)
