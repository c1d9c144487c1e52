"""Values that break databases, encoders and parsers, in every field of the schema and of the pages."""

import json
import re
from pathlib import Path
from urllib.parse import quote, urlencode

from tests.bad_input.conftest import OUTWARD
from tests.support.api import SCHEMA, create
from tests.team.routes import calls
from tests.team.test_every_route import address, body_of

NUL, SURROGATE, HUGE = "a\0b", "a\ud800b", 10**30
DEEP = json.loads("[" * 900 + "]" * 900)
# More digits than Python turns into a number.
LONG = "9" * 5000
NUMBERED = ("line", "revision", "page", "offset", "before", "change", "since", "choice")
HOSTILE = {"string": [NUL, SURROGATE], "integer": [HUGE], "number": [HUGE]}
SOUND = {"string": "x", "integer": 1, "number": 1, "boolean": False}
REAL = {"path": "code.py", "symbol": "found", "q": "return", "operations": [create("more.py", "")], "wait": 0}


def resolved(schema, shape):
    shape = (shape.get("allOf") or shape.get("oneOf") or shape.get("anyOf") or [shape])[0]
    return resolved(schema, schema["components"]["schemas"][shape["$ref"].split("/")[-1]]) if "$ref" in shape else shape


def type_of(shape):
    kind = shape.get("type", "string" if "enum" in shape else None)
    return kind[0] if isinstance(kind, list) else kind


def sound(schema, shape):
    """The least value that the shape accepts."""
    shape = resolved(schema, shape)
    if type_of(shape) == "object":
        fields = shape.get("properties", {})
        needed = [name for name in fields if name in shape.get("required", ()) or name in ("path", "wait")]
        return {name: REAL[name] if name in REAL else sound(schema, fields[name]) for name in needed}
    if type_of(shape) == "array":
        return [sound(schema, shape.get("items", {}))]
    return shape["enum"][0] if "enum" in shape else SOUND.get(type_of(shape), "x")


def spoiled(schema, shape):
    """Sound values, each with one hostile part."""
    for choice in shape.get("oneOf") or [shape]:
        one = resolved(schema, choice)
        if "properties" in one:
            whole = sound(schema, one)
            for name, field in one["properties"].items():
                yield from (whole | {name: value} for value in spoiled(schema, field))
        elif type_of(one) == "array":
            yield from ([value] for value in spoiled(schema, one.get("items", {})))
        elif type_of(one) in ("object", None):
            yield from (NUL, {NUL: NUL}, {SURROGATE: SURROGATE}, {"x": HUGE}, {"x": DEEP})
        elif "enum" not in one:
            yield from HOSTILE.get(type_of(one), ())


def rest_calls(ground):
    for template, methods in SCHEMA["paths"].items():
        path = ground.path(template, None if re.search("{.*{", template) else ground.changes[1])
        for method, operation in ((method.upper(), operation) for method, operation in methods.items()):
            if OUTWARD.match(f"{method} {template}"):
                continue
            queried = [one for one in operation.get("parameters", ()) if one["in"] == "query"]
            # Any wait is valid, and would only pass time.
            queried = [one for one in queried if one["name"] != "wait"]
            fields = {one["name"]: one["schema"] for one in queried}
            query = {
                "type": "object",
                "properties": fields,
                "required": [q["name"] for q in queried if "required" in q],
            }
            for values in spoiled(SCHEMA, query):
                yield method, f"{path}?{urlencode(values, errors='surrogatepass')}", ""
            if shape := operation.get("requestBody", {}).get("content", {}).get("application/json"):
                for body in (DEEP, *spoiled(SCHEMA, shape["schema"])):
                    yield method, path, json.dumps(body)
            for parameter in re.findall(r"{\w+}", template):
                value = quote(NUL) if parameter == "{name}" else str(HUGE)
                yield method, ground.path(template.replace(parameter, value)), ""


def report(faults):
    assert not faults, "\n".join(f"{fault} <- {call}" for fault, call in faults.items())


def test_no_field_of_rest_breaks_the_server(ground):
    faults = {}
    for method, path, body in rest_calls(ground):
        if fault := ground.fault("lead", method, path, body)[0]:
            faults.setdefault(fault, f"{method} {path} {body:.200}")
    report(faults)


def names_read_by_pages():
    root = Path(__file__).parents[2]
    markup = "".join(path.read_text() for path in (root / "templates").rglob("*.html"))
    source = "".join(
        path.read_text() for part in ("patchdiff", "index", "review") for path in (root / part).rglob("*.py")
    )
    fields = re.findall(r'name="(\w+)"', markup) + re.findall(r'(?:GET|POST)(?:\.get\w*\(|\[)"(\w+)"', source)
    return sorted(set(fields) - {"csrfmiddlewaretoken"})


def test_no_field_of_a_page_breaks_the_server(ground):
    faults, names = {}, names_read_by_pages()
    assert ground.fault("lead", "GET", "/team") == (None, 200)
    for call in calls():
        if call.takes_token or OUTWARD.match(str(call)) or call.shape in ("sign-out", "sign-in"):
            continue
        path = address(call, ground.things)
        known = json.loads(body_of(call).replace("{name}", "anvil")) | {"path": "code.py", "symbol": "found"}
        for spoilt, value, kept in (
            (names, NUL, {}),
            (names, NUL, known),
            (names, HUGE, known),
            (NUMBERED, LONG, known),
        ):
            form = urlencode(dict.fromkeys(spoilt, value) | kept)
            sent = (f"{path}?{form}", "") if call.method == "GET" else (path, form)
            if fault := ground.fault("lead", call.method, *sent, "application/x-www-form-urlencoded")[0]:
                faults.setdefault(fault, f"{call} {value!r:.20}")
    report(faults)
