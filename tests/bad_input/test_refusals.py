"""Input that would take all the time or memory there is, and input to the calls that reach outside."""

import json
from contextlib import closing
from http.client import HTTPConnection

import httpx

from patchdiff.limits import MAX_REQUEST_BYTES, MIB
from tests.bad_input.test_hostile_values import DEEP, NUL, SURROGATE, report, spoiled
from tests.support.api import SCHEMA, create, refusal

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
DOCUMENTS = (LAUGHS, "[" * 100_000, "- " * 100_000, "a: " + "{a: " * 100_000, "a: b\n" * 300_000, "a: \0", "9" * 5000)
SLOW_PATTERN = "*a" * 20 + "*b"


def test_documents_and_patterns_that_would_never_end_are_refused(project, lead):
    name = project({"a.py": "a" * 60 + "!\n"}, tested=False).name
    for text in DOCUMENTS:
        assert refusal(lead.open, name, plan=text).code == "plan_invalid"
        assert refusal(lead.send, "PATCH", f"/repos/{name}/policy", {"sensitive_areas": text}).code == "policy_invalid"
    for settings in (
        {"protected_paths": [SLOW_PATTERN]},
        {"secret_exempt_paths": ["**/a/" * 20 + "b"]},
        {"layers": [f"web/ {SLOW_PATTERN}"]},
        {"sensitive_areas": {"auth": [SLOW_PATTERN]}},
        {"suites": [{"name": "web", "command": "true", "paths": [SLOW_PATTERN]}]},
    ):
        assert "too long to match" in refusal(lead.send, "PATCH", f"/repos/{name}/policy", settings).next_action


def test_a_malformed_operation_is_still_logged(ground, lead):
    path = f"/changes/{ground.changes[2]}/transactions"
    for operation in (None, 7, {"op": "match"}, create("a.py", 7)):
        assert refusal(lead.post, path, intent="Edit", operations=[operation]).code == "operation_malformed"
    assert lead.get(path, status="rejected")["total"] == 4


def test_calls_that_reach_outside_refuse_what_cannot_be_stored(ground):
    """Each body has one field and no address, so none can lead to a connection."""
    faults = {}
    for method, template in (
        ("PUT", "/mailbox"),
        ("POST", "/model-endpoints"),
        ("POST", "/model-endpoints/remove"),
        ("POST", "/repos/{name}/webhooks"),
        ("POST", "/repos/{name}/tasks"),
        ("POST", "/repos/{name}/pull-requests"),
        ("POST", "/changes/{id}/pull-request"),
        ("POST", "/changes/{id}/hypotheses"),
        ("PATCH", "/repos/{name}/policy"),
    ):
        operation = SCHEMA["paths"][f"/api/v1{template}"][method.lower()]
        shape = operation["requestBody"]["content"]["application/json"]["schema"]
        shape = SCHEMA["components"]["schemas"][shape["$ref"].split("/")[-1]] if "$ref" in shape else shape
        for name in shape["properties"]:
            for value in (NUL, SURROGATE, DEEP):
                body = json.dumps({name: value})
                fault, status = ground.fault("lead", method, ground.path(f"/api/v1{template}"), body)
                if fault or status < 400:
                    faults[f"{template} {name}: {fault or status}"] = body[:80]
    report(faults)


def test_no_argument_of_a_tool_breaks_the_server(project, agent):
    name, faults = project({"code.py": "def found():\n    return 1\n"}, tested=False).name, {}
    headers = {"Authorization": f"Bearer {agent.token}", "Accept": "application/json, text/event-stream"}
    url = f"{agent.url}/mcp?repo={name}&change={agent.open(name).id}"
    with httpx.Client(headers=headers | {"Content-Type": "application/json"}, trust_env=False, timeout=60) as http:

        def ask(method, **params):
            return http.post(url, content=json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))

        for body in ("[" * 100_000, "\0", "9" * 5000):
            assert http.post(url, content=body).status_code == 400
        for tool in ask("tools/list").json()["result"]["tools"]:
            # These would run what they are sent, or wait for it.
            if not any(word in tool["name"] for word in ("test", "submit", "hypothes", "wait", "feedback", "fix")):
                for arguments in spoiled({}, tool["inputSchema"]):
                    answer = ask("tools/call", name=tool["name"], arguments=arguments)
                    is_answered = answer.status_code == 400 or "structuredContent" in answer.text
                    if not is_answered or "server_error" in answer.text:
                        faults.setdefault(f"{tool['name']}: {answer.text:.200}", ascii(arguments)[:200])
    report(faults)


def test_a_huge_body_is_refused_before_it_is_sent(server):
    for path in ("/api/v1/purges", "/sign-in", "/mcp"):
        with closing(HTTPConnection(server.url.removeprefix("http://"), timeout=60)) as connection:
            connection.request("POST", path, headers={"Content-Length": str(MAX_REQUEST_BYTES + 1)})
            answer = connection.getresponse()
            assert (answer.status, json.load(answer)["error"]["code"]) == (413, "request_too_large")


def test_a_huge_body_of_unknown_length_is_refused_before_it_ends(server, agent):
    headers = {"Authorization": f"Bearer {agent.token}", "Transfer-Encoding": "chunked"}
    headers |= {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    chunk = b"%x\r\n%b\r\n" % (MIB, b" " * MIB)
    for path in ("/api/v1/purges", "/mcp"):
        with closing(HTTPConnection(server.url.removeprefix("http://"), timeout=60)) as connection:
            connection.request("POST", path, headers=headers)
            # The chunk that would end the body is never sent.
            for _ in range(MAX_REQUEST_BYTES // MIB + 1):
                connection.send(chunk)
            answer = connection.getresponse()
            assert (answer.status, json.load(answer)["error"]["code"]) == (413, "request_too_large")


def test_a_body_of_unknown_length_is_read(ground, lead):
    answer = lead.http.post("/repos/anvil/changes", content=iter([b'{"title": ', b'"In pieces"}']))
    assert answer.json().get("title") == "In pieces", answer.text
