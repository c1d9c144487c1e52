from dataclasses import dataclass

from review.policy.setting import setting


@dataclass(frozen=True)
class DecisionPolicy:
    """Review"""

    approvals: int = setting(1, "Approvals", "How many people must approve a revision.")
    owner_may_approve: bool = setting(
        True, "Owners may approve", "Whether a person may approve a change, or a plan, that their own agent worked on."
    )
