"""A review from the first comment to publication, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import serious_violations
from tests.support.api import create, match, modify
from tests.support.checkouts import commit, write

NUMBERS = "".join(f"n{number} = {number}\n" for number in range(1, 61))
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
EDITS = [match("a.py", "n30 = 30\nn31 = 31", "n30 = 300\nn31 = 310"), create("b.py", "b = 1\n")]


@pytest.fixture
def made(project):
    return project({"a.py": NUMBERS}, tested=False)


@pytest.fixture
def change(made, agent):
    opened = agent.open(made.name, f"Bigger numbers in {made.name}.", requirement="Make them **bigger**.")
    opened.verify(*EDITS)
    return opened


@pytest.fixture
def tab(lead_page, server, change):
    lead_page.goto(server.url + change.path)
    return lead_page


def file(tab, path):
    return tab.locator(f'[data-path="{path}"]')


def number(tab, line, path="a.py"):
    return file(tab, path).locator(f'[id$="{line}"]')


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def state(tab):
    return expect(tab.locator(".change-header .badge"))


def answer_as_the_agent(change):
    [thread] = change.get("/feedback", wait=60)["threads"]
    assert (thread["path"], thread["line"], thread["quote"]) == ("a.py", 30, "n30 = 300\nn31 = 310\n")
    change.post(f"/threads/{thread['id']}/comments", body="Halved.")
    change.verify(match("a.py", "n1 = 1\n", "n0 = 0\nn1 = 1\n", 1), match("a.py", "300", "150", 1))


def expect_only_what_is_new(tab):
    expect(tab.locator(".since")).to_contain_text("since your review of revision 1")
    expect(tab.locator(".line.added")).to_have_text(["n0 = 0", "n30 = 150"])
    expect(tab.locator("tr:has([id$=R32]) + .notes .thread")).to_contain_text("Halved.")


def test_a_round_by_mouse(tab, change, made):
    number(tab, "R30").drag_to(number(tab, "R31"))
    tab.get_by_role("textbox", name="Comment").fill("Too big.")
    button(tab, "Save draft").click()
    button(tab, "Send 1 draft…").click()
    button(tab, "Request changes").click()
    state(tab).to_have_text("Needs work")

    answer_as_the_agent(change)
    expect(tab.locator(".thread")).to_contain_text("Halved.")
    tab.get_by_role("link", name="Show the latest").click()
    expect_only_what_is_new(tab)
    button(tab, "Resolve").click()
    expect(tab.locator(".change-header")).not_to_contain_text("unresolved")
    button(tab, "Approve…").click()
    tab.get_by_role("dialog").get_by_role("checkbox").check()
    tab.get_by_label("Message").fill("No tests needed")
    button(tab, "Accept and approve").click()
    button(tab, "Publish").click()
    state(tab).to_have_text("Published")
    assert "n30 = 150\n" in (made.root / "a.py").read_text()


def test_a_round_by_keyboard(lead_page, server, change, made):
    tab = lead_page
    tab.goto(server.url)

    def press(*keys):
        for key in keys:
            tab.keyboard.press(key)

    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(30):
            if target.evaluate("element => element === document.activeElement"):
                return
            press("Tab")
        raise AssertionError("The keyboard does not get there")

    press("?")
    expect(tab.get_by_role("dialog")).to_contain_text("Keyboard shortcuts")
    press("Escape", "/")
    tab.keyboard.type(f"bigger {made.name}.")
    expect(tab).to_have_url(re.compile(rf"q=bigger%20{made.name}\."))
    expect(tab).to_have_title("(1) Changes · PatchDIFF")
    press("Escape", "j", "Enter")
    tab.wait_for_url(f"**{change.path}")

    press("]", "]", "[", "n", "j", "j", "j", "k", "J", "c")
    tab.keyboard.type("Too big.")
    press("Control+Enter")
    expect(button(tab, "Send 1 draft…")).to_be_visible()
    press("r", "r")
    expect(tab.locator("#viewed-count")).to_have_text("2")
    press("a")
    tab_to(button(tab, "Request changes"))
    press("Enter")
    state(tab).to_have_text("Needs work")

    answer_as_the_agent(change)
    tab.reload()
    expect_only_what_is_new(tab)
    press("]", "n", "n", "n", "x")
    expect(tab.locator(".change-header")).not_to_contain_text("unresolved")
    press("a")
    expect(tab.get_by_label("Message")).to_be_focused()
    tab.keyboard.type("No tests needed")
    press("Shift+Tab", "Space")
    tab_to(button(tab, "Accept and approve"))
    press("Enter")
    state(tab).to_have_text("Approved")
    tab.wait_for_load_state()
    press("a", "Enter")
    state(tab).to_have_text("Published")


def test_half_written_text_survives(tab, change):
    thread = change.post("/threads", body="Is this right?", path="b.py", line=1)
    tab.reload()
    comment, reply = tab.get_by_role("textbox", name="Comment"), tab.get_by_role("textbox", name="Reply")
    number(tab, "R31").click()
    comment.fill("Half a thou")
    tab.get_by_text("Reply", exact=True).click()
    reply.fill("Half an ans")

    change.post(f"/threads/{thread['id']}/comments", body="On second thoughts")
    expect(tab.locator(".thread")).to_contain_text("On second thoughts")
    expect(reply).to_be_focused()
    tab.route("**/threads?*", lambda route: route.abort())
    button(tab.locator(".on-lines"), "Save draft").click()
    expect(tab.locator(".on-lines")).to_contain_text("not answering")
    tab.unroute("**/threads?*")
    tab.reload()
    expect(tab.locator("tr:has([id$=R31]) + .notes textarea")).to_have_value("Half a thou")

    change.verify(match("a.py", "n1 = 1\n", "", 1))
    tab.goto(tab.url.partition("?")[0])
    expect(reply).to_have_value("Half an ans")
    button(tab.locator("#unsent"), "Send now").click()
    expect(tab.locator("#unsent .thread")).to_contain_text("Half a thou")
    sent = change.get("/threads")["results"][-1]
    assert (sent["line"], sent["quote"]) == (30, "n31 = 310\n")
    tab.reload()
    expect(comment).to_have_count(0)


def test_new_threads_of_others_arrive_on_their_lines(tab, change):
    thread = change.post("/threads", body="Is this right?", path="a.py", line=31)
    change.post("/threads", body="Out of sight", path="a.py", line=2)
    expect(tab.locator("tr:has([id$=R31]) + .notes .thread")).to_contain_text("Is this right?")
    expect(file(tab, "a.py").locator(".above .thread")).to_contain_text("Out of sight")
    change.post(f"/threads/{thread['id']}/comments", body="It is.")
    expect(tab.locator("tr:has([id$=R31]) + .notes .thread")).to_contain_text("It is.")
    expect(tab.locator(".thread")).to_have_count(2)


def test_a_suggestion_is_written_previewed_and_applied(tab, change):
    number(tab, "R31").click()
    button(tab, "Suggest an edit").click()
    text = tab.get_by_role("textbox", name="Comment")
    expect(text).to_have_value("```suggestion\nn31 = 310\n```")
    text.fill("```suggestion\nn31 = 311\n```")
    button(tab, "Preview").click()
    expect(tab.locator(".preview mark")).to_have_text(["310", "311"])
    button(tab, "Send now").click()
    button(tab, "Apply suggestion").click()
    expect(tab.locator("td.line.added", has_text="n31")).to_have_text("n31 = 311")
    expect(button(tab, "Approve…")).to_be_visible()


def test_threads_on_an_earlier_revision_a_file_and_the_change(tab, change, server, lead):
    def save(text, place):
        place.get_by_role("textbox").fill(text)
        button(place, "Save draft").click()
        expect(tab.locator(".thread .markdown", has_text=text)).to_be_visible()

    change.verify(match("a.py", "n30 = 300\n", "", 1))
    tab.goto(f"{server.url}{change.path}?from=1")
    number(tab, "L30").click()
    save("Keep this", tab.locator(".on-lines"))
    button(file(tab, "a.py"), "Comment").click()
    save("Too long", tab.locator(".on-lines"))
    tab.locator(".above").get_by_text("Edit", exact=True).click()
    save("Far too long", tab.locator(".above .answer"))
    tab.get_by_role("link", name="Conversation").click()
    save("All wrong", tab.locator("#new-thread-change"))
    expect(tab.locator("#new-thread-change textarea")).to_be_empty()
    tab.locator(".thread", has_text="All wrong").get_by_text("Edit", exact=True).click()
    button(tab, "Discard").click()
    expect(button(tab, "Send 2 drafts…")).to_be_visible()
    threads = change.by(lead).get("/threads")["results"]
    assert [(t["revision"], t["quote"], t["outdated"], t["comments"][0]["body"]) for t in threads] == [
        (1, "n30 = 300\n", True, "Keep this"),
        (2, "", False, "Far too long"),
    ]


def test_a_stale_approval_is_refused_and_a_rebase_is_no_news(tab, change, made, server):
    for path in ("a.py", "b.py"):
        with tab.expect_response("**/viewed?*"):
            file(tab, path).get_by_label("Viewed").check()
    button(tab, "Approve…").click()
    tab.get_by_role("dialog").get_by_role("checkbox").check()
    tab.get_by_label("Message").fill("Fine")
    write(made.root, {"a.py": f"import os\n{NUMBERS}", "other.py": "c = 1\n"})
    change.edit(
        match("a.py", EDITS[0]["match"], "n30 = 300\nn31 = 311", 1), EDITS[1], reset=True, base_commit=commit(made.root)
    )
    change.verify()

    button(tab, "Accept and approve").click()
    expect(tab.get_by_role("dialog").get_by_role("alert")).to_contain_text("Changed since: a.py.")
    tab.get_by_role("link", name="Show what is new").click()
    expect(tab.locator(".since")).to_contain_text("leaving out what came with the new base")
    expect(tab.locator(".line.removed, .line.added")).to_have_text(["n31 = 310", "n31 = 311"])
    tab.get_by_role("link", name="Show the whole change").click()
    expect(file(tab, "a.py")).to_contain_text("Changed since you viewed it")
    expect(file(tab, "b.py").get_by_label("Viewed")).to_be_checked()
    assert change.state == "in_review"


def test_ways_to_read_a_diff(tab, change, server):
    tab.get_by_role("button", name="Show the previous 20 lines").click()
    link = number(tab, "R8").get_by_role("link").get_attribute("href")
    expect(number(tab, "R6")).to_have_count(0)
    picture = {"op": "create_file", "path": "dot.png", "base64": PIXEL}
    change.verify(
        match("a.py", "n50 = 50", "n50  =  50", 1), picture, create("a.min.js", "x\n"), create("z.py", "def (:\n")
    )
    tab.goto(server.url + link)
    expect(tab.locator(".chosen")).to_have_text("8")
    expect(tab.locator(".chosen")).to_be_in_viewport()

    tab.goto(server.url + change.path)
    tab.get_by_label("Layout").select_option("split")
    expect(tab.locator("tr:has(.line.removed):has(.line.added)")).to_have_count(3)
    tab.get_by_label("Hide white space").check()
    expect(tab.locator("tr:has(.line.removed):has(.line.added)")).to_have_count(2)
    tab.get_by_label("Filter files").fill("dot")
    expect(tab.locator(".images img")).to_have_js_property("naturalWidth", 1)
    tab.get_by_label("Filter files").fill("")
    expect(file(tab, "a.min.js").locator("details")).not_to_have_attribute("open", "")
    tab.locator("#concerns").get_by_role("link").first.click()
    expect(file(tab, "z.py").locator("tr:has([id$=R1]) + .notes")).to_contain_text("Syntax error")


def test_axe_finds_nothing_serious(lead_page, change, server, lead):
    suggestion = "See [this](/).\n\n```suggestion\nn30 = 'x'  # why\n```"
    change.post("/threads", body=suggestion, path="a.py", line=30)
    change.by(lead).post("/threads", body="A draft", path="b.py", line=1, draft=True)
    change.by(lead).post("/threads", body="A remark", resolved=True)
    tab = lead_page

    def check():
        for scheme in ("light", "dark"):
            tab.emulate_media(color_scheme=scheme)
            assert serious_violations(tab, colours_only=scheme == "dark") == [], (tab.url, scheme)

    inbox = f"/?repo={change.get()['repository']}"
    for path in (inbox, *(change.path + tail for tail in ("/findings", "/conversation", "/timeline", "?layout=split"))):
        tab.goto(server.url + path)
        check()
    number(tab, "R31").click()
    check()
    button(tab, "Send 1 draft…").click()
    expect(tab.get_by_role("dialog")).to_be_visible()
    check()
    tab.evaluate("document.querySelector('dialog[open]').append(new Image())")
    assert serious_violations(tab) == [["image-alt", ["<img>"]]]


REFUSAL = {"status": 409, "content_type": "text/html", "body": "<p>Not now.</p>"}


@pytest.mark.parametrize("is_late", [False, True])
@pytest.mark.parametrize(("label", "path"), [("Apply suggestion", "apply"), ("Resolve", "threads/*")])
def test_a_refusal_outlives_a_live_update(lead_page, server, change, label, path, is_late):
    thread, tab = change.post("/threads", path="a.py", line=30, body="```suggestion\nn30 = 3\n```"), lead_page
    tab.goto(server.url + change.path)
    held = []
    tab.route(f"**/{path}", lambda route: held.append(route) if is_late else route.fulfill(**REFUSAL))
    button(tab, label).click()
    if not is_late:
        expect(tab.get_by_text("Not now.")).to_be_visible()
    change.post(f"/threads/{thread['id']}/comments", body="Still there?")
    tab.evaluate("htmx.trigger(document.body, 'conversation-changed')")
    expect(tab.locator(".thread")).to_contain_text("Still there?")
    for route in held:
        route.fulfill(**REFUSAL)
    expect(tab.get_by_text("Not now.")).to_be_visible()


def test_a_fix_is_applied_from_its_finding_and_its_refusal_outlives_a_live_update(made, agent, lead_page, server):
    change, tab = agent.open(made.name), lead_page
    change.verify(modify("a.py", NUMBERS.replace(" = ", "=").replace("n30=30", "n30 = 300")))
    tab.goto(server.url + change.path)
    tab.get_by_role("link", name="Evidence and logs").click()
    expect(tab.locator("#verification")).to_be_visible()
    tab.route("**/fix", lambda route: route.fulfill(**REFUSAL), times=1)
    button(tab, "Restore formatting").click()
    expect(tab.get_by_text("Not now.")).to_be_visible()
    drawn = tab.query_selector("#verification")
    change.post("/threads", path="a.py", line=30, body="Why so many?")
    tab.evaluate("htmx.trigger(document.body, 'conversation-changed')")
    drawn.wait_for_element_state("hidden")
    expect(tab.get_by_text("Not now.")).to_be_visible()
    button(tab, "Restore formatting").click()
    expect(tab.locator(".line.added")).to_have_text(["n30 = 300"])
