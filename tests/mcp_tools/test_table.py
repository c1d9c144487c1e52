import json

import jsonschema_rs
import pytest

from patchdiff.client.tools import replies
from patchdiff.client.tools.arguments import read_value
from patchdiff.client.tools.table import INSTRUCTIONS, PROFILES, TOOLS
from patchdiff.errors import Refusal
from patchdiff.receipts import estimate_tokens


def names(profile):
    return {tool.name.removeprefix("patchdiff_") for tool in PROFILES[profile]}


def test_the_profiles_are_those_of_the_contract():
    observed = {"read_target", "find_occurrences", "list_scopes", "observe_scopes", "commit_bundle"}
    assert names("observed_v2") == observed
    assert names("observed_workspace") == observed | {"initialize_target", "save"}
    assert names("workspace") == {"initialize_target", "read_target", "find_occurrences", "submit_edits", "save"}
    assert all(names(profile) <= names("full") for profile in PROFILES)
    assert INSTRUCTIONS.keys() == PROFILES.keys()


def test_the_agent_profile_is_small():
    listed = [{"name": t.name, "description": t.description, "inputSchema": t.schema} for t in PROFILES["agent"]]
    assert len(listed) <= 12
    assert estimate_tokens(json.dumps(listed, separators=(",", ":"), ensure_ascii=False)) < 4000


def test_every_schema_is_a_plain_object():
    for tool in TOOLS.values():
        jsonschema_rs.meta.validate(tool.schema)
        assert tool.schema["type"] == "object"
        assert not any(f'"{word}"' in json.dumps(tool.schema) for word in ("anyOf", "oneOf", "allOf", "$ref"))


def test_only_the_schema_decides_what_is_decoded():
    operations = [{"match": "null", "replace": '{"size": 1}', "occurrence_index": "2", "symbol": None}]
    given = {"intent": "[1]", "operations": json.dumps(operations), "preview": "true", "patch": None, "change": 3.0}
    assert read_value(TOOLS["patchdiff_edit"].schema, given) == {
        "intent": "[1]",
        "operations": [{"match": "null", "replace": '{"size": 1}', "occurrence_index": 2}],
        "preview": True,
        "change": 3,
    }
    assert read_value(TOOLS["patchdiff_test"].schema, {"tests": "test_a.py"}) == {"tests": ["test_a.py"]}


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"operations": '[{"match": '}, "`operations` must be a list"),
        ({"operations": [{"text": {"size": 1}}]}, "`operations[0].text` must be a string"),
        ({"operations": [{"op": "sed"}]}, "replace_symbol"),
        ({"change": True}, "must be an integer"),
        ({"change": 0}, "1 or more"),
        ({"previw": True}, "preview"),
        ({"resolutions": [{}]}, "`resolutions[0].path` is missing"),
    ],
)
def test_a_wrong_argument_is_named(given, said):
    with pytest.raises(Refusal) as refused:
        read_value(TOOLS["patchdiff_edit"].schema, given)
    assert said in refused.value.as_text()


def test_a_page_of_rows_says_how_to_get_the_rest():
    rows = ["x" * 9000] * 5
    first = replies.page("rows", rows, str, 0, "offset={}")
    assert (len(first["rows"]), first["more_rows"]) == (3, "2 more: offset=3")
    assert replies.page("rows", rows, str, 3, "offset={}") == {"rows": rows[3:]}
