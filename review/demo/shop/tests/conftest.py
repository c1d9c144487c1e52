import pytest
from shop.orders import Order
from shop.payments import charge


@pytest.fixture
def order():
    order = Order()
    order.add("teapot", 2400)
    order.add("cup", 450, quantity=2)
    return order


@pytest.fixture
def paid_order(order):
    charge(order, order.total())
    return order
