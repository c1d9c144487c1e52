import json

import pytest
from playwright.sync_api import expect

from review.audit.lines import Trace
from tests.support.api import create, match, refusal, rename
from tests.support.checkouts import commit, git, write
from tests.support.publishing import settled


@pytest.mark.parametrize(
    ("today", "edits", "writers"),
    [
        ("a b c", [("a", "a b"), ("a b", "a b c")], "-01"),
        ("x a b y", [("a", "a b")], "--0-"),
        ("a B", [("a", "a b")], "--"),
        ("b c d a", [("c d", "a b c d")], "0--0"),
        ("a b", [("a", "a b"), ("a b", "a"), ("a", "a b")], "-2"),
        # A person threw the second edit away.
        ("a b", [("a", "a b"), ("a b", "a")], "-0"),
        # A person took a line out, and wrote it again later.
        ("a b c", [("a", "a b"), ("a", "a c")], "--1"),
        # Brackets and blank lines that match by chance.
        ("x } y", [("", "a } b")], "---"),
    ],
)
def test_lines_are_followed_through_edits(today, edits, writers):
    trace = Trace(today.split())
    found = {}
    for number, (before, after) in reversed(list(enumerate(edits))):
        found |= dict.fromkeys(trace.step(before.split(), after.split(), tree="main"), str(number))
    assert "".join(found.get(line, "-") for line in range(len(writers))) == writers


@pytest.fixture
def publish(agent, lead):
    def run(made, *operations, mode="workspace", **opening):
        change = agent.open(made.name, **opening)
        change.verify(*operations)
        change.by(lead).accept()
        change.by(lead).post("/publish", mode=mode)
        assert settled(change) == "published"
        return change

    return run


def writers(api, made, path, **query):
    stretches = api.get(f"/repos/{made.name}/blame", path=path, **query)["stretches"]
    return {line: each["origin"] and each["origin"]["change"] for each in stretches for line in each["lines"]}


def test_a_line_leads_to_its_change_through_edits_and_renames(project, publish, agent, client_for, server, lead_page):
    made = project({"a.py": "one = 1\r\ntwo = 2\r\n", "image": b"\0"}, tested=False)
    plan = {"capabilities": [{"id": "count", "claim": "Counts <b>on</b>"}], "actions": []}
    first = agent.open(made.name, plan=plan)
    first.edit(match("a.py", "two = 2", "two = 2\nthree = 3\nfour = 4"), capability="count")
    first.verify()
    first.by(lead := client_for("approver", "lead")).accept()
    first.by(lead).post("/publish")
    write(made.root, {"a.py": "zero = 0\r\n" + (made.root / "a.py").read_bytes().decode()})
    second = publish(made, match("a.py", "four = 4", "four = 2 + 2"), rename("a.py", "b.py"))
    other = publish(made, create("a.py", "three = 3\n"))
    expected = {"zero = 0": None, "one = 1": None, "two = 2": None, "three = 3": first.id, "four = 2 + 2": second.id}
    assert writers(agent, made, "b.py") == expected
    assert writers(agent, made, "a.py") == {"three = 3": other.id}
    (made.root / "sub").mkdir()
    (made.root / "b.py").rename(made.root / "sub/c.py")
    assert writers(agent, made, "sub/c.py") == expected
    assert refusal(writers, agent, made, "b.py").code == "path_absent"
    assert refusal(writers, agent, made, "image").code == "file_binary"

    done = server.cli("blame", "c.py", "--line=4", "--json", cwd=made.root / "sub")
    origin = json.loads(done.stdout)["stretches"][0]["origin"]
    assert (origin["change"], origin["path"], origin["approvers"]) == (first.id, "a.py", ["approver"])
    assert (origin["capability"]["id"], origin["capability"]["proof"]) == ("count", "unproven")
    text = server.cli("blame", "sub/c.py", "--repo", made.name).stdout
    assert "No published change wrote this" in text
    assert "approved by approver" in text

    lead_page.goto(f"{server.url}/explore/{made.name}/files/sub/c.py")
    lead_page.get_by_role("link", name="Blame").click()
    expect(lead_page.locator(".blamed", has_text="three = 3")).to_contain_text("Unproven Counts <b>on</b>")
    expect(lead_page.locator(".blamed", has_text="zero = 0")).to_contain_text("No published change")


def test_branches_count_once_they_are_merged_or_squashed(project, publish, agent):
    made = project({"a.txt": "a\nb\nc\nd\ne\nf\ng\n"}, tested=False)
    merged = publish(made, match("a.txt", "a\n", "merged\n"), mode="branch")
    squashed = publish(made, match("a.txt", "g\n", "squashed\n"), mode="branch")
    rival = publish(made, match("a.txt", "a\n", "merged\n"), mode="branch")
    branches = {change: change.get()["publication"]["branch"] for change in (merged, squashed, rival)}
    assert set(writers(agent, made, "a.txt").values()) == {None}
    assert writers(agent, made, "a.txt", commit=branches[rival])["merged"] == rival.id
    git(made.root, "merge", branches[merged])
    git(made.root, "merge", "--squash", branches[squashed])
    commit(made.root)
    assert writers(agent, made, "a.txt") == dict.fromkeys("bcdef") | {"merged": merged.id, "squashed": squashed.id}
