import json

import httpx
import pytest

from review.references import breaks
from review.references.documents import BREAKS, DOCS, broken_promises, documents
from tests.support.api import SCHEMA


@pytest.fixture(scope="module")
def current():
    return documents()


def test_nothing_that_the_committed_schemas_promise_is_broken(current):
    assert all((DOCS / name).exists() for name in BREAKS)
    assert broken_promises(current) == []


def test_the_generated_references_are_current(current):
    stale = [name for name, text in current.items() if (DOCS / name).read_text() != text]
    assert stale == [], "Run: .venv/bin/python manage.py references"


def test_the_server_has_the_schema_that_the_tests_hold_its_answers_against(server):
    for query in ("?version=2&lang=de", ""):
        assert httpx.get(f"{server.url}/api/v1/schema{query}", trust_env=False, timeout=60).json() == SCHEMA


def changed(name, place, value):
    """What breaks when the committed schema has `value` at `place`; None removes it."""
    old, new = (json.loads((DOCS / "schemas" / name).read_text()) for _ in range(2))
    *way, last = place.split(" > ")
    inner = new
    for step in way:
        inner = inner[step]
    if value is None:
        del inner[last]
    else:
        inner[last] = value
    return list(BREAKS[f"schemas/{name}"](old, new))


SHAPES = "components > schemas > "


@pytest.mark.parametrize(
    ("name", "place", "value", "said"),
    [
        ("openapi.json", "paths > /api/v1/changes/{id}/submit", None, "submit: it is gone"),
        ("openapi.json", "paths > /api/v1/changes/{id}/submit > post > responses > 202", None, "no longer answers"),
        ("openapi.json", "paths > /api/v1/changes > get > parameters", [], "query.limit: it is gone"),
        ("openapi.json", SHAPES + "NewChange > required", ["title", "plan"], "plan: it is newly required"),
        ("openapi.json", SHAPES + "NewChange > properties > title > maxLength", 5, "maxLength is tighter"),
        ("openapi.json", SHAPES + "NewChange > properties > title > type", "integer", "title: its type"),
        ("openapi.json", SHAPES + "NewReview > properties > verdict > enum", ["approve"], "fewer values"),
        ("openapi.json", SHAPES + "NewTransaction > properties > reset > default", True, "default changed"),
        ("openapi.json", SHAPES + "Revision > properties > digest", None, "revision.digest: it is gone"),
        ("openapi.json", SHAPES + "ChangedFile > required", [], "files.*.path: it may now be absent"),
        ("openapi.json", SHAPES + "Change > properties > url > type", ["string", "null"], "url: its type"),
        ("mcp.json", "tools > patchdiff_save", None, "patchdiff_save: it is gone"),
        ("mcp.json", "tools > patchdiff_read_target > inputSchema > required", ["start"], "newly required"),
        ("mcp.json", "profiles > workspace", [], "has left it"),
        ("commands.json", "submit > properties > --wait", None, "--wait: it is gone"),
        ("commands.json", "token create > properties > --role > enum", ["lead"], "fewer values"),
    ],
)
def test_each_kind_of_break_is_found(name, place, value, said):
    assert any(said in found for found in changed(name, place, value))


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("paths > /api/v1/more", {"get": {}}),
        (SHAPES + "NewChange > properties > more", {"type": "string"}),
        (SHAPES + "NewChange > properties > title > maxLength", None),
        (SHAPES + "NewChange > required", []),
        (SHAPES + "Change > properties > base_commit > type", "string"),
    ],
)
def test_additions_break_nothing(place, value):
    assert changed("openapi.json", place, value) == []


def test_a_choice_between_a_shape_and_null_is_read_as_that_shape():
    named = {"Inner": {"type": "object", "properties": {"a": {}}}}
    whole = breaks.flattened({"oneOf": [{"$ref": "#/Inner"}, {"type": "null"}]}, named)
    assert (whole["type"], whole["properties"]) == ({"object", "null"}, {"a": {}})
