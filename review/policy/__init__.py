"""A repository's policy. It lives in the server's database, never in the change under review."""

from dataclasses import dataclass, fields
from typing import Any

import msgspec
from rapidfuzz import process

from patchdiff.errors import Malformed
from review.policy.checks import ChecksPolicy
from review.policy.decisions import DecisionPolicy
from review.policy.github import GitHubPolicy
from review.policy.plans import PlanPolicy
from review.policy.proof import ProofPolicy
from review.policy.publication import PublicationPolicy
from review.policy.setting import read_value
from review.policy.verification import VerificationPolicy


@dataclass(frozen=True)
class Policy(
    DecisionPolicy,
    PlanPolicy,
    ChecksPolicy,
    PublicationPolicy,
    GitHubPolicy,
    VerificationPolicy,
    ProofPolicy,
):
    """Each base is one section of the policy's page, headed by its docstring."""


SECTIONS = {section.__doc__: fields(section) for section in Policy.__bases__}
SETTINGS = {setting.name: setting for section in SECTIONS.values() for setting in section}


def policy_from(stored: dict[str, Any]) -> Policy:
    return msgspec.convert(stored, Policy)


def policy_json(stored: dict[str, Any]) -> dict[str, Any]:
    policy = policy_from(stored)
    return {name: msgspec.json.decode(msgspec.json.encode(getattr(policy, name))) for name in SETTINGS}


def read_setting(name: str, value: Any) -> Any:
    if name not in SETTINGS:
        near = ", ".join(found for found, *_ in process.extract(name[:80], list(SETTINGS), limit=3))
        raise Malformed("policy_invalid", f"Policy has no setting {name[:80]!r}.", f"The nearest are {near}.")
    return read_value(SETTINGS[name], value)
