"""The whole story, through real processes and nothing but the outside interfaces."""

import json
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.api import Api, Change
from tests.support.checkouts import CALCULATOR, NO_PLUGINS, contents, git, make_checkout, write
from tests.support.installation import PROJECT, Installation, eventually, run_program


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """`up --demo` from a wheel, beside modules with the names of our packages, on a checkout of the calculator."""
    folder = tmp_path_factory.mktemp("wheel").resolve()
    run = {"check": True, "capture_output": True}
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder, PROJECT], **run)
    environment = folder / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], **run)
    install = ["--python", environment / "bin/python", "install", "--no-deps", "--no-index", *folder.glob("*.whl")]
    subprocess.run([sys.executable, "-m", "pip", *install], **run)
    # The dependencies are borrowed. A plain path does not bring the checkout's editable install with it.
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    decoy = folder / "decoy"
    write(decoy, {f"{name}.py": "raise SystemExit('the decoy was imported')" for name in ("index", "review")})
    running = Installation(folder / "home", environment / "bin/patchdiff", cwd=decoy)
    # The wheel has to make its database and run its commands itself.
    running.blank, running.run = None, run_program
    running.root = make_checkout(folder / "calculator", CALCULATOR | NO_PLUGINS)
    try:
        running.start(running.root, "--demo")
        eventually(lambda: running.sql("SELECT count(*) FROM ledger_repository WHERE name = 'shop'"))
        # Proof would be most of the demo's runs, so only the change that is there to show it gets one.
        running.cli("repo", "set", "shop", "--proof=off").check_returncode()
        yield running
    finally:
        running.stop()


def test_from_an_agents_worktree_to_published_files(installed, page, tmp_path):
    root, worktree = installed.root, tmp_path / "agent"
    git(root, "worktree", "add", "-q", worktree)
    untouched = contents(root, with_git=True)

    write(worktree, {"calc.py": CALCULATOR["calc.py"].replace("a + b", "a - b")})
    broken = installed.cli("submit", "--from-git", "--title", "Halve exactly", "--wait", cwd=worktree)
    assert broken.returncode == 1, broken.stderr
    assert "test_calc.py::test_add passed on the base, and now fails" in broken.stdout

    page.goto(installed.link)
    page.get_by_role("link", name="Halve exactly").click()
    expect(page.locator(".tests", has_text="Broken")).to_contain_text("test_calc.py::test_add")
    expect(page.locator(".tests", has_text="Already red")).to_contain_text("test_calc.py::test_half")
    expect(page.get_by_role("button", name="Approve", exact=True)).to_have_count(0)

    mended = {"calc.py": CALCULATOR["calc.py"].replace("//", "/"), "notes/why.md": "Halves are exact.\n"}
    write(worktree, mended)
    number = page.url.rpartition("/")[2]
    good = installed.cli("submit", "--from-git", "--change", number, "--wait", "--json", cwd=worktree)
    assert good.returncode == 0, good.stdout
    assert json.loads(good.stdout)["verification"]["tests"]["fixed"] == ["test_calc.py::test_half"]

    page.get_by_role("link", name="Show the latest").click()
    expect(page.locator(".tests", has_text="Fixed")).to_contain_text("test_calc.py::test_half")
    expect(page.locator("tr.added .t-keyword").first).to_have_text("return")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("button", name="Publish")).to_be_visible()
    assert contents(root, with_git=True) == untouched

    page.get_by_role("button", name="Publish").click()
    expect(page.locator(".change-header .badge")).to_have_text("Published")
    assert contents(root) == contents(worktree)
    assert installed.cli("audit", "verify").returncode == 0


def test_the_demo(installed, page):
    eventually(lambda: "changes were sent" in installed.log, 400)
    agent = Api(installed.url, installed.local_token)
    changes = {change["title"]: Change(agent, change["id"]) for change in agent.get("/changes", repo="shop")["results"]}
    verdicts = {title: change.verdict() for title, change in changes.items() if change.state != "draft"}
    assert verdicts["Simplify the VAT calculation"]["status"] == "failed"
    assert verdicts["Ignore spaces in card numbers"]["status"] == "passed"
    assert len(verdicts["Ignore spaces in card numbers"]["tests"]["preexisting"]) == 1
    hypotheses = changes["Fix negative amounts"].get("/hypotheses", wait=60)["results"]
    assert [one["result"] for one in hypotheses] == ["refuted", "confirmed"]
    assert changes["Fix negative amounts"].get("/receipts")["total"] == 2
    assert verdicts["Refuse negative prices"]["status"] == "passed"
    assert changes["Refuse negative prices"].get("/transactions")["total"] == 1
    page.goto(installed.cli("token", "link", re.search(r"Sign in as (.+) with", installed.log)[1]).stdout.strip())
    page.get_by_role("link", name="Allow partial refunds").click()
    expect(page.locator(".change-header")).to_have_css("position", "sticky")
    page.get_by_role("button", name="Approve").click()
    page.get_by_role("button", name="Publish").click()
    expect(page.locator(".change-header .badge")).to_have_text("Published")
    assert re.search(r"def refund\(order: Order, amount", Path(installed.home, "demo/shop/shop/refunds.py").read_text())

    installed.cli("repo", "set", "shop", "--proof=on", "--mutants=2").check_returncode()
    loyalty = changes["Add loyalty points"]
    assert installed.cli("verify", loyalty.id).returncode == 0
    assert [one["status"] for one in loyalty.verdict()["capabilities"]] == ["proven", "weak"]
