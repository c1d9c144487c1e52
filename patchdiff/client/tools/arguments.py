"""Reading a tool's arguments as models really send them.

The schema alone decides what is decoded. A list that arrives as JSON text is taken as a list, and text that happens to
be JSON stays text.
"""

import json
from typing import Any

from patchdiff.client.tools.tool import Json
from patchdiff.errors import Malformed

TYPES: dict[str, tuple[type, str]] = {
    "string": (str, "a string"),
    "integer": (int, "an integer"),
    "boolean": (bool, "true or false"),
    "array": (list, "a list"),
    "object": (dict, "an object"),
}


def invalid(message: str, next_action: str, /, **details: Any) -> Malformed:
    return Malformed("argument_invalid", message, next_action, **details)


def read_value(schema: Json, value: Any, place: str = "") -> Any:
    wanted, in_words = TYPES[schema["type"]]
    if isinstance(value, str) and wanted is not str:
        value = _decoded(schema, value)
    if wanted is int and isinstance(value, float) and value.is_integer():
        value = int(value)
    if wanted is str and type(value) is int:
        value = str(value)
    if wanted is list and isinstance(value, dict):
        value = [value]
    if not _is_exactly(value, wanted):
        raise invalid(f"`{place or 'arguments'}` must be {in_words}.", f"Send it as {in_words}.", argument=place)
    if isinstance(value, list):
        return [read_value(schema["items"], item, f"{place}[{index}]") for index, item in enumerate(value)]
    if isinstance(value, dict):
        return _read_fields(schema, value, f"{place}." if place else "")
    if value not in schema.get("enum", [value]):
        message, supported = f"`{place}` cannot be {value[:80]!r}.", schema["enum"]
        raise invalid(message, f"Use one of: {', '.join(supported)}.", argument=place, supported=supported)
    if value < schema.get("minimum", value):
        raise invalid(f"`{place}` is too small.", f"Send {schema['minimum']} or more.", argument=place)
    return value


def _is_exactly(value: Any, wanted: type) -> bool:
    """To `isinstance`, true is an integer."""
    return type(value) is wanted


def _decoded(schema: Json, given: str) -> Any:
    try:
        value = json.loads(given)
    except (ValueError, RecursionError):
        value = given
    is_one_of_many = schema.get("items", {}).get("type") == "string" and not given.lstrip().startswith("[")
    return [given] if is_one_of_many else value


def _read_fields(schema: Json, value: Json, place: str) -> Json:
    known = schema["properties"]
    # Strict function calling makes a model send every field, and null for those that it means to leave out.
    given = {name: item for name, item in value.items() if item is not None}
    usage = f"The fields are: {', '.join(known)}."
    # Within an operation or a plan, the server knows more fields than a short schema shows, and refuses the rest.
    if (unknown := given.keys() - known.keys()) and schema.get("additionalProperties") is False:
        raise invalid(f"There is no argument `{min(unknown)[:80]}`.", usage, supported=list(known))
    for name in schema.get("required", ()):
        if name not in given:
            raise invalid(f"`{place}{name}` is missing.", f"Add it. {usage}", argument=place + name)
    return {
        name: read_value(known[name], item, place + name) if name in known else item for name, item in given.items()
    }
