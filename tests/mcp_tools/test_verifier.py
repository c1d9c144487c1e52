"""Packs, receipts and a second agent's hypotheses, through the official client."""

import hashlib

from tests.support.api import Change, match
from tests.support.checkouts import CALCULATOR
from tests.support.mcp import over_http

SUSPICION = {
    "statement": "Halves of large numbers lose digits",
    "test_path": "test_large.py",
    "test_text": "from calc import half\n\n\ndef test_large():\n    assert half(2**60 + 2) == 2**59 + 1\n",
}


def test_a_pack_leads_to_a_fix_that_a_second_agent_faults(project, agent, client_for):
    made = project(CALCULATOR)
    with over_http(agent, profile="full", repo=made.name) as author:
        pack = author.context(requirement="`half` must not round down\nHalf of 3 is 1.5.")
        assert "return n // 2" in pack["text"]
        assert pack["receipt"]["sha256"] == hashlib.sha256(pack["text"].encode()).hexdigest()
        change = Change(agent, pack["change"])
        assert change.get()["title"] == "`half` must not round down"
        assert "a + b" in author.context(symbols=["add"])["text"]
        files = [{"path": "calc.py", "start_line": 1, "end_line": 2}]
        assert "a + b" in author.manifest(files=files)["text"]
        assert author.rejected("manifest", files=files, budget_tokens=5)["code"] == "budget_exceeded"
        assert {receipt["kind"] for receipt in author.list_receipts()["receipts"]} == {"pack", "manifest"}
        author.edit(intent="Private reasoning", operations=[match("calc.py", "n // 2", "n / 2")])
        author.submit(wait_seconds=0)
        assert change.verdict()["status"] == "passed"
        assert author.rejected("add_hypothesis", **SUSPICION)["code"] == "own_change"

        with over_http(client_for("verifier", "agent"), profile="verifier") as verifier:
            text = verifier.verifier_pack(change=change.id)["text"]
            assert "n / 2" in text and "Private reasoning" not in text
            added = verifier.add_hypothesis(**SUSPICION)
            while added["result"] == "pending":
                [added] = verifier.list_hypotheses()["hypotheses"]
            assert added["result"] == "confirmed" and "test_large" in added["failures"][0]
            assert verifier.list_hypotheses()["hypotheses"][0]["statement"] == SUSPICION["statement"]
        assert author.wait()["hypotheses"][0]["result"] == "confirmed"
