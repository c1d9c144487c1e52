"""Finding the one place that a `match` operation means."""

from collections.abc import Iterator

from patchdiff.edits.operations import Operation
from patchdiff.edits.text import Splice, to_lf
from patchdiff.errors import Malformed, Refusal

MAX_CANDIDATES = 20


def occurrences(text: str, wanted: str) -> Iterator[int]:
    """Overlapping occurrences count: "ha ha" stands twice in "ha ha ha"."""
    position = text.find(wanted)
    while position >= 0:
        yield position
        position = text.find(wanted, position + 1)


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def locate_match(text: str, operation: Operation) -> Splice:
    path, wanted = operation.path, to_lf(operation.match)
    if not wanted:
        raise Malformed("operation_malformed", "`match` is empty.", "Quote the text to replace.")
    before, after = to_lf(operation.anchor_before), to_lf(operation.anchor_after)
    places = [start + len(before) for start in occurrences(text, before + wanted + after)]
    index = operation.occurrence_index
    if not places or (index is not None and not 1 <= index <= len(places)):
        raise Refusal(
            "match_absent",
            f"The text stands {len(places)} times in {path}." if places else f"The text is not in {path}.",
            "Read the file again and copy the text exactly, with its white space.",
            path=path,
        )
    if index is None and len(places) > 1:
        raise Refusal(
            "match_ambiguous",
            f"The text stands {len(places)} times in {path}.",
            "Send it again with the `occurrence_index` of the place you mean, or quote more text.",
            path=path,
            candidates=[
                {"occurrence_index": number, "line": line_at(text, start)}
                for number, start in enumerate(places[:MAX_CANDIDATES], 1)
            ],
        )
    start = places[(index or 1) - 1]
    return Splice(start, start + len(wanted), operation.replace)
