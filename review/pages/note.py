"""The section with the delivery note, and the note as a file."""

from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse

from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import signed_in
from patchdiff.errors import NotFound
from review.notes.compose import note_of
from review.notes.markdown import note_markdown
from review.pages.shown import Shown


def context(shown: Shown) -> dict[str, Any]:
    return {"note": shown.whole.revision and note_of(shown.whole.revision)}


@signed_in
def note_file(request: HttpRequest, actor: Actor, number: int, form: str) -> HttpResponse:
    revision = Shown(request, actor, number).whole.revision
    if revision is None or form not in ("md", "json"):
        raise NotFound("not_found", "There is no such delivery note.", "Open the change, and choose Delivery note.")
    if form == "json":
        return HttpResponse(msgspec.json.format(msgspec.json.encode(note_of(revision))), "application/json")
    return HttpResponse(note_markdown(note_of(revision)), "text/plain; charset=utf-8")
