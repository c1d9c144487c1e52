"""What the pages ask of the database, and how the inbox sorts. These need no browser."""

import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from index.coverage import store_coverage
from patchdiff.accounts.models import Account
from review.changes.models import Revision
from review.changes.queries import change_numbered
from review.pages import shown
from review.pages.shown import file_key
from review.plans.models import StoredAssessment
from tests.support.api import create, delete, modify

BUDGETS = {
    "/": 12,
    "{change}": 38,
    "{change}/plan": 32,
    "{change}/proof": 24,
    "{change}/delivery-note": 30,
    "{change}/findings": 20,
    "{change}/conversation": 23,
    "{change}/timeline": 22,
    "{change}/files?from=base": 14,
    f"{{change}}/file?from=base&file={file_key('00.txt')}": 17,
}


@pytest.fixture
def made(project):
    return project({"a.txt": "a\n"}, tested=False)


@pytest.fixture
def visitor(client_for, made):
    """A reviewer who sees only this repository, over REST and on the pages."""
    api, pages = client_for(f"visitor-{made.name}", "reviewer", made.repository), Client(headers={"Host": "localhost"})
    pages.force_login(Account.objects.get(name=f"visitor-{made.name}"))
    return api, pages


@pytest.fixture
def lead_pages(lead):
    pages = Client(headers={"Host": "localhost"})
    pages.force_login(Account.objects.get(name="lead"))
    return pages


def test_pages_keep_their_budgets_however_large_the_change(made, agent, visitor):
    api, pages = visitor
    for _ in range(10):
        change = agent.open(made.name)
    change.verify(*(create(f"{number:02}.txt", "a\nb\n") for number in range(40)))
    for number in range(10):
        change.by(api).post("/threads", body="Why?", path=f"{number % 2:02}.txt", line=2)
    change.verify(*(modify(f"{number:02}.txt", "z\na\nb\n", 1) for number in range(40)))
    over = {}
    for address, budget in BUDGETS.items():
        with CaptureQueriesContext(connection) as queries:
            assert pages.get(address.format(change=change.path)).status_code == 200
        over |= {address: len(queries)} if len(queries) > budget else {}
    assert over == {}


@pytest.mark.parametrize("tail", ["", "/status?section=overview"])
def test_what_happens_while_a_page_is_drawn_arrives_with_the_next_look(made, agent, lead_pages, monkeypatch, tail):
    change = agent.open(made.name)
    with monkeypatch.context() as patch:
        patch.setattr(shown, "change_numbered", lambda *asked: (change_numbered(*asked), change.post("/abandon"))[0])
        first = lead_pages.get(change.path + tail).text
    seen = {"X-Seen": re.search(r'data-seen="(.*?)"', first)[1]}
    assert "Abandoned" not in first
    assert "Abandoned" in lead_pages.get(f"{change.path}/status?section=overview", headers=seen).text


def test_whose_turn_it_is(made, agent, visitor):
    api, pages = visitor
    change = agent.open(made.name, "Taking turns")

    def turn(**filters):
        return re.findall(r'id="group-(\w+)"', pages.get("/", filters).text)

    assert turn() == ["agents"]
    change.verify(create("b.txt", "b\n"))
    assert turn(q="TURNS", repo=made.name, agent="agent", state="in_review") == turn(q=f"#{change.id}") == ["review"]
    assert turn(q="other") == turn(agent="lead") == turn(state="draft") == turn(repo="other") == []
    thread = change.by(api).post("/threads", body="Why?", draft=True)["id"]
    change.by(api).accept()
    assert turn() == ["agents"]
    change.post(f"/threads/{thread}/comments", body="Because.")
    assert turn() == ["review"]
    api.send("PUT", f"{change.path}/threads/{thread}/resolution", {"resolved": True})
    assert turn() == ["publish"]
    change.by(api).verify(create("mine.txt", "x"))
    assert turn() == ["others"]
    change.post("/abandon")
    assert turn() == ["done"]


def test_a_row_has_the_risk_and_a_moved_file_is_one_file(made, agent, visitor):
    change = agent.open(made.name)
    change.edit(create("b.txt", "a\n"))
    change.verify(delete("a.txt"))
    inbox, page = (visitor[1].get(address).text for address in ("/", change.path))
    assert "Low risk" in inbox and "1 file<" in inbox
    assert "a.txt →" in page and "Deleted" not in page
    change.verify(create("c.txt", "a\n"))
    assert "Renamed" not in visitor[1].get(change.path).text


def test_a_file_that_moved_with_edits_is_a_rename_and_keeps_its_threads(project, agent, lead_pages):
    poem, other = ("".join(f"{word} number {line}\n" for line in range(8)) for word in ("verse", "line"))
    change = agent.open(project({"old.txt": poem, "gone.txt": other}, tested=False).name)
    moved = create("new/poem.txt", poem.replace("number 5", "five"))
    change.verify(delete("old.txt"), delete("gone.txt"), moved, create("fresh.txt", other.upper()))
    change.post("/threads", body="Why six?", path="old.txt", side="old", line=6)
    page = lead_pages.get(change.path).text
    assert re.findall(r'"badge">(Added|Deleted|Renamed)<', page) == ["Added", "Deleted", "Renamed"]
    assert "old.txt →</span> new/poem.txt" in page
    assert "Why six?" in lead_pages.get(f"{change.path}/file?file={file_key('new/poem.txt')}").text


def test_a_large_change_comes_before_its_assessment_and_meets_its_rivals_by_file(made, agent, visitor):
    pages, (ours, theirs) = visitor[1], (agent.open(made.name) for _ in range(2))
    for change in (ours, theirs):
        change.edit(*(create(f"{number:02}.txt", f"{change.id}\n") for number in range(25)))
    assert ours.get()["overlaps"] == [{"change": theirs.id, "symbol": "00.txt", "how": "touched", "shared_files": 25}]
    assert f"Change {theirs.id} has touched 25 of these files too" in pages.get(ours.path).text
    assert "25 files so far" in pages.get("/").text

    def plan():
        first = pages.get(f"{ours.path}/plan").text
        assert "Working out" in first and 'hx-trigger="load, ' in first
        seen = {"X-Seen": re.search(r'data-seen="(.*?)"', first)[1]}
        return pages.get(f"{ours.path}/status?section=plan", headers=seen).text

    assert "24.txt" in plan() and "zz.txt" not in plan()
    ours.edit(create("zz.txt", "z\n"))
    assert "zz.txt" in plan()
    ours.verify()
    assert "zz.txt" in pages.get(f"{ours.path}/plan").text
    StoredAssessment.objects.filter(revision__change=ours.id).delete()
    assert "Working it out" in pages.get(ours.path).text


def test_the_header_offers_one_next_step_and_no_page_that_is_refused(made, agent, visitor, lead_pages):
    api, pages = visitor
    change = agent.open(made.name)

    def primary(tab="", client=pages):
        header = client.get(change.path + tab).text.partition('class="tabs"')[0]
        return re.findall(r'class="[^"]*primary"[^>]*>(.*?)<', header)

    assert primary() == ["Review…"]
    change.verify(create("b.py", "def broken(:\n"))
    assert primary() == primary(client=lead_pages) == ["See what failed"] and primary("/findings") == ["Review…"]
    change.verify(modify("b.py", "MENDED = 1\n", 1))
    assert primary() == ["Approve…"]
    change.by(api).review("request_changes", message="No")
    assert primary() == ["See what was asked"]
    assert 'href="/audit"' in lead_pages.get("/").text and 'href="/audit"' not in pages.get("/").text


def test_impact_counts_a_call_that_only_coverage_saw(made, agent, visitor):
    change = agent.open(made.name)
    change.verify(create("hooks.py", "def seen():\n    return 1\n\n\ndef loaded():\n    return 2\n"))
    ran = {"test_a.py::test_first": {"hooks.py": [1, 5]}, "test_a.py::test_hook": {"hooks.py": [2]}}
    store_coverage(made.repository, "tests", Revision.objects.get(change=change.id).snapshot, ran)
    marks = re.findall(r"<code>(\w+)</code>.*?>(Tested|Untested)<", visitor[1].get(f"{change.path}/reach").text, re.S)
    assert dict(marks) == {"seen": "Tested", "loaded": "Untested"}


def test_odd_addresses_are_refused_in_words(made, agent, visitor):
    change = agent.open(made.name)
    change.edit(create("b.txt", "b\n"))
    key = file_key("b.txt")
    for tail, status in {
        "": 200,
        "?at=%00&from=x&layout=x": 200,
        "?to=7": 404,
        "?to=%00": 409,
        "/plan-of-nothing": 404,
        "/file?file=x": 404,
        f"/image?file={key}": 404,
        f"/lines?file={key}&old=-1": 400,
        f"/lines?file={key}&old=99&new=99&length=99999999999&show=all": 200,
    }.items():
        assert visitor[1].get(change.path + tail).status_code == status, tail


def test_dependencies_that_the_tests_wait_for_take_one_tick(project, agent, lead_pages):
    made = project({"requirements.txt": "# None\n"}, test_command="true", install_command="true", python="")
    change = agent.open(made.name)
    assert len(change.verify(modify("requirements.txt", "glaze==2\n"))["findings"]) == 2
    [tick] = re.findall(r'name="waive" value="(\d+)"', lead_pages.get(f"{change.path}/review-form").text)
    approval = {"verdict": "approve", "digest": change.get()["revision"]["digest"], "message": "Known", "waive": tick}
    lead_pages.post(f"{change.path}/review", approval)
    assert "install" in [run["side"] for run in change.verdict()["runs"]]
