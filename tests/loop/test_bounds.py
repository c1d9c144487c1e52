"""The loop where time, the budget or the endpoint's dialect is in its way."""

import hashlib
import json
import time

import pytest
from click.testing import CliRunner

from patchdiff.client.loop.exchange import LEFT_OUT
from patchdiff.client.loop.preflight import preflight
from patchdiff.git import resolve_commit
from patchdiff.receipts import estimate_tokens
from tests.loop.test_run import DIFF, FILES, RAISE, TASK, edit, finish, swap
from tests.support.models import Fails, Says, calls

ASK = calls(("ask", {"kind": "unclear_requirement", "text": "To what?"}))


@pytest.mark.parametrize("protocol", ["openai", "anthropic"])
def test_a_late_reply_is_incomplete_and_is_waited_for_once(protocol, project, model, run):
    where = (TASK, "--repo", project(FILES, tested=False).name)
    for says in (lambda _: time.sleep(30) or Says(DIFF), Says(DIFF, stall=30)):
        model.play(says)
        done = run(*where, "--protocol", protocol, "--timeout", 1, "--retries", 0)
        assert (done.exit_code, len(model.received), "Raise --timeout" in done.stderr) == (3, 1, True), done.stderr
        where = ("--change", done.change.id)
    assert done.change.get("/transactions")["total"] == 0


def test_what_an_endpoint_refuses_is_given_up(project, model, run):
    def choosy(request):
        if "max_tokens" in request.body:
            return Fails(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
        if "stream_options" in request.body:
            return Fails(422, "Extra inputs are not permitted: stream_options")
        return Fails(400, "Streaming is off") if request.body["stream"] else Says(calls=ASK.calls, whole=True)

    name = project(FILES, tested=False).name
    model.play(choosy)
    done = run(TASK, "--repo", name, "--reply-tokens", 500, "--retries", 0)
    assert (done.exit_code, len(model.received)) == (8, 4), done.stderr
    last = model.received[-1].body
    assert (last["max_completion_tokens"], last["stream"], "tools" in last) == (500, False, True)
    model.play(Fails(400, "No tools, no stream_options, no stream"))
    assert (run(TASK, "--repo", name).exit_code, len(model.received)) == (6, 4)


def test_no_coverage_is_a_reason_to_ask_only_where_it_is_true(project, model, run):
    tests = "from limits import LIMIT\n\n\ndef test_limit():\n    assert LIMIT\n"
    name = project(FILES | {"bare.py": "OTHER = 1\n", "test_limits.py": tests}, tested=False).name
    places = ({}, {"path": "limits.py"}, {"path": "bare.py"})
    model.play(*(calls(("ask", {"kind": "no_coverage", "text": "Go on untested?", **place})) for place in places))
    done = run(TASK, "--repo", name)
    assert (done.exit_code, done.stderr.count("[question_refused]")) == (8, 2), done.stderr
    assert [one["path"] for one in done.change.get("/ambiguities")["results"]] == ["bare.py"]


def test_a_conversation_that_outgrows_the_budget_goes_on_within_it(project, model, run):
    notes = {f"{name}.txt": f"{name} is one of many words here\n" * 140 for name in ("ant", "bee", "cat", "dog", "eel")}
    reads = [calls(("read", {"path": path})) for path in notes]
    name, chatter = project(FILES | notes, tested=False).name, "Let me think. " * 3000
    model.play(
        *reads,
        Says(chatter, calls=[RAISE]),
        calls(edit("Break it", swap("limits.py", "2", "(")), finish("limits.py")),
        Says(chatter, calls=reads[0].calls),
        calls(edit("Mend it", swap("limits.py", "(", "2")), finish("limits.py")),
    )
    done = run(TASK, "--repo", name, "--budget", 7000)
    assert (done.exit_code, done.change.get("/raw", path="limits.py")) == (0, b"LIMIT = 2\n"), done.stderr
    assert max(estimate_tokens(request.raw.decode()) for request in model.received) <= 7000
    after_reads, after_edit, _, after_failure = model.received[5:]
    assert [words in after_reads.prompt for words in (LEFT_OUT, "ant is one", "eel is one")] == [True, False, True]
    assert "oldest answers are left out" in done.stderr
    assert (len(after_edit.body["messages"]), "+LIMIT = 2" in after_edit.prompt) == (2, True)
    assert (len(after_failure.body["messages"]), "syntax_error" in after_failure.prompt) == (2, True)


def test_preflight_keeps_its_receipt_with_a_change(project, server, agent, monkeypatch):
    made = project(FILES, tested=False)
    change, head = agent.open(made.name), resolve_commit(made.root, "HEAD")
    monkeypatch.chdir(made.root)

    def fly(commit, *options):
        manifest = json.dumps({"files": ["limits.py"], "question": TASK, "base_commit": commit})
        environment = {"PATCHDIFF_URL": server.url, "PATCHDIFF_TOKEN": agent.token}
        return CliRunner().invoke(preflight, ["-", *map(str, options)], manifest, environment, catch_exceptions=False)

    done, over = fly(head[:10], "--change", change.id), fly(head, "--change", change.id, "--budget", 3)
    assert (done.exit_code, over.exit_code, over.stdout, json.loads(done.stderr)["base_commit"]) == (0, 1, "", head)
    refused = [fly("0" * 40, "--change", change.id), fly(head, "--change", 999_999_999)]
    assert [(one.exit_code, one.stdout) for one in refused] == [(5, "")] * 2
    kept = change.get("/receipts")["results"]
    assert [one["sha256"] for one in kept] == [hashlib.sha256(done.stdout_bytes).hexdigest()] * 2
    assert {one["files"][0]["path"] for one in kept} == {"limits.py"}
