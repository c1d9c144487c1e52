"""One verification, from claim to verdict: each layer in turn, up to the first that fails."""

import logging
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from django.db import InterfaceError, OperationalError, transaction

from patchdiff.canonical import storable
from patchdiff.compiled import compiled
from patchdiff.errors import Refusal
from patchdiff.ledger.snapshots import manifest
from patchdiff.trail.chain import SERVER
from review.changes.models import Revision, State
from review.changes.revisions import files_of
from review.changes.states import locked, move, note
from review.changes.waiting import wake
from review.checks.finding import Found, Gap
from review.decisions.gate import settle, waived_keys
from review.memory.failures import count_failure
from review.plans.assessment import assessment_of, forget_failed
from review.plans.demands import demands_at
from review.publish.turns import holds
from review.verify.attribution import incomplete
from review.verify.causes import VERIFIER, overall_cause
from review.verify.confirmations import confirmed_dependencies
from review.verify.evidence import Evidence
from review.verify.jobs import Claim
from review.verify.layers import LAYERS, Layer
from review.verify.models import Finding, Status, Verification
from review.verify.sandbox.workspace import Clock

logger = logging.getLogger(__name__)
SKIPPED = "skipped"
MANY_FILES = 1000

_revision = compiled(lambda number: Revision.objects.select_related("change__overlay__repository").filter(pk=number))


def run_verification(claim: Claim[Verification]) -> None:
    [revision] = _revision(claim.job.revision_id)
    claim.job.revision = revision
    evidence = Evidence(
        repository=revision.change.repository,
        base=revision.base,
        snapshot=revision.snapshot,
        files=files_of(revision),
        revision=revision,
        waived=waived_keys(revision),
        confirmed=confirmed_dependencies(revision.change),
        fresh=claim.job.fresh,
        clock=Clock(claim.lost),
        say=lambda step: claim.update(step=step),
        show=partial(_show, claim),
    )
    layers = [layer for layer in LAYERS if _applies(layer, evidence)]
    progress = [_waiting(layer, evidence) for layer in layers]
    # What an earlier attempt found is found again.
    claim.job.findings.all().delete()
    forget_failed(revision)
    for layer, shown in zip(layers, progress, strict=True):
        if evidence.status() == Status.FAILED or claim.is_hopeless:
            shown["status"] = SKIPPED
            continue
        if layer.sandboxed:
            claim.take_slot(layers=progress)
        shown["status"] = Status.RUNNING
        if not _store(claim, evidence, step=layer.title, layers=progress):
            return
        shown |= _run_layer(layer, evidence)
    _note_skipped(claim, evidence, [shown["title"] for shown in progress if shown["status"] == SKIPPED])
    # Neither the gate, under its lock, nor a reviewer's page should have to work out the risk.
    if not claim.is_hopeless and _is_risk_due(evidence):
        assessment_of(revision)
    _conclude(claim, evidence, progress)
    if not claim.is_hopeless:
        assessment_of(revision)


def _show(claim: Claim[Verification], **values: Any) -> None:
    claim.update(**values)
    wake(claim.job.revision.change_id)


def _is_risk_due(evidence: Evidence) -> bool:
    """Before the verdict. In a large repository it takes seconds, which only a gate that needs it should wait for."""
    is_needed = evidence.policy.auto_publish != "off" or demands_at("high", evidence.policy)
    return len(manifest(evidence.base)) < MANY_FILES or bool(is_needed and evidence.status() != Status.FAILED)


def _applies(layer: Layer, evidence: Evidence) -> bool:
    try:
        return bool(layer.applies(evidence))
    except Exception:
        # The layer meets the same fault, and reports it.
        return True


def _waiting(layer: Layer, evidence: Evidence) -> dict[str, Any]:
    named = {"name": layer.name, "title": layer.title, "budget_seconds": layer.budget(evidence)}
    return named | {"status": Status.QUEUED, "seconds": None, "summary": ""}


def _run_layer(layer: Layer, evidence: Evidence) -> dict[str, Any]:
    started, findings, gaps = time.monotonic(), len(evidence.findings), len(evidence.not_verified)
    evidence.begin(layer.name, layer.budget(evidence))
    summary = attempt(layer.run, evidence, f"the {layer.title.lower()}")
    status, has_run = evidence.status(findings), any(run["layer"] == layer.name for run in evidence.runs)
    lacks_tools = bool(evidence.not_verified[gaps:]) and (layer.needs_all or not has_run)
    if status == Status.PASSED and layer.sandboxed and lacks_tools:
        # That leaves the verdict alone, but is no pass of this layer.
        status = Status.INCOMPLETE
    if status == Status.PASSED and evidence.is_held_up:
        status, summary = Status.INCOMPLETE, summary if has_run else "Could not run"
    return {"status": status, "seconds": round(time.monotonic() - started, 2), "summary": summary}


def attempt(work: Callable[[Evidence], str], evidence: Evidence, what: str) -> str:
    """Whatever keeps `work` from finishing leaves the evidence incomplete."""
    try:
        return work(evidence)
    except Refusal as obstacle:
        incomplete(evidence, what, obstacle.message, obstacle.next_action)
    except (OperationalError, InterfaceError):
        # The job falls silent, and is taken up again when the database is back.
        raise
    except Exception as error:
        logger.exception("Verifying %s broke down", what)
        incomplete(evidence, what, f"The verifier broke down: {error!r}", "See the server's log.", cause=VERIFIER)
    return "Could not finish"


def _note_skipped(claim: Claim[Verification], evidence: Evidence, titles: list[str]) -> None:
    if claim.is_hopeless:
        why, advice = "The worker died on each attempt.", "See the server's log, and submit again."
        incomplete(evidence, "the change", why, advice, cause=VERIFIER)
    else:
        why = "not run until the blocks are mended or waived"
        rest = {"Tests": "other tests"} if evidence.tests.ran else {}
        evidence.not_verified += [Gap(f"the {rest.get(title, title.lower())}", why) for title in titles]


@transaction.atomic
def _store(claim: Claim[Verification], evidence: Evidence, **values: Any) -> bool:
    """Show the evidence so far. False if the job is no longer ours."""
    policy = evidence.policy
    values |= {"tests": asdict(evidence.tests), "not_verified": evidence.not_verified, "runs": evidence.runs}
    if not claim.update(sandbox_off=not policy.sandbox, network_on=policy.network or not policy.sandbox, **values):
        return False
    unsaved = evidence.findings[claim.job.findings.count() :]
    Finding.objects.bulk_create(_row(claim.job, found) for found in unsaved)
    return True


def _row(verification: Verification, found: Found) -> Finding:
    return Finding(
        verification=verification,
        key=found.key,
        code=found.code,
        severity=found.severity,
        path=storable(found.path),
        line=found.line,
        message=storable(found.message),
        next_action=storable(found.next_action),
        details=found.details,
    )


def _conclude(claim: Claim[Verification], evidence: Evidence, progress: list[dict[str, Any]]) -> None:
    verification, revision, status = claim.job, claim.job.revision, evidence.status()
    change = revision.change
    with locked(change):
        if not _store(claim, evidence, layers=progress):
            return
        claim.finish(
            status,
            cause=overall_cause(status, [found for found in evidence.findings if found.key not in evidence.waived]),
            # Proof never blocks, so a waiver need not wait for it.
            tests_skipped=any(shown["status"] == SKIPPED and shown["name"] != "proof" for shown in progress),
            awaited=evidence.awaited,
        )
        note(
            change,
            "verification_finished",
            SERVER,
            verification=verification.pk,
            revision=revision.number,
            digest=revision.digest,
            status=status,
            findings=[[found.code, found.severity, found.key] for found in evidence.findings],
            tests_ran=evidence.tests.ran,
            sandbox_off=not evidence.policy.sandbox,
            network_on=evidence.policy.network,
        )
        if status == Status.FAILED:
            count_failure(change, verification, evidence.waived)
        if not holds(change):
            move(change, State.NEEDS_WORK if status == Status.FAILED else State.IN_REVIEW, SERVER)
            settle(change, SERVER)
