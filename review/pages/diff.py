"""The files of the change page. The first few come with the page, and the others as they are reached."""

from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import signed_in
from patchdiff.errors import TooLarge
from patchdiff.ledger.overlays import ChangedFile, changed_files, file_of
from review.changes.queries import change_numbered
from review.changes.revisions import files_of, revision_digest
from review.decisions.actions import outdated
from review.diff.rows import FileDiff, diff_file

FILES_WITH_PAGE = 12
ROWS_WITH_PAGE = 1500
# A longer diff shows this many rows until it is asked for whole.
ROWS_OF_A_FILE = 3000


class Section(NamedTuple):
    file: ChangedFile
    diff: FileDiff | None
    limit: int = ROWS_OF_A_FILE


def _diff(file: ChangedFile) -> FileDiff:
    try:
        return diff_file(file.path, file_of(file.before, file.old_path), file_of(file.after, file.path))
    except TooLarge as refusal:
        return FileDiff(notes=[refusal.message])


def file_sections(files: list[ChangedFile]) -> list[Section]:
    sections, rows = [], 0
    for index, file in enumerate(files):
        diff = _diff(file) if index < FILES_WITH_PAGE and rows < ROWS_WITH_PAGE else None
        rows += len(diff.rows) if diff else 0
        sections.append(Section(file, diff))
    return sections


@signed_in
def file_fragment(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    change, digest = change_numbered(actor, number), request.GET.get("digest", "")
    revision = change.revisions.filter(digest=digest).first() if digest.isalnum() else None
    files = files_of(revision) if revision else changed_files(change.overlay)
    if revision or digest == revision_digest(change.overlay.base, files):
        for position, file in enumerate(files, 1):
            if file.path == request.GET.get("path"):
                diff = _diff(file)
                section = Section(file, diff, len(diff.rows) if "whole" in request.GET else ROWS_OF_A_FILE)
                context = {"change": change, "digest": digest, "section": section, "position": position}
                return render(request, "review/change/file.html", context)
    raise outdated(change)
