"""Findings that keep coming back in a repository, and what a lead makes of them."""

from datetime import timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Count, Max, QuerySet
from django.db.models.functions import Now

from patchdiff.accounts.access import Actor, require
from patchdiff.accounts.models import Role
from patchdiff.compiled import compiled
from patchdiff.errors import NotFound
from patchdiff.ledger.models import Repository
from patchdiff.trail.chain import record
from review.memory.failures import QUESTION_THE_PREMISE
from review.memory.models import Lesson
from review.policy import policy_from
from review.verify.attribution import INCOMPLETE
from review.verify.models import Finding

RECENT = timedelta(days=90)
MAX_OFFERS = 20


class Offer(NamedTuple):
    code: str
    # "" where the findings have no file in common.
    path: str
    changes: int
    # A proposal, for the lead to reword.
    text: str
    # The latest of those findings.
    example: Finding


_lessons = compiled(
    lambda number: Lesson.objects.filter(repository=number).exclude(text="").select_related("decided_by").order_by("pk")
)


def lessons_of(repository: Repository) -> list[Lesson]:
    return _lessons(repository.pk)


def offers_for(repository: Repository) -> list[Offer]:
    """The most frequent first. A change counts once, however often it was verified."""
    findings = Finding.objects.filter(
        verification__revision__change__overlay__repository=repository, verification__created_at__gt=Now() - RECENT
    )
    # That tests could not run is nothing that an agent can learn to avoid.
    findings = findings.exclude(severity="note").exclude(code=INCOMPLETE)
    least = policy_from(repository.policy).lesson_after_changes

    def recurring(among: QuerySet[Finding], *by: str) -> list[Any]:
        changes = Count("verification__revision__change", distinct=True)
        return list(among.values(*by).annotate(changes=changes, latest=Max("pk")).filter(changes__gte=least))

    in_file = recurring(findings.exclude(path=""), "code", "path")
    anywhere = [
        {**row, "path": ""}
        for row in recurring(findings, "code")
        if not any(one["code"] == row["code"] and one["changes"] == row["changes"] for one in in_file)
    ]
    decided = set(repository.lessons.values_list("code", "path"))
    rows = [row for row in [*in_file, *anywhere] if not {(row["code"], row["path"]), (row["code"], "")} & decided]
    rows = sorted(rows, key=lambda row: (-row["changes"], -row["latest"]))[:MAX_OFFERS]
    examples = Finding.objects.select_related("verification__revision").in_bulk([row["latest"] for row in rows])
    return [_offer(row["path"], row["changes"], examples[row["latest"]]) for row in rows]


def _offer(path: str, changes: int, example: Finding) -> Offer:
    advice = example.next_action.removesuffix(QUESTION_THE_PREMISE).strip()
    text = f"Changes here often get `{example.code}`{f' in {path}' if path else ''}. {advice}"
    return Offer(example.code, path, changes, text, example)


@transaction.atomic
def add_lesson(actor: Actor, repository: Repository, text: str, code: str = "", path: str = "") -> Lesson:
    """Adopt the offer with this code and path or, without `text`, dismiss it. Without `code`, it is the lead's own."""
    require(actor, Role.LEAD, repository.pk, "decide on a lesson")
    values = {"text": text, "decided_by": actor.account}
    if code:
        lesson, _ = repository.lessons.update_or_create(code=code, path=path, defaults=values)
    else:
        lesson = repository.lessons.create(**values)
    _record(actor, repository, lesson)
    return lesson


@transaction.atomic
def reword_lesson(actor: Actor, repository: Repository, number: int, text: str) -> Lesson:
    """Without `text`, agents no longer get it."""
    require(actor, Role.LEAD, repository.pk, "decide on a lesson")
    lesson = repository.lessons.filter(pk=number).first()
    if lesson is None:
        raise NotFound("lesson_not_found", f"The repository has no lesson {number}.", "List its lessons again.")
    lesson.text, lesson.decided_by = text, actor.account
    lesson.save()
    _record(actor, repository, lesson)
    return lesson


def _record(actor: Actor, repository: Repository, lesson: Lesson) -> None:
    kind = "lesson_adopted" if lesson.text else "lesson_dismissed"
    about: dict[str, Any] = {"lesson": lesson.pk, "code": lesson.code, "path": lesson.path, "text": lesson.text}
    record(kind, actor.name, repository=repository.name, on=repository.snapshot, **about)
