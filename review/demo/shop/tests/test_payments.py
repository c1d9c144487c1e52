import pytest
from shop.payments import PaymentError, charge, format_amount, mask_card


def test_the_wrong_amount_is_refused(order):
    with pytest.raises(PaymentError, match=r"44\.50"):
        charge(order, 100)


def test_an_order_is_paid_once(paid_order):
    with pytest.raises(PaymentError):
        charge(paid_order, paid_order.total())


def test_negative_amounts_are_formatted():
    # Red on purpose: the shop starts out with this bug.
    assert format_amount(-250) == "-2.50"


def test_cards_are_masked():
    assert mask_card("12345678") == "****5678"
