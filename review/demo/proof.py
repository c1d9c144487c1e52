"""A demo change with two capabilities: the test of one proves it, and the test of the other asserts too little."""

from patchdiff.client.connection import Connection

LOYALTY = '''"""Loyalty points."""

from shop.orders import Order


def points(order: Order) -> int:
    """One for each whole euro that was paid and not refunded."""
    return (order.paid - order.refunded) // 100


def voucher(points: int) -> int:
    """What points are worth, in cents."""
    if points < 20:
        return 0
    return min(points * 5, 1000)
'''
TESTS = """from shop.loyalty import points, voucher


def test_each_whole_euro_earns_a_point(paid_order):
    paid_order.refunded = 450
    assert points(paid_order) == 40


def test_points_buy_a_voucher():
    assert voucher(40) is not None
"""
CLAIMS = [
    ("C1", "Each whole euro that is kept earns a point", "points", "test_each_whole_euro_earns_a_point"),
    ("C2", "From 20 points on, a point is worth 5 cents, up to 10 euros", "voucher", "test_points_buy_a_voucher"),
]
CODE, TEST_FILE = "shop/loyalty.py", "tests/test_loyalty.py"


def loyalty_points(agent: Connection, change: str) -> None:
    plan = {
        "capabilities": [
            {"id": id, "claim": claim, "tests": [f"{TEST_FILE}::{test}"]} for id, claim, _, test in CLAIMS
        ],
        "actions": [
            *({"path": CODE, "symbol": symbol, "capability": id} for id, _, symbol, _ in CLAIMS),
            *({"path": TEST_FILE, "symbol": test, "capability": id, "reason": "test"} for id, _, _, test in CLAIMS),
        ],
        "not_doing": [{"what": "Spending a voucher", "why": "The checkout has no field for one yet."}],
    }
    agent.send("PUT", f"{change}/plan", plan)
    files = [{"op": "create_file", "path": path, "text": text} for path, text in ((CODE, LOYALTY), (TEST_FILE, TESTS))]
    agent.post(f"{change}/transactions", intent="Add loyalty points and vouchers", operations=files)
