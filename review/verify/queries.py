"""Reading verifications, runs and trials."""

from patchdiff.accounts.access import Actor, visible
from patchdiff.errors import NotFound
from patchdiff.ledger.models import Repository
from review.changes.models import Revision
from review.verify.models import Run, Trial, Verification


def latest_verification(revision: Revision) -> Verification:
    return revision.verifications.latest("pk")


def latest_trial(repository: Repository) -> Trial | None:
    return repository.trials.order_by("pk").last()


def run_numbered(actor: Actor, number: int) -> Run:
    run = Run.objects.select_related("repository").filter(visible(actor, "repository"), pk=number).first()
    if run is None:
        raise NotFound("run_not_found", f"There is no run {number}.", "Follow the link in a verification.")
    return run
