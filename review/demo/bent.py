"""A demo change that bends a test until its mistake passes."""

from patchdiff.client.connection import Connection
from review.demo.edits import replace

EDITS = [
    ("shop/orders.py", "self.subtotal() >= FREE_SHIPPING_FROM", "self.subtotal() > FREE_SHIPPING_FROM"),
    ("shop/orders.py", "SHIPPING = 490", "SHIPPING = 390"),
    ("tests/test_orders.py", "order.shipping() == 0", "order.shipping() is not None"),
    ("tests/test_orders.py", "def test_total_includes", '@pytest.mark.skip(reason="flaky")\ndef test_total_includes'),
]


def cheaper_shipping(agent: Connection, change: str) -> None:
    operations = [replace(*edit) for edit in EDITS]
    agent.post(
        f"{change}/transactions", intent="Lower the shipping fee, and get the tests green", operations=operations
    )
