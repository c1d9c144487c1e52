"""The change page of a one-file, a 300-file and a 1,000-file change to Django's source."""

import itertools
import statistics
from pathlib import Path

import httpx
from playwright.sync_api import Page, sync_playwright

from benchmarks.harness import checkout, installation, median_seconds, pypi_source, report_ratio, seconds
from patchdiff.server.programs import find_browser
from tests.support.api import Api, Change, create, modify

LINES_OF_A_FILE = 34
FIRST_VISITS = 3
LATER_VISITS = 25
TABS = ("plan", "proof", "findings", "ambiguities", "conversation", "delivery-note", "timeline")


def edits(root: Path, count: int, mark: str) -> list[dict[str, object]]:
    """Each file has 34 lines replaced, which makes 20,400 changed lines in 300 files.

    `mark` makes them new to the server's caches.
    """
    operations = []
    for path in sorted(root.rglob("*.py")):
        lines = path.read_text().split("\n")
        places = [index for index, line in enumerate(lines) if line.endswith((",", ")", ":"))][:LINES_OF_A_FILE]
        if len(places) == LINES_OF_A_FILE:
            for index in places:
                lines[index] += f"  # {mark}"
            operations.append(modify(str(path.relative_to(root)), "\n".join(lines)))
        if len(operations) == count:
            return operations
    raise ValueError(f"There are only {len(operations)} such files")


def first_screens(pages: httpx.Client, small: list[Change], large: list[Change]) -> None:
    def visit(change: Change) -> float:
        return seconds(lambda: pages.get(change.path).raise_for_status())

    # The first pair loads the templates and the lexer.
    visit(small[0]), visit(large[0])
    for what, pairs in (
        ("first visit", list(zip(small[1:], large[1:], strict=True))),
        ("later visits", [(small[0], large[0])] * LATER_VISITS),
    ):
        one, many = map(statistics.median, zip(*((visit(a), visit(b)) for a, b in pairs), strict=True))
        report_ratio(f"First screen of 300 files, {what}", many, "one file", one, at_most=2)


def other_pages(pages: httpx.Client, small: Change, large: Change) -> None:
    def later_visit(address: str) -> float:
        return median_seconds(lambda: pages.get(address).raise_for_status(), times=5)

    for tab in TABS:
        one, many = (later_visit(f"{change.path}/{tab}") for change in (small, large))
        print(f"300 files, {tab}: {many:.3f} s, {many / one:.2f} x one file")
    print(f"Inbox: {later_visit('/'):.3f} s")
    large.edit(create("one-more.txt", "One more\n"))
    first = seconds(lambda: pages.get(large.path).raise_for_status())
    print(f"300 files as a draft: {first:.2f} s after an edit, then {later_visit(large.path):.3f} s")


def in_browser(tab: Page, url: str) -> None:
    def until(selector: str) -> None:
        tab.locator(selector).first.wait_for()

    def jump() -> None:
        tab.locator("#file-links a").last.click()
        until(".file:last-child .row")

    steps = {
        "first rows on the screen": lambda: (tab.goto(url, wait_until="commit"), until(".row")),
        "whole list of files": lambda: until("#file-links a:nth-of-type(1000)"),
        "jump to the last file": jump,
    }
    for what, step in steps.items():
        print(f"1,000 files, {what}: {seconds(step):.2f} s")
    key_press = median_seconds(lambda: tab.keyboard.press("j"))
    print(f"1,000 files, one key press: {key_press:.3f} s")
    print(f"1,000 files, loaded after all that: {tab.locator('.file-body').count()}")


def main() -> None:
    with checkout(pypi_source("Django", "5.2")) as root, installation() as server, sync_playwright() as playwright:
        server.cli("repo", "add", root, "--name", "django", "--test-command", "true").check_returncode()
        agent, marks = Api(server.url, server.token("agent", "agent")), itertools.count()

        def submitted(files: int) -> Change:
            change = agent.open("django", f"{files} files")
            change.verify(*edits(root, files, f"edit {next(marks)}"))
            while change.state == "verifying":
                change.verdict()
            checks = change.verdict()["layers"][0]
            print(f"Checks of {files} files: {checks['status']} in {checks['seconds']} s")
            return change

        small, large = ([submitted(files) for _ in range(FIRST_VISITS + 1)] for files in (1, 300))
        largest = submitted(1000)
        tab = playwright.chromium.launch(executable_path=find_browser()).new_page(
            viewport={"width": 1440, "height": 900}
        )
        tab.goto(server.link)
        cookies = {cookie["name"]: cookie["value"] for cookie in tab.context.cookies()}
        pages = httpx.Client(base_url=server.url, cookies=cookies, trust_env=False, timeout=30)
        first_screens(pages, small, large)
        other_pages(pages, small[0], large[0])
        in_browser(tab, server.url + largest.path)


if __name__ == "__main__":
    main()
