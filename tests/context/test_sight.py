from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from review.context.pruning import numbers_in
from review.context.readings import carried, lines_within
from tests.context.shop import FILES
from tests.support.api import create, delete, match, refusal, rename

MONEY, CARDS = "shop/money.py", "shop/cards.py"
PATCH = (
    '--- a/shop/desk.py\n+++ b/shop/desk.py\n@@ -8,2 +8,2 @@\n def close():\n-    return "shut"\n+    return "closed"\n'
)


def sight(change):
    found = change.get("/unseen")
    files = {file["old_path"]: (file["status"], file["ranges"]) for file in found["files"]}
    return found["status"], files, [(one["caller"], one["status"]) for one in found["callers"]]


def test_what_the_agent_never_saw(project, agent, reviewer, server, lead_page):
    shop = project(FILES)
    change = agent.open(shop.name)
    change.edit(match(MONEY, "def round_cents", "# One.\n# Two.\ndef round_cents"))
    assert sight(change)[:2] == ("unknown", {MONEY: ("unknown", [[1, 1]])})
    # Two lines further down than in the base.
    change.get("/file", path=MONEY, start_line=3, end_line=6)
    change.by(reviewer).get("/file", path=MONEY)
    change.edit(match(MONEY, "whole += 1", "whole += 2", 1), match(MONEY, "max(whole, 0)", "abs(whole)", 1))
    change.edit(create("notes.txt", "New.\n"), rename(MONEY, "shop/cash.py", 2))
    change.get("/raw", path="shop/cash.py")
    assert sight(change)[:2] == ("unseen", {MONEY: ("unseen", [[5, 5]])})
    assert ("Cards.refund", "unseen") in sight(change)[2]
    change.post("/manifests", files=[{"path": CARDS, "start_line": 9, "end_line": 9, "why": "<b>Its caller</b>"}])
    assert sight(change)[2] == []

    lead_page.goto(f"{server.url}{change.path}/context")
    expect(lead_page.locator("#unseen li").first).to_have_text("Not read shop/money.py 5")
    lead_page.locator("#receipts summary").click()
    expect(lead_page.locator("#receipts tbody")).to_contain_text("<b>Its caller</b>")

    change.edit({"op": "patch", "text": PATCH})
    assert sight(change)[1]["shop/desk.py"] == ("unknown", [[9, 9]])

    agent.post(f"/repos/{shop.name}/context", requirement="`round_cents` in shop/money.py is wrong")
    prepared = agent.open(shop.name)
    prepared.edit(match(MONEY, "max(whole, 0)", "abs(whole)"))
    assert sight(prepared) == ("seen", {MONEY: ("seen", [])}, [])


def test_policy_refuses_edits_to_unread_lines(project, agent, client_for):
    change = agent.open(project(FILES, refuse_unread_edits=True).name)
    first = match(MONEY, "whole += 1", "whole += 2\n        pass")
    for attempt in ({}, {"preview": True}):
        refused = refusal(change.edit, first, **attempt)
        assert (refused.code, refused.details["ranges"]) == ("lines_unread", [[4, 4]])
    change.get("/occurrences", path=MONEY, text="whole += 1", context_chars=0)
    assert refusal(change.by(client_for("other-writer", "agent")).edit, first).code == "lines_unread"
    change.edit(first, create("new.py", "x = 1\n"), rename("settings.toml", "shop.toml"))
    change.edit(match(MONEY, "        pass\n", "", 1), match("new.py", "1", "2", 1))
    second = match(MONEY, "max(whole, 0)", "abs(whole)", 2)
    for operation in (second, delete("pytest.ini"), match("shop.toml", "14", "15", 1)):
        assert refusal(change.edit, operation).code == "lines_unread"
    change.post("/observations", path=MONEY, selections=[{"symbol_name": "round_cents"}])
    change.get("/file", path="shop.toml")
    done = change.edit(second, match("shop.toml", "14", "15", 1))
    change.by(client_for("other-writer", "agent")).post(f"/transactions/{done['pdcp_log_id']}/undo")


@given(st.text("ab\n", max_size=30), st.integers(0, 30))
def test_reading_a_file_in_two_pages_misses_no_line(text, cut):
    cut = min(cut, len(text))
    pages = [*lines_within(text, 0, cut), *lines_within(text, cut, len(text))]
    assert numbers_in(pages) == set(range(1, len(text.splitlines()) + 1))


@given(st.lists(st.sampled_from("abcd")), st.lists(st.sampled_from("abcd")), st.integers(1, 6))
def test_a_line_is_carried_only_to_an_equal_one(old, new, number):
    assert all(new[at - 1] == old[number - 1] for at in carried({number}, old, new))
    assert carried({number}, old, ["x", *old]) == ({number + 1} if number <= len(old) else set())
