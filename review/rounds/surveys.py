"""Surveys of comparisons. A revision's is stored, so that the inbox and a large change's page read no files for it."""

from review.diff.survey import Move, Size, Survey, survey
from review.rounds.comparison import Comparison
from review.rounds.models import StoredSurvey

MAX_REMEMBERED = 32

# Drafts and pairs of revisions, by their digests. Each file that a page loads asks again.
_remembered: dict[tuple[str, str], Survey] = {}


def survey_of(comparison: Comparison) -> Survey:
    if comparison.revision and not comparison.since:
        return _stored(comparison)
    key = (comparison.since.digest if comparison.since else "", comparison.digest)
    if (found := _remembered.get(key)) is None:
        if len(_remembered) >= MAX_REMEMBERED:
            _remembered.clear()
        found = _remembered[key] = _surveyed(comparison)
    return found


def _surveyed(comparison: Comparison) -> Survey:
    return survey(zip((file.path for file in comparison.files), comparison.diffs(comparison.files), strict=True))


def _stored(comparison: Comparison) -> Survey:
    assert comparison.revision is not None
    if row := StoredSurvey.objects.filter(revision=comparison.revision).first():
        return Survey({path: Size(*size) for path, size in row.sizes.items()}, [Move(*move) for move in row.moves])
    found = _surveyed(comparison)
    totals = {"added": found.added, "removed": found.removed, "files": len(found.sizes)}
    row = StoredSurvey(revision=comparison.revision, **totals, **found._asdict())
    StoredSurvey.objects.bulk_create([row], ignore_conflicts=True)
    return found
