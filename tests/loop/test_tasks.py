"""The New task form, and the worker that runs what it starts."""

import contextlib
import json
import threading

import psutil
from django.db.models.functions import Now
from playwright.sync_api import expect

from patchdiff.celery import ring
from patchdiff.trail.models import Event
from review.loop.models import Task
from review.verify.jobs import SILENCE
from tests.settings import MODEL_KEY
from tests.support.api import Change, create, refusal
from tests.support.installation import eventually
from tests.support.models import Says

# It passes only if the sandbox has no trace of the worker's key.
NOSY_TEST = """import os
import pathlib

from limits import LIMIT


def test_limit():
    assert LIMIT
    assert "PATCHDIFF_MODEL_KEY_TESTS" not in os.environ
    for path in pathlib.Path("/proc").glob("[0-9]*/environ"):
        try:
            assert b"PATCHDIFF_MODEL_KEY_TESTS" not in path.read_bytes()
        except OSError:
            pass
"""
FILES = {"limits.py": "LIMIT = 1\n", "test_limits.py": NOSY_TEST}


def patch(old, new):
    return Says(
        f"Raise it to {new}.\nlimits.py\n<<<<<<< SEARCH\nLIMIT = {old}\n=======\nLIMIT = {new}\n>>>>>>> REPLACE"
    )


def held(gate, says):
    return lambda request: gate.wait(120) and says


def test_a_task_from_the_form_to_the_second_round(project, model, lead_page, lead, server):
    page, name, gate = lead_page, project(FILES).name, threading.Event()
    page.goto(f"{server.url}/tasks/endpoints")
    for field, value in {"name": name, "url": model.url, "model": "small", "key_variable": "DATABASE_URL"}.items():
        page.fill(f"#{field}", value)
    page.click("text=Save")
    expect(page.locator("#endpoint .problem")).to_contain_text("not the name of a variable that may hold")
    page.fill("#key_variable", "PATCHDIFF_MODEL_KEY_TESTS")
    page.click("text=Save")
    expect(page.locator("#endpoints")).to_contain_text(name)

    model.play(held(gate, patch(1, 2)), patch(2, 3))
    page.goto(server.url)
    page.click("text=New task")
    page.fill("[name=requirement]", "Raise LIMIT <b>now</b>")
    page.select_option("#new-task [name=repo]", name)
    page.select_option("[name=endpoint]", name)
    page.click("button:text('Start')")
    expect(page.locator("#step-act")).to_contain_text("Running")
    expect(page.locator("#step-plan")).to_contain_text("small and local")
    expect(page.locator("h1")).to_contain_text("<b>now</b>")
    task = Task.objects.get(endpoint=name)
    change = Change(lead, task.change_id)
    ring(Task.task, task.pk)
    gate.set()
    eventually(lambda: change.get("/task")["outcome"])
    expect(page.locator("#outcome")).to_contain_text("Revision 1 is ready for review")
    assert (change.verdict()["tests"]["ran"], change.verdict()["tests"]["preexisting"]) == (1, [])
    assert [request.headers["authorization"] for request in model.received] == [f"Bearer {MODEL_KEY}"]

    change.post("/threads", path="limits.py", line=1, body="Three, please")
    eventually(lambda: change.get()["revision"]["number"] == 2 and change.get("/task")["outcome"])
    expect(page.locator("#outcome")).to_contain_text("Revision 2 is ready for review")
    assert "Three, please" in model.received[1].prompt
    assert change.get("/threads")["results"][0]["comments"][1]["body"] == "Revision 2 is my answer. Raise it to 3."
    task.refresh_from_db()
    assert (task.attempt, task.token.grant.role, task.token.status) == (2, "agent", "revoked")
    assert change.state == "in_review"
    assert not any(MODEL_KEY in json.dumps(data) for data in Event.objects.values_list("data", flat=True))


def test_only_a_lead_of_all_sets_endpoints(project, client_for, lead, reviewer, agent, model):
    made = project({"a.py": ""}, tested=False)
    endpoint = {"name": made.name, "url": model.url, "model": "small"}
    for caller in (agent, reviewer, client_for("local lead", "lead", made.repository)):
        assert refusal(caller.post, "/model-endpoints", **endpoint).status == 403
    for variable in ("PATCHDIFF_GITHUB_TOKEN", "OPENAI_API_KEY", "sk-pasted-by-mistake"):
        refused = refusal(lead.post, "/model-endpoints", **endpoint, key_variable=variable)
        assert (refused.code, variable in refused.message) == ("key_variable_invalid", False)
    lead.post("/model-endpoints", **endpoint, key_variable="PATCHDIFF_MODEL_KEY_UNSET")
    asked = {"requirement": "Do it", "endpoint": made.name}
    assert refusal(agent.post, f"/repos/{made.name}/tasks", **asked).status == 403
    change = Change(reviewer, reviewer.post(f"/repos/{made.name}/tasks", **asked)["change"])
    assert "PATCHDIFF_MODEL_KEY_UNSET holds no key" in eventually(lambda: change.get("/task")["outcome"])
    lead.post("/model-endpoints/remove", name=made.name)
    assert refusal(reviewer.post, f"/repos/{made.name}/tasks", **asked).code == "endpoint_not_found"


def test_tasks_leave_room_for_verification_and_outlive_their_worker(project, model, lead, agent, server):
    name, gate = project({"limits.py": "LIMIT = 1\n"}, tested=False).name, threading.Event()
    lead.post("/model-endpoints", name=name, url=model.url, model="small")
    model.play(held(gate, patch(1, 2)))

    def start():
        return Change(lead, lead.post(f"/repos/{name}/tasks", requirement="Raise LIMIT", endpoint=name)["change"])

    def is_asking(process):
        with contextlib.suppress(psutil.Error):
            return any(one.raddr and one.raddr.port == model.server_port for one in process.net_connections())
        return False

    lost = start()
    eventually(lambda: model.received)
    [worker] = filter(is_asking, psutil.Process(server.process.pid).children(recursive=True))
    stopped = start()
    eventually(lambda: len(model.received) == 2)
    third = start()
    assert agent.open(name).verify(create("other.py", "A = 1\n"))["status"] == "incomplete"
    assert third.get("/task")["status"] == "queued"
    assert stopped.post("/task/stop")["status"] == "cancelled"

    # To the others a frozen worker is a dead one, and it is the harder case: it comes back with a reply in hand.
    worker.suspend()
    try:
        gate.set()
        # Spares the wait for its silence.
        Task.objects.filter(endpoint=name).update(heard_at=Now() - SILENCE)
        for change in (lost, third):
            assert "ready for review" in eventually(lambda change=change: change.get("/task")["outcome"])
    finally:
        worker.resume()
    assert stopped.get("/transactions")["total"] == 0
    stopped.post("/task/continue")
    assert "ready for review" in eventually(lambda: stopped.get("/task")["outcome"])
    assert (lost.state, lost.get("/transactions")["total"]) == ("in_review", 1)
    assert Task.objects.get(change=lost.id).attempt > 1
