"""What policy asks of a change at its level of risk, and whether its plan gives that."""

from review.changes.blockers import Blocker
from review.changes.models import Change, Revision
from review.checks.plan import Plan
from review.plans.assessment import assessment_of
from review.plans.models import PlanVersion
from review.plans.risk import LEVELS, Level
from review.plans.versions import status_of
from review.policy import Policy, policy_from
from review.policy.plans import APPROVED_PLAN, DEMANDS, PROOF_CONTRACTS, TWO_APPROVALS
from review.wording import some

CONTRACT = ("surface", "action", "expect", "cleanup")


def demands_at(level: Level, policy: Policy) -> list[str]:
    """Each level has the demands of those below it too."""
    needs = (policy.low_risk_needs, policy.medium_risk_needs, policy.high_risk_needs)[: LEVELS.index(level) + 1]
    return [demand for demand in DEMANDS if any(demand in own for own in needs)]


def demands_on(change: Change, revision: Revision) -> list[str]:
    policy = policy_from(change.repository.policy)
    # By default there are none, and then the gate need not know the risk.
    return demands_at(assessment_of(revision).risk.level, policy) if demands_at("high", policy) else []


def approvals_needed(policy: Policy, demands: list[str]) -> int:
    return max(policy.approvals, 2 if TWO_APPROVALS in demands else 0)


def unmet_by(version: PlanVersion | None, demands: list[str]) -> list[Blocker]:
    """A plan that was sent back stands in the way whatever the policy. A derived plan meets no demand."""
    status, unmet = version and status_of(version), []
    if status == "changes_requested":
        unmet.append(Blocker("plan_changes_requested", "A reviewer sent the plan back"))
    if version is None:
        wanted = {APPROVED_PLAN: "an approved plan", PROOF_CONTRACTS: "a plan with proof contracts"}
        needed = next((words for demand, words in wanted.items() if demand in demands), None)
        return [Blocker("plan_required", f"Its risk needs {needed}")] if needed else []
    if APPROVED_PLAN in demands and not unmet and status != "approved":
        unmet.append(Blocker("plan_approval_required", "Its risk needs the plan to be approved"))
    if PROOF_CONTRACTS in demands and (gaps := _contract_gaps(version.plan)):
        unmet.append(Blocker("proof_contracts_required", f"Its risk needs full proof contracts: {some(gaps)}"))
    return unmet


def _contract_gaps(plan: Plan) -> list[str]:
    if not plan.capabilities:
        return ["the plan has no capability"]
    return [
        f"{capability.id} lacks {'/'.join(missing)}"
        for capability in plan.capabilities
        if (missing := [name for name in CONTRACT if not getattr(capability, name)])
    ]
