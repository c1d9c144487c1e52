"""How a new schema would break a program that was written against an old one. Additions break nothing."""

from collections.abc import Iterator
from typing import Any, NamedTuple

Json = dict[str, Any]
UPPER_BOUNDS = ("maximum", "maxLength", "maxItems")
LOWER_BOUNDS = ("minimum", "minLength", "minItems")


class Shapes(NamedTuple):
    """The named shapes that `$ref` points at, before and after."""

    old: Json
    new: Json


def flattened(shape: Json, named: Json) -> Json:
    """Without `$ref`, and with `type` as a set. A choice between shapes becomes one shape with all their parts."""
    if "$ref" in shape:
        return flattened(named[shape["$ref"].rpartition("/")[2]], named)
    kinds = shape.get("type", [])
    whole = shape | {"type": {kinds} if isinstance(kinds, str) else set(kinds)}
    for part in (one for key in ("allOf", "oneOf", "anyOf") for one in shape.get(key, ())):
        part = flattened(part, named)
        whole = part | whole | {"type": whole["type"] | part["type"]}
    return whole


def _shape_breaks(old: Json, new: Json, place: str, shapes: Shapes, *, is_sent: bool, depth: int = 0) -> Iterator[str]:
    old, new = flattened(old, shapes.old), flattened(new, shapes.new)
    # What a caller sends may only widen, and what it is told may only narrow. No type means any.
    narrow, wide = (old["type"], new["type"]) if is_sent else (new["type"], old["type"])
    if wide and not (narrow and narrow <= wide | ({"integer"} if "number" in wide else set())):
        yield f"{place}: its type was {sorted(old['type'])}, and is {sorted(new['type'])}"
    was_required, is_required = set(old.get("required", ())), set(new.get("required", ()))
    if is_sent:
        yield from (f"{place}.{name}: it is newly required" for name in sorted(is_required - was_required))
        yield from _tightened(old, new, place)
    else:
        optional = (was_required - is_required) & new.get("properties", {}).keys()
        yield from (f"{place}.{name}: it may now be absent" for name in sorted(optional))
    inner = [(name, one, new.get("properties", {}).get(name)) for name, one in old.get("properties", {}).items()]
    inner += [("*", old[key], new.get(key, {})) for key in ("items", "additionalProperties") if old.get(key)]
    # A shape that holds itself has shown all that it has long before this depth.
    for name, before, after in inner if depth < 12 else ():
        if after is None:
            yield f"{place}.{name}: it is gone"
        elif isinstance(before, dict) and isinstance(after, dict):
            yield from _shape_breaks(before, after, f"{place}.{name}", shapes, is_sent=is_sent, depth=depth + 1)


def _tightened(old: Json, new: Json, place: str) -> Iterator[str]:
    if "enum" in new and any(value not in new["enum"] for value in old.get("enum", [object()])):
        yield f"{place}: it takes fewer values"
    for bound in (*UPPER_BOUNDS, *LOWER_BOUNDS):
        sign = 1 if bound in UPPER_BOUNDS else -1
        if bound in new and (bound not in old or sign * new[bound] < sign * old[bound]):
            yield f"{place}: its {bound} is tighter"
    if "default" in old and old["default"] != new.get("default"):
        yield f"{place}: its default changed"


def query_of(call: Json) -> Json:
    query = [one for one in call.get("parameters", ()) if one["in"] == "query"]
    return {
        "properties": {one["name"]: one["schema"] | {"description": one.get("description", "")} for one in query},
        "required": [one["name"] for one in query if one.get("required")],
    }


def body_of(call: Json) -> Json:
    return dict(call.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {}))


def api_breaks(old: Json, new: Json) -> Iterator[str]:
    shapes = Shapes(old["components"]["schemas"], new["components"]["schemas"])
    for path, calls in old["paths"].items():
        for method, before in calls.items():
            place = f"{method.upper()} {path}"
            if (after := new["paths"].get(path, {}).get(method)) is None:
                yield f"{place}: it is gone"
                continue
            yield from _shape_breaks(query_of(before), query_of(after), f"{place} query", shapes, is_sent=True)
            yield from _shape_breaks(body_of(before), body_of(after), f"{place} body", shapes, is_sent=True)
            for status, answer in before["responses"].items():
                now = after["responses"].get(status, {}).get("content", {})
                for media, content in answer.get("content", {}).items():
                    if media not in now:
                        yield f"{place}: it no longer answers {status} with {media}"
                        continue
                    told = content["schema"], now[media]["schema"]
                    yield from _shape_breaks(*told, f"{place} {status}", shapes, is_sent=False)


def tool_breaks(old: Json, new: Json) -> Iterator[str]:
    for profile, names in old["profiles"].items():
        yield from (f"{profile}: {name} has left it" for name in names if name not in new["profiles"].get(profile, ()))
    for offer in ("transaction_formats", "features"):
        yield from (f"{name}: it is no longer offered" for name in old[offer] if name not in new[offer])
    yield from command_breaks(*({name: one["inputSchema"] for name, one in of["tools"].items()} for of in (old, new)))


def command_breaks(old: Json, new: Json) -> Iterator[str]:
    for name, shape in old.items():
        if name not in new:
            yield f"{name}: it is gone"
        else:
            yield from _shape_breaks(shape, new[name], name, Shapes({}, {}), is_sent=True)
