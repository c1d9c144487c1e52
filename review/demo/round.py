"""A change that has been through one round: a review, the agent's answers, and a second revision."""

from patchdiff.accounts.models import Role
from patchdiff.client.connection import Connection
from patchdiff.client.submit import wait_for_verdict
from review.demo.accounts import connect_as

COUPONS = '''"""Coupons."""

from shop.orders import Order

PERCENT_OFF = {"WELCOME": 10, "TEATIME": 25}


def discount(order: Order, code: str) -> int:
    """What the coupon takes off the order, in cents."""
    percent = PERCENT_OFF.get(code, 0)
    return order.subtotal() * percent // 100
'''
TESTS = """from shop.coupons import discount


def test_a_coupon_takes_off_its_share(order):
    assert discount(order, "WELCOME") == 330
"""
REFUSAL = """    if code not in PERCENT_OFF:
        raise ValueError(f"there is no coupon {code}")
    percent = PERCENT_OFF[code]
"""
REFUSAL_TEST = """

def test_an_unknown_code_is_refused(order):
    with pytest.raises(ValueError, match="no coupon"):
        discount(order, "WELCOM")
"""
SUGGESTION = '''Say that shipping is left out.

```suggestion
    """What the coupon takes off the goods, in cents. Shipping is never discounted."""
```'''


def coupons(agent: Connection, path: str) -> None:
    _write(agent, path, "Add coupons", "create_file", COUPONS, TESTS)
    change = agent.post(f"{path}/submit")
    wait_for_verdict(agent, change["id"])

    reviewer = connect_as("demo-reviewer", Role.REVIEWER, agent.url, change["repository"])
    place = {"path": "shop/coupons.py", "draft": True}
    question = "A mistyped code takes off **nothing**, and the customer is not told. Please refuse it."
    thread = reviewer.post(f"{path}/threads", **place, line=10, body=question)["id"]
    reviewer.post(f"{path}/threads", **place, line=9, body=SUGGESTION)
    verdict = {"verdict": "request_changes", "digest": change["revision"]["digest"]}
    reviewer.post(f"{path}/reviews", **verdict, message="Nearly there: one real problem, and one docstring.")

    mended = COUPONS.replace("    percent = PERCENT_OFF.get(code, 0)\n", REFUSAL)
    _write(agent, path, "Refuse unknown codes", "modify_file", mended, f"import pytest\n{TESTS}{REFUSAL_TEST}")
    agent.post(f"{path}/threads/{thread}/comments", body="An unknown code now raises `ValueError`, with a test.")


def _write(agent: Connection, path: str, intent: str, op: str, code: str, tests: str) -> None:
    guard = {"expected_target_version": 1} if op == "modify_file" else {}
    files = {"shop/coupons.py": code, "tests/test_coupons.py": tests}
    operations = [{"op": op, "path": name, "text": text, **guard} for name, text in files.items()]
    agent.post(f"{path}/transactions", intent=intent, operations=operations)
