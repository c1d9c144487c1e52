"""The first layer: the checks that run none of the change's code."""

import math
import time
from collections.abc import Callable
from functools import partial

from django.db import InterfaceError, OperationalError

from index.answers.memory import answers_of
from patchdiff.ledger.overlays import ChangedFile, changed_files, freeze
from patchdiff.wording import counted
from review.ambiguities.references import keep_references
from review.changes.models import Change, Revision
from review.changes.states import locked
from review.checks.plan import Plan
from review.checks.registry import RULES
from review.checks.run import Checked, run_rules
from review.checks.view import ChangeView
from review.plans.tags import tags_in
from review.plans.versions import declared_plan
from review.policy import policy_from
from review.rounds.comparison import Comparison
from review.rounds.surveys import survey_of
from review.verify.attribution import incomplete
from review.verify.causes import VERIFIER
from review.verify.confirmations import confirmed_dependencies
from review.verify.evidence import Evidence
from review.verify.reading import with_view

FILES_IN_A_BUDGET = 100


def budgets_for(files: list[ChangedFile]) -> int:
    """Every file is parsed and resolved, so one budget for all sizes would leave each large change unchecked."""
    return max(math.ceil(len(files) / FILES_IN_A_BUDGET), 1)


def check(change: ChangeView) -> Checked:
    return run_rules(change, RULES, passing=(OperationalError, InterfaceError))


def check_state(
    change: Change,
    base: str,
    snapshot: str,
    files: list[ChangedFile],
    plan: Plan | None,
    confirmed: dict[str, str],
    deadline: float,
    work: Callable[[ChangeView], Checked] = check,
) -> Checked:
    tags = tags_in(change.overlay, base, files).values() if plan else ()
    tagged = {tag for file in tags for tag in (*file.written.values(), *file.removed.values(), file.last) if tag}
    policy = policy_from(change.repository.policy)
    answers = answers_of(change.repository)
    return with_view(
        work, base, snapshot, files, policy, plan, deadline, tagged=tagged, answers=answers, confirmed=confirmed
    )


def check_draft(change: Change) -> Checked:
    """The change as it stands, whatever its state."""
    with locked(change):
        base, snapshot, files = change.overlay.base, freeze(change.overlay), changed_files(change.overlay)
    deadline = time.monotonic() + policy_from(change.repository.policy).checks_seconds * budgets_for(files)
    return check_state(change, base, snapshot, files, declared_plan(change), confirmed_dependencies(change), deadline)


def _check_and_queue(revision: Revision, view: ChangeView) -> Checked:
    checked = check(view)
    keep_references(revision, view, checked)
    return checked


def run_checks(evidence: Evidence) -> str:
    revision = evidence.revision
    assert revision
    earlier = {key: person for key, person in evidence.confirmed.items() if key not in evidence.waived}
    state = (evidence.base, evidence.snapshot, evidence.files, declared_plan(revision), earlier)
    checked = check_state(revision.change, *state, evidence.clock.deadline, partial(_check_and_queue, revision))
    evidence.findings += checked.findings
    evidence.not_verified += checked.not_verified
    # One finding for each reason: when time runs out, every rule that was still to come has the same one.
    for why in dict.fromkeys(gap.why for gap in checked.unfinished):
        what = "; ".join(gap.what for gap in checked.unfinished if gap.why == why)
        incomplete(evidence, what, why, "Look at it yourself, or see the server's log.", cause=VERIFIER)
    # The inbox shows its size. A revision that the server made, as by a rebase, has had no submit to measure it.
    survey_of(Comparison(revision.change, revision))
    return counted(len(evidence.files), "file")
