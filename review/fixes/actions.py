"""Fixes: transactions that the server makes, so that whoever asks for one does not become an author."""

import base64
import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

from patchdiff.accounts.access import Actor
from patchdiff.edits.files import EXECUTABLE, File
from patchdiff.errors import Conflict, NotFound, Refusal
from patchdiff.ledger.overlays import changed_files, freeze
from patchdiff.ledger.snapshots import entry_at
from patchdiff.ledger.transactions import Logged, Proposal, commit
from review.changes.actions import back_to_draft, submit
from review.changes.models import Change, State
from review.changes.states import MOVES, locked, note, require_state
from review.checks import formatting, scope
from review.checks.view import ChangeView
from review.plans.versions import declared_plan
from review.policy import policy_from
from review.verify.models import Finding
from review.verify.reading import with_view


class Fix(NamedTuple):
    intent: str
    # What each path should hold; None deletes it.
    files: Callable[[ChangeView], dict[str, File | None]]


FIXES = {
    scope.FIX: Fix("Revert what is outside the plan", scope.revert_outside_plan),
    formatting.FIX: Fix("Restore the lines that differ only in layout", formatting.restore_formatting),
}


def apply_fix(actor: Actor, change: Change, fix: str = "", finding: int | None = None) -> Logged:
    """One of `FIXES`, or the one that a finding offers. A person's fix of a submitted change is verified at once."""
    with locked(change):
        require_state(change, "edited", *MOVES)
        was_draft = change.state == State.DRAFT
        offer = fix or _offered(change, finding)
        logged = commit(None, change.overlay, _named(change, offer) if isinstance(offer, str) else Proposal(**offer))
        if logged.refusal is None:
            back_to_draft(change, actor.name)
            note(change, "fix_applied", actor.name, intent=logged.entry.intent, transaction=logged.entry.pk)
            if not was_draft and not actor.account.is_agent and changed_files(change.overlay):
                # Such as a plan that now lacks its approval: the fix stands, and the change stays a draft.
                with contextlib.suppress(Refusal):
                    submit(actor, change)
    if logged.refusal:
        raise logged.refusal
    return logged


def _offered(change: Change, number: int | None) -> Any:
    finding = Finding.objects.filter(pk=number or 0, verification__revision__change=change).first()
    if finding is None or not (offer := finding.details.get("named_fix") or finding.details.get("fix")):
        advice = "Take a finding whose details have `named_fix` or `fix`."
        raise NotFound("fix_absent", f"The change has no finding {number} that offers a fix.", advice)
    if finding.verification.revision != change.revision or change.state == State.DRAFT:
        advice = "Look at the change as it is now."
        raise Conflict("revision_outdated", "The change was edited since that finding was made.", advice)
    return offer


def _named(change: Change, name: str) -> Proposal:
    overlay, fix, policy = change.overlay, FIXES[name], policy_from(change.repository.policy)
    snapshot = freeze(overlay)
    files = with_view(fix.files, overlay.base, snapshot, changed_files(overlay), policy, declared_plan(change))
    if not files:
        raise Conflict("fix_empty", "There is nothing that this fix can safely change.", "Run the checks again.")
    # Deletions first, since a file may come back where a folder stands now.
    ordered = sorted(files.items(), key=lambda item: item[1] is not None)
    return Proposal(fix.intent, [_operation(snapshot, path, file) for path, file in ordered])


def _operation(snapshot: str, path: str, file: File | None) -> dict[str, Any]:
    entry = entry_at(snapshot, path)
    place = {"path": path} | ({"expected_current_hash": entry.blob} if entry else {})
    if file is None:
        return {"op": "delete_file", **place}
    content = {"base64": base64.b64encode(file.content).decode(), "executable": file.mode == EXECUTABLE}
    return {"op": "modify_file" if entry else "create_file", **place, **content}
