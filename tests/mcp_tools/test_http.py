"""The `/mcp` address itself: handshakes, tokens, connections and load."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS, LATEST_MODERN_VERSION

from review.changes.models import Connection
from tests.support.api import Change
from tests.support.checkouts import CALCULATOR
from tests.support.installation import eventually
from tests.support.mcp import over_http

FORMATS = ["patchdiff-tx/1", "patchdiff-tx/2", "patchdiff-tx/3"]


def rpc(api, method, params, query="", **headers):
    headers = {"Authorization": f"Bearer {api.token}", "Accept": "application/json, text/event-stream"} | headers
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return httpx.post(f"{api.url}/mcp?{query}", json=body, headers=headers, timeout=120, trust_env=False, verify=False)


def initialize(api, version="2025-06-18", query="", capabilities=None, **headers):
    params = {
        "protocolVersion": version,
        "capabilities": capabilities or {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    return rpc(api, "initialize", params, query, **headers)


def call(api, name, arguments, query="", **headers):
    answer = rpc(api, "tools/call", {"name": f"patchdiff_{name}", "arguments": arguments}, query, **headers)
    return answer.json()["result"]["structuredContent"]


def test_every_handshake_says_what_the_server_has(agent):
    asked = {"transaction_formats": ["patchdiff-tx/1", "patchdiff-tx/4"], "profile": "root", "features": ["replay"]}
    for version in HANDSHAKE_PROTOCOL_VERSIONS:
        result = initialize(agent, version, "profile=observed_v2", {"patchdiff": asked}).json()["result"]
        ours = result["capabilities"]["patchdiff"]
        assert (result["protocolVersion"], ours["transaction_formats"]) == (version, FORMATS)
        assert ours["unsupported"] == {"transaction_formats": ["patchdiff-tx/4"], "profiles": ["root"]}
    with over_http(agent) as tools:
        assert tools.client.protocol_version == LATEST_MODERN_VERSION
        ours = tools.client.server_capabilities.patchdiff
        assert (ours["profile"], ours["transaction_formats"]) == ("agent", FORMATS) and "unsupported" not in ours
        lacking = tools.rejected("save")
        assert "patchdiff_submit" in lacking["next_action"] and "workspace" in lacking["details"]["profiles_with_it"]


@pytest.mark.parametrize(
    ("query", "headers", "status", "code"),
    [
        ("", {"Authorization": ""}, 401, "unauthenticated"),
        ("profile=root", {"Authorization": "Bearer wrong"}, 401, "unauthenticated"),
        ("profile=root", {}, 400, "profile_unknown"),
        ("repository=x", {}, 400, "request_malformed"),
        ("change=x", {}, 400, "request_malformed"),
        ("", {"Origin": "https://elsewhere.invalid"}, 403, "origin_refused"),
        ("", {"Host": "elsewhere.invalid"}, 400, "request_malformed"),
    ],
)
def test_a_request_is_refused_in_the_usual_shape(agent, query, headers, status, code):
    answer = initialize(agent, query=query, **headers)
    assert (answer.status_code, answer.json()["error"]["code"]) == (status, code)
    assert answer.headers.get("WWW-Authenticate") == ("Bearer" if status == 401 else None)


def test_each_connection_has_a_change_of_its_own(project, agent, client_for):
    made = project(CALCULATOR, tested=False)
    for mode in ("auto", "legacy"):
        with over_http(agent, mode, repo=made.name) as one, over_http(agent, mode, repo=made.name) as other:
            with ThreadPoolExecutor(4) as pool:
                [first] = {reply["change"] for reply in pool.map(lambda _: one.read(path="calc.py"), range(4))}
            assert other.read(path="calc.py")["change"] != first == one.read(path="calc.py")["change"]

    # The name of a session gives another token nothing, and the server holds nothing that a restart would lose.
    query = f"repo={made.name}"
    session = {"Mcp-Session-Id": initialize(agent, query=query).headers["Mcp-Session-Id"]}
    change = call(agent, "read", {"path": "calc.py"}, query, **session)["change"]
    assert Connection.objects.filter(change=change).count() == 1
    assert call(client_for("agent", "agent"), "check", {}, query, **session)["error"]["code"] == "no_change"
    stranger = client_for("stranger", "agent", project({"x": ""}).repository)
    assert call(stranger, "read", {"path": "calc.py"}, f"change={change}")["error"]["code"] == "change_not_found"
    assert call(agent, "read", {"path": "calc.py"}, "repo=čaj")["error"]["code"] == "repository_not_found"
    assert "/mcp?repo=NAME" in call(agent, "read", {"path": "calc.py"})["error"]["next_action"]

    # Behind a proxy, the page's address is the one that the caller used.
    behind = {"Host": "localhost", "X-Forwarded-Proto": "https"}
    assert call(agent, "resume", {}, query, **session, **behind)["url"] == f"https://localhost/changes/{change}"


def test_long_polls_hold_up_no_one(project, agent, reviewer):
    made = project(CALCULATOR, tested=False)
    change = agent.open(made.name)
    with ThreadPoolExecutor(45) as pool:
        waits = [pool.submit(call, agent, "wait", {"change": change.id, "wait_seconds": 55}) for _ in range(45)]
        eventually(lambda: all(wait.running() for wait in waits))
        for _ in range(3):
            assert call(agent, "read", {"change": change.id, "path": "calc.py"})["version"] == 0
        assert not any(wait.done() for wait in waits)
        Change(reviewer, change.id).post("/threads", body="Hello")
        assert {wait.result()["threads"][0]["comments"][0]["body"] for wait in waits} == {"Hello"}
