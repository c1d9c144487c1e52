"""One setting of a policy: how it is declared, read from what a lead gives, and shown again.

Its annotation is its schema: `str`, `bool`, `int`, a `Literal`, `tuple[X, ...]`, `dict[str, X]`, or a frozen
`msgspec.Struct` inside those. A `ValueError` from the struct's `__post_init__`, or from `check`, is shown to the lead.
"""

import copy
import json
from collections.abc import Callable
from dataclasses import Field, field
from typing import Any, Literal, get_args, get_origin

import msgspec
import yaml

from patchdiff.canonical import storable
from patchdiff.documents import read_document
from patchdiff.errors import Malformed

SWITCH = {"on": True, "true": True, "yes": True, "off": False, "false": False, "no": False}
LARGEST = 1_000_000
Kind = Literal["switch", "number", "text", "choice", "lines", "document"]


def setting(
    default: Any, label: str, meaning: str, *, least: int = 1, check: Callable[[Any], object] | None = None
) -> Any:
    metadata = {"label": label, "meaning": meaning, "least": least, "check": check}
    return field(default_factory=lambda: copy.copy(default), metadata=metadata)


def kind_of(declared: Field[Any]) -> Kind:
    if get_origin(declared.type) is Literal:
        return "choice"
    kinds: dict[object, Kind] = {bool: "switch", int: "number", str: "text", tuple[str, ...]: "lines"}
    return kinds.get(declared.type, "document")


def read_value(declared: Field[Any], given: Any) -> Any:
    """The value to store, from JSON or from the text of a form or a command line."""
    try:
        value = msgspec.convert(_parsed(declared, given), declared.type, strict=False)
        if declared.metadata["check"]:
            declared.metadata["check"](value)
        text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False)
        if storable(text) != text or "\\u0000" in text:
            raise ValueError("Give printable text")
    except (ValueError, msgspec.ValidationError) as error:
        message = f"{str(given).strip()[:80]!r} is not a value for {declared.name}."
        raise Malformed("policy_invalid", message, f"{error}.", setting=declared.name) from None
    return json.loads(text)


def _parsed(declared: Field[Any], given: Any) -> Any:
    kind, least = kind_of(declared), declared.metadata["least"]
    text = str(given).removeprefix("\ufeff").strip()
    if kind == "switch":
        _need(text.lower() in SWITCH, "on or off")
        return SWITCH[text.lower()]
    if kind == "number":
        is_number = text.isdecimal() and len(text) < 10
        _need(is_number and least <= int(text) <= LARGEST, f"a whole number from {least} to {LARGEST:,}")
        return int(text)
    if kind == "choice":
        _need(text in get_args(declared.type), f"one of {', '.join(get_args(declared.type))}")
        return text
    if kind == "text":
        text = text.replace("\r\n", "\n")
        _need(isinstance(given, str) and text.replace("\n", " ").replace("\t", " ").isprintable(), "printable text")
        return text
    if not isinstance(given, str):
        return given
    if kind == "lines" and not text.startswith(('["', "[]")):
        return [line.strip() for line in text.splitlines() if line.strip()]
    empty: object = {} if get_origin(declared.type) is dict else []
    return read_document(given, declared.name, "policy_invalid") if text else empty


def _need(holds: bool, wanted: str) -> None:
    if not holds:
        raise ValueError(f"Give {wanted}")


def as_text(declared: Field[Any], stored: Any) -> str:
    """What `read_value` reads back as the same value."""
    match kind_of(declared):
        case "switch":
            return "on" if stored else "off"
        case "lines":
            return "\n".join(stored)
        case "document":
            return yaml.safe_dump(stored, sort_keys=False, allow_unicode=True).strip() if stored else ""
    return str(stored)
