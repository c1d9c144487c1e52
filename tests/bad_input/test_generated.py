"""Schemathesis over the OpenAPI schema. FUZZ_EXAMPLES=100 runs it for longer."""

import json
import os
from urllib.parse import urlencode

import pytest
import requests
import schemathesis
from django.db import transaction
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from review.verify.causes import VERIFIER
from tests.bad_input.conftest import OUTWARD
from tests.bad_input.test_hostile_values import report
from tests.support.api import SCHEMA, check_against_schema, create
from tests.support.checkouts import git
from tests.support.github import TOKEN, GitHub
from tests.support.receivers import web_server

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "4"))
REAL = {"path": "code.py", "symbol": "found", "repo": "anvil"}

# The calls that match OUTWARD, by the ground that makes them safe.
PUBLISHING = ("POST /changes/{id}/publish", "POST /changes/{id}/push")
RUNNING = ("POST /changes/{id}/test-runs", "POST /changes/{id}/hypotheses")
ON_GITHUB = (
    "POST /changes/{id}/pull-request",
    "POST /changes/{id}/pull-request/refresh",
    "POST /repos/{name}/pull-requests",
)
# What these store would send a worker out, but it is never committed.
STORING = (
    "PATCH /repos/{name}/policy",
    "POST /changes/{id}/fixes",
    "PUT /mailbox",
    "POST /repos/{name}/webhooks",
    "DELETE /repos/{name}/webhooks/{webhook}",
    "POST /repos/{name}/webhooks/{webhook}/ping",
    "POST /repos/{name}/deliveries/{delivery}/retry",
    "POST /model-endpoints",
    "POST /model-endpoints/remove",
    "POST /repos/{name}/tasks",
    "POST /changes/{id}/task/stop",
    "POST /changes/{id}/task/continue",
)


@pytest.fixture(scope="module")
def operations():
    found = [one.ok() for one in schemathesis.openapi.from_dict(SCHEMA).get_all_operations()]
    return {operation.label.replace("/api/v1", ""): operation for operation in found}


def cases_of(operation):
    modes = list(GenerationMode) if operation.body or operation.query else [GenerationMode.POSITIVE]
    pinned = {parameter.name: 1 for parameter in operation.path_parameters}
    return st.one_of([operation.as_strategy(mode, path_parameters=pinned) for mode in modes])


def query_and_body(case, url):
    sent = case.as_transport_kwargs(base_url=url)
    body = requests.Request("POST", url, json=sent.get("json"), data=sent.get("data")).prepare().body
    # A wait would only pass time.
    return {name: value for name, value in (sent["params"] or {}).items() if name != "wait"}, body or b""


def try_out(ground, operation, faults, statuses):
    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(cases_of(operation), st.sampled_from(ground.changes), st.booleans())
    def send(case, change, names_real_things):
        query, body = query_and_body(case, ground.url)
        if names_real_things:
            query |= {one.name: REAL[one.name] for one in operation.query if one.name in REAL}
        address = f"{ground.path(operation.path, change)}?{urlencode(query, doseq=True, errors='surrogatepass')}"
        for role in ground.clients:
            fault, status = ground.fault(role, case.method, address, body)
            statuses.append(status)
            if fault:
                faults.setdefault(f"{operation.label}: {fault}", f"{role} {address} {body!r:.300}")

    send()


def test_no_generated_call_fails_and_every_reply_is_as_the_schema_says(ground, operations):
    faults, statuses, outward = {}, [], set(filter(OUTWARD.match, operations))
    assert outward == {*PUBLISHING, *RUNNING, *ON_GITHUB, *STORING}, "Give a new outward call a safe ground"
    for label, operation in operations.items():
        if label not in outward:
            try_out(ground, operation, faults, statuses)
    report(faults)
    assert sum(status < 300 for status in statuses) > len(statuses) / 4, "Too few calls got past the first checks"


def bodies_of(ground, operation, fixed, real=None):
    """Each body as it was generated, and again with the `real` values that get it past the first checks.

    A `fixed` field that a body has gets that value in both.
    """
    bodies = []

    @settings(max_examples=2 * EXAMPLES, phases=[Phase.generate])
    @given(cases_of(operation))
    def keep(case):
        body = query_and_body(case, ground.url)[1]
        try:
            fields = json.loads(body)
        except ValueError:
            fields = None
        if isinstance(fields, dict):
            fields |= {name: value for name, value in fixed.items() if name in fields}
            bodies.extend([json.dumps(fields), json.dumps(fields | (real or {}))])
        else:
            bodies.append(body)

    keep()
    return list(dict.fromkeys(bodies))


def is_accepted(ground, operation, change, body):
    fault, status = ground.fault("lead", operation.method.upper(), ground.path(operation.path, change), body)
    assert not fault, f"{operation.label}: {fault} <- {body!r:.300}"
    return status < 300


@pytest.fixture
def own(project, tmp_path):
    """A checkout for this test alone. Its one remote is a folder, and its test command does nothing."""
    made = project({"code.py": "x = 1\n"}, test_command="true {tests}", linters=False)
    git(tmp_path, "clone", "-q", "--bare", made.root, "remote.git")
    git(made.root, "remote", "add", "origin", tmp_path / "remote.git")
    return made


def approved(own, agent, lead, path):
    change = agent.open(own.name)
    change.verify(create(path, "New\n"))
    change.by(lead).accept()
    return change.by(lead)


def test_generated_publications_and_pull_requests(ground, operations, own, agent, lead, tmp_path, monkeypatch):
    ready, published = (approved(own, agent, lead, path) for path in ("a.txt", "b.txt"))
    branch = published.post("/publish", mode="branch")["branch"]
    ground, (publish, push) = ground._replace(things={"repos": own.name}), map(operations.get, PUBLISHING)
    accepted = []
    for body in bodies_of(ground, publish, {}, {"digest": "", "mode": "branch"}):
        accepted.append(is_accepted(ground, publish, ready.id, body))
        git(own.root, "clean", "-fq")
    assert sum(accepted) > 1
    assert is_accepted(ground, push, published.id, b"")

    github = GitHub()
    number = github.host("acme/own", tmp_path / "remote.git").open(branch)
    monkeypatch.setattr("review.github.api.SECONDS_BETWEEN_WRITES", 0)
    with web_server(github) as url, transaction.atomic():
        github.url = f"{url}/api/v3"
        monkeypatch.setattr("django.conf.settings.PATCHDIFF_GITHUB_API", github.url)
        monkeypatch.setattr("django.conf.settings.PATCHDIFF_GITHUB_TOKEN", TOKEN)
        prepare(ground, "PATCH", f"/repos/{own.name}/policy", github_repository="acme/own")
        for operation in map(operations.get, ON_GITHUB):
            real = {"number": number} if "repos" in operation.path else {"base": "main"}
            bodies = bodies_of(ground, operation, {}, real)
            assert sum(is_accepted(ground, operation, published.id, body) for body in bodies), operation.label
            if operation.path.endswith("pull-request"):
                prepare(ground, "POST", f"{published.path}/pull-request")
        transaction.set_rollback(True)


def prepare(ground, method, path, **body):
    """Within the test's own database transaction, so no worker learns of it."""
    answer = ground.clients["lead"].generic(method, f"/api/v1{path}", json.dumps(body), "application/json")
    assert answer.status_code < 300, answer.content
    return answer.json()


def test_generated_settings_webhooks_and_tasks(ground, operations):
    calls = []
    with web_server(lambda call: calls.append(call) or (204, {}, b"")) as url, transaction.atomic():
        # No generated value names a place to connect to, or the interpreter, which the server runs as it is set.
        fixed = {"url": url, "address": "lead@example.invalid", "push_remote": "origin", "github_repository": ""}
        fixed |= {"python": "", "suites": []}
        real = {"/model-endpoints": {"key_variable": ""}, "/remove": {"name": "own"}, "/tasks": {"endpoint": "own"}}
        prepare(ground, "POST", "/model-endpoints", name="own", url=url, model="none")
        task = prepare(ground, "POST", "/repos/anvil/tasks", requirement="Do it", endpoint="own")["change"]
        webhook = prepare(ground, "POST", "/repos/anvil/webhooks", url=url)["id"]
        delivery = prepare(ground, "POST", f"/repos/anvil/webhooks/{webhook}/ping")["id"]
        ground, refused = ground._replace(things=ground.things | {"webhooks": webhook, "deliveries": delivery}), []
        for label in STORING:
            operation, change = operations[label], task if "/task/" in label else ground.changes[1]
            bodies = bodies_of(ground, operation, fixed, real.get(label[label.rindex("/") :]))
            if not sum(is_accepted(ground, operation, change, body) for body in bodies):
                refused.append(label)
        transaction.set_rollback(True)
    # The draft has nothing for a fix to mend.
    assert (refused, calls) == (["POST /changes/{id}/fixes"], [])


def test_generated_tests_reach_the_sandbox(ground, operations, own, agent, lead):
    change = agent.open(own.name)
    change.verify(create("new.py", "y = 1\n"))
    ground, (runs, hypotheses), outcomes = ground._replace(things={}), map(operations.get, RUNNING), []
    for operation, real in ((runs, {"wait": 60}), (hypotheses, {"test_path": "test_guess.py", "digest": ""})):
        for body in bodies_of(ground, operation, {"wait": 60}, real):
            answer = lead.http.post(ground.url + ground.path(operation.path, change.id), content=body)
            check_against_schema(answer)
            outcomes += [answer.json()] if answer.is_success and operation is runs else []
    tested = change.get("/hypotheses", wait=60)["results"]
    assert any(outcome["runs"] for outcome in outcomes)
    assert [outcome for outcome in outcomes if outcome["cause"] == VERIFIER] == []
    assert tested
    assert [one for one in tested if not one["on_revision"]] == []
