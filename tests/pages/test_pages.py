from playwright.sync_api import expect

from tests.support.api import create, match
from tests.support.checkouts import CALCULATOR, write

MARKUP = '<img src=x onerror="document.title=1">'


def in_review(project, agent, *operations, **opening):
    made = project({"a.txt": "a\n"}, tested=False)
    change = agent.open(made.name, **opening)
    change.verify(*operations or [match("a.txt", "a", "b")])
    return made, change


def test_signing_in_and_out(page, server, project, agent, reviewer):
    _, change = in_review(project, agent)
    page.goto(server.url + change.path)
    for token, complaint in (("wrong", "not known"), (agent.token, "an agent's token")):
        page.get_by_label("token").fill(token)
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator(".notice")).to_contain_text(complaint)
    page.get_by_label("token").fill(reviewer.token)
    page.get_by_role("button", name="Sign in").click()
    expect(page).to_have_url(server.url + change.path)
    page.get_by_role("button", name="Sign out").click()
    page.goto(server.url)
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_link_signs_in_once(page, server, reviewer):
    link = server.cli("token", "link", "reviewer").stdout.strip()
    page.goto(link)
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    page.context.clear_cookies()
    page.goto(link)
    expect(page.locator(".notice")).to_contain_text("already used")


def test_the_list_and_the_verdict_arrive_live(lead_page, server, project, agent):
    lead_page.goto(server.url)
    change = agent.open(project(CALCULATOR, test_command="sleep 1; python -m pytest").name, "Arrives live")
    change.edit(match("calc.py", "//", "/"))
    change.post("/submit")
    lead_page.get_by_role("link", name="Arrives live").click()
    expect(lead_page.locator("#verdict")).to_contain_text("Passed")
    expect(lead_page.get_by_role("button", name="Approve")).to_be_visible()
    lead_page.get_by_role("link", name="Evidence and logs").click()
    lead_page.get_by_role("link", name="Change log").click()
    expect(lead_page.locator(".log")).to_contain_text("2 passed")


def test_requesting_changes_and_rejecting(lead_page, server, project, agent):
    _, change = in_review(project, agent)
    lead_page.goto(server.url + change.path)
    dialog = lead_page.get_by_role("dialog")
    lead_page.get_by_role("button", name="Review…").click()
    dialog.get_by_role("button", name="Request changes").click()
    expect(dialog.get_by_role("alert")).to_contain_text("would not know what to change")
    dialog.get_by_role("textbox").fill("Too short")
    dialog.get_by_role("button", name="Request changes").click()
    expect(lead_page.locator(".change-header .badge")).to_have_text("Needs work")

    lead_page.get_by_role("button", name="Review…").click()
    expect(dialog.get_by_role("textbox")).to_be_empty()
    dialog.get_by_role("button", name="Reject…").click()
    dialog.get_by_label("Why?").fill("Not wanted")
    dialog.get_by_role("button", name="Reject change").click()
    expect(lead_page.locator(".change-header .badge")).to_have_text("Rejected")
    lead_page.get_by_role("link", name="Timeline").click()
    expect(lead_page.locator(".timeline blockquote")).to_have_text(["Not wanted", "Too short"])


def test_confirming_and_a_refusal_shown_in_the_page(lead_page, server, project, agent):
    made, change = in_review(project, agent)
    lead_page.goto(server.url + change.path)
    lead_page.get_by_role("button", name="Approve…").click()
    lead_page.get_by_role("dialog").get_by_role("checkbox").check()
    lead_page.get_by_role("dialog").get_by_role("textbox").fill("Text only")
    lead_page.get_by_role("button", name="Accept and approve").click()
    write(made.root, {"a.txt": "mine\n"})
    lead_page.get_by_role("button", name="Publish").click()
    expect(lead_page.locator("#problem")).to_contain_text("The working tree has changed")


def test_text_stays_text_and_hidden_things_show(lead_page, server, project, agent):
    files = [create(f"{MARKUP}.html", f"{MARKUP}\u202e\n"), create("long.txt", f"short\n{'x' * 400_000}\n")]
    files += [create(f"z/{number:02}.txt", f"file {number}\n") for number in range(20)]
    _, change = in_review(project, agent, *files, title=MARKUP, requirement=MARKUP)
    lead_page.goto(server.url + change.path)
    expect(lead_page.locator("h1")).to_contain_text(MARKUP)
    expect(lead_page.locator("main img")).to_have_count(0)
    expect(lead_page.locator(".invisible")).to_have_text("U+202E")
    lead_page.get_by_text("long.txt").last.click()
    expect(lead_page.locator(".remark")).to_contain_text("398,000 more characters")
    lead_page.get_by_role("link", name="19.txt").click()
    expect(lead_page.get_by_text("file 19")).to_be_in_viewport()


def test_a_lead_turns_the_sandbox_off_and_every_result_says_so(lead_page, server, project, agent):
    made = project(CALCULATOR)
    lead_page.goto(f"{server.url}/repos/{made.name}")
    lead_page.get_by_label("Sandbox").select_option("off")
    lead_page.locator("#policy-tests-and-sandbox").get_by_role("button", name="Save policy").click()
    expect(lead_page.locator("#trial")).to_contain_text("1 passed, 1 failed")
    change = agent.open(made.name)
    change.verify(create("a.txt", "a\n"))
    lead_page.goto(server.url + change.path)
    expect(lead_page.locator("#verdict")).to_contain_text("Sandbox off")
