from playwright.sync_api import expect

from tests.support.api import create


def test_a_long_list_of_files_stays_where_it_was_scrolled(project, agent, lead_page, server):
    change = agent.open(project({"a.txt": ""}, tested=False).name)
    change.edit(*(create(f"f{number:03}.txt", "line\n" * 30) for number in range(90)))
    lead_page.goto(server.url + change.path)
    last = lead_page.locator("#file-links a", has_text="f089.txt")
    last.click()
    expect(lead_page.locator(".file:last-child .row").first).to_be_in_viewport()

    links = lead_page.locator("#file-links")
    expect(last).to_have_attribute("aria-current", "location")
    links.hover()
    lead_page.evaluate(
        """() => new Promise((done) => {
            document.querySelector("#file-links").scrollTop = 0;
            document.addEventListener("scrollend", () => setTimeout(done), { once: true });
            scrollBy(0, -5);
        })"""
    )
    assert links.evaluate("list => list.scrollTop") == 0
