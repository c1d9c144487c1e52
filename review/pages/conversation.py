"""The section with every thread, and the forms of a thread wherever it stands."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST
from django_htmx.http import reswap, retarget, trigger_client_event

from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import signed_in
from patchdiff.credentials import redacted
from patchdiff.edits.files import File
from patchdiff.errors import Refusal
from patchdiff.ledger.blobs import read_blob
from patchdiff.ledger.overlays import file_of
from patchdiff.web.pages import go_to
from patchdiff.web.rest import read
from review.api.conversation import Body, Lines, NewComment, NewThread
from review.conversation import actions
from review.conversation.markdown import markdown_html, suggestion_block
from review.conversation.places import anchor_at
from review.conversation.queries import thread_numbered
from review.conversation.suggestions import apply_suggestion
from review.diff.align import follow
from review.diff.files import text_lines
from review.pages.shown import Shown
from review.rounds.comparison import Comparison


def context(shown: Shown) -> dict[str, Any]:
    reviews = shown.change.reviews.exclude(message="").select_related("reviewer", "revision").defer("revision__files")
    return {
        "reviews": reviews.order_by("pk"),
        "cards": shown.cards(sorted(shown.threads, key=lambda thread: thread.resolved_by is not None)),
    }


def _anchor(shown: Shown) -> dict[str, Any]:
    """The form names its file by key, and counts lines as the page that it came from shows them."""
    key, lines = shown.request.POST.get("file"), read(Lines, shown.request.POST)
    if not key:
        return anchor_at(shown.whole)
    file, since = shown.file_named(key), shown.comparison.since
    if since is None or lines["side"] == "new":
        return anchor_at(shown.whole, file.path, **lines)
    # The left side is the earlier revision here, and after a rebase it is not quite the stored one.
    seen, stored = (
        text_lines((side or File(b"")).content)
        for side in (shown.comparison.sides(file)[0], file_of(file.before, file.old_path))
    )
    first = lines.get("line", 1)
    found = follow(seen, stored, first, lines.get("end_line", first)) if "line" in lines else None
    return anchor_at(Comparison(shown.change, since), file.old_path, "new", *(found[:2] if found else ()))


def _changed(html: str) -> HttpResponse:
    """The header asks for its counts at once, instead of at its next poll."""
    return trigger_client_event(HttpResponse(html), "conversation-changed")


def _thread(shown: Shown, thread_id: int, template: str = "talk") -> HttpResponse:
    [card] = shown.cards([thread_numbered(shown.actor, shown.change, thread_id)])
    return _changed(shown.render(template, card=card))


@require_POST
@signed_in
def open_thread(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    shown, new = Shown(request, actor, number), read(NewThread, request.POST)
    anchor = _anchor(shown) | {"plan_item": new["plan_item"]}
    thread = actions.open_thread(actor, shown.change, anchor, new["body"], new["draft"], new["resolved"])
    if request.POST.get("file"):
        return _thread(shown, thread.pk, "thread")
    # Any other thread stands in a section, which is drawn again.
    return reswap(_changed(""), "none")


@require_POST
@signed_in
def answer_thread(request: HttpRequest, actor: Actor, number: int, thread: int) -> HttpResponse:
    shown = Shown(request, actor, number)
    if "resolved" in request.POST:
        actions.resolve(actor, shown.change, thread, request.POST["resolved"] == "true")
    else:
        new = read(NewComment, request.POST)
        actions.reply(actor, shown.change, thread, new["body"], new["draft"])
    return _thread(shown, thread)


@require_POST
@signed_in
def change_draft(request: HttpRequest, actor: Actor, number: int, comment: int) -> HttpResponse:
    shown = Shown(request, actor, number)
    if "discard" not in request.POST:
        body = read(Body, request.POST)["body"]
        return _thread(shown, actions.rewrite_draft(actor, shown.change, comment, body))
    if thread := actions.discard_draft(actor, shown.change, comment):
        return _thread(shown, thread)
    return reswap(retarget(_changed(""), "closest .thread"), "delete")


@require_POST
@signed_in
def apply(request: HttpRequest, actor: Actor, number: int, comment: int) -> HttpResponse:
    shown = Shown(request, actor, number)
    apply_suggestion(actor, shown.change, comment)
    return go_to(request, shown.url)


@require_POST
@signed_in
def preview(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    anchor = _anchor(Shown(request, actor, number))
    return HttpResponse(
        markdown_html(read(Body, request.POST)["body"], anchor.get("path", ""), anchor.get("quote", ()))
    )


@require_POST
@signed_in
def suggest(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    """The form's text, followed by its lines to edit."""
    shown = Shown(request, actor, number)
    anchor = _anchor(shown)
    if not anchor.get("quote") or anchor["side"] != "new":
        raise Refusal("suggestion_invalid", "Only new lines can be edited.", "Choose lines on the right side.")
    # The whole file, since a line from the middle of a private key is not recognised alone.
    lines = redacted("\n".join(text_lines(read_blob(anchor["blob"], anchor["path"])))).split("\n")
    block = suggestion_block(lines[anchor["line"] - 1 : anchor["end_line"]])
    text = f"{request.POST.get('body', '').rstrip()}\n\n{block}".lstrip()
    return HttpResponse(shown.render("comment_text", text=text, is_focused=True))
