"""Where a change stands, for an agent that takes it over."""

from typing import NamedTuple

from patchdiff.accounts.access import Actor
from patchdiff.ledger.checkpoints import layers
from patchdiff.ledger.overlays import changed_files
from review.ambiguities.models import REFERENCE, Ambiguity
from review.ambiguities.queries import first_open
from review.changes.models import Change
from review.changes.revisions import shown_revision
from review.conversation.models import Thread
from review.conversation.queries import threads_of
from review.decisions.gate import blockers, open_findings
from review.memory.failures import open_stop
from review.memory.models import DeadEnd, Stop
from review.memory.next_action import next_action
from review.plans.assessment import Assessment, current_assessment
from review.plans.demands import demands_at, unmet_by
from review.plans.progress import Progress, progress_of
from review.policy import policy_from
from review.proof.record import CapabilityProof
from review.proof.stored import proof_of
from review.verify.models import Finding, Status, Verification

MAX_LISTED = 100


class LayerProgress(NamedTuple):
    # Empty for the edits since the last layer was closed.
    name: str
    closed: bool
    transactions: int


class Said(NamedTuple):
    by: str
    kind: str
    message: str


class Takeover(NamedTuple):
    next_action: str
    assessment: Assessment
    # Each with its proof, if these very edits are verified.
    capabilities: list[tuple[Progress, CapabilityProof | None]]
    layers: list[LayerProgress]
    # The last one, which may be of an earlier revision, and what it still holds against the change.
    verification: Verification | None
    findings: list[Finding]
    questions: list[Ambiguity]
    threads: list[Thread]
    messages: list[Said]
    dead_ends: list[DeadEnd]
    stop: Stop | None


def takeover_of(actor: Actor, change: Change) -> Takeover:
    assessment, stop, verification = current_assessment(change), open_stop(change), _last_verdict(change)
    progress = progress_of(assessment.plan, assessment.hunks)
    is_current = verification and verification.revision == shown_revision(change)
    proofs = {one.capability.id: one for one in proof_of(verification if is_current else None).capabilities}
    findings = open_findings(verification) if verification else []
    threads = [thread for thread in threads_of(actor, change) if thread.is_blocking]
    questions = first_open(change)
    return Takeover(
        next_action=next_action(
            change,
            stop=stop,
            unmet=unmet_by(change.plan, demands_at(assessment.risk.level, policy_from(change.repository.policy))),
            blocks=[finding for finding in findings if finding.severity == "block"],
            unanswered=[thread.pk for thread in threads if not thread.is_answered],
            questions=[question.text for question in questions if question.kind != REFERENCE],
            progress=progress,
            has_files=bool(changed_files(change.overlay)),
            blockers=[blocker.message for blocker in blockers(change)],
        ),
        assessment=assessment,
        capabilities=[(one, proofs.get(one.capability.id)) for one in progress if one.capability],
        layers=_layers(change),
        verification=verification,
        findings=findings[:MAX_LISTED],
        questions=questions,
        threads=threads,
        messages=_messages(change),
        dead_ends=list(change.dead_ends.select_related("author").order_by("pk")),
        stop=stop,
    )


def _last_verdict(change: Change) -> Verification | None:
    verifications = Verification.objects.filter(revision__change=change).exclude(status=Status.CANCELLED)
    return verifications.select_related("revision").order_by("pk").last()


def _layers(change: Change) -> list[LayerProgress]:
    accepted = list(change.overlay.transactions.filter(refusal="").values_list("pk", flat=True))
    spans = [(layer.checkpoint.layer, layer.after, layer.checkpoint.through) for layer in layers(change.overlay)]
    spans.append(("", spans[-1][2] if spans else 0, max(accepted, default=0)))
    return [
        LayerProgress(name, bool(name), sum(after < number <= last for number in accepted))
        for name, after, last in spans
        if last > after
    ]


def _messages(change: Change) -> list[Said]:
    reviews = change.reviews.filter(revision=change.revision).exclude(message="").order_by("pk")
    said = [Said(*row) for row in reviews.values_list("reviewer__name", "verdict", "message")]
    resumed = change.stops.exclude(message="").order_by("pk").values_list("resumed_by__name", "message")
    return said + [Said(name, "resumed", message) for name, message in resumed]
