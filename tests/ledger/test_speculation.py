"""Preview, manifests, undo, layers and observed scopes, over REST."""

import uuid

import pytest

from patchdiff.canonical import sha256_of
from patchdiff.ledger.models import Blob
from tests.support.api import create, delete, match, modify, refusal, rename
from tests.support.checkouts import commit, contents, git, write

CODE = "def first():\n    return 1\n\n\ndef second():\n    return 1\n"
LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def made(project):
    return project(
        {"m.py": CODE, "lines.txt": LINES, "wide.txt": "é\r\n".encode("utf-16"), "d/x": b"\0\1"}, tested=False
    )


@pytest.fixture
def change(made, agent):
    return agent.open(made.name)


def test_a_preview_writes_nothing(change):
    trail = change.get("/trail")
    seen = change.edit(create("previewed.json", '{"only": previewed}'), preview=True, client_request_id="k")
    assert seen["validity"] == {"semantic": "invalid"}
    assert '+{"only": previewed}' in seen["diff"]
    assert change.edit(match("m.py", "first", "one"), preview=True)["validity"] == {"semantic": "valid"}
    assert change.edit(create("a.unknown", "?"), preview=True)["validity"] == {"semantic": "unknown"}
    assert "pdcp_log_id" not in refusal(change.edit, delete("absent"), preview=True).details
    assert (change.get("/trail"), change.get("/transactions")["total"], change.get()["files"]) == (trail, 0, [])
    assert not Blob.objects.filter(pk=seen["files"][0]["sha256"]).exists()
    assert change.edit(create("previewed.json", '{"only": previewed}'), client_request_id="k")["files"] == seen["files"]


@pytest.mark.parametrize("field", [{"preveiw": True}, {"expected_target_version": 0}, {"hooks": []}, {"\udc80\0": 1}])
def test_a_field_that_would_be_ignored_is_refused(change, field):
    assert refusal(change.edit, create("x", "x"), **field).code == "request_malformed"
    assert change.get()["files"] == []


def test_a_manifest_must_be_the_ledgers_state(change):
    change.edit(create("new", "n"), rename("d/x", "y"), delete("wide.txt"))
    true = {"new": sha256_of(b"n"), "d/x": None, "y": sha256_of(b"\0\1"), "wide.txt": None}
    refused = refusal(change.post, "/submit", manifest={"new": "0" * 64, "y": true["y"], "d/x": None, "m.py": None})
    assert (refused.status, refused.code, change.state) == (409, "manifest_mismatch", "draft")
    problems = {each["path"]: each["problem"] for each in refused.details["differences"]}
    assert problems == {"new": "differs", "wide.txt": "not_listed", "m.py": "not_changed"}
    assert refusal(change.post, "/submit", manfest={}).code == "request_malformed"
    assert change.post("/submit", manifest=true)["revision"]["number"] == 1


def test_base_commit_pins_the_tree(made, change):
    old = change.get()["base_commit"]
    edited = change.edit(create("x", "x"), base_commit=old)["pdcp_log_id"]
    write(made.root, {"lines.txt": "upstream\n"})
    new = commit(made.root)
    assert refusal(change.edit, create("y", "y"), base_commit=new).code == "base_mismatch"
    change.edit(create("y", "y"), base_commit=new, reset=True)
    assert change.get("/raw", path="lines.txt") == b"upstream\n"
    assert change.get("/replay", path="x", version=1)["text"] == "x"
    assert refusal(change.post, f"/transactions/{edited}/undo").code == "undo_unavailable"


def test_undo_is_a_new_transaction_that_spares_later_edits(change):
    operations = [
        match("lines.txt", "line 0\n", "top\n"),
        modify("wide.txt", "ü\n", executable=True),
        rename("d/x", "d2"),
        create("empty", ""),
    ]
    first = change.edit(*operations)["pdcp_log_id"]
    later = change.edit(match("lines.txt", "line 19", "bottom", 1))["pdcp_log_id"]
    undo = change.post(f"/transactions/{first}/undo")["pdcp_log_id"]
    assert [file["path"] for file in change.get()["files"]] == ["lines.txt"]
    assert change.get("/file", path="lines.txt")["text"] == LINES.replace("line 19", "bottom")
    assert change.get(f"/transactions/{undo}")["undoes"] == first
    change.edit(match("lines.txt", "bottom", "in the way", 3))
    assert refusal(change.post, f"/transactions/{later}/undo").details["pdcp_log_id"]
    change.post(f"/transactions/{undo}/undo")
    assert change.get("/raw", path="wide.txt") == "ü\r\n".encode("utf-16")


def test_layers_are_ordered_and_their_diffs_stack(made, change):
    assert refusal(change.post, "/checkpoints", layer="Nothing").code == "layer_empty"
    change.edit(create("a", "1\n"))
    change.post("/checkpoints")
    change.edit(create("b", "1\n"))
    assert change.post("/checkpoints", layer="Model") == change.post("/checkpoints", layer="Model")
    change.edit(modify("a", "2\n", 1))
    assert refusal(change.post, "/checkpoints", layer="Model").code == "layer_exists"
    change.post("/checkpoints", layer="Tests")
    layers = change.get("/layers")["results"]
    assert [(layer["name"], layer["paths"]) for layer in layers] == [("Model", ["a", "b"]), ("Tests", ["a"])]
    assert [change.get("/transactions", layer=name)["total"] for name in ("Model", "Tests")] == [2, 1]
    for layer in layers:
        git(made.root, "apply", stdin=change.get("/diff", layer=layer["name"]))
    assert contents(made.root)["a"][0] == b"2\n"


def test_a_target_is_reached_by_its_id_before_any_edit(made, change, agent, project, client_for):
    id = change.get("/file", path="m.py")["target_file_id"]
    assert (agent.get(f"/targets/{id}")["change"], agent.get(f"/targets/{id}")["path"]) == (change.id, "m.py")
    assert change.get("/occurrences", target_file_id=id, text="return 1")["total"] == 2
    assert refusal(agent.open(made.name).get, "/raw", target_file_id=id).code == "target_not_found"
    assert refusal(agent.get, f"/targets/{uuid.uuid4()}").code == "target_not_found"
    stranger = client_for("stranger", "agent", project({}, tested=False).repository)
    assert refusal(stranger.get, f"/targets/{id}").code == "target_not_found"


def test_a_bundle_edits_only_what_was_observed(change):
    seen = change.post("/observations", path="m.py", selections=[{"symbol_name": "second"}])
    snapshot = {"observation_bundle_id": seen["observation_bundle_id"], "target_file_id": seen["target_file_id"]}

    def bundle(old, new, key, **guards):
        edit = {"op": "match", "match": old, "replace": new}
        groups = [{"observation_id": seen["scopes"][0]["observation_id"], "operations": [edit]}]
        return change.post("/bundles", intent="Edit", snapshot=snapshot | guards, groups=groups, client_request_id=key)

    assert refusal(bundle, "first", "one", "outside").details["pdcp_log_id"]
    assert refusal(bundle, "1", "2", "other", expected_target_version=1).code == "observation_mismatch"
    assert refusal(bundle, "1", "2", "misspelt", expected_version=0).code == "request_malformed"
    bundle("return 1", "return 2", "good", expected_target_version=0)
    assert bundle("return 1", "return 2", "good", expected_target_version=0)["deduplicated"]
    assert refusal(bundle, "return 1", "return 3", "stale").code == "target_version_mismatch"
    assert change.get("/replay", path="m.py")["text"] == CODE[:-2] + "2\n"
