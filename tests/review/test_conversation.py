import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import create, match, refusal, rename


@pytest.fixture
def change(project, agent):
    made = agent.open(project({"a.txt": "one\r\ntwo\r\nthree\r\nfour"}, tested=False).name)
    made.verify(match("a.txt", "two", "2"))
    return made


def comment(change, body="Why?", **fields):
    return change.post("/threads", **{"body": body, "path": "a.txt", "line": 2, **fields})


def resolve(change, thread, resolved=True):
    return change.api.send("PUT", f"{change.path}/threads/{thread['id']}/resolution", {"resolved": resolved})


def suggest(change, text, **fields):
    return f"/comments/{comment(change, f'```suggestion{chr(10)}{text}```', **fields)['comments'][0]['id']}/apply"


def test_drafts_are_private_until_a_verdict_sends_them(change, reviewer):
    mine = change.by(reviewer)
    assert refusal(mine.review, "comment").code == "review_empty"
    kept, dropped = (f"{change.path}/comments/{comment(mine, draft=True)['comments'][0]['id']}" for _ in range(2))
    reviewer.send("PUT", kept, {"body": "Why not?"})
    assert reviewer.send("DELETE", dropped) == {"thread": None}
    mine.post("/threads", body="Too wide", plan_item="C1", draft=True)
    assert (change.get("/threads")["total"], mine.get("/threads")["total"]) == (0, 2)
    assert refusal(change.api.send, "DELETE", kept).status == 404

    mine.review("request_changes", message="Two things")
    feedback = change.get("/feedback")
    assert [(review["verdict"], review["message"]) for review in feedback["reviews"]] == [
        ("request_changes", "Two things")
    ]
    assert [
        (t["path"], t["line"], t["quote"], t["plan_item"], t["comments"][0]["body"]) for t in feedback["threads"]
    ] == [
        ("a.txt", 2, "2\n", None, "Why not?"),
        (None, None, "", "C1", "Too wide"),
    ]
    assert not change.get("/feedback", after=feedback["cursor"])["news"]
    assert refusal(reviewer.send, "DELETE", kept).code == "comment_sent"


def test_an_unresolved_thread_blocks_and_only_a_person_resolves_it(change, reviewer):
    mine = change.by(reviewer)
    mine.accept()
    comment(mine, "Nice", resolved=True)
    assert mine.review("comment", message="Still good")["state"] == "approved"
    thread = comment(mine)
    assert [blocker["code"] for blocker in change.get()["blockers"]] == ["threads_unresolved"]
    assert refusal(mine.post, "/publish").code == "approval_required"
    change.post(f"/threads/{thread['id']}/comments", body="Because.")
    assert refusal(resolve, change, thread).status == 403
    assert resolve(change, comment(change, "A note of my own"))["resolved"]
    assert change.get("/threads", resolved=False)["total"] == 1
    resolve(mine, thread)
    assert mine.post("/publish")["state"] == "published"
    assert refusal(comment, mine).code == "change_closed"


def test_a_thread_follows_its_lines_through_edits_and_a_rename(change, reviewer):
    comment(change.by(reviewer), end_line=3)
    comment(change.by(reviewer), side="old")

    def places():
        return [(t["path"], t["line"], t["end_line"], t["outdated"]) for t in change.get("/threads")["results"]]

    change.edit(match("a.txt", "one", "zero\none", 1), rename("a.txt", "b.txt", 1))
    assert places() == [("b.txt", 3, 4, False), ("b.txt", 2, 2, False)]
    change.edit(match("b.txt", "three", "3", 1))
    assert places()[0] == ("b.txt", 3, 4, True)


def test_a_suggestion_is_a_transaction_that_makes_no_author(change, reviewer):
    mine = change.by(reviewer)
    longer, last, late = suggest(mine, "II\nII.5\n"), suggest(mine, "4\n", line=4), suggest(mine, "")
    assert mine.post(longer)["resolved"]
    mine.post(last)
    assert change.get("/raw", path="a.txt") == b"one\r\nII\r\nII.5\r\nthree\r\n4"
    assert [refusal(mine.post, again).code for again in (longer, late)] == ["suggestion_applied", "suggestion_outdated"]
    resolve(mine, change.get("/threads", resolved=False)["results"][0])
    assert mine.accept()["state"] == "approved"


def test_bad_places_are_refused(change):
    for fields, code in [
        ({"line": 5}, "line_absent"),
        ({"end_line": 1}, "place_invalid"),
        ({"path": ""}, "place_invalid"),
        ({"path": "b.txt"}, "path_absent"),
        ({"path": "../a.txt"}, "path_invalid"),
        ({"revision": 2}, "revision_not_found"),
        ({"body": " "}, "request_malformed"),
        ({"body": "```suggestion\n```", "side": "old"}, "suggestion_invalid"),
    ]:
        assert refusal(comment, change, **fields).code == code
    assert change.get("/threads")["total"] == 0


def test_a_stale_approval_is_told_what_is_new(change, reviewer):
    seen = change.get()["revision"]["digest"]
    change.verify(create("b.txt", "b\n"))
    details = refusal(change.by(reviewer).review, digest=seen).details
    assert (details["seen_revision"], details["changed_since"]) == (1, ["b.txt"])


def test_an_agent_waits_for_feedback(change, reviewer, server):
    def wait(*options):
        return server.cli("wait", change.id, *options, env={"PATCHDIFF_TOKEN": change.api.token})

    assert wait("--timeout", 0).returncode == 3
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(change.get, "/feedback", wait=60)
        thread = comment(change.by(reviewer))
        assert waiting.result()["news"]
    told = wait()
    assert told.returncode == 1
    assert f"Thread {thread['id']} on a.txt:2\n  > 2\n  reviewer" in told.stdout
    resolve(change.by(reviewer), thread)
    change.by(reviewer).accept()
    done = wait("--json")
    assert (done.returncode, json.loads(done.stdout)["state"]) == (0, "approved")
