"""A payload of exactly the files and lines that were asked for."""

from collections.abc import Sequence
from typing import NamedTuple

from index.store.view import Index, query
from patchdiff.errors import Refusal
from patchdiff.receipts import Part, check_budget, estimate_tokens
from patchdiff.wording import counted
from review.context.payloads import Payload, receipt_of, section, text_files
from review.context.sheet import Piece, Sheet
from review.context.sources import Sources


class Wanted(NamedTuple):
    path: str
    start_line: int | None = None
    end_line: int | None = None
    why: str = ""


@query
def build_manifest(
    index: Index, files: Sequence[Wanted], budget_tokens: int, requirement: str = "", acceptance: Sequence[str] = ()
) -> Payload:
    sheet, parts = Sheet(Sources(index)), []
    opening = section("Task", [requirement] if requirement else [])
    closing = section("Acceptance criteria", [f"- {line}" for line in acceptance])
    sheet.used["task"] = estimate_tokens(opening + closing)
    for name, start, end, why in files:
        before, is_part = sheet.used.total(), bool(start or end)
        for path in text_files(sheet.sources, name):
            length = len(sheet.sources.lines(path))
            if (start or 1) > max(length, 1):
                message = f"{path} has {counted(length, 'line')}, so none starts at {start}."
                raise Refusal("range_invalid", message, "Give lines that it has.", path=path, lines=length)
            lines = range(start or 1, min(end or length, length) + 1)
            sheet.add(Piece(path, lines, "manifest", "fragment" if is_part else "whole", why or "Asked for"))
        parts.append(Part(f"{name}:{start or 1}-{end or ''}" if is_part else name, sheet.used.total() - before))
    text = (opening + sheet.text() + closing).lstrip("\n")
    check_budget(estimate_tokens(text), budget_tokens, parts)
    return Payload(text, receipt_of(text, budget_tokens, sheet.files_json(), sheet.used))
