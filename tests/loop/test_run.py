"""`patchdiff run`, against scripted replies. They test the loop, and say nothing of any model's skill."""

import hashlib
import json
import subprocess
import threading

import pytest

from tests.support.api import Change, match
from tests.support.installation import eventually
from tests.support.models import FAULTS, Fails, Says, calls

KEY = "k3y-of-the-model-server"
TASK = "Raise LIMIT to 2"
FILES = {"limits.py": "LIMIT = 1\n"}
DIFF = "--- a/limits.py\n+++ b/limits.py\n@@ -1 +1 @@\n-LIMIT = 1\n+LIMIT = 2\n"
ENVELOPE = "*** Begin Patch\n*** Update File: limits.py\n@@\n-LIMIT = 1\n+LIMIT = 2\n*** End Patch"
CONTRACT = {"surface": "Order.total", "action": "Give a voucher", "expect": "A lower total", "cleanup": "None"}


def blocks(old, new, path="limits.py"):
    return f"{path}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE"


def edit(intent, *operations):
    return "edit", {"intent": intent, "operations": operations}


def swap(path, old, new):
    return {"op": "match", "path": path, "match": old, "replace": new}


def finish(*files):
    return "finish", {"summary": "As asked.", "files": files}


def plan(*paths):
    capability = {"id": "C1", "claim": "It does as asked", **CONTRACT}
    return "plan", {"capabilities": [capability], "actions": [{"path": path, "capability": "C1"} for path in paths]}


RAISE = edit("Raise it", swap("limits.py", "1", "2"))


def story(steps):
    return [f"{one['step']} {one['status']}" for one in steps if one["status"] not in ("started", "replied")]


VOUCHERS = """def discount(subtotal: int, percent: int) -> int:
    return subtotal * percent // 100
"""
VOUCHER_TESTS = """from shop.receipts import voucher_line


def test_a_voucher_lowers_the_total(order):
    order.voucher = 10
    assert order.total() == 4450 - 330
    assert voucher_line(order) == "Voucher: 10%"
"""
FEATURE = """Add vouchers:
- an order can have a voucher, in percent
- `Order.total` takes it off the subtotal
- the receipt shows it"""
TOUCHED = ("shop/orders.py", "shop/vouchers.py", "shop/receipts.py", "tests/test_vouchers.py")
RECEIPT = 'def voucher_line(order) -> str:\n    return f"Voucher: {order.voucher}%"\n'


@pytest.mark.parametrize("protocol", ["openai", "anthropic"])
def test_a_feature_in_five_layers(protocol, shop, model, run, reviewer):
    def layer(name, *operations):
        return calls(edit(name, *operations), ("close_layer", {"name": name}))

    importing = swap("shop/orders.py", "field\n\n", "field\n\nfrom shop.vouchers import discount\n\n")
    model.play(
        calls(("read", {"path": "shop/orders.py"}), ("lookup", {"query": "total", "kind": "references"})),
        calls(plan(*TOUCHED)),
        layer("data", swap("shop/orders.py", ": int = 0\n", ": int = 0\n    voucher: int = 0\n")),
        layer("data", swap("shop/orders.py", "refunded: int = 0\n", "refunded: int = 0\n    voucher: int = 0\n")),
        layer("rules", {"op": "create_file", "path": "shop/vouchers.py", "text": VOUCHERS}),
        layer(
            "totals",
            importing,
            swap("shop/orders.py", "+ self.shipping()", "+ self.shipping() + discount(self.subtotal(), self.voucher)"),
        ),
        layer("receipt", {"op": "insert_after_symbol", "path": TOUCHED[2], "symbol": "shipping_line", "text": RECEIPT}),
        layer("tests", {"op": "create_file", "path": "tests/test_vouchers.py", "text": VOUCHER_TESTS}),
        calls(finish(*TOUCHED)),
        calls(edit("Take it off", swap("shop/orders.py", "+ discount", "- discount")), finish(*TOUCHED)),
    )
    done = run(FEATURE, "--repo", (project := shop()).name, "--protocol", protocol)
    assert done.exit_code == 0, done.stderr
    assert story(done.steps) == [
        *("frame done", "inspect done", "plan done", "act refused", *["act done"] * 6, "declare done"),
        *("verify failed", "act done", "declare done", "verify done", "report done"),
    ]
    change = done.change
    assert (change.state, change.get()["revision"]["number"]) == ("in_review", 2)
    assert [one["name"] for one in change.get("/layers")["results"]] == ["data", "rules", "totals", "receipt", "tests"]
    assert not (project.root / "shop/vouchers.py").exists()
    prompts = [request.prompt for request in model.received]
    assert "def total" in prompts[0]
    assert all(words in prompts[3] for words in ("match_ambiguous", "not_run"))
    assert all(words in prompts[-1] for words in ("test_a_voucher_lowers_the_total", "Dead ends", "revision 1"))
    log = sorted(change.get("/transactions")["results"], key=lambda entry: entry["pdcp_log_id"])
    assert log[1]["parent_pdcp_log_id"] == log[0]["pdcp_log_id"]
    assert {(entry["model_requested"], entry["model_served"]) for entry in log} == {("small", "small")}
    sent = [hashlib.sha256(request.raw).hexdigest() for request in model.received]
    replies = [step for step in done.steps if step["status"] == "replied"]
    assert [reply["payload_sha256"] for reply in replies] == sent
    assert all(digest in json.dumps(change.get("/receipts")) for digest in sent)
    assert [reply["prompt_tokens"] for reply in replies] == [len(request.raw) // 4 for request in model.received]
    planned = next(step for step in done.steps if (step["step"], step["status"]) == ("plan", "done"))
    assert (planned["completion_tokens"], planned["milliseconds"] > 0) == (14, True)
    assert not any(reply["warnings"] for reply in replies)


@pytest.mark.parametrize("protocol", ["openai", "anthropic"])
def test_nothing_of_a_bad_reply_is_applied(protocol, project, model, run):
    name = project(FILES, tested=False).name
    cases = [(Says(calls=[RAISE], fault=fault), code) for fault, code in FAULTS.items()]
    cases += [(Says(DIFF, fault="length", whole=True), 3), (Says(DIFF, model="small-mini"), 4), (Fails(401, "No"), 6)]
    where = (TASK, "--repo", name)
    for says, code in cases:
        model.play(says)
        done = run(*where, "--protocol", protocol, "--retries", 0)
        assert (done.exit_code, len(model.received)) == (code, 1), done.stderr
        assert story(done.steps)[-1] == "report stopped"
        where = ("--change", done.change.id)
    model.play(Says(DIFF))
    over = run(*where, "--protocol", protocol, "--budget", 50)
    assert (over.exit_code, model.received) == (1, [])
    assert '"budget_tokens": 50' in json.dumps(over.change.get("/receipts"))
    assert over.change.get("/transactions")["total"] == 0


def test_retries_are_bounded_and_a_substitute_is_shown(project, model, run, lead_page, agent):
    name = project(FILES, tested=False).name
    model.play(Says(DIFF, fault="length"))
    done = run(TASK, "--repo", name)
    assert (done.exit_code, len(model.received), "cut off" in model.received[1].prompt) == (3, 3, True)
    busy = Fails(429, "Slow down", {"retry-after-ms": 20})
    model.play(busy)
    assert (run("--change", done.change.id).exit_code, len(model.received)) == (6, 4)
    model.play(busy, Says(DIFF, fault="garbage"), Says(DIFF, model="<b>other</b>", prompt_tokens=30))
    done = run("--change", done.change.id, "--allow-other-model")
    assert (done.exit_code, done.change.get("/transactions")["total"]) == (0, 1)
    assert "counted 30 prompt tokens" in done.stderr
    own = agent.open(name)
    own.edit(match("limits.py", "1", "3"), model_requested="gpt-4o", model_served="gpt-4o-2024-08-06")
    lead_page.goto(own.get()["url"])
    assert lead_page.locator("#other-model").count() == 0
    own.edit(match("limits.py", "3", "4", 1), model_requested="o3", model_served="gpt-4o")
    for change, words in ((own, "o3 was asked for, and gpt-4o was"), (done.change, "<b>other</b> was served")):
        lead_page.goto(change.get()["url"])
        assert words in lead_page.inner_text("#other-model")


def test_a_patch_in_the_text_is_enough(project, model, run):
    name = project(FILES, tested=False).name

    def without_tools(request):
        return Fails(400, "small does not support tools") if "tools" in request.body else Says(DIFF.rstrip())

    for task, says in (
        (TASK, Says(f"Here it is:\n\n```diff\n{DIFF}```\nThat should do.", model="small-2025-01-31")),
        (TASK, Says(ENVELOPE, whole=True)),
        (TASK, without_tools),
        (f"{TASK}, across the project", Says(f"```\n{blocks('LIMIT = 1', 'LIMIT = 2')}\n```")),
    ):
        model.play(says)
        done = run(task, "--repo", name)
        assert (done.exit_code, done.change.state) == (0, "in_review"), done.stderr
        assert done.change.get("/raw", path="limits.py") == b"LIMIT = 2\n"
        [skipped] = [step for step in done.steps if step["status"] == "skipped"]
        assert skipped["step"] == "plan"
        assert ("small and local" if task == TASK else "no plan") in skipped["summary"]


def test_it_stops_at_three_failures_and_at_its_limits(project, model, run):
    name = project(FILES, tested=False, stop_after_failures=0).name
    looking = calls(("read", {"path": "limits.py"}))
    for says, options, requests, words in (
        (calls(("approve", {})), (), 3, "command_unknown"),
        (Says("All done, and the tests pass."), (), 3, "no_command"),
        (calls(("ask", {"kind": "other", "text": "May I?"})), (), 3, "question_refused"),
        (looking, ("--max-turns", 2), 2, "limit of 2 turns"),
        (Says(calls=looking.calls, prompt_tokens=9000), ("--max-tokens", 10_000), 1, "limit of 10,000 tokens"),
        (Says(DIFF.replace("= 2", "= (")), (), 3, "syntax_error"),
    ):
        model.play(says)
        done = run(TASK, "--repo", name, *options)
        assert (done.exit_code, len(model.received), words in done.stderr) == (7, requests, True), done.stderr
    assert story(done.steps).count("inspect done") == 2, "The second failure goes back to the start"
    model.play(Says(blocks("LIMIT = (", "LIMIT = 2")))
    assert run("--change", done.change.id).exit_code == 0
    assert "(as in revision 3)" in model.received[0].prompt


def test_the_model_is_held_to_its_plan_its_declaration_and_what_it_saw(project, model, run, reviewer, agent):
    name = project(FILES, tested=False, low_risk_needs=["approved_plan"]).name
    vague = "plan", {"capabilities": [{"id": "C1", "claim": "Better"}], "actions": []}
    model.play(calls(RAISE), calls(vague), calls(plan("limits.py"), RAISE))
    done = run(TASK, "--repo", name)
    change = done.change
    assert (done.exit_code, change.get()["files"]) == (8, []), done.stderr
    assert all(code in done.stderr for code in ("plan_first", "proof_contract_missing"))
    change.by(reviewer).post("/plan/reviews", verdict="approve", digest=change.get("/plan")["digest"])

    def after_another_edit(request):
        change.edit(match("limits.py", "2", "2  # per order", 1))
        return calls(finish("limits.py"))

    model.play(calls(RAISE, finish("limits.py", "more.py")), after_another_edit, calls(finish("limits.py")))
    done = run("--change", change.id)
    assert done.exit_code == 0, done.stderr
    assert all(code in done.stderr for code in ("declaration_mismatch", "manifest_mismatch"))
    assert "# per order" in model.received[-1].prompt


def test_questions_and_comments_start_further_rounds(project, model, run, reviewer):
    name = project(FILES, tested=False).name
    model.play(calls(("ask", {"kind": "unclear_requirement", "text": "To what?"})))
    done = run("Raise LIMIT", "--repo", name)
    theirs = done.change.by(reviewer)
    assert (done.exit_code, run("--change", theirs.id).exit_code, len(model.received)) == (8, 8, 1)
    theirs.post(f"/ambiguities/{theirs.get('/ambiguities')['results'][0]['id']}/answer", message="To two")

    def later(act):
        def wait_and_act(reports):
            eventually(lambda: story(theirs.get("/steps", limit=1000)["results"]).count("report done") == reports)
            act[reports - 1]()

        threading.Thread(target=lambda: [wait_and_act(number + 1) for number in range(len(act))], daemon=True).start()

    later(
        [
            lambda: theirs.post("/threads", path="limits.py", line=1, body="Why two?"),
            lambda: theirs.review("request_changes", message="Make it three"),
            lambda: theirs.review("reject"),
        ]
    )
    model.play(Says(DIFF), Says("You said so."), Says(blocks("LIMIT = 2", "LIMIT = 3")))
    done = run("--change", theirs.id, "--follow")
    assert (done.exit_code, "The change is rejected" in done.stderr) == (7, True), done.stderr
    asked = zip(("To two", "Why two?", "Make it three"), model.received, strict=True)
    assert all(words in request.prompt for words, request in asked)
    assert theirs.get("/threads")["results"][0]["comments"][-1]["body"] == "I changed nothing. You said so."
    assert (theirs.get()["revision"]["number"], theirs.get("/raw", path="limits.py")) == (2, b"LIMIT = 3\n")


def test_a_killed_run_is_taken_over(project, model, run, server, agent):
    name, hanging = project(FILES, tested=False).name, threading.Event()
    model.play(calls(plan("limits.py"), RAISE, ("close_layer", {"name": "numbers"})), lambda _: hanging.wait(120))
    environment = server.environment | {"PATCHDIFF_URL": server.url, "PATCHDIFF_TOKEN": agent.token}
    command = [server.program, "run", TASK, "--repo", name, "--endpoint", f"{model.url}/v1", "--model", "small"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as first:
        eventually(lambda: len(model.received) == 2 or first.poll() is not None)
        [change] = agent.get("/changes", repo=name)["results"]
        assert "loop_running" in run("--change", change["id"]).stderr
        first.kill()
    hanging.set()
    model.play(calls(finish("limits.py")))
    done = run(TASK, "--repo", name)
    assert (done.exit_code, agent.get("/changes", repo=name)["total"]) == (0, 1), done.stderr
    assert all(words in model.received[0].prompt for words in ("+LIMIT = 2", "numbers", "It does as asked"))
    assert (Change(agent, change["id"]).get("/transactions")["total"], len(model.received)) == (1, 1)


@pytest.mark.parametrize(("protocol", "header"), [("openai", "authorization"), ("anthropic", "x-api-key")])
def test_a_key_goes_to_its_endpoint_and_nowhere_else(protocol, header, project, model, run):
    name = project(FILES, tested=False).name
    foreign = dict.fromkeys(["OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"], "foreign")
    foreign |= dict.fromkeys(["OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"], "X-Proxy-Key: foreign")
    model.play(Fails(307, "Moved", {"Location": f"{model.url}/elsewhere"}))
    done = run(TASK, "--repo", name, "--protocol", protocol, env=foreign)
    [request] = model.received
    assert (done.exit_code, header in request.headers, "foreign" in str(request.headers)) == (6, False, False)
    told = ""
    for says in (Fails(401, f"Wrong key {KEY}"), Says(DIFF.replace("= 2", f"= '{KEY}'"))):
        model.play(says)
        again = run("--change", done.change.id, "--protocol", protocol, "--key-env", "MINE", env={"MINE": KEY})
        assert model.received[0].headers[header].removeprefix("Bearer ") == KEY
        told += again.output
    told += f"{done.change.get('/trail', limit=1000)} {done.change.get('/diff')}"
    assert (again.exit_code, KEY in told, "Wrong key [key]" in told) == (0, False, True)


def test_wrong_usage_is_none_of_the_four(run):
    assert [run(*words).exit_code for words in ([], ["x", "--protocol=smoke"], ["x", "--budget=0"])] == [64] * 3
    refused = (["--repo=absent"], ["--key-env=UNSET"], ["--endpoint=localhost:9"], ["--change=999999999"])
    assert [run("x", *words).exit_code for words in refused] == [5] * 4
