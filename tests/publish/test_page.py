from playwright.sync_api import expect

from tests.support.api import match
from tests.support.checkouts import git, write


def test_from_drift_by_a_rebase_to_a_branch_and_its_revert(project, approve, lead_page, server):
    made, page = project({"a.txt": "1\n2\n3\n4\n5\n"}, tested=False), lead_page
    change, header = approve(made, match("a.txt", "1", "one")), lead_page.locator("#change-header")
    write(made.root, {"a.txt": "1\n2\n3\n4\nfive\n"})
    git(made.root, "commit", "-qam", "Five")
    page.goto(server.url + change.path)
    header.get_by_role("button", name="Publish").click()
    expect(header).to_contain_text("has changed since this change's base: a.txt")
    header.get_by_role("button", name="Rebase").click()
    expect(header).to_contain_text("In review")
    change.accept()
    header.get_by_role("button", name="To a branch").click()
    page.get_by_label("The new branch").fill("fix/one")
    page.get_by_role("button", name="Create the branch").click()
    expect(header).to_contain_text("on fix/one")
    assert git(made.root, "show", "fix/one:a.txt") == b"one\n2\n3\n4\nfive\n"
    header.get_by_role("button", name="Open a revert").click()
    expect(header).to_contain_text(f"Reverts #{change.id}")
