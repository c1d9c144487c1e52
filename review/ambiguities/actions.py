"""Asking and answering."""

from collections.abc import Sequence

from django.utils import timezone

from index.answers.keys import CHOICES, TARGET
from index.answers.memory import remember
from patchdiff.accounts.access import Actor, require
from patchdiff.accounts.models import Role
from patchdiff.errors import Malformed, Refusal
from review.ambiguities.models import Ambiguity
from review.ambiguities.queries import ambiguity_numbered, open_questions, still_open
from review.changes.models import Change, State
from review.changes.states import MOVES, locked, move, note, require_state
from review.decisions.gate import changes_requested, settle
from review.verify.jobs import cancel_verifications, queue_verification

MAX_OPEN_QUESTIONS = 20


def ask(
    actor: Actor,
    change: Change,
    kind: str,
    text: str,
    options: Sequence[str] = (),
    path: str = "",
    line: int | None = None,
) -> Ambiguity:
    """The same question is open only once, so a request may be repeated."""
    with locked(change):
        require_state(change, "asked about", *MOVES)
        waiting = open_questions(change)
        if same := waiting.filter(kind=kind, text=text, path=path, line=line).first():
            return same
        if waiting.count() >= MAX_OPEN_QUESTIONS:
            message = f"The change has {MAX_OPEN_QUESTIONS} open questions."
            raise Refusal("too_many_questions", message, "Wait for their answers before you ask more.")
        question = change.ambiguities.create(
            kind=kind, text=text, options=list(options), path=path, line=line, asked_by=actor.name
        )
        note(change, "question_asked", actor.name, ambiguity=question.pk, about=kind, message=text)
        settle(change, actor.name)
    return question


def answer(
    actor: Actor,
    change: Change,
    number: int,
    choice: str = "",
    target: str = "",
    message: str = "",
    group: bool = False,
) -> list[Ambiguity]:
    """With `group`, the change's open references that raise the same question too. An answer can be replaced."""
    require(actor, Role.REVIEWER, change.repository.pk, "answer an ambiguity")
    with locked(change):
        require_state(change, "answered", *MOVES)
        rows = [first := ambiguity_numbered(change, number)]
        if not first.is_reference:
            if not message:
                raise Malformed("answer_empty", "A question needs an answer in words.", "Write it as `message`.")
            _record(actor, change, rows, "", "", message)
            settle(change, actor.name)
            return rows
        choice = choice or (TARGET if target else "")
        target = _checked_target(first, choice, target)
        if group:
            rows += change.ambiguities.filter(group=first.group, answered_at=None).exclude(pk=first.pk).order_by("pk")
        _record(actor, change, rows, choice, target, message)
        for row in sorted(rows, key=lambda row: row.key):
            assert row.answered_at
            remember(
                change.repository,
                row.path,
                row.key,
                choice,
                target,
                row.troubled,
                row.about,
                actor.name,
                row.answered_at,
            )
        _check_again(change, actor.name)
    _answer_elsewhere(actor, change, rows)
    return rows


def _checked_target(reference: Ambiguity, choice: str, target: str) -> str:
    symbols = [found["symbol"] for found in reference.candidates]
    if choice not in CHOICES:
        raise Malformed("choice_missing", "A reference needs a choice.", f"Send `choice`: {', '.join(CHOICES)}.")
    if choice != TARGET:
        return ""
    if target in symbols or (not target and len(symbols) == 1):
        return target or symbols[0]
    advice = "Send one of `candidates` as `target`, or the choice `not_this_one`."
    raise Refusal("target_unknown", "The target is none of this reference's candidates.", advice, candidates=symbols)


def _record(actor: Actor, change: Change, rows: list[Ambiguity], choice: str, target: str, message: str) -> None:
    said = {"choice": choice, "target": target, "message": message}
    values = said | {"answered_by": actor.name, "answered_at": timezone.now()}
    Ambiguity.objects.filter(pk__in=[row.pk for row in rows]).update(**values)
    for row in rows:
        vars(row).update(values)
    what = f"`{rows[0].name}` in {rows[0].path}" if rows[0].is_reference else "a question"
    what += f" and {len(rows) - 1} more" if len(rows) > 1 else ""
    note(change, "ambiguity_answered", actor.name, ambiguities=[row.pk for row in rows], what=what, **said)


def _check_again(change: Change, by: str) -> None:
    """A change that is back with its author is checked when it is next submitted. Test runs are reused."""
    if change.state == State.DRAFT or change.revision is None or changes_requested(change.revision):
        return
    cancel_verifications(change)
    queue_verification(change.revision)
    if change.state != State.VERIFYING:
        move(change, State.VERIFYING, by)


def _answer_elsewhere(actor: Actor, answered: Change, rows: list[Ambiguity]) -> None:
    """Other changes may be waiting with the very same question."""
    first = rows[0]
    same = still_open().filter(
        change__overlay__repository=answered.repository, group=first.group, key__in=[row.key for row in rows]
    )
    for change in Change.objects.filter(pk__in=same.values("change")).order_by("pk"):
        with locked(change):
            if waiting := list(same.filter(change=change)):
                _record(actor, change, waiting, first.choice, first.target, first.message)
                _check_again(change, actor.name)
