"""REST: threads, suggestions, and waiting for feedback."""

from collections.abc import Iterable
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import actor_of
from patchdiff.web.rest import Paging, Shape, list_of, page_of, read
from review.api.ambiguities import Ambiguity, ambiguity_json
from review.api.changes import Blocker, blockers_json
from review.api.verifier import Hypothesis
from review.changes.models import Change
from review.changes.queries import change_numbered
from review.changes.revisions import shown_revision
from review.changes.waiting import wait_until
from review.context.hypotheses import hypothesis_json
from review.context.queries import hypotheses_of
from review.conversation import actions, models
from review.conversation.feedback import VERDICTS, last_own_event, news_after, standing_revisions
from review.conversation.markdown import suggestions_in
from review.conversation.places import Place, anchor_at, places_of
from review.conversation.queries import thread_numbered, threads_of
from review.conversation.suggestions import apply_suggestion
from review.rounds.comparison import Comparison
from review.rounds.queries import revision_numbered


def _number(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(required=False, min_value=1, max_value=2**31 - 1, **options)


class Body(Shape):
    body = serializers.CharField(max_length=50_000, help_text="Markdown. A `suggestion` fence replaces the lines.")


class NewComment(Body):
    draft = serializers.BooleanField(default=False, help_text="Keep it private until your next review.")


class Lines(Shape):
    side = serializers.ChoiceField(["old", "new"], default="new", help_text="`old` is the base.")
    line = _number()
    end_line = _number()


class NewThread(NewComment, Lines):
    path = serializers.CharField(default="", allow_blank=True, trim_whitespace=False)
    revision = _number(help_text="In which the lines are counted. By default, the change as it is now.")
    plan_item = serializers.CharField(default="", allow_blank=True, max_length=1200, help_text="Such as `C1`.")
    resolved = serializers.BooleanField(default=False, help_text="A remark that does not block.")


class Resolution(Shape):
    resolved = serializers.BooleanField()


class ThreadFilter(Paging):
    resolved = serializers.BooleanField(default=None, allow_null=True)


class Comment(Shape):
    id = serializers.IntegerField()
    author = serializers.CharField()
    body = serializers.CharField()
    suggestion = serializers.CharField(allow_null=True, help_text="What would replace the thread's lines.")
    applied = serializers.BooleanField()
    draft = serializers.BooleanField()
    sent_at = serializers.DateTimeField(allow_null=True)


class Thread(Shape):
    id = serializers.IntegerField()
    path = serializers.CharField(allow_null=True)
    side = serializers.ChoiceField(["old", "new"])
    line = serializers.IntegerField(allow_null=True, help_text="In the change as it is now.")
    end_line = serializers.IntegerField(allow_null=True)
    quote = serializers.CharField(help_text="The lines as they were when the thread began.")
    outdated = serializers.BooleanField(help_text="The quoted lines have changed since.")
    revision = serializers.IntegerField(allow_null=True)
    plan_item = serializers.CharField(allow_null=True)
    resolved = serializers.BooleanField()
    comments = Comment(many=True)


class Discarded(Shape):
    thread = serializers.IntegerField(allow_null=True, help_text="Null if the thread went with its only comment.")


class Since(Shape):
    after = serializers.IntegerField(
        required=False, min_value=0, max_value=2**62, help_text="An earlier `cursor`. By default, your own last step."
    )
    wait = serializers.FloatField(default=0, min_value=0, help_text="Seconds to wait for news, up to 60.")


class SentReview(Shape):
    reviewer = serializers.CharField()
    verdict = serializers.CharField()
    revision = serializers.IntegerField(allow_null=True)
    plan = serializers.IntegerField(allow_null=True, help_text="The version of the plan, for a verdict on one.")
    outdated = serializers.BooleanField(help_text="Its revision was superseded. An approval then no longer counts.")
    message = serializers.CharField()


class Feedback(Shape):
    news = serializers.BooleanField(help_text="Someone else has spoken or decided, or the change is closed.")
    cursor = serializers.IntegerField()
    state = serializers.CharField()
    blockers = Blocker(many=True)
    reviews = SentReview(many=True, help_text="The new ones.")
    threads = Thread(many=True, help_text="Every unresolved one, and any other with news.")
    answers = Ambiguity(many=True, help_text="The questions and references that were newly answered.")
    hypotheses = Hypothesis(many=True, help_text="What verifiers' tests showed of the latest revision.")


def threads_json(change: Change, threads: Iterable[models.Thread]) -> list[dict[str, Any]]:
    threads = list(threads)
    places = places_of(threads, Comparison(change, shown_revision(change)))
    return [_thread_json(thread, places.get(thread.pk, Place(""))) for thread in threads]


def _thread_json(thread: models.Thread, place: Place) -> dict[str, Any]:
    return {
        "id": thread.pk,
        "path": place.path or None,
        "side": thread.side,
        "line": place.line,
        "end_line": place.end_line,
        "quote": "".join(f"{line}\n" for line in thread.quote),
        "outdated": place.is_outdated,
        "revision": thread.revision and thread.revision.number,
        "plan_item": thread.plan_item or None,
        "resolved": thread.resolved_by is not None,
        "comments": [
            {
                "id": comment.pk,
                "author": comment.author.name,
                "body": comment.body,
                "suggestion": next(("".join(f"{n}\n" for n in new) for new in suggestions_in(comment.body)), None),
                "applied": comment.applied_id is not None,
                "draft": comment.sent_at is None,
                "sent_at": comment.sent_at,
            }
            for comment in thread.comments.all()
        ],
    }


def _answer(actor: Actor, change: Change, thread_id: int, status: int = 200) -> Response:
    return Response(threads_json(change, [thread_numbered(actor, change, thread_id)])[0], status)


@extend_schema(methods=["GET"], operation_id="list_threads", parameters=[ThreadFilter], responses=list_of(Thread))
@extend_schema(methods=["POST"], operation_id="open_thread", request=NewThread, responses={201: Thread})
@api_view(["GET", "POST"])
def threads(request: Request, id: int) -> Response:
    """Threads on lines, a file, a plan item, or with none of these on the whole change."""
    actor = actor_of(request)
    change = change_numbered(actor, id)
    if request.method == "GET":
        found, resolved = threads_of(actor, change), read(ThreadFilter, request.query_params)["resolved"]
        if resolved is not None:
            found = found.filter(resolved_by__isnull=not resolved)
        # Their places are worked out together.
        page = page_of(request, found, lambda thread: thread)
        return Response(page | {"results": threads_json(change, page["results"])})
    new = read(NewThread, request.data)
    shown = Comparison(
        change, revision_numbered(change, new["revision"]) if "revision" in new else shown_revision(change)
    )
    anchor = anchor_at(shown, new["path"], new["side"], new.get("line"), new.get("end_line"))
    anchor["plan_item"] = new["plan_item"]
    thread = actions.open_thread(actor, change, anchor, new["body"], new["draft"], new["resolved"])
    return _answer(actor, change, thread.pk, 201)


@extend_schema(request=NewComment, responses={201: Thread})
@api_view(["POST"])
def reply(request: Request, id: int, thread: int) -> Response:
    """Reply in a thread."""
    change = change_numbered(actor_of(request), id)
    actions.reply(actor_of(request), change, thread, **read(NewComment, request.data))
    return _answer(actor_of(request), change, thread, 201)


@extend_schema(request=Resolution, responses=Thread)
@api_view(["PUT"])
def resolve(request: Request, id: int, thread: int) -> Response:
    """Resolve or reopen. An agent may do so only where no person has written."""
    change = change_numbered(actor_of(request), id)
    actions.resolve(actor_of(request), change, thread, **read(Resolution, request.data))
    return _answer(actor_of(request), change, thread)


@extend_schema(methods=["PUT"], operation_id="rewrite_draft", request=Body, responses=Thread)
@extend_schema(methods=["DELETE"], operation_id="discard_draft", responses={200: Discarded})
@api_view(["PUT", "DELETE"])
def draft(request: Request, id: int, comment: int) -> Response:
    """Rewrite or discard a draft comment of your own."""
    actor = actor_of(request)
    change = change_numbered(actor, id)
    if request.method == "DELETE":
        return Response({"thread": actions.discard_draft(actor, change, comment)})
    return _answer(actor, change, actions.rewrite_draft(actor, change, comment, **read(Body, request.data)))


@extend_schema(request=None, responses=Thread)
@api_view(["POST"])
def apply(request: Request, id: int, comment: int) -> Response:
    """Apply the comment's suggestion as a transaction. When a reviewer does, the change is also submitted again."""
    change = change_numbered(actor_of(request), id)
    return _answer(actor_of(request), change, apply_suggestion(actor_of(request), change, comment))


@extend_schema(parameters=[Since], responses=Feedback)
@api_view(["GET"])
def feedback(request: Request, id: int) -> Response:
    """Reviews and comments by others, with file, line and quoted code."""
    actor, query = actor_of(request), read(Since, request.query_params)
    change = change_numbered(actor, id)
    after = query["after"] if "after" in query else last_own_event(actor, change)
    if change.is_open:
        wait_until(change.pk, lambda: bool(news_after(actor, change, after)), query["wait"])
    news = news_after(actor, change, after)
    change = change_numbered(actor, id)
    standing = standing_revisions(change)
    spoken_in = {event.data.get("thread") for event in news}
    answered = [number for event in news for number in event.data.get("ambiguities", ())]
    return Response(
        {
            "news": bool(news) or not change.is_open,
            "cursor": news[-1].number if news else after,
            "state": change.state,
            "blockers": blockers_json(change),
            "reviews": [
                {"reviewer": event.actor, "plan": event.data.get("version")}
                | {name: event.data.get(name) for name in ("verdict", "revision", "message")}
                | {"outdated": event.data.get("revision") not in (None, *standing)}
                for event in news
                if event.kind in VERDICTS
            ],
            "hypotheses": [
                hypothesis_json(one)
                for one in hypotheses_of(change).filter(revision=change.revision).exclude(result="")
            ],
            "answers": [ambiguity_json(row) for row in change.ambiguities.filter(pk__in=answered).order_by("pk")],
            "threads": threads_json(
                change, (t for t in threads_of(actor, change) if t.is_blocking or t.pk in spoken_in)
            ),
        }
    )
