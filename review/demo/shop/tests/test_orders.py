import pytest
from shop.orders import Order


def test_total_includes_vat_and_shipping(order):
    assert order.total() == 3300 + 660 + 490


def test_vat_rounds_to_the_nearest_cent():
    order = Order()
    order.add("spoon", 199)
    assert order.vat() == 40


def test_large_orders_ship_free(order):
    order.add("kettle", 1700)
    assert order.shipping() == 0


def test_quantity_must_be_positive(order):
    with pytest.raises(ValueError):
        order.add("cup", 450, quantity=0)
