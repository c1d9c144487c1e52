"""What stands between a change and its publication."""

from patchdiff.compiled import compiled
from patchdiff.wording import counted
from review.ambiguities.queries import questions_blocking
from review.changes.blockers import Blocker
from review.changes.models import Change, Revision, State
from review.changes.states import move
from review.conversation.queries import unresolved
from review.decisions.models import Review, Verdict, Waiver
from review.memory.failures import open_stop
from review.plans.demands import approvals_needed, demands_on, unmet_by
from review.policy import policy_from
from review.publish.stacks import parent_blockers
from review.verify.jobs import queue_verification
from review.verify.models import Finding, Verification
from review.verify.queries import latest_verification

_waivers = compiled(
    lambda change: Waiver.objects.filter(review__change=change).select_related("finding", "review__reviewer")
)
_weighty = compiled(
    lambda verification: Finding.objects.filter(verification=verification).exclude(severity="note").order_by("pk")
)
_decisions = compiled(
    lambda change: (
        Review.objects.filter(change=change)
        .exclude(verdict=Verdict.COMMENT)
        .order_by("pk")
        .values_list("revision", "reviewer__name", "verdict")
    )
)


def waivers_of(revision: Revision) -> dict[str, Waiver]:
    lineage = revision.lineage
    return {one.finding.key: one for one in _waivers(revision.change_id) if one.review.revision_id in lineage}


def waived_keys(revision: Revision) -> set[str]:
    return set(waivers_of(revision))


def open_findings(verification: Verification) -> list[Finding]:
    """The blocks and confirmations that no one has accepted."""
    findings = _weighty(verification.pk)
    waived = waived_keys(verification.revision) if findings else set()
    return [finding for finding in findings if finding.key not in waived]


def approvers(revision: Revision) -> list[str]:
    """Who approved since changes were last requested."""
    names: dict[str, None] = {}
    for decided, name, verdict in _decisions(revision.change_id):
        if decided in revision.lineage:
            names = names | {name: None} if verdict == Verdict.APPROVE else {}
    return list(names)


def changes_requested(revision: Revision) -> bool:
    decisions = _decisions(revision.change_id)
    return any((decided, verdict) == (revision.pk, Verdict.REQUEST_CHANGES) for decided, _, verdict in decisions)


def blockers(change: Change, *, is_verified: bool = False, findings: list[Finding] | None = None) -> list[Blocker]:
    """`is_verified` is for a change that stays `verifying` after its verdict, until its turn to be published.

    `findings` are its open ones, from a caller who has read them already.
    """
    revision = change.revision
    if not change.is_open or change.state == State.APPROVED:
        return []
    found = [*parent_blockers(change), *questions_blocking(change)]
    if change.state in (State.DRAFT, State.NEEDS_WORK) and (stop := open_stop(change)):
        found.append(Blocker("change_stopped", f"Stopped after {stop.failures} failures, until a person resumes it"))
    if change.state == State.DRAFT or revision is None:
        found += unmet_by(change.plan, [])
        return [*found, Blocker("not_submitted", "The latest edits are not submitted")]
    if change.state == State.VERIFYING and not is_verified:
        return [*found, Blocker("verification_pending", "Verification has not finished")]
    findings = open_findings(latest_verification(revision)) if findings is None else findings
    severities = [finding.severity for finding in findings]
    if blocks := severities.count("block"):
        found.append(Blocker("findings_blocking", counted(blocks, "blocking finding")))
    if changes_requested(revision):
        found.append(Blocker("changes_requested", "A reviewer requested changes"))
    if threads := unresolved(change).count():
        found.append(Blocker("threads_unresolved", counted(threads, "unresolved thread")))
    if confirms := severities.count("confirm"):
        found.append(Blocker("confirmation_required", f"{counted(confirms, 'finding')} to confirm"))
    demands = demands_on(change, revision)
    found += unmet_by(revision.plan, demands)
    if (missing := approvals_needed(policy_from(change.repository.policy), demands) - len(approvers(revision))) > 0:
        found.append(Blocker("approval_required", f"{counted(missing, 'approval')} needed"))
    return found


def _may_install(revision: Revision) -> bool:
    """Whether its tests wait for dependencies that have now been confirmed."""
    awaited = set(latest_verification(revision).awaited)
    return bool(awaited) and awaited <= waived_keys(revision)


def settle(change: Change, by: str) -> None:
    """Approve a change once nothing stands in its way, and undo that for a new thread or question.

    The caller holds its lock.
    """
    if change.state == State.IN_REVIEW and change.revision and _may_install(change.revision):
        queue_verification(change.revision)
        move(change, State.VERIFYING, by)
    elif change.state == State.IN_REVIEW and not blockers(change):
        move(change, State.APPROVED, by)
    elif change.state == State.APPROVED and (unresolved(change).exists() or questions_blocking(change)):
        move(change, State.IN_REVIEW, by)
