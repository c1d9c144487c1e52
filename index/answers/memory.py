"""Storing answers, and reading references in their light."""

from collections.abc import Iterable
from datetime import datetime

from index.answers.keys import LEAVE, TARGET, Remembered, reference_key
from index.answers.models import Answer
from index.queries.symbols import label
from index.resolve.model import Resolution, Use
from index.store.view import Index
from patchdiff.ledger.models import Repository

ANSWERED = "answered"


def remember(
    repository: Repository,
    path: str,
    key: str,
    choice: str,
    target: str,
    asked: list[str],
    about: str,
    by: str,
    at: datetime,
) -> None:
    """`asked` holds the symbols that the person was asked about. What they said of others stands."""
    answer, _ = Answer.objects.select_for_update().get_or_create(repository=repository, key=key, defaults={"at": at})
    ruled_out = set(answer.ruled_out) - {target, *asked}
    answer.ruled_out = sorted(ruled_out if choice == LEAVE else ruled_out | set(asked) - {target})
    answer.path, answer.choice, answer.target, answer.about, answer.by, answer.at = path, choice, target, about, by, at
    answer.save()


def _remembered(row: Answer) -> Remembered:
    return Remembered(row.choice, row.target, row.ruled_out, row.about, row.by, row.at.isoformat())


def answers_of(repository: Repository) -> dict[str, Remembered]:
    return {row.key: _remembered(row) for row in Answer.objects.filter(repository=repository)}


def with_answers(repository: Repository, index: Index, uses: Iterable[Use]) -> list[tuple[Use, Remembered | None]]:
    """A picked target makes a reference static, and one that was ruled out is no longer a candidate."""
    rows = {row.key: row for row in Answer.objects.filter(repository=repository)}
    paths = {row.path for row in rows.values()}
    lines: dict[str, list[str]] = {}
    found: list[tuple[Use, Remembered | None]] = []
    for use in uses:
        row = None
        if use.path in paths and use.resolution.kind in ("ambiguous", "dynamic") and (facts := index.facts(use.path)):
            if use.path not in lines:
                lines[use.path] = (index.text(use.path) or "").split("\n")
            row = rows.get(reference_key(use.path, facts, lines[use.path], use.number))
        found.append(
            (use._replace(resolution=_narrowed(index, use.resolution, row)), _remembered(row)) if row else (use, None)
        )
    return found


def _narrowed(index: Index, resolution: Resolution, answer: Answer) -> Resolution:
    labels = {target: label(index, target) for target in resolution.targets}
    if answer.choice == TARGET and (picked := [target for target in labels if labels[target] == answer.target]):
        return Resolution("static", (picked[-1],), ANSWERED)
    left = tuple(target for target in labels if labels[target] not in answer.ruled_out)
    return resolution._replace(targets=left) if left else Resolution("external", reason=ANSWERED)
