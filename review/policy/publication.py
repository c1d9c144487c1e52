import re
from dataclasses import dataclass
from typing import Literal

from review.policy.setting import setting


def _check_prefix(prefix: str) -> None:
    if not re.fullmatch(r"(\w[\w-]*/)*(\w[\w-]*)?", prefix, re.ASCII):
        raise ValueError("Give letters, digits, dashes and slashes, such as agents/")


@dataclass(frozen=True)
class PublicationPolicy:
    """Publication"""

    publish_to: Literal["either", "workspace", "branch"] = setting(
        "either", "Publish to", "Whether a change may go to the working tree, to a branch of its own, or to either."
    )
    branch_prefix: str = setting(
        "patchdiff/", "Branch prefix", "A branch is named by this, the change's id and its title.", check=_check_prefix
    )
    push_remote: str = setting("origin", "Remote", "The git remote that a branch is pushed to, on request.")
    auto_publish: Literal["off", "workspace", "branch", "branch_and_push"] = setting(
        "off", "Publish by itself", "Where a low-risk, fully proven change goes without anyone's approval."
    )
