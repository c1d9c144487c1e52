"""Finding the one place that a `match` or a `span` operation means."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from patchdiff.edits.nearest import MAX_SHOWN, nearest
from patchdiff.edits.operations import Operation
from patchdiff.edits.text import Splice, to_lf
from patchdiff.errors import Malformed, Refusal

MAX_CANDIDATES = 20
MAX_COUNTED = 100_000
CONTEXT = 80


def occurrences(text: str, wanted: str) -> Iterator[int]:
    """Overlapping occurrences count: "ha ha" stands twice in "ha ha ha"."""
    position = text.find(wanted)
    while position >= 0:
        yield position
        position = text.find(wanted, position + 1)


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def describe_place(text: str, start: int, end: int, context: int = CONTEXT) -> dict[str, Any]:
    before, after = text[max(start - context, 0) : start], text[end : end + context]
    return {"line": line_at(text, start), "start": start, "end": end, "before": before, "after": after}


def absent(code: str, message: str, text: str, wanted: str, lines_above: int = 0, **details: Any) -> Refusal:
    """The refusal for a text that is not there. `lines_above` lie between the top of the file and `text`."""
    near = nearest("\n" * lines_above + text, wanted)
    if near is None:
        return Refusal(code, message, "Read the file again and copy the text exactly, with its white space.", **details)
    advice = "If the text in `details.nearest` is the place you mean, quote it exactly. If not, read the file again."
    return Refusal(code, f"{message} {near.sentence()}", advice, nearest=near.as_json(), **details)


def choose(text: str, places: list[int], length: int, operation: Operation, where: str, lines_above: int = 0) -> int:
    """The one of several `places` that the operation selects."""
    index = operation.occurrence_index
    if (index is None and len(places) == 1) or (index is not None and 1 <= index <= len(places)):
        return places[(index or 1) - 1]
    candidates = _candidates(text, places, length, lines_above)
    count = "once" if len(places) == 1 else f"{'at least ' * (len(places) == MAX_COUNTED)}{len(places)} times"
    message = f"The text stands {count} in {where}, at {_lines(candidates, len(places))}"
    raise Refusal(
        "match_ambiguous" if index is None else "match_absent",
        f"{message}." if index is None else f"{message}, so there is no occurrence {index}.",
        "Send it again with the `occurrence_index` of the candidate you mean, or quote more text.",
        path=operation.path,
        total=len(places),
        candidates=candidates,
    )


def _candidates(text: str, places: list[int], length: int, lines_above: int) -> list[dict[str, Any]]:
    shown = [describe_place(text, start, start + length) for start in places[:MAX_CANDIDATES]]
    return [
        {"occurrence_index": number, **place, "line": place["line"] + lines_above}
        for number, place in enumerate(shown, 1)
    ]


def _lines(candidates: list[dict[str, Any]], total: int) -> str:
    numbers = dict.fromkeys(str(candidate["line"]) for candidate in candidates)
    return f"line{'s' * (len(numbers) > 1)} {', '.join(numbers)}{' and later' * (total > len(candidates))}"


def _places(text: str, wanted: str, skip: int = 0) -> list[int]:
    return [start + skip for start in islice(occurrences(text, wanted), MAX_COUNTED)]


def locate_match(text: str, operation: Operation, where: str = "", lines_above: int = 0) -> Splice:
    """`where` and `lines_above` describe `text` when it is only a part of the file."""
    where, wanted = where or operation.path, to_lf(operation.match)
    if not wanted:
        raise Malformed("operation_malformed", "`match` is empty.", "Quote the text to replace.")
    before, after = to_lf(operation.anchor_before), to_lf(operation.anchor_after)
    places = _places(text, before + wanted + after, len(before))
    if not places and (unanchored := _places(text, wanted)):
        candidates = _candidates(text, unanchored, len(wanted), lines_above)
        raise Refusal(
            "match_absent",
            f"The text is in {where}, at {_lines(candidates, len(unanchored))}, but never right beside its anchors.",
            "Copy the anchors from a candidate's `before` and `after`, or drop them and send its `occurrence_index`.",
            path=operation.path,
            candidates=candidates,
        )
    if not places:
        raise absent("match_absent", f"The text is not in {where}.", text, wanted, lines_above, path=operation.path)
    start = choose(text, places, len(wanted), operation, where, lines_above)
    return Splice(start, start + len(wanted), operation.replace)


def locate_span(text: str, operation: Operation, where: str = "", lines_above: int = 0) -> Splice:
    where, start, end = where or operation.path, operation.start, operation.end
    if not 0 <= start <= end <= len(text):
        raise Refusal(
            "span_out_of_range",
            f"The span from {start} to {end} is not within {where}, which has {len(text)} code points.",
            "Count code points from 0, in the text with LF line ends, and keep `start` at or before `end`.",
            path=operation.path,
            length=len(text),
        )
    expected, before, after = map(to_lf, (operation.expected_text, operation.expected_before, operation.expected_after))
    for name, wanted, actual in (
        ("expected_text", expected, text[start:end]),
        ("expected_before", before, text[max(start - len(before), 0) : start]),
        ("expected_after", after, text[end : end + len(after)]),
    ):
        if actual != wanted:
            whole = before + expected + after
            places = _places(text, whole, len(before))[:MAX_CANDIDATES] if whole else []
            raise Refusal(
                "span_expected_text_mismatch",
                f"At line {line_at(text, start) + lines_above}, {where} has {actual[:CONTEXT]!r} "
                f"where `{name}` is {wanted[:CONTEXT]!r}.",
                "Send the `start` and `end` of the candidate you mean." if places else "Read the file again.",
                path=operation.path,
                field=name,
                actual_text=actual[:MAX_SHOWN],
                candidates=_candidates(text, places, len(expected), lines_above),
            )
    return Splice(start, end, operation.replace)
