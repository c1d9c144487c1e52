"""What happened to some code before: commits, and the delivery notes of published changes."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from patchdiff.git import GitFailed, git
from patchdiff.ledger.models import Repository, Target
from review.changes.models import Change, State
from review.checks.plan import Action
from review.notes.compose import note_of
from review.plans.assessment import assessment_of

COMMITS_READ, MAX_COMMITS = 300, 5
CHANGES_READ, MAX_NOTES = 10, 3
MAX_ENTRIES, MAX_ENTRY = 2, 200


def commits_on(repository: Repository, commit: str, paths: Collection[str]) -> list[str]:
    """The latest that touched one of the paths, among the last few hundred before `commit`."""
    try:
        recent = _recent(repository.path, commit) if commit else []
    except GitFailed:
        return [f"git could not read the history before {commit[:12]}."]
    found = [f"{told} ({', '.join(sorted(own))})" for told, files in recent if (own := files.intersection(paths))]
    return found[:MAX_COMMITS]


@lru_cache(maxsize=16)
def _recent(root: str, commit: str) -> list[tuple[str, frozenset[str]]]:
    options = [f"-{COMMITS_READ}", "-z", "--name-only", "--no-renames", "--no-show-signature", "--format=%x01%h %as %s"]
    log = git(Path(root), "-c", "log.showRoot=false", "log", *options, commit, "--").decode(errors="replace")
    entries = [entry.split("\0") for entry in log.split("\x01")[1:]]
    return [(told[:MAX_ENTRY], frozenset(path.lstrip("\n") for path in paths)) for told, *paths in entries]


def notes_on(repository: Repository, symbols: Sequence[tuple[str, str]]) -> Iterator[str]:
    """Of the latest published changes that touched one of the symbols, each a path with a qualified name."""
    touching = Target.objects.filter(overlay__repository=repository, path__in={path for path, _ in symbols})
    changes = Change.objects.filter(state=State.PUBLISHED, pk__in=touching.values("overlay"))
    told = 0
    for change in changes.select_related("revision").order_by("-updated_at")[:CHANGES_READ]:
        hunks = assessment_of(change.revision).hunks if change.revision and told < MAX_NOTES else []
        touched = {
            hunk.symbol
            for hunk in hunks
            for path, name in symbols
            if hunk.path == path and hunk.symbol and Action(path, name).covers_symbol(hunk.symbol)
        }
        if touched and change.revision:
            told += 1
            note = note_of(change.revision)
            lines = [
                f"Change {change.pk} of {change.updated_at:%Y-%m-%d}, on {', '.join(sorted(touched))}: {note.title}"
            ]
            sections = {"Why": note.why, "Not changed": note.not_changed, "Not verified": note.not_verified}
            for title, entries in (sections | {"Risks": note.risks}).items():
                said = [f"(its author's claim) {entry.claim}" if entry.claim else entry.text for entry in entries]
                lines += [f"  {title}: {_shortened(text)}" for text in said[:MAX_ENTRIES] if text]
            yield "\n".join([*lines, f"  The whole note: /changes/{change.pk}/delivery-note"])


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= MAX_ENTRY else f"{text[:MAX_ENTRY]}…"
