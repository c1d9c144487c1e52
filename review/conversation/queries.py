"""Reading threads. A draft is seen only by its author."""

from django.db.models import F, Prefetch, Q, QuerySet

from patchdiff.accounts.access import Actor
from patchdiff.errors import NotFound
from review.changes.models import Change
from review.conversation.models import Comment, Thread


def threads_of(actor: Actor, change: Change) -> QuerySet[Thread]:
    """Oldest first, each with its comments."""
    comments = _comments(actor).select_related("author").order_by(F("sent_at").asc(nulls_last=True), "pk")
    threads = change.threads.filter(Q(is_sent=True) | Q(opened_by=actor.account)).order_by("pk")
    threads = threads.select_related("resolved_by", "revision").defer("revision__files")
    return threads.prefetch_related(Prefetch("comments", comments))


def _comments(actor: Actor) -> QuerySet[Comment]:
    return Comment.objects.filter(Q(sent_at__isnull=False) | Q(author=actor.account))


def unresolved(change: Change) -> QuerySet[Thread]:
    return change.threads.filter(is_sent=True, resolved_by=None)


def drafts_of(actor: Actor, change: Change) -> QuerySet[Comment]:
    return Comment.objects.filter(thread__change=change, author=actor.account, sent_at=None).order_by("pk")


def thread_numbered(actor: Actor, change: Change, number: int) -> Thread:
    if thread := threads_of(actor, change).filter(pk=number).first():
        return thread
    raise NotFound("thread_not_found", f"The change has no thread {number}.", "List its threads again.")


def comment_numbered(actor: Actor, change: Change, number: int) -> Comment:
    if comment := _comments(actor).filter(thread__change=change, pk=number).select_related("thread", "author").first():
        return comment
    raise NotFound("comment_not_found", f"The change has no comment {number}.", "List its threads again.")
