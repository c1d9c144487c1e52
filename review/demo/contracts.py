"""Demo changes that alter a function's contract: one forgets a caller, and one leaves a person something to answer."""

from patchdiff.client.connection import Connection
from review.demo.edits import replace

PAYMENTS = "shop/payments.py"


def _edit(agent: Connection, change: str, intent: str, *edits: tuple[str, str, str]) -> None:
    agent.post(f"{change}/transactions", intent=intent, operations=[replace(*edit) for edit in edits])


def currencies(agent: Connection, change: str) -> None:
    _edit(
        agent,
        change,
        "Name the currency",
        (PAYMENTS, "def format_amount(cents: int)", "def format_amount(cents: int, currency: str)"),
        (PAYMENTS, '{cents % 100:02d}"', '{cents % 100:02d} {currency}"'),
    )


def shipping_by_country(agent: Connection, change: str) -> None:
    _edit(
        agent,
        change,
        "Ask for the country",
        (
            "shop/orders.py",
            "    def shipping(self) -> int:\n",
            "    def shipping(self, country: str) -> int:\n"
            '        if country != "GB":\n            return 2 * SHIPPING\n',
        ),
        ("shop/orders.py", "self.shipping()", 'self.shipping("GB")'),
        (
            "tests/test_orders.py",
            "    assert order.shipping() == 0\n",
            '    assert order.shipping("GB") == 0\n    assert order.shipping("FR") == 980\n',
        ),
    )
    agent.post(
        f"{change}/ambiguities",
        kind="unclear_requirement",
        text="Do large orders also ship free abroad? I have assumed that they do not.",
        options=["No, they pay double like any other", "Yes, they ship free everywhere"],
        path="shop/orders.py",
        line=35,
    )
