import pytest
from shop.payments import PaymentError
from shop.refunds import refund, refundable


def test_a_full_refund(paid_order):
    assert refund(paid_order) == 4450
    assert refundable(paid_order) == 0


def test_nothing_is_refunded_twice(paid_order):
    refund(paid_order)
    with pytest.raises(PaymentError):
        refund(paid_order)
