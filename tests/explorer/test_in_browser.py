import re

from django.utils import timezone
from playwright.sync_api import expect

from index.models import Update
from index.pages.source import MANY_FILES
from patchdiff.ledger.repositories import rescan
from tests.support.accessibility import serious_violations
from tests.support.api import match
from tests.support.checkouts import write

EDITS = [
    match("farm/soil.py", "def dig(depth):", "def dig(depth, wet=False):"),
    match("farm/soil.py", "def spare():\n    return 0\n", ""),
    match("barn/work.py", "dig(1)", "dig(1, wet=True)"),
]


def click_name(tab, cell, name):
    """The diff has no element for a name, so this finds its place on the screen."""
    cell.scroll_into_view_if_needed()
    start = cell.evaluate(
        "cell => { const r = new Range(); r.selectNodeContents(cell); return r.getBoundingClientRect() }"
    )
    width = start["width"] / len(text := cell.text_content())
    tab.mouse.click(start["x"] + width * (text.index(name) + 1.5), start["y"] + 8)


def test_from_a_search_to_a_symbol_its_callers_and_their_candidates(lead_page, server, farm):
    tab = lead_page
    tab.goto(f"{server.url}/repos/{farm.name}")
    expect(tab.locator(".progress")).to_contain_text("Indexed")
    tab.get_by_role("link", name="Explore the code").click()
    tab.wait_for_load_state()
    tab.keyboard.type("/di")
    expect(tab.locator("#found-symbols")).to_contain_text("farm/soil.py:1")
    expect(tab.locator("#found-text")).to_contain_text("return dig(2)")
    tab.keyboard.press("ArrowDown")
    tab.keyboard.press("Enter")
    expect(tab.locator("#call-graph .box")).to_have_text(
        [re.compile(name) for name in ("plant", "bury", "dig", "measure")]
    )
    expect(tab.locator("#tests")).to_contain_text("test_plant")
    tab.locator("#callers").get_by_role("link", name="barn/work.py:11").click()
    expect(tab.locator(":target")).to_contain_text("return dig(2)")
    tab.locator("#L15").get_by_role("link", name="clean").click()
    expect(tab.locator(".symbols a")).to_have_text(["Spade.clean", "Rake.clean"])
    tab.go_back()
    tab.locator("#L11").get_by_role("link", name="dig").click()
    expect(tab.locator(":target")).to_contain_text("def dig(depth)")
    tab.locator(".tree summary", has_text="tests").click()
    expect(tab.get_by_role("link", name="test_work.py")).to_be_visible()

    tab.locator("#L5 > a").click()
    write(farm.root, {"farm/soil.py": "moved = 1\n"})
    rescan(farm.repository)
    tab.reload()
    expect(tab.locator(":target")).to_contain_text("def measure")
    tab.get_by_label("See through a change").select_option(label="Working tree")
    expect(tab.locator(".source")).to_have_text("1moved = 1")


def test_in_a_large_repository_names_are_linked_as_they_come_into_view(lead_page, server, indexed):
    files = {f"many/m{number}.py": "" for number in range(MANY_FILES)}
    made = indexed(files | {"long.py": "def dig():\n    pass\n" + "dig()\n" * 700})
    lead_page.goto(f"{server.url}/explore/{made.name}/files/long.py#L700")
    name = lead_page.locator("#L700.chosen").get_by_role("link", name="dig")
    expect(name).to_be_in_viewport()
    expect(lead_page.locator("#L300 .line a")).to_have_count(0)
    waiting = server.url + lead_page.locator(".source:has(#L300)").get_attribute("hx-get")
    assert lead_page.request.get(waiting.replace("blob=", "blob=0")).status == 204
    name.click()
    expect(lead_page.locator("#L1")).to_be_in_viewport()
    expect(lead_page.locator("#L3").get_by_role("link", name="dig")).to_be_visible()


def test_the_pictures_lead_further_in(lead_page, server, farm):
    tab = lead_page
    tab.goto(f"{server.url}/explore/{farm.name}/health")
    tab.locator(".treemap a", has_text="barn/").click()
    tab.locator(".treemap a", has_text="work.py").click()
    expect(tab.locator("#clusters")).to_contain_text("nowhere")
    tab.get_by_role("link", name="Dependencies").click()
    expect(tab.locator("#packages .box")).to_have_text([re.compile("barn/"), re.compile("farm/")])
    tab.get_by_title("barn imports farm").click()
    expect(tab.locator("#importers")).to_contain_text("barn/work.py")


def test_the_page_follows_the_indexing(lead_page, server, farm):
    update = Update.objects.filter(pk=farm.repository.pk)
    update.update(done=2, total=7, progressed_at=timezone.now())
    lead_page.goto(f"{server.url}/explore/{farm.name}")
    expect(lead_page.locator(".progress")).to_contain_text("2 of 7 files")
    update.update(progressed_at=None)
    expect(lead_page.locator(".entries")).to_contain_text("barn")
    update.delete()
    lead_page.reload()
    expect(lead_page.locator(".entries")).to_contain_text("barn")


def test_a_change_in_the_explorer_and_the_explorer_in_a_change(lead_page, server, farm, agent):
    tab, change = lead_page, agent.open(farm.name, "Dig in the wet")
    change.edit(*EDITS)
    tab.goto(f"{server.url}/explore/{farm.name}/symbol?name=dig")
    expect(tab.locator("#touched-by")).to_contain_text("Dig in the wet")
    tab.get_by_label("See through a change").select_option(str(change.id))
    expect(tab.locator(".about pre")).to_contain_text("wet=False")
    expect(tab.locator("#callers")).to_contain_text("dig(1, wet=True)")

    tab.goto(server.url + change.path)
    click_name(tab, tab.locator(".line.added", has_text="wet=True"), "dig")
    expect(tab.locator("#peek .source")).to_contain_text("wet=False")
    expect(tab.locator("#peek .sites")).to_contain_text("bury")
    tab.keyboard.press("Escape")
    click_name(tab, tab.locator(".line.removed", has_text="def spare"), "spare")
    expect(tab.locator("#peek .sites")).to_contain_text("tidy")
    tab.get_by_role("button", name="Close").click()
    tab.keyboard.type("nnd")
    expect(tab.locator("#peek")).to_contain_text("snapshot")
    expect(tab).to_have_url(server.url + change.path)

    tab.get_by_role("link", name="Impact").click()
    for name, marks in {
        "plant": "updated",
        "bury": "untouched untested",
        "tidy": "untouched untested stranded",
    }.items():
        expect(tab.locator("#impact .box:not(.centre)", has_text=name)).to_have_class(f"box {marks}")
    expect(tab.locator("#impact .centre .note")).to_have_text([re.compile("removed"), "signature changed"])


def test_no_serious_violation_and_no_sideways_scroll(lead_page, server, farm, agent):
    tab, change = lead_page, agent.open(farm.name)
    change.edit(*EDITS)

    def check(address, prepare=lambda: None):
        tab.goto(server.url + address)
        for scheme, width in (("light", 1440), ("dark", 390)):
            tab.emulate_media(color_scheme=scheme)
            tab.set_viewport_size({"width": width, "height": 900})
            prepare()
            expect(tab.get_by_text(re.compile("Looking|Searching"))).to_have_count(0)
            assert serious_violations(tab) == [], (address, scheme)
            assert tab.evaluate("document.documentElement.scrollWidth") <= width, (address, width)

    def peek():
        tab.keyboard.press("Escape")
        expect(tab.locator("#peek .source")).to_be_hidden()
        click_name(tab, tab.locator(".line.added", has_text="wet=True"), "dig")
        expect(tab.locator("#peek .source")).to_be_visible()

    for tail in ("", "/files/barn/work.py#L7", "/search?q=dig", "/symbol?name=dig", "/health", "/dependencies"):
        check(f"/explore/{farm.name}{tail}")
    check(f"{change.path}/impact")
    check(change.path, peek)
