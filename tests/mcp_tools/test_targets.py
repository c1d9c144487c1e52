"""The tools that work by `target_file_id`, through the official clients."""

import json
import subprocess
from pathlib import Path

from tests.support.api import Change
from tests.support.checkouts import CALCULATOR
from tests.support.mcp import over_http, over_stdio
from tests.verify.tools import NODE_MODULES


def guard(target):
    return {"target_file_id": target["target_file_id"], "expected_target_version": target["version"]}


def test_from_import_to_publication_over_stdio(server, project, agent, reviewer):
    made = project(CALCULATOR)
    project({"other.txt": "So that the folder must tell the repository"})
    with over_stdio(server, agent, "--profile", "observed_workspace", cwd=made.root) as tools:
        assert len(tools.listed()) == 7
        assert tools.client.server_capabilities.patchdiff["profile"] == "observed_workspace"
        target = tools.initialize_target(filename=str(made.root / "calc.py"), from_workspace=True)
        id = target["target_file_id"]
        part = tools.read_target(target_file_id=id, length=10)
        rest = tools.read_target(target_file_id=id, start=part["next_start"])
        assert part["truncated"] and part["text"] + rest["text"] == CALCULATOR["calc.py"] and rest["next_start"] is None
        found = tools.find_occurrences(target_file_id=id, text="return", max_results=1)
        assert (found["total"], found["next_occurrence"]) == (2, 2)
        assert [one["symbol_name"] for one in tools.list_scopes(target_file_id=id, query="hal")["scopes"]] == ["half"]

        seen = tools.observe_scopes(target_file_id=id, selections=json.dumps([{"symbol_name": "half"}]))
        [scope] = seen["scopes"]
        at = scope["text"].index("//")
        span = {"op": "span", "start": at, "end": at + 2, "expected_text": "//", "replace": "/"}
        bundle = {
            "snapshot": guard(target) | {"observation_bundle_id": seen["observation_bundle_id"]},
            "intent": "Halve exactly",
            "client_request_id": "one",
            "groups": [{"observation_id": scope["observation_id"], "operations": [span]}],
        }
        done, again = tools.commit_bundle(**bundle), tools.commit_bundle(**bundle)
        assert (done["status"], done["version"], done["deduplicated"]) == ("accepted", 1, False)
        assert again == done | {"deduplicated": True}

        assert tools.rejected("save", **guard(target))["code"] == "target_version_mismatch"
        assert [tools.save(**guard(done))["deduplicated"] for _ in range(2)] == [False, True]
        change = Change(reviewer, target["change"])
        assert (change.state, change.get()["title"]) == ("draft", "Halve exactly")
        saved = tools.save(**guard(done), sync_workspace=True)
        assert (saved["status"], saved["url"]) == ("pending_review", f"{server.url}/changes/{change.id}")
        assert "`save` again" in saved["next_action"]
        assert change.verdict()["tests"]["fixed"] == ["test_calc.py::test_half"]
        assert (made.root / "calc.py").read_text() == CALCULATOR["calc.py"]

        change.review()
        assert tools.save(target_file_id=id, sync_workspace=True)["status"] == "approved"
        change.post("/publish")
        assert tools.save(target_file_id=id, sync_workspace=True)["status"] == "published"
        assert "n / 2" in (made.root / "calc.py").read_text()
        assert tools.initialize_target(filename="calc.py")["change"] > change.id


def test_each_format_over_http(project, agent):
    made = project({"a.json": '{"size": 1}\r\n', "b.py": "x = 1\n"}, tested=False)
    with over_http(agent, profile="full", repo=made.name) as tools:
        a, b = (tools.initialize_target(filename=name, from_workspace=True) for name in ("a.json", "b.py"))
        new = {"filename": "c.json", "content": "null", "client_request_id": "c"}
        c, again = tools.initialize_target(**new), tools.initialize_target(**new)
        assert a["change"] == b["change"] == c["change"] and again["deduplicated"] and not c["deduplicated"]
        assert tools.read_target(target_file_id=c["target_file_id"])["text"] == "null"
        assert tools.rejected("initialize_target", filename="b.py", content="y = 2\n")["code"] == "path_exists"
        assert tools.rejected("read_target", target_file_id="b.py")["code"] == "target_not_found"

        broken = {"format": "patchdiff-tx/3", "replacement": "{", **guard(a)}
        assert tools.preview(**broken, verification_hooks=["json"])["validity"] == {"semantic": "invalid"}
        assert tools.preview(**broken, verify_syntax=False)["validity"] == {"semantic": "unknown"}
        edits = [{"match": '{"size": 1}', "replace": '{"size": 2}'}]
        seen = tools.preview(format="patchdiff-tx/1", edits=edits, verify_syntax=True, **guard(a))
        assert (seen["validity"]["semantic"], seen["version"]) == ("valid", 0)
        unknown = tools.rejected("preview", **broken | {"format": "patchdiff-tx/9"})
        assert unknown["details"]["supported"] == ["patchdiff-tx/1", "patchdiff-tx/2", "patchdiff-tx/3"]

        unguarded = tools.call("submit_edits", target_file_id=a["target_file_id"], intent="Grow", edits=edits)
        assert (unguarded["error"]["code"], unguarded["deduplicated"]) == ("guard_missing", False)
        a = tools.submit_edits(**guard(a), intent="Grow", edits=edits, parent_pdcp_log_id=unguarded["pdcp_log_id"])
        assert a["current_hash"] == seen["proposed_hash"]
        operations = [{"start": 4, "end": 5, "expected_text": "1", "replace": "2"}, {"match": "x", "replace": "y"}]
        b = tools.submit_operations(**guard(b), intent="Rename", operations=operations)
        hashed = {"target_file_id": c["target_file_id"], "expected_current_hash": c["current_hash"]}
        c = tools.submit_replacement(**hashed, intent="A list", replacement="[1]")

        both = [guard(one) | {"edits": [{"match": "2", "replace": "3"}]} for one in (a, b)]
        stale = [both[0], both[1] | {"expected_target_version": 0}]
        assert tools.rejected("commit_multi_target", intent="Both", targets=stale)["code"] == "target_version_mismatch"
        assert [one["version"] for one in tools.commit_multi_target(intent="Both", targets=both)["targets"]] == [2, 2]
        change = Change(agent, a["change"])
        contents = [change.get("/raw", path=path) for path in ("a.json", "b.py", "c.json")]
        assert contents == [b'{"size": 3}\r\n', b"y = 3\n", b"[1]"]
        replayed = tools.replay(target_file_id=b["target_file_id"])
        assert (replayed["text"], replayed["verified"], replayed["version"]) == ("y = 3\n", True, 2)

        elsewhere = tools.initialize_target(filename="b.py", change=agent.open(made.name).id)
        mixed = [both[0], guard(elsewhere) | {"edits": edits}]
        assert "one change" in tools.rejected("commit_multi_target", intent="Both", targets=mixed)["message"]
        assert tools.abandon(change=change.id)["state"] == "abandoned"


def test_save_tells_of_a_failure_and_publishes_where_policy_allows(project, agent):
    made = project(CALCULATOR, auto_publish="workspace", proof=True, mutants=1)
    with over_http(agent, "legacy", profile="workspace", repo=made.name) as tools:
        target = tools.initialize_target(filename="calc.py", from_workspace=True)
        target = tools.submit_edits(
            **guard(target), intent="Halve exactly", edits=[{"match": "//", "replace": "/ z *"}]
        )
        failed = tools.save(**guard(target), sync_workspace=True)
        assert failed["status"] == "needs_work" and failed["verification"]["findings"][0]["code"] == "undefined_name"
        target = tools.submit_edits(**guard(target), intent="No z", edits=[{"match": " z *", "replace": ""}])
        claim = {"id": "C1", "claim": "Halves are exact", "tests": ["test_calc.py::test_half"]}
        plan = {"capabilities": [claim], "actions": [{"path": "calc.py", "capability": "C1"}]}
        agent.send("PUT", f"/changes/{target['change']}/plan", plan)
        for _ in range(4):
            if (saved := tools.save(**guard(target), sync_workspace=True))["state"] != "verifying":
                break
        assert saved["status"] == "published", saved
        assert "n / 2" in (made.root / "calc.py").read_text()


def test_the_typescript_client_from_import_to_publication(server, project, agent, reviewer):
    made = project(CALCULATOR)
    script = Path(__file__).with_name("typescript_client.cjs")
    arguments = [f"{server.url}/mcp?profile=workspace&repo={made.name}", agent.token]
    env = server.environment | {"NODE_PATH": str(NODE_MODULES)}
    done = subprocess.run(["node", script, *arguments], env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    told = json.loads(done.stdout)
    assert len(told["tools"]) == 5 and len(told["capability"]["transaction_formats"]) == 3
    assert told["saved"]["status"] == "pending_review"
    change = Change(reviewer, told["saved"]["change"])
    change.accept()
    change.post("/publish")
    assert "n / 2" in (made.root / "calc.py").read_text()
