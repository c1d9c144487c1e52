"""A fix made from a context pack. It passes the shop's tests, and a second agent's test finds what it misses."""

from patchdiff.accounts.models import Role
from patchdiff.client.connection import Connection
from patchdiff.client.submit import wait_for_verdict
from review.demo.accounts import connect_as
from review.demo.edits import replace

TEST = """from shop.payments import format_amount


def test_the_amount():
    assert format_amount({}) == "{}"
"""
HYPOTHESES = [
    ("Whole negative amounts are off by one.", "tests/test_whole_amounts.py", TEST.format(-300, "-3.00")),
    ("Under a whole unit, the sign is lost.", "tests/test_small_amounts.py", TEST.format(-5, "-0.05")),
]


def negative_amounts(agent: Connection, path: str) -> None:
    agent.post(f"{path}/context")
    fix = replace("shop/payments.py", "{cents // 100}.{cents % 100:02d}", "{int(cents / 100)}.{abs(cents) % 100:02d}")
    agent.post(f"{path}/transactions", intent="Round towards zero", operations=[fix])
    change = agent.post(f"{path}/submit")
    wait_for_verdict(agent, change["id"])

    verifier = connect_as("demo-verifier", Role.AGENT, agent.url, change["repository"])
    verifier.get(f"{path}/verifier-pack")
    for statement, test_path, test_text in HYPOTHESES:
        verifier.post(f"{path}/hypotheses", statement=statement, test_path=test_path, test_text=test_text)
