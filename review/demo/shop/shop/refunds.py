"""Giving money back."""

from shop.orders import Order
from shop.payments import PaymentError


def refundable(order: Order) -> int:
    return order.paid - order.refunded


def refund(order: Order) -> int:
    """Refund all that is left, and return the amount."""
    amount = refundable(order)
    if not amount:
        raise PaymentError("there is nothing to refund")
    order.refunded += amount
    return amount
