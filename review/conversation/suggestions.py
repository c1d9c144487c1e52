"""Applying a suggested edit."""

from patchdiff.accounts.access import Actor
from patchdiff.credentials import MASK
from patchdiff.edits.text import require_text, split_lines
from patchdiff.errors import Conflict, Refusal
from patchdiff.ledger.overlays import changed_files, read_target
from patchdiff.ledger.transactions import Proposal
from review.changes.actions import edit, submit
from review.changes.models import Change, State
from review.changes.states import MOVES, locked, note, require_state
from review.conversation.actions import may_resolve, resolve
from review.conversation.markdown import suggestions_in
from review.conversation.models import Comment
from review.conversation.places import places_of
from review.conversation.queries import comment_numbered
from review.rounds.comparison import Comparison


def apply_suggestion(actor: Actor, change: Change, comment_id: int) -> int:
    """One transaction, then a new revision, unless an agent is in the middle of one. Returns the thread's id."""
    with locked(change):
        require_state(change, "edited", *MOVES)
        comment, was_draft = comment_numbered(actor, change, comment_id), change.state == State.DRAFT
        proposal = _proposal(change, comment)
        try:
            comment.applied = edit(actor, change, proposal).entry
            comment.save(update_fields=["applied"])
            note(change, "suggestion_applied", actor.name, thread=comment.thread_id, comment=comment.pk)
            if may_resolve(actor, change, comment.thread):
                resolve(actor, change, comment.thread_id)
            if not was_draft and not actor.account.is_agent and changed_files(change.overlay):
                submit(actor, change)
        except Refusal as refusal:
            # Raised only after the commit, so that the ledger keeps the attempt.
            failure = refusal
        else:
            return comment.thread_id
    raise failure


def _proposal(change: Change, comment: Comment) -> Proposal:
    suggested = suggestions_in(comment.body)
    if not suggested or not comment.sent_at:
        advice = "Choose a sent comment whose `suggestion` is not null."
        raise Refusal("suggestion_absent", "The comment has no suggestion, or is still a draft.", advice)
    if comment.applied_id:
        raise Conflict("suggestion_applied", "The suggestion was applied already.", "Look at the latest revision.")
    path, line, end_line, is_outdated = places_of([comment.thread], Comparison(change, None))[comment.thread_id]
    if is_outdated or line is None or end_line is None:
        advice = "Make the suggestion again on the lines as they are now."
        raise Conflict("suggestion_outdated", "The lines have changed since the suggestion was made.", advice)
    target, file = read_target(change.overlay, path)
    lines = split_lines(require_text(path, file.content).text)
    text = "".join(f"{new}\n" for new in suggested[0])
    if MASK * 4 in text and MASK * 4 not in "".join(lines[line - 1 : end_line]):
        advice = "Suggest it again, with the credential read from the environment."
        raise Refusal("suggestion_invalid", "The suggestion still holds the dots that hide a credential.", advice)
    lines[line - 1 : end_line] = [text if lines[end_line - 1].endswith("\n") else text.removesuffix("\n")]
    operation = {"op": "modify_file", "path": path, "text": "".join(lines), "expected_current_hash": target.blob}
    return Proposal(f"Apply {comment.author.name}'s suggestion to {path}", [operation])
