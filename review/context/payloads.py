"""What packs, manifests and the verifier's pack are all made with."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from index.queries.symbols import paths_under
from patchdiff.canonical import storable
from patchdiff.credentials import redacted
from patchdiff.errors import Refusal
from patchdiff.receipts import measure
from review.context.layers import Forms
from review.context.seeds import Doubt
from review.context.sheet import Sheet, heading
from review.context.sources import Sources

MAX_MISSES = 8
MAX_FILES_IN_FOLDER = 500


class Payload(NamedTuple):
    text: str
    # Its receipt, as far as the payload itself tells.
    receipt: dict[str, Any]
    doubts: Sequence[Doubt] = ()


def section(title: str, lines: Iterable[str]) -> str:
    body = "".join(f"{line}\n" for line in lines)
    return heading(title) + redacted(storable(body)) if body else ""


def receipt_of(text: str, budget: int, files: list[dict[str, Any]], used: Counter[str], **more: Any) -> dict[str, Any]:
    quotas = more.pop("quotas", {})
    layers = [
        {"layer": name, "quota_tokens": quotas.get(name), "used_tokens": used[name]} for name in used | Counter(quotas)
    ]
    return measure(text).as_json() | {"budget_tokens": budget, "files": files, "layers": layers} | more


def text_files(sources: Sources, path: str) -> list[str]:
    """The file, or the text files of the folder."""
    found = paths_under(sources.index, path)
    if len(found) > MAX_FILES_IN_FOLDER:
        raise Refusal("too_many_files", f"{path} holds {len(found):,} files.", "Name files or smaller folders.")
    sources.read_ahead(found)
    if not (found := [one for one in found if sources.is_text(one)]):
        message = f"{path} has no text to show: it is binary, a link, or too large."
        raise Refusal("not_text", message, "Leave it out.", path=path)
    return found


def fill(sheet: Sheet, offers: Iterable[Forms], room: int) -> None:
    limit, misses = sheet.used.total() + room, 0
    for forms in offers:
        misses += not any(sheet.add(piece, limit - sheet.used.total()) for piece in forms)
        if misses > MAX_MISSES or limit - sheet.used.total() < 30:
            break
