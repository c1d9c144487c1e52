import json
import subprocess
import tomllib

import pytest

from tests.support.api import Api, Change, create
from tests.support.checkouts import git, write


@pytest.fixture
def made(project):
    return project({"a.txt": "one\n"}, tested=False)


def connect(server, *arguments, **options):
    done = server.cli("connect", *arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_printed_set_up_has_a_token_for_that_agent_and_repository_alone(made, project, server, lead, agent):
    project({"b.txt": ""}, tested=False)
    printed = server.cli("connect", "claude-code", cwd=made.root).stdout
    entry = json.loads(printed.split("==> .mcp.json")[1].split("==>")[0])["mcpServers"]["patchdiff"]
    own = Api(entry["env"]["PATCHDIFF_URL"], entry["env"]["PATCHDIFF_TOKEN"])
    assert own.get("/account") == {"name": "claude", "is_agent": True}
    assert [one["name"] for one in own.get("/repos")["results"]] == [made.name]
    assert entry["args"] == ["mcp", "--repo", made.name]
    assert git(made.root, "status", "--porcelain", "--ignored") == b""

    by_lead = connect(server, "codex", "--http", "--repo", made.name, env={"PATCHDIFF_TOKEN": lead.token})
    entry = tomllib.loads(by_lead["files"][".codex/config.toml"])["mcp_servers"]["patchdiff"]
    assert entry["url"] == f"{server.url}/mcp?repo={made.name}"
    assert lead.token not in json.dumps(by_lead)
    token = entry["http_headers"]["Authorization"].removeprefix("Bearer ")
    assert Api(server.url, token).get("/account") == {"name": "lead-codex", "is_agent": True}

    as_agent = {"cwd": made.root, "env": {"PATCHDIFF_TOKEN": agent.token}}
    assert connect(server, **as_agent)["token"] == agent.token
    assert "role_required" in server.cli("connect", "--name", "another", **as_agent).stderr


def test_the_instructions_fit_the_profile_and_an_unknown_one_is_refused(made, server, lead):
    options = {"cwd": made.root, "env": {"PATCHDIFF_TOKEN": lead.token}}
    told = connect(server, "--profile", "workspace", **options)["files"]["PATCHDIFF.md"]
    assert "sync_workspace" in told and "plan" not in told
    refused = server.cli("connect", "--write", "--profile", "workspaces", **options)
    assert (refused.returncode, "observed_workspace" in refused.stderr) == (2, True)
    assert not (made.root / "patchdiff.mcp.json").exists()


def test_writing_keeps_the_owners_settings_and_puts_no_token_in_the_checkout(made, server, lead):
    own = {"mcpServers": {"other": {"command": "other"}}}
    write(made.root, {".cursor/mcp.json": "\ufeff" + json.dumps(own), ".codex/config.toml": '# Mine\r\nmodel = "m"'})
    options = {"cwd": made.root, "env": {"PATCHDIFF_TOKEN": lead.token}}
    cursor, codex, again = (connect(server, kind, "--write", **options) for kind in ("cursor", "codex", "codex"))
    assert again == codex
    servers = json.loads((made.root / ".cursor/mcp.json").read_text())["mcpServers"]
    assert servers["other"] == {"command": "other"}
    toml = (made.root / ".codex/config.toml").read_bytes().decode()
    assert toml.startswith('# Mine\r\nmodel = "m"\r\n') and toml.count("\n") == toml.count("\r\n")
    assert (made.root / ".cursor/rules/patchdiff.mdc").read_text().startswith("---\n")
    assert not any(one["token"] in text for one in (cursor, codex) for text in one["files"].values())
    assert git(made.root, "status", "--porcelain") == b""

    patch = b"--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-one\n+two\n"
    for entry, name in ((servers["patchdiff"], "cursor"), (tomllib.loads(toml)["mcp_servers"]["patchdiff"], "codex")):
        # As an agent starts it: with the settings' variables, and without PATCHDIFF_HOME.
        command = [entry["command"], "submit", "--title=Work", f"--repo={made.name}", "--json"]
        done = subprocess.run(command, input=patch, env={"PATH": "/usr/bin", **entry["env"]}, capture_output=True)
        assert json.loads(done.stdout)["author"] == f"lead-{name}"

    write(made.root, {".mcp.json": "{ // mine\n}"})
    refused = server.cli("connect", "claude", "--write", **options)
    assert (refused.returncode, "without --write" in refused.stderr) == (5, True)
    assert (made.root / ".mcp.json").read_text() == "{ // mine\n}"


def test_an_agent_in_its_worktree_needs_only_the_command_line(project, server, agent, reviewer, tmp_path):
    made = project({"n.py": "N = 1\n", "test_n.py": "from n import N\n\n\ndef test_n():\n    assert N > 0\n"})
    worktree = tmp_path / "my work"
    assert "registered checkout" in server.cli("connect", "--worktree", ".", cwd=made.root).stderr
    connect(server, "claude", "--worktree", worktree, cwd=made.root)
    assert "submit --from-git" in (worktree / ".claude/rules/patchdiff.md").read_text()

    def run(*arguments, **options):
        done = server.cli(*arguments, cwd=worktree, **options)
        return done.returncode, done.stdout + done.stderr

    def as_reviewer(*arguments):
        return run(*arguments, env={"PATCHDIFF_TOKEN": reviewer.token})

    assert run("status")[0] == 5
    write(worktree, {"n.py": "N = 0\n"})
    sent = json.loads(run("submit", "--from-git", "--title", "Two\x1b[2J", "--requirement", "Count", "--json")[1])
    change = Change(reviewer, sent["id"])
    assert (sent["author"], [file["path"] for file in sent["files"]]) == ("my-work", ["n.py"])
    for code, said in (run("wait", change.id), run("status")):
        assert (code, "test_n.py::test_n" in said) == (1, True)

    change.by(agent).edit(create("x.txt", ""))
    assert run("status")[0] == 3
    write(worktree, {"n.py": "N = 2\n"})
    run("submit", "--from-git", "--change", change.id)
    assert run("status", "--wait")[0] == 0
    git(made.root, "apply", "--check", stdin=run("diff")[1].encode())
    assert run("list")[1].split() == [str(change.id), "in_review", made.name, "my-work", "Two\\x1b[2J"]

    thread = change.post("/threads", path="n.py", line=1, body="Why two?")["id"]
    question = json.loads(run("ask", change.id, "Is three better?", "--json")[1])["id"]
    assert run("reply", change.id, thread, "It is even.")[0] == 0
    shown = run("show")[1]
    assert all(part in shown for part in ("Count", "modified n.py", "three better", "> N = 2", "It is even."))

    assert as_reviewer("answer", change.id, question, "No.")[0] == 0
    reviewer.send("PUT", f"{change.path}/threads/{thread}/resolution", {"resolved": True})
    assert "latest revision is 2" in as_reviewer("review", change.id, "approve", "--revision", 1)[1]
    assert "role_required" in run("review", change.id, "approve", "--revision", 2)[1]
    assert as_reviewer("review", change.id, "approve", "--revision", 2) == (0, f"Change {change.id}: approved\n")
    assert as_reviewer("list", "--mine")[1] == "There are no such changes.\n"
    assert (run("abandon", change.id)[0], run("status")[0]) == (0, 1)
    assert (run("list")[1], "abandoned" in run("list", "--all")[1]) == ("There are no such changes.\n", True)
