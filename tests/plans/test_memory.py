"""Task memory through REST and the command line: resuming, claims, repeated failures and lessons."""

import json

import yaml
from click.testing import CliRunner

from patchdiff.cli import commands
from tests.plans.shop import CART, FILES, PLAN, ROUND, blockers, put_plan
from tests.support.api import match, modify, refusal

BROKEN = FILES[CART].replace("sum(prices)", "sum(prices")


def test_a_new_agent_can_take_over(project, agent, client_for):
    change = agent.open(project(FILES, tested=False).name, "Round", requirement="To the cent", plan=PLAN)
    change.edit(ROUND)
    change.post("/checkpoints", layer="Totals")
    dead_end = {"what": "Decimal", "where": "views.show", "why": "Callers pass floats"}
    assert change.post("/dead-ends", **dead_end) == change.post("/dead-ends", **dead_end)
    assert refusal(change.post, "/dead-ends", what="Decimal").status == 400

    found = change.by(client_for("second", "agent")).get("/resume")
    assert found["goal"] == "Round\n\nTo the cent"
    assert [(one["id"], one["status"]) for one in found["capabilities"]] == [("C1", "written"), ("C2", "not_started")]
    assert found["layers"] == [{"name": "Totals", "closed": True, "transactions": 1}]
    assert [(file["path"], file["version"]) for file in found["files"]] == [(CART, 1)]
    assert [one["why"] for one in found["dead_ends"]] == ["Callers pass floats"]
    assert found["next_action"].startswith(f"Edit count in {CART} for C2")
    change.edit(match(CART, "len(prices)", "len(set(prices))", 1))
    assert change.get("/resume")["next_action"] == "Submit the change."
    change.post("/ambiguities", kind="unclear_requirement", text="Half up or half even?")
    found = change.get("/resume")
    assert [question["text"] for question in found["open_questions"]] == ["Half up or half even?"]
    assert found["next_action"].endswith("Half up or half even?")
    change.post("/submit")
    change.verdict()
    assert [one["proof"] for one in change.get("/resume")["capabilities"]] == ["unproven", "unproven"]
    change.edit(match(CART, "set(prices)", "prices", 2))
    assert [one["proof"] for one in change.get("/resume")["capabilities"]] == [None, None]


def test_an_overlap_shows_on_both_until_one_closes(project, agent):
    name = project(FILES, tested=False).name
    first = agent.open(name, plan={"actions": [{"path": CART, "symbol": "total"}]})
    second, beside = agent.open(name), agent.open(name)
    second.edit(ROUND)
    beside.edit(match(CART, "len(prices)", "len(set(prices))"))
    assert first.get()["overlaps"] == [{"change": second.id, "symbol": f"{CART}:total", "how": "touched"}]
    assert second.get()["overlaps"] == [{"change": first.id, "symbol": f"{CART}:total", "how": "planned"}]
    assert beside.get()["overlaps"] == []
    assert beside.get("/claims")["results"] == [{"path": CART, "symbol": "count", "how": "touched"}]
    first.post("/abandon")
    assert second.get()["overlaps"] == []


def test_policy_refuses_the_second_claim(project, agent):
    name = project(FILES, tested=False, refuse_overlaps=True).name
    first, second = agent.open(name), agent.open(name)
    first.edit(ROUND)
    assert refusal(agent.open, name, plan=PLAN).code == "symbol_claimed"
    assert refusal(put_plan, second, PLAN).details["overlaps"] == [{"change": first.id, "symbol": f"{CART}:total"}]
    refused = refusal(second.edit, ROUND)
    assert (refused.status, refused.code, "pdcp_log_id" in refused.details) == (409, "symbol_claimed", True)
    second.edit(match(CART, "len(prices)", "len(set(prices))"))
    first.edit(match(CART, ", 2)", ", 3)", 1))
    assert agent.get("/changes", repo=name)["total"] == 2


def test_three_failures_on_one_blocker_stop_the_change(project, agent, reviewer):
    change = agent.open(project(FILES, tested=False).name)

    def fail(attempt):
        [finding] = change.verify(modify(CART, "\n" * attempt + BROKEN, attempt))["findings"]
        return "premise" in finding["next_action"], "change_stopped" in blockers(change)

    assert [fail(0), fail(1), fail(2)] == [(False, False), (True, False), (True, True)]
    change.edit(modify(CART, BROKEN, 3))
    refused = refusal(change.post, "/submit")
    assert (refused.status, refused.code) == (409, "change_stopped")
    assert refused.details["evidence_needed"] in change.get("/resume")["next_action"]
    assert refusal(change.post, "/resume").code == "role_required"

    found = change.by(reviewer).post("/resume", message="Close the bracket")
    assert (found["stop"], found["messages"][-1]["message"]) == (None, "Close the bracket")
    assert refusal(change.by(reviewer).post, "/resume").code == "not_stopped"
    assert fail(4) == (False, False)


def test_a_recurring_finding_becomes_a_lesson(project, agent, lead):
    name = project(FILES, tested=False, lesson_after_changes=2).name
    path, first = f"/repos/{name}/lessons", agent.open(name)
    offers = f"/repos/{name}/lesson-offers"
    first.verify(modify(CART, BROKEN))
    first.verify()
    assert lead.get(offers)["total"] == 0
    agent.open(name).verify(modify(CART, BROKEN))
    [offer] = lead.get(offers)["results"]
    assert (offer["code"], offer["path"], offer["changes"]) == ("syntax_error", CART, 2)

    assert refusal(agent.post, path, **offer).code == "role_required"
    lesson = lead.post(path, **offer | {"text": "Preview first"})
    assert agent.post(f"/repos/{name}/changes", title="Next")["lessons"] == ["Preview first"]
    lead.send("PATCH", f"{path}/{lesson['id']}", {"text": ""})
    assert (first.get()["lessons"], lead.get(offers)["total"]) == ([], 0)


def test_from_a_drafted_plan_to_its_code_on_the_command_line(project, agent, reviewer, tmp_path, monkeypatch):
    name, plan = project(FILES, tested=False).name, tmp_path / "plan.yaml"
    monkeypatch.chdir(tmp_path)

    def run(*arguments, api=agent, text=None):
        environment = {"PATCHDIFF_URL": api.url, "PATCHDIFF_TOKEN": api.token}
        result = CliRunner().invoke(commands, list(map(str, arguments)), text, environment, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    plan.write_text(run("plan", "draft", "--repo", name, "total=total(prices, tax)"))
    opened = json.loads(run("plan", "set", plan, "--repo", name, "--title", "Tax", "--json"))
    number = opened["id"]
    assert [action["symbol"] for action in opened["plan"]["actions"]] == ["total", "show", ""]
    run("plan", "review", number, "approve", "--digest", opened["plan"]["digest"], api=reviewer)
    run("dead-end", number, "--what", "A global rate", "--why", "Rates differ")
    patch = f"--- a/{CART}\n+++ b/{CART}\n@@ -1,2 +1,2 @@\n-def total(prices):\n+def total(prices, tax=0):\n"
    run("submit", "--change", number, "--plan", plan, text=f"{patch}     return sum(prices)\n")
    shown = run("plan", "show", number)
    assert shown.startswith("# Plan 1, approved")
    assert yaml.safe_load(shown) == yaml.safe_load(plan.read_text())
    assert "A global rate: Rates differ" in run("resume", number)
    assert run("lessons", "--repo", name) == "There are no lessons.\n"
