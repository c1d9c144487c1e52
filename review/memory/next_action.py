"""What an agent that takes a change over should do first."""

from collections.abc import Sequence

from review.changes.blockers import Blocker
from review.changes.models import Change, State
from review.memory.models import Stop
from review.plans.progress import Progress
from review.verify.models import Finding

PLAN_ADVICE = {
    "plan_changes_requested": "A reviewer sent the plan back. Read why, and send a new plan.",
    "plan_required": "Policy needs a plan at this level of risk. Send one.",
    "proof_contracts_required": "Give each capability of the plan its surface, action, expect and cleanup.",
}


def next_action(
    change: Change,
    *,
    stop: Stop | None,
    unmet: Sequence[Blocker],
    blocks: Sequence[Finding],
    unanswered: Sequence[int],
    questions: Sequence[str],
    progress: Sequence[Progress],
    has_files: bool,
    blockers: Sequence[str],
) -> str:
    """`blocks` are those of the last verification, and `unanswered` the threads in which a person spoke last."""
    if not change.is_open:
        return f"Nothing: the change is {change.state}."
    if stop:
        return f"Wait until a person resumes the change. Gather this evidence for them: {stop.evidence_needed}"
    if advice := next((PLAN_ADVICE[demand.code] for demand in unmet if demand.code in PLAN_ADVICE), None):
        return advice
    if change.state == State.VERIFYING:
        return "Wait for the verification."
    if blocks:
        first = blocks[0]
        place = f" in {first.path}" if first.path else ""
        lead = "Make sure that the edits since the last submit mend" if change.state == State.DRAFT else "Mend"
        return f"{lead} `{first.code}`{place}, and submit again. {first.headline} {first.next_action}"
    if unanswered:
        return f"Answer thread {unanswered[0]}, by an edit or a reply."
    if questions:
        return f"Wait for a person's answer, or do what does not depend on it: {questions[0]}"
    if change.state == State.NEEDS_WORK:
        return "Do what the last review asks, and submit again."
    if change.state == State.APPROVED:
        return "Nothing: a reviewer can publish the change."
    if change.state == State.IN_REVIEW:
        return f"Wait for a person. {'; '.join(blockers)}."
    if unmet and not has_files:
        return "Wait until a person approves the plan, so that no code is written in vain."
    return _next_edit(progress) or ("Submit the change." if has_files else "Send a plan, or the first transaction.")


def _next_edit(progress: Sequence[Progress]) -> str:
    for one in progress:
        purpose = f" for {one.capability.id} ({one.capability.claim})" if one.capability else ""
        if one.remaining:
            action = one.remaining[0]
            return f"Edit {f'{action.symbol} in ' if action.symbol else ''}{action.path}{purpose}."
        if one.status == "not_started":
            return f"Write the code{purpose}."
    return ""
