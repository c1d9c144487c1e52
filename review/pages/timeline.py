"""A change's trail, in words."""

from collections import defaultdict
from datetime import datetime
from typing import Any, NamedTuple

from patchdiff.ledger.checkpoints import Layer, layers
from patchdiff.ledger.snapshots import difference
from patchdiff.trail.chain import events_of_change
from review.conversation.feedback import VERDICTS
from review.pages.shown import Shown

MAX_MOMENTS = 500
SENTENCES = {
    "change_opened": "opened the change",
    "change_reworded": "worded the {what}",
    "transaction_accepted": "edited: {intent}",
    "transaction_rejected": "had an edit refused ({code})",
    "layer_closed": "closed the layer {layer}",
    "task_started": "started a task on {endpoint}",
    "task_stopped": "stopped the task",
    "task_continued": "continued the task",
    "purged": "purged stored content",
    "revision_submitted": "submitted revision {revision}",
    "verification_finished": "verified revision {revision}: {status}",
    "reviewed/approve": "approved revision {revision}",
    "reviewed/request_changes": "requested changes",
    "reviewed/reject": "rejected the change",
    "reviewed/comment": "sent comments",
    "commented": "commented",
    "thread_resolved": "resolved a thread",
    "thread_reopened": "reopened a thread",
    "question_asked": "asked a question",
    "ambiguity_answered": "answered about {what}",
    "suggestion_applied": "applied a suggestion",
    "fix_applied": "had the server make a fix: {intent}",
    "plan_set": "set plan {version}",
    "plan_reviewed/approve": "approved plan {version}",
    "plan_reviewed/request_changes": "sent plan {version} back",
    "dead_end_recorded": "ruled out: {what}",
    "hypothesis_attached": "attached a hypothesis on revision {revision}",
    "hypothesis_tested": "ran the test of a hypothesis on revision {revision}: {result}",
    "change_stopped": "stopped the change after {failures} failures on {code}",
    "change_resumed": "resumed the change",
    "publication_refused": "could not publish ({code})",
    "publication_queued": "queued the change for publication",
    "tree_moved": "found that other files had moved ({files})",
    "approval_carried": "carried the approval over to revision {revision}",
    "published": "published the change",
    "publication_recovered": "found an interrupted publication: it is {outcome}",
    "edit_kept": "kept an edit made during the publication, as {path}",
    "pushed": "pushed {branch} to {remote}",
    "push_failed": "could not push {branch} to {remote}",
    "pull_request_opened": "opened pull request {number}",
    "pull_request_followed": "began to follow pull request {number}",
    "pull_request_head": "took commit {commit:.8} of the pull request as revision {revision}",
    "pull_request_merged": "found pull request {number} merged, as {commit:.8}",
    "pull_request_merged/unapproved": "found pull request {number} merged without approval, as {commit:.8}",
    "pull_request_closed": "found pull request {number} closed",
    "stacked": "stacked it on change {parent}",
    "unstacked": "took it off change {parent}",
    "follow_failed": "could not follow change {parent} ({code})",
    "revert_opened": "opened change {revert} to revert it",
    "revert_conflicted": "found later edits in the revert's way: it needs a rebase",
    "state_changed/abandoned": "abandoned the change",
}


class Moment(NamedTuple):
    at: datetime
    actor: str
    text: str
    message: str
    thread: int | None
    is_review: bool


def context(shown: Shown) -> dict[str, Any]:
    return {"moments": moments(shown, MAX_MOMENTS), "most": MAX_MOMENTS, "layers": _layers(shown)}


def _layers(shown: Shown) -> list[tuple[Layer, list[str]]]:
    """Each with the paths that it changed."""
    found = layers(shown.change.overlay)
    return [(layer, sorted(difference(layer.start, layer.checkpoint.snapshot))) for layer in found]


def moments(shown: Shown, most: int) -> list[Moment]:
    """The latest ones, newest first."""
    found = []
    events = events_of_change(shown.change.pk).filter(kind__in={kind.partition("/")[0] for kind in SENTENCES})
    # Most changes of state follow from another event, and are not told.
    for event in events.reverse()[: most * 3]:
        data = event.data
        variant = data.get("verdict") or data.get("state")
        if sentence := SENTENCES.get(f"{event.kind}/{variant}") or SENTENCES.get(event.kind):
            who, text = event.actor.strip("()"), sentence.format_map(defaultdict(str, data))
            said = data.get("message", "")
            found.append(Moment(event.at, who, text, said, data.get("thread"), event.kind in VERDICTS))
    return found[:most]
