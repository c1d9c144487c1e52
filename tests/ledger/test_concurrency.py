"""Each thread here has its own connection to the server, and through it its own to PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from patchdiff.ledger.models import Overlay
from patchdiff.ledger.replay import first_replay_break
from tests.support.api import Refused, create, match, modify, refusal

CODE = "def first():\n    return 1\n\n\ndef second():\n    return 2\n"


@pytest.fixture
def change(project, agent):
    return agent.open(project({"a.txt": "0\n", "b.txt": "0\n", "c.txt": "0\n", "m.py": CODE}, tested=False).name)


def at_once(work, count):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def test_simultaneous_retries_apply_once(change):
    operations = [match("m.py", "return 1", "return (1")]
    answers = at_once(lambda _: change.edit(*operations, client_request_id="k"), 8)
    assert sorted(answer.pop("deduplicated") for answer in answers) == [False] + [True] * 7
    assert all(answer == answers[0] for answer in answers)
    assert [warning["code"] for warning in answers[0]["warnings"]] == ["syntax_error"]
    assert change.get("/transactions")["total"] == 1


def test_a_retry_gets_the_first_outcome_whatever_came_since(change):
    early = refusal(change.edit, match("a.txt", "1", "2", 1), client_request_id="early")
    first = change.edit(match("a.txt", "0", "1"), client_request_id="first")
    again = refusal(change.edit, match("a.txt", "1", "2", 1), client_request_id="early")
    assert (again.status, again.message, again.details) == (409, early.message, early.details | {"deduplicated": True})
    change.post("/submit")
    assert change.edit(match("a.txt", "0", "1"), client_request_id="first") == first | {"deduplicated": True}
    assert change.state != "draft"
    change.post("/abandon")
    assert change.edit(match("a.txt", "0", "1"), client_request_id="first")["deduplicated"]


def test_a_key_belongs_to_one_request_of_one_agent(change, client_for):
    first = change.edit(create("x", "x"), client_request_id="1")
    refused = refusal(change.edit, create("y", "y"), client_request_id="1")
    assert (refused.status, refused.code) == (409, "request_key_conflict")
    assert refused.details["first_pdcp_log_id"] == first["pdcp_log_id"]
    assert change.edit(create("x", "x"), client_request_id="1")["deduplicated"]
    assert not change.by(client_for("other", "agent")).edit(create("y", "y"), client_request_id="1")["deduplicated"]


def test_a_stale_guard_says_who_moved_it_and_its_retry_has_lineage(change, client_for, agent):
    moved = change.by(client_for("other", "agent")).edit(match("a.txt", "0", "1"))["pdcp_log_id"]
    stale = refusal(change.edit, match("a.txt", "0", "2"))
    assert (stale.details["current_version"], stale.details["moved_by"], stale.details["moved_in"]) == (
        1,
        "other",
        moved,
    )
    assert "other moved it" in stale.message
    told = {"parent_pdcp_log_id": stale.details["pdcp_log_id"], "capability": "C1", "model_served": "small"}
    change.edit(match("a.txt", "1", "2", 1), **told)
    log = change.get("/transactions")["results"]
    assert [entry["code"] for entry in log] == [None, "target_version_mismatch", None]
    assert told.items() <= log[-1].items()
    assert change.get("/trail")["results"][-1]["data"]["model_served"] == "small"
    elsewhere = agent.open(change.get()["repository"])
    assert refusal(elsewhere.edit, create("x", ""), parent_pdcp_log_id=moved).code == "transaction_not_found"


def test_edits_to_different_functions_both_commit(change):
    scopes = change.get("/scopes", path="m.py")["results"]

    def rewrite(number):
        place = {
            "path": "m.py",
            "symbol": scopes[number]["symbol"],
            "expected_scope_hash": scopes[number]["scope_hash"],
        }
        return change.edit({"op": "replace_body", **place, "text": f"    return {number}0\n"})["files"][0]["version"]

    assert sorted(at_once(rewrite, 2)) == [1, 2]
    assert change.get("/file", path="m.py")["text"] == CODE.replace("return 1", "return 00").replace("2", "10")
    assert refusal(rewrite, 0).details["moved_by"] == "agent"


def test_circular_transactions_lose_nothing(change):
    paths = ["a.txt", "b.txt", "c.txt"]

    def count_up(number):
        while True:
            files = [change.get("/file", path=paths[(number + step) % 3]) for step in (0, 1)]
            try:
                return change.edit(*(modify(f["path"], f"{int(f['text']) + 1}\n", f["version"]) for f in files))
            except Refused as refused:
                assert refused.code == "target_version_mismatch"

    at_once(count_up, 6)
    assert [change.get("/raw", path=path) for path in paths] == [b"4\n"] * 3
    assert first_replay_break(Overlay.objects.get(pk=change.id)) is None
