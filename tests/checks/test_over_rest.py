"""The checks as an agent and a reviewer meet them."""

import hashlib
import re

from click.testing import CliRunner
from playwright.sync_api import expect

from patchdiff.cli import commands
from review.pages.filters import with_code
from tests.support.api import codes, create, delete, match, refusal, rename

FILES = {
    "shop.py": "def vat(net):\n    return net // 5\n\n\ndef fee():\n    return 'low'\n",
    "test_shop.py": "from shop import vat\n\n\ndef test_vat():\n    assert vat(100) == 20\n",
    "Dockerfile": "FROM scratch\n",
}
PLAN = {"capabilities": [{"id": "C1", "claim": "Rounds"}], "actions": [{"path": "shop.py", "symbol": "vat"}]}
ROUNDS, STRAY = match("shop.py", "net // 5", "(net + 2) // 5"), match("shop.py", "low", "high")


def test_no_kind_of_operation_writes_a_protected_path(project, agent, lead):
    name = project(FILES, tested=False).name
    change = agent.open(name)
    patch = {"op": "patch", "text": "--- /dev/null\n+++ b/.env\n@@ -0,0 +1 @@\n+A=1\n"}
    for operation in (patch, delete("Dockerfile"), rename("Dockerfile", "a"), rename("shop.py", "a.pem")):
        refused = refusal(change.edit, ROUNDS, operation)
        assert (refused.code, bool(refused.details["pdcp_log_id"])) == ("path_protected", True)
    assert refusal(change.edit, patch, preview=True).code == "path_protected"
    assert change.get()["files"] == []
    change.edit(create("secrets.py", ""), create(".env.example", "A=\n"))
    lead.send("PATCH", f"/repos/{name}/policy", {"protected_paths": ["secrets.py"]})
    assert codes(change.get("/checks")) == ["path_protected"]
    change.edit(delete("Dockerfile"), delete("secrets.py", 1))


def test_policy_can_refuse_what_is_outside_the_plan(project, agent):
    change = agent.open(project(FILES, tested=False, refuse_outside_plan=True).name, plan=PLAN)
    assert refusal(change.edit, STRAY).details["symbol"] == "fee"
    assert refusal(change.edit, create("a.py", "")).code == "outside_plan"
    change.edit(ROUNDS)


def test_a_draft_is_checked_and_mended_without_being_submitted(project, agent):
    change = agent.open(project(FILES, tested=False).name)
    change.edit(match("test_shop.py", "== 20", "is not None"), match("shop.py", "'low'", '"low"'))
    assert codes(change.get("/checks")) == ["format_noise", "test_weakened", "unused_symbol"]
    environment = {"PATCHDIFF_URL": agent.url, "PATCHDIFF_TOKEN": agent.token}
    result = CliRunner().invoke(commands, ["check", str(change.id), "--fix", "restore_formatting"], env=environment)
    assert result.exit_code == 1 and "block test_weakened test_shop.py:5" in result.output
    assert ([file["path"] for file in change.get()["files"]], change.state) == (["test_shop.py"], "draft")
    assert refusal(change.post, "/fixes", fix="restore_formatting").code == "fix_empty"


def test_one_click_reverts_and_makes_no_author(project, agent, lead, lead_page):
    change = agent.open(project(FILES, tested=False).name, plan=PLAN)
    assert "outside_plan" in codes(change.verify(ROUNDS, STRAY), "confirm")
    lead_page.goto(change.get()["url"])
    with lead_page.expect_navigation():
        lead_page.get_by_role("button", name="Revert outside plan").first.click()
    assert "outside_plan" not in codes(change.verdict())
    assert change.get("/raw", path="shop.py").decode() == FILES["shop.py"].replace("net // 5", "(net + 2) // 5")
    change.by(lead).accept()
    assert change.state == "approved"


def test_a_credential_blocks_and_is_on_no_page(project, agent, lead_page):
    token = "ghp" + "_" + hashlib.sha256(b"made up").hexdigest()[:36]
    change = agent.open(project(FILES, tested=False).name)
    verdict = change.verify(match("shop.py", "'low'", f"'{token}'"), match("test_shop.py", "20", f"'{token}'"))
    assert codes(verdict, "block") == ["secret", "secret", "test_weakened"] and token[4:12] not in str(verdict)
    for section in ("", "/findings"):
        lead_page.goto(change.get()["url"] + section)
        assert "•" * 36 in lead_page.content() and token[4:12] not in lead_page.content()
    lead_page.goto(change.get()["url"])
    assert lead_page.locator(".finding summary code").all_inner_texts() == ["test_vat"]
    lead_page.locator('[id$="R6"]').first.click()
    lead_page.get_by_role("button", name="Suggest an edit").click()
    expect(lead_page.get_by_role("textbox", name="Comment")).to_have_value(re.compile("return '.*•{36}'"))
    lead_page.get_by_role("button", name="Send now").click()
    lead_page.get_by_role("button", name="Apply suggestion").click()
    expect(lead_page.get_by_text("dots that hide a credential")).to_be_visible()


def test_only_backticks_are_markup_in_a_finding():
    assert with_code("<b> `a<b` and ` alone") == "&lt;b&gt; <code>a&lt;b</code> and ` alone"
    assert with_code("Cut `sho…") == "Cut <code>sho…</code>"
