"""A demo change whose plan comes before its code. It waits for a reviewer, with no file edited."""

from patchdiff.client.connection import Connection

CLAIM = "Amounts are shown with their currency's sign"
CONTRACT = {
    "surface": "The error of payments.charge",
    "action": "Pay 1 cent for an order of 44.50",
    "expect": "The error says: expected €44.50",
    "cleanup": "None: the order is only in memory",
    "tests": ["tests/test_payments.py::test_a_wrong_amount_names_the_currency"],
}


def plan_currency_signs(agent: Connection, change: str) -> None:
    seed = {"symbol": "format_amount", "signature": "format_amount(cents: int, currency: str) -> str", "claim": CLAIM}
    plan = agent.post(f"{change}/plan/draft", seeds=[seed])
    plan["capabilities"][0] |= CONTRACT
    plan["not_doing"].append({"what": "Converting between currencies", "why": "Every order is still paid in euros."})
    agent.send("PUT", f"{change}/plan", plan)
    agent.post(
        f"{change}/dead-ends",
        what="Format with locale.currency",
        where="a call under the C locale, which raises ValueError",
        why="It depends on the server's locale, and not on the order.",
    )
