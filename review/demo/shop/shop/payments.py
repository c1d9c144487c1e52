"""Taking payments."""

from shop.orders import Order


class PaymentError(Exception):
    pass


def charge(order: Order, amount: int) -> None:
    if order.paid:
        raise PaymentError("the order is already paid")
    if amount != order.total():
        raise PaymentError(f"expected {format_amount(order.total())}")
    order.paid = amount


def format_amount(cents: int) -> str:
    return f"{cents // 100}.{cents % 100:02d}"


def mask_card(number: str) -> str:
    return "*" * (len(number) - 4) + number[-4:]
