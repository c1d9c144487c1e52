"""What a tool is, and the words in which its arguments are declared."""

from collections.abc import Callable
from typing import Any, NamedTuple

Json = dict[str, Any]
PREFIX = "patchdiff_"


class Tool(NamedTuple):
    name: str
    description: str
    schema: Json
    # Takes the session, then the arguments by name.
    function: Callable[..., Json]
    read_only: bool


def tool(
    description: str, required: str = "", /, *, read_only: bool | Json = False, **properties: Json
) -> Callable[[Callable[..., Json]], Tool]:
    """Make a tool of a function, under its name. `required` lists arguments, parted by spaces."""

    def declare(function: Callable[..., Json]) -> Tool:
        schema = record(required, **properties) | {"additionalProperties": False}
        return Tool(PREFIX + function.__name__, " ".join(description.split()), schema, function, bool(read_only))

    return declare


def _typed(kind: str, description: str, **rest: Any) -> Json:
    return {"type": kind, **({"description": description} if description else {}), **rest}


def text(description: str = "") -> Json:
    return _typed("string", description)


def choice(*values: str, description: str = "") -> Json:
    return _typed("string", description, enum=list(values))


def integer(description: str = "", **bounds: int) -> Json:
    return _typed("integer", description, **bounds)


def flag(description: str = "") -> Json:
    return _typed("boolean", description)


def many(items: Json, description: str = "") -> Json:
    return _typed("array", description, items=items)


def record(required: str = "", /, **properties: Json) -> Json:
    return {"type": "object", "properties": properties} | ({"required": required.split()} if required else {})
