"""Reading verifications, runs and trials."""

from patchdiff.accounts.access import Actor, visible
from patchdiff.compiled import compiled, compiled_first
from patchdiff.errors import NotFound
from patchdiff.ledger.models import Repository
from review.changes.models import Change, Revision
from review.verify.models import DraftRun, Run, Trial, Verification

_latest_verification = compiled(lambda revision: Verification.objects.filter(revision=revision).order_by("-pk")[:1])
_latest_trial = compiled_first(lambda repository: Trial.objects.filter(repository=repository).order_by("-pk"))


def latest_verification(revision: Revision) -> Verification:
    [verification] = _latest_verification(revision.pk)
    verification.revision = revision
    return verification


def latest_trial(repository: Repository) -> Trial | None:
    return _latest_trial(repository.pk)


def draft_run_numbered(change: Change, number: int) -> DraftRun:
    job = DraftRun.objects.filter(change=change, pk=number).first()
    if job is None:
        raise NotFound("test_run_not_found", f"The change has no test run {number}.", "Start one with POST.")
    return job


def run_numbered(actor: Actor, number: int) -> Run:
    run = Run.objects.select_related("repository").filter(visible(actor, "repository"), pk=number).first()
    if run is None:
        raise NotFound("run_not_found", f"There is no run {number}.", "Follow the link in a verification.")
    return run
