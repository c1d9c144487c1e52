"""Two demo changes, of which the second is stacked on the first."""

RECEIPT = '''"""What a customer gets after paying."""

from shop.orders import Order
from shop.payments import format_amount


def receipt(order: Order) -> list[str]:
    return [f"Total {format_amount(order.total())}", f"Paid {format_amount(order.paid)}"]
'''
RECEIPT_TESTS = """from shop.receipts import receipt


def test_a_receipt_has_the_total_and_the_payment(paid_order):
    assert receipt(paid_order) == ["Total 44.50", "Paid 44.50"]
"""
WITH_REFUND = """def receipt(order: Order) -> list[str]:
    lines = [f"Total {format_amount(order.total())}", f"Paid {format_amount(order.paid)}"]
    if order.refunded:
        lines.append(f"Refunded {format_amount(order.refunded)}")
    return lines
"""
REFUND_TEST = """

def test_a_receipt_shows_a_refund(paid_order):
    paid_order.refunded = 450
    assert receipt(paid_order)[2:] == ["Refunded 4.50"]
"""

RECEIPTS = [
    {"op": "create_file", "path": "shop/receipts.py", "text": RECEIPT},
    {"op": "create_file", "path": "tests/test_receipts.py", "text": RECEIPT_TESTS},
]
REFUNDS_ON_RECEIPTS = [
    {"op": op, "path": path, "symbol": symbol, "text": text, "expected_target_version": 0}
    for op, path, symbol, text in [
        ("replace_symbol", "shop/receipts.py", "receipt", WITH_REFUND),
        ("insert_after_symbol", "tests/test_receipts.py", "test_a_receipt_has_the_total_and_the_payment", REFUND_TEST),
    ]
]
