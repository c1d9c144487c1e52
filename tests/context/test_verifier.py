import hashlib

from playwright.sync_api import expect

from tests.context.shop import FILES
from tests.support.api import match, refusal

TEST = "from shop.money import round_cents\n\n\ndef test_it():\n    assert {}\n"


def test_a_second_agent_verifies_with_tests(project, agent, client_for, server, lead_page, tmp_path):
    shop, second = project(FILES), client_for("second", "agent")
    plan = {"capabilities": [{"id": "C1", "claim": "AUTHORS-REASONING"}]}
    change = agent.open(shop.name, "AUTHORS-REASONING", requirement="Allow negative amounts.", plan=plan)
    verifying = change.by(second)
    change.edit(match("shop/money.py", "max(whole, 0)", "abs(whole)"), intent="AUTHORS-REASONING")
    assert refusal(verifying.get, "/verifier-pack").code == "wrong_state"
    change.verify()
    before, cursor = change.get(), change.get("/feedback")["cursor"]

    environment = {"PATCHDIFF_URL": server.url, "PATCHDIFF_TOKEN": second.token}
    printed = server.cli("context", "--change", change.id, "--verifier", env=environment)
    assert hashlib.sha256(printed.stdout.encode()).hexdigest() in printed.stderr
    for part in ("Allow negative amounts.", "+    whole = abs(whole)", "whole += 1", "return round_cents(amount)"):
        assert part in printed.stdout
    assert "AUTHORS-REASONING" not in printed.stdout
    assert refusal(verifying.get, "/verifier-pack", budget_tokens=200).code == "budget_exceeded"

    def guess(who=verifying, **fields):
        usual = {"statement": "Signs flip.", "test_path": "tests/test_guess.py", "test_text": "import nothing_here\n"}
        return who.post("/hypotheses", **usual | fields)

    assert refusal(guess, change).code == "own_change"
    assert refusal(guess, test_text=None).status == 400
    for path, code in {"tests/test_cards.py": "path_exists", "shop/x.py": "not_a_test", "../t": "path_invalid"}.items():
        assert refusal(guess, test_path=path).code == code
    assert guess()["id"] == guess()["id"]
    guess(test_text=TEST.format("round_cents(1) == 1"))
    assert [one["result"] for one in verifying.get("/hypotheses", wait=60)["results"]] == ["inconclusive", "refuted"]
    assert not change.get("/feedback", after=cursor)["news"]

    (tmp_path / "guess.py").write_text(TEST.format("round_cents(-1) <= 0"))
    arguments = [change.id, "<i>Signs flip.</i>", "--test", tmp_path / "guess.py", "--as", "tests/test_guess.py"]
    done = server.cli("hypothesis", *arguments, env=environment)
    assert done.returncode == 1 and "the change brought this in" in done.stdout, done.stderr
    feedback = change.get("/feedback", after=cursor)
    assert feedback["news"] and "round_cents(-1)" in feedback["hypotheses"][-1]["test_text"]
    assert all(change.get()[name] == before[name] for name in ("state", "files", "revision", "blockers"))
    lead_page.goto(f"{server.url}{change.path}/context")
    expect(lead_page.locator("#hypotheses .body").first).to_contain_text("Verifier's claim <i>Signs flip.</i>")
