"""What the demo's agent sends. Each change goes through the real API, and gets whatever verdict it earns."""

from collections.abc import Callable
from typing import Any, NamedTuple

from patchdiff.client.connection import Connection
from review.demo import stack
from review.demo.bent import cheaper_shipping
from review.demo.contracts import currencies, shipping_by_country
from review.demo.edits import replace
from review.demo.layers import remove_products
from review.demo.loop import negative_prices
from review.demo.planned import plan_currency_signs
from review.demo.proof import loyalty_points
from review.demo.round import coupons
from review.demo.sight import negative_amounts


class DemoChange(NamedTuple):
    title: str
    requirement: str
    # The operations of one transaction, or a function that is given the agent and the open change's path, such as
    # "/changes/7". The change is submitted afterwards, if it is a draft with files.
    work: list[dict[str, Any]] | Callable[[Connection, str], None]
    # The title of the change that it is stacked on.
    parent: str = ""


PARTIAL_REFUNDS = DemoChange(
    "Allow partial refunds",
    "Support staff need to refund one item of an order. A refund may never exceed what is left of the payment.",
    [
        replace(
            "shop/refunds.py",
            '''def refund(order: Order) -> int:
    """Refund all that is left, and return the amount."""
    amount = refundable(order)
    if not amount:
        raise PaymentError("there is nothing to refund")
''',
            '''def refund(order: Order, amount: int | None = None) -> int:
    """Refund `amount`, or else all that is left, and return the amount."""
    amount = refundable(order) if amount is None else amount
    if amount <= 0:
        raise PaymentError("there is nothing to refund")
    if amount > refundable(order):
        raise PaymentError("the refund is more than what is left")
''',
        ),
        replace(
            "tests/test_refunds.py",
            "def test_nothing_is_refunded_twice",
            """def test_a_partial_refund(paid_order):
    assert refund(paid_order, 450) == 450
    assert refundable(paid_order) == 4000


def test_a_refund_cannot_exceed_the_payment(paid_order):
    with pytest.raises(PaymentError, match="more than"):
        refund(paid_order, 4451)


def test_nothing_is_refunded_twice""",
        ),
    ],
)

SIMPLER_VAT = DemoChange(
    "Simplify the VAT calculation",
    "Tidy up Order.vat. Totals must stay the same.",
    [
        replace(
            "shop/orders.py",
            """        # Half a cent rounds up.
        return (self.subtotal() * VAT_PERCENT + 50) // 100
""",
            "        return self.subtotal() * VAT_PERCENT // 100\n",
        )
    ],
)

CARD_SPACES = DemoChange(
    "Ignore spaces in card numbers",
    "Customers type card numbers in groups of four. Mask them as if they had no spaces.",
    [
        replace(
            "shop/payments.py",
            '    return "*" * (len(number) - 4) + number[-4:]\n',
            '    digits = number.replace(" ", "")\n    return "*" * (len(digits) - 4) + digits[-4:]\n',
        ),
        replace(
            "tests/test_payments.py",
            "def test_cards_are_masked",
            """def test_spaces_in_a_card_number_are_ignored():
    assert mask_card("1234 5678") == "****5678"


def test_cards_are_masked""",
        ),
    ],
)

REMOVE_PRODUCTS = DemoChange(
    "Let customers remove a product", "A product can be taken out of an order until that is paid.", remove_products
)

CHEAPER_SHIPPING = DemoChange("Lower the shipping fee", "Shipping costs 3.90 from now on.", cheaper_shipping)

COUPONS = DemoChange("Add coupon codes", "A coupon takes a percentage off the goods of an order.", coupons)

CURRENCY_SIGNS = DemoChange(
    "Show the currency with each amount", "Customers abroad take our prices for dollars.", plan_currency_signs
)

CURRENCIES = DemoChange("Show the currency of amounts", "Every amount in a message names its currency.", currencies)

ABROAD = DemoChange(
    "Charge more for shipping abroad", "Shipping outside Great Britain costs double.", shipping_by_country
)

LOYALTY = DemoChange("Add loyalty points", "Customers earn points, and exchange them for a voucher.", loyalty_points)

INVOICES = DemoChange("Add invoices", "A customer gets an invoice with the total and what was paid.", stack.INVOICES)

INVOICE_REFUNDS = DemoChange(
    "Show refunds on invoices", "An invoice says what was refunded.", stack.REFUNDS_ON_INVOICES, INVOICES.title
)

NEGATIVE_AMOUNTS = DemoChange("Fix negative amounts", "`format_amount` shows -250 cents as -3.50.", negative_amounts)

NEGATIVE_PRICES = DemoChange("Refuse negative prices", "`Order.add` must refuse a negative price.", negative_prices)

CHANGES = [
    PARTIAL_REFUNDS,
    SIMPLER_VAT,
    CARD_SPACES,
    COUPONS,
    CURRENCY_SIGNS,
    REMOVE_PRODUCTS,
    CHEAPER_SHIPPING,
    CURRENCIES,
    ABROAD,
    LOYALTY,
    INVOICES,
    INVOICE_REFUNDS,
    NEGATIVE_AMOUNTS,
    NEGATIVE_PRICES,
]
