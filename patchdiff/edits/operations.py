"""The operations of a transaction, read from JSON."""

import base64
import binascii
from dataclasses import dataclass
from typing import Any

from patchdiff.edits.paths import check_spelling
from patchdiff.errors import Malformed, Refusal, TooLarge
from patchdiff.limits import MAX_OPERATIONS

GUARDS: dict[str, type] = {"expected_target_version": int, "expected_current_hash": str}
CONTENT: dict[str, type] = {"text": str, "base64": str}
SYMBOL: dict[str, type] = {"path": str, "symbol": str}
SYMBOL_OPTIONS: dict[str, type] = {"kind": str, "expect_contains": str, "expected_scope_hash": str, **GUARDS}

# Operation to its required and its optional fields.
FIELDS: dict[str, tuple[dict[str, type], dict[str, type]]] = {
    "create_file": ({"path": str}, {**CONTENT, "executable": bool, **GUARDS}),
    "modify_file": ({"path": str}, {**CONTENT, "executable": bool, **GUARDS}),
    "delete_file": ({"path": str}, GUARDS),
    "rename_file": ({"path": str, "to": str}, GUARDS),
    "match": (
        {"path": str, "match": str, "replace": str},
        {"occurrence_index": int, "anchor_before": str, "anchor_after": str, **GUARDS},
    ),
    "span": (
        {"path": str, "start": int, "end": int, "expected_text": str, "replace": str},
        {"expected_before": str, "expected_after": str, **GUARDS},
    ),
    "replace_symbol": ({**SYMBOL, "text": str}, SYMBOL_OPTIONS),
    "replace_body": ({**SYMBOL, "text": str}, SYMBOL_OPTIONS),
    "insert_before_symbol": ({**SYMBOL, "text": str}, SYMBOL_OPTIONS),
    "insert_after_symbol": ({**SYMBOL, "text": str}, SYMBOL_OPTIONS),
    "delete_symbol": (SYMBOL, {"text": str, **SYMBOL_OPTIONS}),
    "insert_line": (
        {**SYMBOL, "line_contains": str, "text": str},
        {"occurrence_index": int, "position": str, **SYMBOL_OPTIONS},
    ),
    "patch": ({}, CONTENT),
}
TYPE_NAMES = {str: "a string", int: "an integer", bool: "true or false"}


@dataclass(frozen=True)
class Operation:
    op: str
    path: str = ""
    expected_target_version: int | None = None
    expected_current_hash: str | None = None
    text: str | None = None
    content: bytes | None = None
    executable: bool | None = None
    to: str = ""
    match: str = ""
    replace: str = ""
    occurrence_index: int | None = None
    anchor_before: str = ""
    anchor_after: str = ""
    start: int = 0
    end: int = 0
    expected_text: str = ""
    expected_before: str = ""
    expected_after: str = ""
    symbol: str = ""
    kind: str = ""
    expect_contains: str = ""
    expected_scope_hash: str | None = None
    line_contains: str = ""
    position: str = "after"


def read_operations(items: list[Any]) -> list[Operation]:
    if len(items) > MAX_OPERATIONS:
        raise TooLarge(
            "too_many_operations",
            f"A transaction holds at most {MAX_OPERATIONS:,} operations.",
            "Split the work into several transactions, or send one patch.",
        )
    operations = []
    for index, item in enumerate(items):
        try:
            operations.append(read_operation(item))
        except Refusal as refusal:
            raise name_operation(refusal, index, item.get("op") if isinstance(item, dict) else None) from None
    return operations


def name_operation(refusal: Refusal, index: int, op: object) -> Refusal:
    label = f"Operation {index + 1}" + (f" ({op})" if isinstance(op, str) and op in FIELDS else "")
    refusal.message = f"{label}: {refusal.message}"
    refusal.details["operation_index"] = index
    return refusal


def _malformed(message: str, next_action: str) -> Malformed:
    return Malformed("operation_malformed", message, next_action)


def read_operation(item: Any) -> Operation:
    op = item.get("op") if isinstance(item, dict) else None
    if not isinstance(op, str) or op not in FIELDS:
        raise _malformed("It has no known `op`.", f"Send an object whose `op` is one of: {', '.join(FIELDS)}.")
    required, optional = FIELDS[op]
    given = {name: value for name, value in item.items() if name != "op" and value is not None}
    usage = f"`{op}` needs {', '.join(required) or 'its content'} and may have {', '.join(optional)}."
    if missing := required.keys() - given.keys():
        raise _malformed(f"It lacks `{min(missing)}`.", usage)
    for name, value in given.items():
        expected = required.get(name) or optional.get(name)
        if expected is None:
            raise _malformed(f"`{name[:80]}` is not one of its fields.", usage)
        if type(value) is not expected:
            raise _malformed(f"`{name}` must be {TYPE_NAMES[expected]}.", usage)
    for name in ("path", "to"):
        if name in given:
            check_spelling(given[name])
    if given.get("position", "after") not in ("before", "after"):
        raise _malformed("`position` must be `before` or `after`.", usage)
    if op == "delete_symbol" and given.get("text"):
        raise _malformed("A deletion takes no `text`.", "Leave it out, or use `replace_symbol`.")
    if "base64" in optional:
        _read_content(op, given)
    return Operation(op, **given)


def _read_content(op: str, given: dict[str, Any]) -> None:
    only_mode = op == "modify_file" and "executable" in given
    sources = len(given.keys() & CONTENT.keys())
    if sources > 1 or (sources == 0 and not only_mode):
        raise _malformed("It needs exactly one of `text` and `base64`.", "Send the content in one of them.")
    if "base64" in given:
        try:
            given["content"] = base64.b64decode("".join(given.pop("base64").split()), validate=True)
        except (binascii.Error, ValueError):
            raise _malformed("`base64` is not valid base64.", "Encode the bytes again, with padding.") from None
