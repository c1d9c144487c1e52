"""Commenting, sending drafts and resolving threads."""

from typing import Any

from django.utils import timezone

from patchdiff.accounts.access import Actor, may, require
from patchdiff.accounts.models import Role
from patchdiff.errors import Conflict, Malformed
from review.changes.models import Change
from review.changes.states import MOVES, locked, note, require_state
from review.conversation.markdown import suggestions_in
from review.conversation.models import Comment, Thread
from review.conversation.queries import comment_numbered, drafts_of, thread_numbered
from review.decisions.gate import settle
from review.decisions.models import Review


def open_thread(
    actor: Actor, change: Change, anchor: dict[str, Any], body: str, draft: bool = False, resolved: bool = False
) -> Thread:
    """`anchor` comes from `places.anchor_at`, and may have a `plan_item`. One that starts `resolved` does not block."""
    with locked(change):
        resolver = actor.account if resolved else None
        thread = Thread.objects.create(change=change, opened_by=actor.account, resolved_by=resolver, **anchor)
        _add(actor, change, thread, body, draft)
    return thread


def reply(actor: Actor, change: Change, thread_id: int, body: str, draft: bool = False) -> None:
    with locked(change):
        _add(actor, change, thread_numbered(actor, change, thread_id), body, draft)


def _add(actor: Actor, change: Change, thread: Thread, body: str, draft: bool) -> None:
    require_state(change, "commented on", *MOVES)
    _check_suggestion(thread, body)
    comment = Comment.objects.create(thread=thread, author=actor.account, body=body)
    if not draft:
        # A reply cannot go ahead of the draft that it answers.
        _send(actor, change, [comment] if thread.is_sent else list(thread.comments.order_by("pk")), None)
        settle(change, actor.name)


def _check_suggestion(thread: Thread, body: str) -> None:
    count = len(suggestions_in(body))
    if count > 1 or (count and not (thread.line and thread.side == "new")):
        advice = "Put each suggestion in a comment of its own, on lines of the new side."
        raise Malformed("suggestion_invalid", "A suggestion replaces the lines that its thread is on.", advice)


def send_drafts(actor: Actor, change: Change, review: Review | None) -> None:
    """The caller holds the change's lock, and settles it afterwards."""
    _send(actor, change, list(drafts_of(actor, change)), review)


def _send(actor: Actor, change: Change, comments: list[Comment], review: Review | None) -> None:
    now = timezone.now()
    Comment.objects.filter(pk__in=[comment.pk for comment in comments]).update(sent_at=now, review=review)
    threads = Thread.objects.filter(pk__in=[comment.thread_id for comment in comments])
    threads.update(is_sent=True, is_answered=actor.account.is_agent)
    change.save(update_fields=["updated_at"])
    for comment in comments:
        where = {"thread": comment.thread_id, "comment": comment.pk, "review": review and review.pk}
        note(change, "commented", actor.name, **where, message=comment.body)


def rewrite_draft(actor: Actor, change: Change, comment_id: int, body: str) -> int:
    """Returns the thread's id."""
    with locked(change):
        comment = _draft(actor, change, comment_id)
        _check_suggestion(comment.thread, body)
        Comment.objects.filter(pk=comment.pk).update(body=body)
    return comment.thread_id


def discard_draft(actor: Actor, change: Change, comment_id: int) -> int | None:
    """Returns the thread's id, unless it went with its only comment."""
    with locked(change):
        comment = _draft(actor, change, comment_id)
        comment.delete()
        if comment.thread.comments.exists():
            return comment.thread_id
        comment.thread.delete()
    return None


def _draft(actor: Actor, change: Change, comment_id: int) -> Comment:
    comment = comment_numbered(actor, change, comment_id)
    if comment.sent_at:
        raise Conflict("comment_sent", "A comment that was sent is part of the trail.", "Reply to it instead.")
    return comment


def may_resolve(actor: Actor, change: Change, thread: Thread) -> bool:
    """An agent cannot take a reviewer's objection out of its own way."""
    is_own = thread.opened_by_id == actor.account.pk and all(c.author.is_agent for c in thread.comments.all())
    return is_own or may(actor, Role.REVIEWER, change.repository.pk)


def resolve(actor: Actor, change: Change, thread_id: int, resolved: bool = True) -> None:
    with locked(change):
        require_state(change, "commented on", *MOVES)
        thread = thread_numbered(actor, change, thread_id)
        if not may_resolve(actor, change, thread):
            require(actor, Role.REVIEWER, change.repository.pk, "resolve or reopen a thread that a person wrote in")
        if resolved == (thread.resolved_by is not None):
            return
        Thread.objects.filter(pk=thread.pk).update(resolved_by=actor.account if resolved else None)
        if thread.is_sent:
            change.save(update_fields=["updated_at"])
            note(change, "thread_resolved" if resolved else "thread_reopened", actor.name, thread=thread.pk)
            settle(change, actor.name)
