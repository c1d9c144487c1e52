"""Plans through REST: versions, the digest, reviews, and what policy demands."""

import pytest
import yaml

from patchdiff.ledger.compaction import compact
from patchdiff.ledger.models import Overlay
from review.changes.models import Revision
from review.plans import assessment
from review.plans.models import StoredAssessment
from tests.plans.shop import CART, FILES, PLAN, ROUND, blockers, put_plan, review_plan
from tests.support.api import create, match, refusal

OPEN_UP = match("shop/auth.py", "user.is_staff", "user.is_active")
CONTRACT = {"surface": "is_allowed", "action": "Ask for a user", "expect": "True", "cleanup": "None"}
AUTH_PLAN = {"capabilities": [{"id": "C1", "claim": "Users get in"}], "actions": [{"path": "shop/auth.py"}]}


@pytest.fixture
def opened(project, agent):
    return lambda plan=None, **policy: agent.open(project(FILES, tested=False, **policy).name, plan=plan)


def test_a_plan_has_versions_and_is_part_of_the_digest(opened, reviewer):
    change = opened(PLAN)
    change.verify(ROUND)
    first = change.get()["revision"]["digest"]
    assert put_plan(change, yaml.safe_dump(PLAN))["version"] == 1
    assert put_plan(change, change.get("/plan"))["version"] == 1
    assert change.state != "draft"

    assert put_plan(change, PLAN | {"not_doing": []})["version"] == 2
    assert change.state == "draft"
    change.verify()
    assert change.get()["revision"]["digest"] != first
    assert refusal(change.by(reviewer).review, digest=first).code == "revision_outdated"
    assert change.get("/plan", revision=1)["not_doing"] == PLAN["not_doing"]
    assert [version["version"] for version in change.get("/plan/versions")["results"]] == [1, 2]

    assert refusal(put_plan, change, "actions: [").code == "plan_invalid"
    change.post("/abandon")
    assert refusal(put_plan, change, PLAN).code == "change_closed"


def test_a_bad_plan_opens_no_change(project, agent):
    name = project(FILES, tested=False).name
    refused = refusal(agent.open, name, plan={"capabilities": [{"id": "C1"}]})
    assert (refused.status, refused.code, refused.details["field"]) == (400, "plan_invalid", "capabilities[0]")
    assert agent.get("/changes", repo=name)["total"] == 0


def test_hunks_follow_transactions_and_then_actions(opened):
    change = opened(PLAN)
    change.edit(ROUND)
    change.edit(match(CART, "len(prices)", "len(list(prices))", 1), create("NOTES", "Rounded\n"), capability="C1")
    change.edit(match(CART, "list(prices)", "set(prices)", 2), OPEN_UP)
    expected = [("NOTES", "", None, "C1"), ("shop/auth.py", "is_allowed", None, "")]
    expected += [(CART, "total", 0, "C1"), (CART, "count", 1, "C1")]

    def hunks(**query):
        found = change.get("/plan/hunks", **query)["results"]
        return [(hunk["path"], hunk["symbol"], hunk["action"], hunk["capability"]) for hunk in found]

    assert hunks() == expected
    change.verify()
    assert compact(Overlay.objects.get(pk=change.id))
    put_plan(change, PLAN | {"not_doing": []})
    assert hunks() == expected
    change.edit(match(CART, "set(prices)", "tuple(prices)", 3), capability="C2")
    assert hunks(revision=1) == expected
    assert hunks()[-1] == (CART, "count", 1, "C2")


def test_a_change_without_a_plan_gets_a_derived_one(opened, reviewer):
    change = opened()
    change.verify(
        match(CART, "total(prices)", "total(prices, tax)"),
        match("shop/views.py", "total(prices)", "total(prices, 0)"),
        create(
            "tests/test_cart.py", "from shop.cart import total\n\n\ndef test_tax():\n    assert total([], 0) == 0\n"
        ),
    )
    plan = change.get("/plan")
    assert (plan["derived"], plan["version"]) == (True, None)
    assert [(one["claim"], one["tests"]) for one in plan["capabilities"]] == [
        ("A change", ["tests/test_cart.py::test_tax"])
    ]
    reasons = [(action["symbol"], action["reason"]) for action in plan["actions"]]
    assert reasons == [("total", "required"), ("show", "contract_sync"), ("test_tax", "test")]
    assert plan["risk"]["level"] == "medium"
    assert "contract of total" in plan["risk"]["reasons"][0]["text"]
    assert refusal(change.by(reviewer).post, "/plan/reviews", verdict="approve", digest="x").code == "plan_absent"


def test_a_plan_is_approved_before_its_code(opened, reviewer, lead):
    change = opened(AUTH_PLAN, high_risk_needs=["approved_plan"])
    plan = change.get("/plan")
    assert (plan["risk"]["level"], plan["risk"]["demands"]) == ("high", ["approved_plan"])
    assert refusal(review_plan, change).code == "role_required"
    review_plan(change.by(reviewer), "request_changes", message="Say what stays")
    assert blockers(change)[0] == "plan_changes_requested"

    put_plan(change.by(lead), AUTH_PLAN | {"not_doing": [{"what": "Guests"}]})
    assert refusal(review_plan, change.by(lead)).code == "own_change"
    assert refusal(review_plan, change.by(reviewer), digest=plan["digest"]).code == "plan_outdated"
    assert review_plan(change.by(reviewer))["state"] == "draft"
    change.verify(OPEN_UP)
    assert change.by(reviewer).accept()["state"] == "approved"
    assert review_plan(change.by(reviewer), "request_changes")["state"] == "needs_work"
    assert review_plan(change.by(reviewer), "reject")["state"] == "rejected"


def test_policy_ties_demands_to_risk(project, agent, reviewer, lead):
    needs = {"high_risk_needs": ["approved_plan", "two_approvals"], "medium_risk_needs": ["proof_contracts"]}
    name = project(FILES, tested=False, **needs).name
    small, change = agent.open(name), agent.open(name)
    small.verify(ROUND)
    assert small.by(reviewer).accept()["state"] == "approved"

    change.verify(OPEN_UP)
    change.by(reviewer).accept()
    assert blockers(change) == ["plan_required", "approval_required"]
    put_plan(change, AUTH_PLAN)
    change.verify()
    assert {"plan_approval_required", "proof_contracts_required"} < set(blockers(change))
    put_plan(change, AUTH_PLAN | {"capabilities": [AUTH_PLAN["capabilities"][0] | CONTRACT]})
    change.verify()
    change.by(reviewer).accept()
    change.by(lead).review()
    assert blockers(change) == ["plan_approval_required"]
    assert review_plan(change.by(lead))["state"] == "approved"


def test_a_risk_that_could_not_be_worked_out_is_tried_again_by_the_next_verification(opened, monkeypatch):
    change = opened()
    change.verify(ROUND)
    sound = change.get("/plan")["risk"]
    revision = Revision.objects.get(change=change.id)
    StoredAssessment.objects.filter(revision=revision).delete()
    monkeypatch.setattr(assessment, "hunks_of", lambda *_: 1 / 0)
    assessment.assessment_of(revision)
    assert "ZeroDivisionError" in str(change.get("/plan")["risk"])
    change.post("/verification")
    change.verdict()
    assert change.get("/plan")["risk"] == sound
