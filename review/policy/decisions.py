from dataclasses import dataclass

from review.policy.setting import setting


@dataclass(frozen=True)
class DecisionPolicy:
    """Review"""

    approvals: int = setting(1, "Approvals", "How many people must approve a revision.")
