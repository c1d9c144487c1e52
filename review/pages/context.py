"""The section on what the agent was shown. What it never saw loads after the page, since that searches the index."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import signed_in
from review.context.hypotheses import hypothesis_json
from review.context.models import Receipt
from review.context.pruning import spelt
from review.context.queries import hypotheses_of, receipts_of
from review.context.sight import SEEN, UNSEEN, sight_of
from review.pages.names import scope_of
from review.pages.shown import Shown

MAX_RECEIPTS, MAX_HYPOTHESES, MAX_ROWS, MAX_RANGES = 30, 50, 200, 12
TITLES = {"pack": "Pack", "manifest": "Manifest", "verifier_pack": "Verifier's pack", "claim": "Payload"}


def context(shown: Shown) -> dict[str, Any]:
    receipts, hypotheses = receipts_of(shown.change).reverse(), hypotheses_of(shown.change).reverse()
    return {
        "digest": shown.whole.digest,
        "receipts": [_receipt(receipt) for receipt in receipts[:MAX_RECEIPTS]],
        "earlier_receipts": max(receipts.count() - MAX_RECEIPTS, 0),
        "hypotheses": [hypothesis_json(one) for one in hypotheses[:MAX_HYPOTHESES]],
        "earlier_hypotheses": max(hypotheses.count() - MAX_HYPOTHESES, 0),
    }


def _receipt(receipt: Receipt) -> dict[str, Any]:
    document: dict[str, Any] = receipt.document
    layers = [layer for layer in document.get("layers", ()) if layer["used_tokens"]]
    files = [file | {"lines": spelt(file["ranges"])} for file in document["files"]]
    title = "Outline" if document.get("stage") == "outline" else TITLES[receipt.kind]
    return document | {"row": receipt, "title": title, "layers": layers, "files": files}


@signed_in
def unseen(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    shown = Shown(request, actor, number)
    sight, base = sight_of(shown.whole), scope_of(shown, shown.whole.base)
    files = sorted((file for file in sight.files if file.status != SEEN), key=lambda file: file.status != UNSEEN)
    parts = {
        "files": [
            (file, [(spelt([one]), shown.link_to(file.path, one[0], "old")) for one in file.ranges[:MAX_RANGES]])
            for file in files[:MAX_ROWS]
        ],
        "callers": [(caller, base.file_url(caller.path, caller.line)) for caller in sight.callers[:MAX_ROWS]],
        "files_seen": len(sight.files) - len(files),
        "rows_left_out": len(files[MAX_ROWS:]) + len(sight.callers[MAX_ROWS:]),
    }
    return HttpResponse(shown.render("unseen", sight=sight, **parts))
