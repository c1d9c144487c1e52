"""REST: the ambiguity queue."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from index.answers.keys import CHOICES
from patchdiff.accounts.authentication import actor_of
from patchdiff.web.rest import Paging, Shape, list_of, page_of, read
from review.ambiguities import actions, models
from review.ambiguities.queries import open_ambiguities, queue_of
from review.changes.queries import change_numbered


class NewQuestion(Shape):
    kind = serializers.ChoiceField(models.QUESTION_KINDS, default="other", help_text="`refusal`: you will not go on.")
    text = serializers.CharField(max_length=10_000, help_text="Markdown.")
    options = serializers.ListField(
        child=serializers.CharField(max_length=300), default=list, max_length=9, help_text="Answers to pick from."
    )
    path = serializers.CharField(default="", allow_blank=True, max_length=4096)
    line = serializers.IntegerField(default=None, min_value=1, max_value=2**31 - 1)


class NewAnswer(Shape):
    choice = serializers.ChoiceField(CHOICES, required=False, help_text="For a reference.")
    target = serializers.CharField(
        default="", allow_blank=True, trim_whitespace=False, help_text="A candidate's symbol."
    )
    message = serializers.CharField(default="", allow_blank=True, max_length=10_000, help_text="A question needs it.")
    group = serializers.BooleanField(default=False, help_text="Also for the open references of the same `group`.")


class AmbiguityFilter(Paging):
    open = serializers.BooleanField(default=None, allow_null=True)


class QueueFilter(Paging):
    repo = serializers.CharField(default="", allow_blank=True)


class Candidate(Shape):
    symbol = serializers.CharField()
    path = serializers.CharField()
    line = serializers.IntegerField()
    signature = serializers.CharField()
    problem = serializers.CharField(allow_null=True, help_text="What is wrong if the reference means this one.")


class GivenAnswer(Shape):
    choice = serializers.CharField(allow_null=True)
    target = serializers.CharField(allow_null=True)
    message = serializers.CharField()
    by = serializers.CharField()
    at = serializers.DateTimeField()


class Ambiguity(Shape):
    id = serializers.IntegerField()
    change = serializers.IntegerField()
    kind = serializers.CharField(help_text="`reference`, or the kind of a question.")
    text = serializers.CharField(help_text="The question, or why the reference is in doubt.")
    path = serializers.CharField(allow_null=True)
    line = serializers.IntegerField(allow_null=True)
    column = serializers.IntegerField(allow_null=True)
    name = serializers.CharField(allow_null=True)
    group = serializers.CharField(allow_null=True)
    candidates = Candidate(many=True)
    options = serializers.ListField(child=serializers.CharField())
    asked_by = serializers.CharField(allow_null=True)
    answer = GivenAnswer(allow_null=True)


class Answered(Shape):
    answered = Ambiguity(many=True)
    state = serializers.CharField(help_text="Of the change: `verifying` while it is checked again.")


def ambiguity_json(row: models.Ambiguity) -> dict[str, Any]:
    answer = {"choice": row.choice or None, "target": row.target or None, "message": row.message}
    return {
        "id": row.pk,
        "change": row.change_id,
        "kind": row.kind,
        "text": row.text,
        "path": row.path or None,
        "line": row.line,
        "column": row.column,
        "name": row.name or None,
        "group": row.group or None,
        "candidates": row.candidates,
        "options": row.options,
        "asked_by": row.asked_by or None,
        "answer": answer | {"by": row.answered_by, "at": row.answered_at} if row.answered_at else None,
    }


AMBIGUITIES = list_of(Ambiguity)


@extend_schema(operation_id="list_queue", parameters=[QueueFilter], responses=AMBIGUITIES)
@api_view(["GET"])
def queue(request: Request) -> Response:
    """What waits for an answer, in all the changes that you can see."""
    rows = queue_of(actor_of(request), read(QueueFilter, request.query_params)["repo"])
    return Response(page_of(request, rows, ambiguity_json))


@extend_schema(methods=["GET"], operation_id="list_ambiguities", parameters=[AmbiguityFilter], responses=AMBIGUITIES)
@extend_schema(methods=["POST"], operation_id="ask_question", request=NewQuestion, responses={201: Ambiguity})
@api_view(["GET", "POST"])
def ambiguities(request: Request, id: int) -> Response:
    """A change's references in doubt and its questions. An open question blocks approval."""
    change = change_numbered(actor_of(request), id)
    if request.method == "POST":
        return Response(ambiguity_json(actions.ask(actor_of(request), change, **read(NewQuestion, request.data))), 201)
    rows, waiting = change.ambiguities.order_by("pk"), open_ambiguities(change)
    if (is_open := read(AmbiguityFilter, request.query_params)["open"]) is not None:
        rows = waiting if is_open else rows.exclude(pk__in=waiting)
    return Response(page_of(request, rows, ambiguity_json))


@extend_schema(operation_id="answer_ambiguity", request=NewAnswer, responses=Answered)
@api_view(["POST"])
def answer(request: Request, id: int, ambiguity: int) -> Response:
    """For reviewers. After an answer about a reference, the revision is checked again."""
    change = change_numbered(actor_of(request), id)
    rows = actions.answer(actor_of(request), change, ambiguity, **read(NewAnswer, request.data))
    return Response({"answered": [ambiguity_json(row) for row in rows], "state": change.state})
