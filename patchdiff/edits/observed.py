"""Reading a file by scopes, and lowering edits within observed scopes to ordinary operations."""

from collections.abc import Mapping, Sequence
from itertools import islice, pairwise
from typing import Any

from patchdiff.canonical import sha256_of
from patchdiff.edits.match import MAX_COUNTED, describe_place, locate_match, locate_span, occurrences
from patchdiff.edits.operations import name_operation, read_operation
from patchdiff.edits.selectors import Outline, has_kind
from patchdiff.edits.symbols import require_clear_end
from patchdiff.edits.text import Splice, require_text, to_lf
from patchdiff.errors import Conflict, Malformed, Refusal, TooLarge
from patchdiff.limits import MAX_OPERATIONS

MAX_SELECTIONS = 200
MAX_CONTEXT = 2_000
MAX_RESULTS = 1_000

Json = dict[str, Any]


def list_scopes(path: str, content: bytes, query: str = "", kind: str = "") -> list[Json]:
    outline = Outline(path, require_text(path, content).text)
    wanted = query.casefold()
    return [
        outline.describe(scope)
        for scope in outline.scopes
        if wanted in scope.symbol.casefold() and has_kind(scope, kind)
    ]


def observe_scopes(path: str, content: bytes, selections: Sequence[Any]) -> list[Json]:
    """The selected scopes with their text, in the order asked. `lower_bundle` takes the result as it is."""
    if not 1 <= len(selections) <= MAX_SELECTIONS:
        raise _malformed(
            f"`selections` must hold 1 to {MAX_SELECTIONS} scopes.", "Select the scopes that you will edit."
        )
    outline, file_hash = Outline(path, require_text(path, content).text), sha256_of(content)
    observed = []
    for number, selection in enumerate(selections, 1):
        fields = selection if isinstance(selection, dict) else {}
        symbol, kind = fields.get("symbol_name", fields.get("symbol")), fields.get("kind") or ""
        if not isinstance(symbol, str) or not isinstance(kind, str):
            raise _malformed(f"Selection {number} is malformed.", "Send an object with `symbol_name` and maybe `kind`.")
        scope = outline.select(symbol, kind)
        require_clear_end(outline, scope)
        found = outline.describe(scope)
        text = outline.text[found["start"] : found["end"]]
        observed.append({"observation_id": f"s{number}", **found, "text": text, "file_hash": file_hash})
    for first, second in pairwise(sorted(observed, key=lambda found: found["start"])):
        if second["start"] < first["end"]:
            message = f"The scopes `{first['symbol']}` and `{second['symbol']}` overlap."
            raise Refusal("scopes_overlap", message, "Select only the outer one, or only inner ones.", path=path)
    return observed


def lower_bundle(path: str, observed: Sequence[Json], groups: Sequence[Any], guards: Mapping[str, Any]) -> list[Json]:
    """`span` operations on the file. Each of a group's operations is located in its scope's text as it was observed."""
    by_id = {scope["observation_id"]: scope for scope in observed}
    items = [(scope, item) for group in groups for scope, listed in [_read_group(group, by_id)] for item in listed]
    if not items:
        raise _malformed("The bundle holds no operation.", "Send at least one group with one operation.")
    if len(items) > MAX_OPERATIONS:
        raise TooLarge("too_many_operations", f"A bundle holds at most {MAX_OPERATIONS:,} operations.", "Split it.")
    located = []
    for index, (scope, item) in enumerate(items):
        try:
            local = _locate(path, scope, item)
        except Refusal as refusal:
            refusal.details["observation_id"] = scope["observation_id"]
            raise name_operation(refusal, index, item.get("op") if isinstance(item, dict) else None) from None
        span = {"op": "span", "path": path, "start": scope["start"] + local.start, "end": scope["start"] + local.end}
        expected = scope["text"][local.start : local.end]
        located.append((index, {**span, "expected_text": expected, "replace": local.text}))
    located.sort(key=lambda entry: (entry[1]["start"], entry[1]["end"]))
    for (one, first), (other, second) in pairwise(located):
        if second["start"] < first["end"]:
            message = f"Operations {one + 1} and {other + 1} overlap."
            raise Refusal("operations_overlap", message, "Join them into one.", operation_index=max(one, other))
    pinned = _pinned(path, observed[0]["file_hash"], guards)
    # From the bottom up, so that no operation moves the offsets of a later one.
    return [{**span, **pinned} for _, span in reversed(located)]


def _pinned(path: str, file_hash: str, guards: Mapping[str, Any]) -> Json:
    """The offsets hold only for the bytes that were observed, whatever guards the caller sends."""
    if str(guards.get("expected_current_hash") or file_hash).lower() != file_hash:
        message = f"The scopes were observed in another version of {path} than the one that the guard names."
        raise Conflict("target_hash_mismatch", message, "Observe the scopes again.", path=path)
    return {**{name: value for name, value in guards.items() if value is not None}, "expected_current_hash": file_hash}


def _read_group(group: Any, by_id: Mapping[str, Json]) -> tuple[Json, list[Any]]:
    fields = group if isinstance(group, dict) else {}
    name, operations = fields.get("observation_id"), fields.get("operations")
    if not isinstance(name, str) or not isinstance(operations, list):
        raise _malformed("A group is malformed.", "Send objects with `observation_id` and a list of `operations`.")
    if name not in by_id:
        advice = f"Use one of {', '.join(by_id)}, or observe the scope first."
        raise Refusal("observation_unknown", f"The bundle has no observation `{name[:80]}`.", advice)
    return by_id[name], operations


def _locate(path: str, scope: Json, item: Any) -> Splice:
    if not isinstance(item, dict) or item.get("path", path) != path:
        raise _malformed("It must be an object, and cannot name another file.", "Send a `match` or a `span`.")
    op = item.get("op") or ("match" if "match" in item else "span")
    if op not in ("match", "span"):
        raise _malformed("A bundle takes only `match` and `span`.", "Send one of those, within the scope's text.")
    locate = locate_match if op == "match" else locate_span
    operation = read_operation({**item, "op": op, "path": path})
    return locate(scope["text"], operation, f"the scope `{scope['symbol']}`", scope["line"] - 1)


def find_occurrences(
    path: str, content: bytes, text: str, context_chars: int = 80, start_occurrence: int = 1, max_results: int = 20
) -> Json:
    """Each result's `occurrence_index` selects it in a `match`, and its `start` and `end` in a `span`."""
    if not text or start_occurrence < 1 or max_results < 1 or context_chars < 0:
        advice = "Send a `text`, a `start_occurrence` and `max_results` from 1, and `context_chars` from 0."
        raise _malformed("The search is malformed.", advice)
    whole, wanted = require_text(path, content).text, to_lf(text)
    places = list(islice(occurrences(whole, wanted), MAX_COUNTED))
    last = min(start_occurrence - 1 + min(max_results, MAX_RESULTS), len(places))
    context = min(context_chars, MAX_CONTEXT)
    return {
        "total": len(places),
        "total_is_exact": len(places) < MAX_COUNTED,
        "results": [
            {"occurrence_index": number, **describe_place(whole, start, start + len(wanted), context)}
            for number, start in enumerate(places[start_occurrence - 1 : last], start_occurrence)
        ],
        "next_occurrence": last + 1 if last < len(places) else None,
    }


def _malformed(message: str, next_action: str) -> Malformed:
    return Malformed("request_malformed", message, next_action)
