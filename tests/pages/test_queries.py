"""What the pages ask of the database, and how the inbox sorts. These need no browser."""

import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from index.coverage import store_coverage
from patchdiff.accounts.models import Account
from review.changes.models import Revision
from review.pages.shown import file_key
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
