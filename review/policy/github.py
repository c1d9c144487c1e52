import re
from dataclasses import dataclass

from review.policy.setting import setting


def _check_name(name: str) -> None:
    if name and not re.fullmatch(r"\w[\w-]*/(?!\.\.?$)[\w.-]+", name, re.ASCII):
        raise ValueError("Give an owner and a name, such as acme/shop")


@dataclass(frozen=True)
class GitHubPolicy:
    """Pull requests"""

    github_repository: str = setting(
        "", "GitHub repository", "The remote's owner/name on GitHub. Empty turns GitHub off.", check=_check_name
    )
    github_follow_all: bool = setting(
        False, "Follow all", "Follow every open pull request that is neither a draft nor from a fork."
    )
