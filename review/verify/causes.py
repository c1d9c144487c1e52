"""Whose fault a failure is: the change's code, what checks it, or the place where it runs."""

from collections.abc import Iterable

from review.checks.finding import Found
from review.verify.models import Status

IMPLEMENTATION, VERIFIER, ENVIRONMENT = "implementation_defect", "verifier_defect", "environment_blocker"
CAUSES = (IMPLEMENTATION, VERIFIER, ENVIRONMENT)


def overall_cause(status: Status, findings: Iterable[Found]) -> str:
    """The cause to deal with first; empty for a pass."""
    if status == Status.FAILED:
        causes = {found.details.get("cause", IMPLEMENTATION) for found in findings if found.severity == "block"}
    else:
        causes = {found.details.get("cause") for found in findings if status == Status.INCOMPLETE}
    return next((cause for cause in CAUSES if cause in causes), "")
