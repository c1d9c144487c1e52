"""A demo change in two layers: symbol edits, then tests as a model would paste them."""

from patchdiff.client.connection import Connection

ORDERS = "shop/orders.py"
REMOVE = """    def remove(self, product: str) -> None:
        if self.paid:
            raise ValueError("a paid order cannot be changed")
        self.lines = [line for line in self.lines if line.product != product]
"""
TESTS = """Here are the tests:

```
*** Begin Patch
*** Update File: tests/test_orders.py
@@ def test_large_orders_ship_free(order):
     assert order.shipping() == 0
+
+
+def test_a_product_can_be_removed(order):
+    order.remove("cup")
+    assert order.subtotal() == 2400
+
+
+def test_a_paid_order_keeps_its_products(paid_order):
+    with pytest.raises(ValueError, match="paid"):
+        paid_order.remove("cup")
*** End Patch
```
"""


def remove_products(agent: Connection, change: str) -> None:
    [scope] = agent.get(f"{change}/scopes", path=ORDERS, query="Order.add")["results"]
    place = {"path": ORDERS, "symbol": scope["symbol"], "expected_scope_hash": scope["scope_hash"]}
    method = {"op": "insert_after_symbol", **place, "text": f"\n{REMOVE}"}
    agent.post(f"{change}/transactions", intent="Add Order.remove", operations=[method])
    agent.post(f"{change}/checkpoints", layer="Model")
    agent.post(f"{change}/transactions", intent="Test Order.remove", operations=[{"op": "patch", "text": TESTS}])
    agent.post(f"{change}/checkpoints", layer="Tests")
