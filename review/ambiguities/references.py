"""Keeping the queue's references in step with what the checks last found."""

from typing import Any

from patchdiff.canonical import digest_of, storable
from patchdiff.credentials import redacted
from review.ambiguities.models import REFERENCE, Ambiguity
from review.changes.models import Revision, State
from review.changes.states import locked
from review.checks.run import Checked
from review.checks.symbols.concerns import Candidate
from review.checks.symbols.rules import MAX_QUEUED, Queued, queued, symbols
from review.checks.symbols.sites import version_of
from review.checks.view import ChangeView

LINES_AROUND = 4
MAX_LINE_CHARACTERS = 300
MAX_SEARCHED = 2000
MAX_CANDIDATES = 30
PLACE = ("path", "line", "column", "name", "text", "code", "candidates", "group")
ANSWER = ("choice", "target", "answered_by", "answered_at")


def _rows(view: ChangeView) -> list[dict[str, Any]]:
    waiting = [item for item in queued(view) if not item.answer][:MAX_QUEUED]
    return [_row(view, item) for item in [*waiting, *[item for item in queued(view) if item.answer][:MAX_QUEUED]]]


def _row(view: ChangeView, item: Queued) -> dict[str, Any]:
    concern, answer = item.concern, item.answer
    lines = version_of(view, view.after, concern.path).lines
    numbers = range(max(concern.line - LINES_AROUND, 1), min(concern.line + LINES_AROUND, len(lines)) + 1)
    candidates = concern.candidates[:MAX_CANDIDATES]
    row = {
        "key": item.key,
        "about": item.about,
        "group": digest_of([concern.name, item.about, [found.symbol for found in candidates]])[:16],
        "path": storable(concern.path),
        "line": concern.line,
        "column": concern.column,
        "name": storable(concern.name),
        "text": storable(item.why),
        "code": [[number, redacted(lines[number - 1][:MAX_SEARCHED])[:MAX_LINE_CHARACTERS]] for number in numbers],
        "candidates": [_candidate_json(found) for found in candidates],
    }
    return row | dict(zip(ANSWER, (answer.choice, answer.target, answer.by, answer.at), strict=True)) if answer else row


def _candidate_json(found: Candidate) -> dict[str, Any]:
    problem = found.problem and redacted(found.problem.message)
    return found._asdict() | {"signature": redacted(found.signature), "problem": problem}


def keep_references(revision: Revision, view: ChangeView, checked: Checked) -> None:
    """A reference keeps its number for as long as it raises the same question. Answered ones stay as a record."""
    change = revision.change
    found = [] if any(gap.what == symbols.what for gap in checked.unfinished) else _rows(view)
    if not found and not change.ambiguities.filter(kind=REFERENCE, answered_at=None).exists():
        return
    with locked(change):
        if change.revision != revision or change.state != State.VERIFYING:
            return
        stored = {(row.key, row.about): row for row in change.ambiguities.filter(kind=REFERENCE)}
        fresh, kept = [], []
        for fields in {(fields["key"], fields["about"]): fields for fields in found}.values():
            if row := stored.pop((fields["key"], fields["about"]), None):
                # An answer given while these checks ran is newer than what they read.
                for name in (*PLACE, *(ANSWER if "choice" in fields and not row.answered_at else ())):
                    setattr(row, name, fields[name])
                kept.append(row)
            else:
                fresh.append(Ambiguity(change=change, kind=REFERENCE, **fields))
        Ambiguity.objects.filter(pk__in=[row.pk for row in stored.values()], answered_at=None).delete()
        Ambiguity.objects.bulk_update(kept, [*PLACE, *ANSWER], batch_size=100)
        Ambiguity.objects.bulk_create(fresh)
