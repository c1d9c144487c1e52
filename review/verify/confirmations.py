"""The dependencies that a person has confirmed on any revision of a change."""

from review.changes.models import Change
from review.checks.dependencies import DEPENDENCY
from review.decisions.models import Waiver


def confirmed_dependencies(change: Change) -> dict[str, str]:
    """Who did, by the finding's key, which stands for the manifests' exact bytes."""
    waivers = Waiver.objects.filter(review__change=change, finding__code=DEPENDENCY.code).order_by("pk")
    return dict(waivers.values_list("finding__key", "review__reviewer__name"))
