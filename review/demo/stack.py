"""Two demo changes, of which the second is stacked on the first."""

INVOICE = '''"""What a customer gets after paying."""

from shop.orders import Order
from shop.payments import format_amount


def invoice(order: Order) -> list[str]:
    return [f"Total {format_amount(order.total())}", f"Paid {format_amount(order.paid)}"]
'''
INVOICE_TESTS = """from shop.invoices import invoice


def test_an_invoice_has_the_total_and_the_payment(paid_order):
    assert invoice(paid_order) == ["Total 44.50", "Paid 44.50"]
"""
WITH_REFUND = """def invoice(order: Order) -> list[str]:
    lines = [f"Total {format_amount(order.total())}", f"Paid {format_amount(order.paid)}"]
    if order.refunded:
        lines.append(f"Refunded {format_amount(order.refunded)}")
    return lines
"""
REFUND_TEST = """

def test_an_invoice_shows_a_refund(paid_order):
    paid_order.refunded = 450
    assert invoice(paid_order)[2:] == ["Refunded 4.50"]
"""

INVOICES = [
    {"op": "create_file", "path": "shop/invoices.py", "text": INVOICE},
    {"op": "create_file", "path": "tests/test_invoices.py", "text": INVOICE_TESTS},
]
REFUNDS_ON_INVOICES = [
    {"op": op, "path": path, "symbol": symbol, "text": text, "expected_target_version": 0}
    for op, path, symbol, text in [
        ("replace_symbol", "shop/invoices.py", "invoice", WITH_REFUND),
        ("insert_after_symbol", "tests/test_invoices.py", "test_an_invoice_has_the_total_and_the_payment", REFUND_TEST),
    ]
]
