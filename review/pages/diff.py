"""The files of the change page. The first few come with the page, and the others as they are reached."""

import posixpath
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST
from rest_framework import serializers

from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import signed_in
from patchdiff.errors import NotFound
from patchdiff.ledger.overlays import ChangedFile
from patchdiff.web.pages import nothing_new
from patchdiff.web.rest import Shape, read
from review.diff.files import FileDiff, image_type
from review.diff.survey import Size
from review.diff.table import Annotation, Table
from review.pages.annotations import annotations_of, path_of
from review.pages.shown import Shown, file_key
from review.rounds.viewed import mark_viewed

# The page lists this many files, and asks for the rest of the list once it is on the screen.
LISTED_WITH_PAGE = 16
# Files come with the page until they fill about a screen.
ROWS_WITH_PAGE = 60
ROWS_OF_A_HEADING = 10
# A longer diff shows this many rows until it is asked for whole.
ROWS_OF_A_FILE = 3000
LINE_NAME = re.compile(r"(f[0-9a-f]{12})(?:([LR])(\d{1,9}))?")


class Gap(Shape):
    old = serializers.IntegerField(min_value=0)
    new = serializers.IntegerField(min_value=0)
    length = serializers.IntegerField(min_value=0)
    show = serializers.ChoiceField(["top", "bottom", "all"])


@dataclass
class Listed:
    key: str
    file: ChangedFile
    size: Size
    # True while the mark holds, and False once the file has changed since.
    viewed: bool | None
    # Findings and unresolved threads.
    remarks: int
    # Set on the first of a folder's files.
    folder: str | None
    is_asked_for: bool
    body: str = ""

    @property
    def name(self) -> str:
        return posixpath.basename(self.file.path)

    @property
    def is_open(self) -> bool:
        return self.is_asked_for or not (self.viewed or (self.size.noise and not self.remarks))

    @property
    def rows(self) -> int:
        return self.size.added + self.size.removed + ROWS_OF_A_HEADING


def _listed(shown: Shown, start: int, end: int | None) -> list[Listed]:
    remarks = Counter(shown.moved_to.get(found.path, found.path) for found, waiver in shown.findings if not waiver)
    remarks.update(path_of(thread, shown) for thread in shown.threads if not thread.resolved_by)
    files = sorted(shown.listed_files, key=lambda file: file.path.rpartition("/")[::2])
    listed, asked_for = [], shown.request.GET.get("at", "")
    for position, file in enumerate(files[start:end], start):
        key, folder = file_key(file.path), posixpath.dirname(file.path)
        is_first = not position or posixpath.dirname(files[position - 1].path) != folder
        facts = shown.survey.sizes[file.path], shown.viewed.get(file.path), remarks[file.path]
        listed.append(Listed(key, file, *facts, folder if is_first else None, asked_for.startswith(key)))
    return listed


def files_html(shown: Shown) -> str:
    # A link to a line needs its file in the page, wherever that is in the list.
    listed = _listed(shown, 0, None if "at" in shown.request.GET else LISTED_WITH_PAGE)
    wanted, rows = [], 0
    for item in listed:
        if item.is_asked_for or (item.is_open and rows < ROWS_WITH_PAGE):
            wanted.append(item)
            rows += item.rows
    for item, diff in zip(wanted, shown.comparison.diffs([i.file for i in wanted], shown.hides_space), strict=True):
        item.body = _body(shown, item.file, diff)
    return shown.render(
        "files",
        listed=listed,
        has_more=len(listed) < len(shown.listed_files),
        viewed_count=sum(shown.viewed.values()),
        numbers=range(1, shown.change.revision.number + 1) if shown.change.revision else (),
    )


def _table(shown: Shown, file: ChangedFile, diff: FileDiff) -> Table:
    key, annotations = file_key(file.path), annotations_of(shown, file)
    asked_for = LINE_NAME.match(shown.request.GET.get("at", ""))
    if asked_for and asked_for[1] == key and asked_for[2]:
        annotations.append(Annotation("old" if asked_for[2] == "L" else "new", int(asked_for[3])))
    gap_url = f"{shown.url}/lines?{shown.query}&file={key}"
    is_split = shown.is_split and bool(diff.old and diff.new)
    return Table(file.path, diff, key, f"{shown.url}?{shown.versions}", gap_url, is_split, annotations)


def _body(shown: Shown, file: ChangedFile, diff: FileDiff) -> str:
    table = _table(shown, file, diff)
    lengths = {"old": len(diff.old), "new": len(diff.new)}
    above = [note.html for note in table.annotations if not 0 < note.line <= lengths[note.side]]
    wants_all = "whole" in shown.request.GET or shown.request.GET.get("at", "").startswith(table.key)
    remaining = table.rows()
    rows = list(islice(remaining, None if wants_all else ROWS_OF_A_FILE))
    parts = {"key": table.key, "diff": diff, "is_split": table.is_split, "above": "".join(above), "rows": "".join(rows)}
    return shown.render("file_body", **parts, file=file, cut_at=len(rows) if next(remaining, None) else 0)


def _asked_file(shown: Shown) -> tuple[ChangedFile, FileDiff]:
    file = shown.file_named(shown.request.GET.get("file", ""))
    [diff] = shown.comparison.diffs([file], shown.hides_space)
    return file, diff


@signed_in
def further_files(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    shown = Shown(request, actor, number)
    return HttpResponse(shown.render("further_files", listed=_listed(shown, LISTED_WITH_PAGE, None)))


@signed_in
def file_fragment(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    shown = Shown(request, actor, number)
    return HttpResponse(_body(shown, *_asked_file(shown)))


@signed_in
def more_lines(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    shown = Shown(request, actor, number)
    return HttpResponse("".join(_table(shown, *_asked_file(shown)).expanded(**read(Gap, request.GET))))


@signed_in
def image(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    shown = Shown(request, actor, number)
    old, new = shown.comparison.sides(shown.file_named(request.GET.get("file", "")))
    file = old if request.GET.get("side") == "old" else new
    if file is None or (kind := image_type(file.content)) is None:
        raise NotFound("image_absent", "This side of the file is not a picture.", "Read it over REST instead.")
    # Opened by itself, an SVG picture could otherwise run its scripts as one of our pages.
    policy = "sandbox; default-src 'none'; style-src 'unsafe-inline'"
    return HttpResponse(file.content, content_type=kind, headers={"Content-Security-Policy": policy})


@require_POST
@signed_in
def viewed(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    shown = Shown(request, actor, number)
    mark_viewed(actor, shown.change, shown.file_named(request.POST.get("file", "")), "viewed" in request.POST)
    return nothing_new()
