from dataclasses import dataclass

from review.policy.patterns import check_patterns
from review.policy.setting import setting

PROOF_CONTRACTS, APPROVED_PLAN, TWO_APPROVALS = DEMANDS = ("proof_contracts", "approved_plan", "two_approvals")
SENSITIVE_AREAS = {
    area: tuple(words.split())
    for area, words in {
        "auth": "auth authn authz authenticate authentication authorize authorization login logout signin oauth oauth2"
        " oidc saml sso jwt csrf permission rbac acl password",
        "billing": "billing payment invoice refund payout stripe",
        "secrets": "secret credential crypto encrypt decrypt encryption keystore vault",
        "migrations": "migrations/ db/migrate/ alembic/versions/ db/changelog/ db/migration/",
    }.items()
}


def _check_demands(given: tuple[str, ...]) -> None:
    if not set(given) <= set(DEMANDS):
        raise ValueError(f"Give any of {', '.join(DEMANDS)}, one to a line")


def _demands(level: str, also: str) -> tuple[str, ...]:
    meaning = f"Any of {', '.join(DEMANDS)}, one to a line.{also}"
    demands: tuple[str, ...] = setting((), f"{level} risk needs", meaning, check=_check_demands)
    return demands


@dataclass(frozen=True)
class PlanPolicy:
    """Plans and risk"""

    low_risk_needs: tuple[str, ...] = _demands("Low", " They hold for every change.")
    medium_risk_needs: tuple[str, ...] = _demands("Medium", " They hold for high risk too.")
    high_risk_needs: tuple[str, ...] = _demands("High", "")
    sensitive_areas: dict[str, tuple[str, ...]] = setting(
        SENSITIVE_AREAS,
        "Sensitive areas",
        "Where a change is high risk. Each has words of paths and symbols, or path patterns, which hold /, * or a dot.",
        check=lambda areas: check_patterns([entry for entries in areas.values() for entry in entries]),
    )
    medium_risk_files: int = setting(10, "Medium radius", "So many files that depend on a change make it medium risk.")
    high_risk_files: int = setting(50, "High radius", "So many make it high risk.")
    refuse_overlaps: bool = setting(
        False, "Refuse overlaps", "Refuse a plan or an edit that claims a symbol which another open change has."
    )
    stop_after_failures: int = setting(
        3, "Stop after", "After so many failures on one blocker, a change waits for a person. 0 is never.", least=0
    )
    lesson_after_changes: int = setting(
        3, "Lesson after", "A finding that so many changes had is offered as a lesson.", least=2
    )
