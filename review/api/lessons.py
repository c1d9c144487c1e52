"""REST: a repository's lessons."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.ledger.repositories import repository_named
from patchdiff.web.rest import Paging, Shape, list_of, page_of, read
from review.memory import lessons, models


class Wording(Shape):
    text = serializers.CharField(allow_blank=True, max_length=2000, help_text="Empty to dismiss it.")


class NewLesson(Wording):
    code = serializers.CharField(default="", allow_blank=True, max_length=100, help_text="With `path`, of an offer.")
    path = serializers.CharField(default="", allow_blank=True, max_length=500)

    def validate(self, fields: dict[str, Any]) -> dict[str, Any]:
        if not fields["text"] and not fields["code"]:
            raise serializers.ValidationError({"text": "Say what agents should know."})
        return fields


class Lesson(NewLesson):
    id = serializers.IntegerField()


class LessonOffer(NewLesson):
    changes = serializers.IntegerField(help_text="How many changes had the finding in the last 90 days.")


def _lesson_json(lesson: models.Lesson) -> dict[str, Any]:
    return {"id": lesson.pk, "text": lesson.text, "code": lesson.code, "path": lesson.path}


@extend_schema(methods=["GET"], operation_id="list_lessons", parameters=[Paging], responses=list_of(Lesson))
@extend_schema(methods=["POST"], operation_id="add_lesson", request=NewLesson, responses={201: Lesson})
@api_view(["GET", "POST"])
def repository_lessons(request: Request, name: str) -> Response:
    """What a lead wants agents to know. A lead adds one, or adopts or dismisses an offer."""
    repository = repository_named(name, actor_of(request))
    if request.method == "GET":
        return Response(page_of(request, lessons.lessons_of(repository), _lesson_json))
    return Response(
        _lesson_json(lessons.add_lesson(actor_of(request), repository, **read(NewLesson, request.data))), 201
    )


@extend_schema(request=Wording, responses=Lesson)
@api_view(["PATCH"])
def reword_lesson(request: Request, name: str, lesson: int) -> Response:
    """For a lead: reword a lesson, or remove it with an empty text."""
    actor, text = actor_of(request), read(Wording, request.data)["text"]
    return Response(_lesson_json(lessons.reword_lesson(actor, repository_named(name, actor), lesson, text)))


@extend_schema(parameters=[Paging], responses=list_of(LessonOffer))
@api_view(["GET"])
def list_offers(request: Request, name: str) -> Response:
    """Findings that keep recurring, on which no lead has decided yet."""
    offers = lessons.offers_for(repository_named(name, actor_of(request)))
    fields = ("code", "path", "changes", "text")
    return Response(page_of(request, offers, lambda offer: {field: getattr(offer, field) for field in fields}))
