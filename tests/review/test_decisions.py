import pytest

from tests.support.api import Api, codes, create, match, refusal
from tests.support.checkouts import CALCULATOR

FIX = match("calc.py", "//", "/")


@pytest.fixture
def untested(project, agent):
    """In review, with one finding to confirm."""
    change = agent.open(project({"a.txt": "a\n"}, tested=False).name)
    assert change.verify(create("b.txt", "b\n"))["status"] == "incomplete"
    return change


def test_an_edit_voids_the_approval(project, agent, reviewer):
    change = agent.open(project(CALCULATOR).name)
    assert change.get()["revision"] is None
    assert refusal(change.post, "/submit").code == "change_empty"
    change.verify(FIX)
    first = change.get()["revision"]["digest"]
    assert refusal(change.by(reviewer).post, "/publish").code == "approval_required"
    assert change.by(reviewer).review()["state"] == "approved"

    change.edit(create("more.txt", "x"))
    assert change.state == "draft"
    assert refusal(change.by(reviewer).post, "/publish").code == "approval_required"
    assert refusal(change.by(reviewer).review).code == "revision_outdated"
    change.verify()
    assert (change.state, change.get()["revision"]["number"]) == ("in_review", 2)
    assert refusal(change.by(reviewer).review, digest=first).code == "revision_outdated"


def test_an_edit_cancels_the_running_verification(project, agent):
    change = agent.open(project({"a.txt": "a\n"}, test_command="sleep 30").name)
    change.edit(create("b.txt", "b\n"))
    assert change.post("/submit")["state"] == "verifying"
    change.edit(create("c.txt", "c\n"))
    assert (change.verdict()["status"], change.state) == ("cancelled", "draft")


def test_an_agent_decides_nothing(untested, agent):
    assert refusal(untested.accept).status == 403
    assert refusal(untested.post, "/publish").status == 403
    assert (
        refusal(agent.send, "PATCH", f"/repos/{untested.get()['repository']}/policy", {"sandbox": False}).status == 403
    )


def test_no_one_approves_what_they_wrote(untested, lead):
    untested.by(lead).verify(create("mine.txt", "x"))
    assert refusal(untested.by(lead).accept).code == "own_change"


def test_what_was_not_verified_must_be_confirmed(untested, reviewer):
    change = untested.by(reviewer)
    assert [blocker["code"] for blocker in change.review()["blockers"]] == ["confirmation_required"]
    assert refusal(change.review, waive=[change.verdict()["findings"][0]["id"]]).code == "reason_required"
    assert change.accept()["state"] == "approved"


def test_approvals_are_counted_by_person(project, agent, reviewer, lead):
    change = agent.open(project({"a.txt": "a\n"}, tested=False, approvals=2).name)
    change.verify(create("b.txt", "b\n"))
    assert [change.by(who).accept()["state"] for who in (reviewer, reviewer, lead)] == ["in_review"] * 2 + ["approved"]


def test_requested_changes_take_a_new_revision(untested, reviewer):
    untested.by(reviewer).accept()
    assert untested.by(reviewer).review("request_changes", message="No")["state"] == "needs_work"
    assert refusal(untested.by(reviewer).accept).code == "wrong_state"
    untested.verify()
    assert "approval_required" in [blocker["code"] for blocker in untested.get()["blockers"]]


def test_only_a_lead_waives_a_block_and_the_skipped_tests_then_run(project, agent, reviewer, lead):
    change = agent.open(project(CALCULATOR).name)
    verdict = change.verify(create("samples/bad.py", "def (:\n"))
    assert (codes(verdict, "block"), verdict["tests"]["ran"], change.state) == (["syntax_error"], 0, "needs_work")
    assert refusal(change.by(lead).review).code == "findings_blocking"
    assert refusal(change.by(reviewer).accept).status == 403
    assert change.by(lead).accept()["state"] == "verifying"
    assert change.verdict()["tests"]["ran"] == 2
    assert change.state == "approved"


@pytest.mark.parametrize("end", ["rejected", "abandoned"])
def test_a_closed_change_refuses_everything(untested, reviewer, end):
    untested.by(reviewer).review("reject") if end == "rejected" else untested.post("/abandon")
    assert untested.state == end
    assert refusal(untested.edit, create("c.txt", "c")).code == "change_closed"
    assert refusal(untested.post, "/submit").code == "change_closed"
    assert refusal(untested.by(reviewer).accept).code == "change_closed"


def test_a_token_sees_only_its_repository(untested, project, client_for, server):
    own = project({"a.txt": "a\n"})
    outsider = client_for("outsider", "lead", own.repository)
    assert [repository["name"] for repository in outsider.get("/repos")["results"]] == [own.name]
    assert outsider.get("/changes")["total"] == 0
    assert refusal(untested.by(outsider).get).status == 404
    assert refusal(untested.by(Api(server.url, "wrong")).get).status == 401


def test_an_agent_abandons_only_what_it_opened_or_submitted(project, agent, reviewer, client_for):
    name, other = project({"a.txt": "a"}, tested=False).name, client_for("other-agent", "agent")
    first, second = agent.open(name), agent.open(name)
    first.by(other).edit(create("b.txt", "b"))
    refused = refusal(first.by(other).post, "/abandon")
    assert (refused.status, refused.code, first.state) == (403, "not_author", "draft")
    first.by(other).post("/submit")
    assert first.by(other).post("/abandon")["state"] == second.by(reviewer).post("/abandon")["state"] == "abandoned"
