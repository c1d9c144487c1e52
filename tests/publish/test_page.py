from playwright.sync_api import expect

from patchdiff.ledger.repositories import rescan
from tests.support.api import match
from tests.support.checkouts import git, write


def test_from_drift_by_a_rebase_to_a_branch_and_its_revert(project, approve, lead_page, server):
    made, page = project({"a.txt": "1\n2\n3\n4\n5\n"}, tested=False), lead_page
    change, header = approve(made, match("a.txt", "1", "one")), lead_page.locator("#change-header")
    page.goto(server.url + change.path)
    expect(header).to_contain_text("Publishing writes these files")
    write(made.root, {"a.txt": "1\n2\n3\n4\nfive\n"})
    git(made.root, "commit", "-qam", "Five")
    rescan(made.repository)
    page.evaluate("htmx.trigger(document.body, 'conversation-changed')")
    expect(header).to_contain_text("a.txt has been edited in the checkout")
    expect(header.get_by_role("button", name="Rebase")).to_be_visible()
    header.get_by_role("button", name="Publish").click()
    expect(header).to_contain_text("has changed since this change's base: a.txt")
    header.get_by_role("button", name="Rebase").click()
    expect(header).to_contain_text("In review")
    assert "The new base edited <code>a.txt</code> too" in page.request.get(server.url + change.path).text()
    change.accept()
    header.get_by_role("button", name="To a branch").click()
    page.get_by_label("The new branch").fill("fix/one")
    page.get_by_role("button", name="Create the branch").click()
    expect(header).to_contain_text("on fix/one")
    assert git(made.root, "show", "fix/one:a.txt") == b"one\n2\n3\n4\nfive\n"
    header.get_by_role("button", name="Open a revert").click()
    expect(header).to_contain_text(f"Reverts #{change.id}")
