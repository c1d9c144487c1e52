"""The policy rule by which a change publishes itself."""

from review.changes.models import Change, Revision
from review.decisions.gate import blockers
from review.decisions.models import Verdict
from review.plans.assessment import assessment_of
from review.plans.demands import demands_on
from review.policy import policy_from
from review.policy.plans import TWO_APPROVALS
from review.proof.stored import proof_of
from review.verify.models import Status
from review.verify.queries import latest_verification

RULE = "auto_publish"


def qualifies(change: Change, revision: Revision) -> bool:
    """The rule stands in for an approval, and for nothing else that a person would have to do."""
    if policy_from(change.repository.policy).auto_publish == "off":
        return False
    verification = latest_verification(revision)
    if verification.status != Status.PASSED or verification.findings.exclude(severity="note").exists():
        return False
    # Whoever asked for changes gets to see what came of it.
    if change.reviews.filter(verdict=Verdict.REQUEST_CHANGES).exists() or TWO_APPROVALS in demands_on(change, revision):
        return False
    if any(blocker.code != "approval_required" for blocker in blockers(change, is_verified=True)):
        return False
    assessment, proof = assessment_of(revision), proof_of(verification)
    is_all_proven = 0 < proof.proven == len(proof.capabilities) and not assessment.by_capability[""]
    return assessment.risk.level == "low" and is_all_proven
