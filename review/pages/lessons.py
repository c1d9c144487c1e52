"""A repository's lessons, and the findings that are offered as new ones."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from patchdiff.accounts.access import Actor, may
from patchdiff.accounts.authentication import signed_in
from patchdiff.accounts.models import Role
from patchdiff.ledger.repositories import repository_named
from patchdiff.web.pages import go_to
from patchdiff.web.rest import read
from review.api.lessons import NewLesson, Wording
from review.memory.lessons import add_lesson, lessons_of, offers_for, reword_lesson


@signed_in
def lessons_page(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    repository = repository_named(name, actor)
    context = {
        "repository": repository,
        "lessons": lessons_of(repository),
        "offers": offers_for(repository),
        "is_lead": may(actor, Role.LEAD, repository.pk),
    }
    return render(request, "review/lessons.html", context)


@require_POST
@signed_in
def save_lesson(request: HttpRequest, actor: Actor, name: str, lesson: int | None = None) -> HttpResponse:
    repository = repository_named(name, actor)
    given = request.POST.dict() | ({"text": ""} if "dismiss" in request.POST else {})
    if lesson is None:
        add_lesson(actor, repository, **read(NewLesson, given))
    else:
        reword_lesson(actor, repository, lesson, **read(Wording, given))
    return go_to(request, f"/repos/{repository.name}/lessons")
