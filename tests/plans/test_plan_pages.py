"""The Plan section, the stop and the lessons, in a browser."""

from playwright.sync_api import expect

from tests.plans.shop import CART, FILES, PLAN, ROUND, put_plan
from tests.support.api import create, modify


def test_a_plan_is_sent_back_with_a_comment_and_then_approved(project, agent, lead_page, server):
    page, change = lead_page, agent.open(project(FILES, tested=False).name, "Planned first", plan=PLAN)
    page.goto(server.url)
    page.locator("#group-review").get_by_text("Planned first").click()
    page.get_by_text("Read the plan before any code").click()
    page.get_by_label(f"Comment on {CART}:count").click()
    item = page.locator(".plan-item:has(details[open].plan-comment)")
    item.get_by_role("textbox").fill("Leave <b>this</b> alone")
    item.get_by_role("button", name="Save draft").click()
    expect(page.locator(".plan-item .thread")).to_contain_text("Leave <b>this</b> alone")
    page.get_by_role("button", name="Send back").click()
    expect(page.locator("#plan-status")).to_contain_text("Changes requested")
    feedback = change.get("/feedback")
    assert (feedback["reviews"][0]["plan"], feedback["threads"][0]["plan_item"]) == (1, f"{CART}:count")

    put_plan(change, PLAN | {"not_doing": []})
    page.reload()
    page.get_by_role("button", name="Approve the plan").click()
    expect(page.locator("#plan-status")).to_contain_text("Plan 2 Approved")
    change.verify(ROUND, create("extra.py", "SIZE = 1\n"))
    page.reload()
    expect(page.locator(".capability").first).to_contain_text("Written")
    expect(page.locator(".capability").last).to_contain_text("No hunk")
    expect(page.locator("#outside-plan")).to_contain_text("extra.py SIZE")


def test_a_lead_resumes_a_change_and_adopts_a_lesson(project, agent, lead_page, server):
    page, name = lead_page, project(FILES, tested=False, stop_after_failures=1, lesson_after_changes=2).name
    for _ in range(2):
        change = agent.open(name)
        change.verify(modify(CART, "def total(:\n"))
    page.goto(server.url + change.path)
    expect(page.locator("#concerns")).to_contain_text(f"has touched {CART}:")
    page.get_by_label("Message to the agent").fill("Start again")
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#stop")).to_have_count(0)

    page.goto(f"{server.url}/repos/{name}")
    page.get_by_text("0 for agents").click()
    page.get_by_label("Lesson on syntax_error").fill("Preview first")
    page.get_by_role("button", name="Adopt").click()
    expect(page.get_by_label("Lesson 1")).to_have_value("Preview first")
    found = change.get("/resume")
    assert (found["lessons"], found["messages"][-1]["message"]) == (["Preview first"], "Start again")
