"""A small repository and a plan for it."""

from tests.support.api import Refused, check_against_schema, match

CART = "shop/cart.py"
FILES = {
    CART: "def total(prices):\n    return sum(prices)\n\n\ndef count(prices):\n    return len(prices)\n",
    "shop/views.py": "from shop.cart import total\n\n\ndef show(prices):\n    return str(total(prices))\n",
    "shop/auth.py": "def is_allowed(user):\n    return user.is_staff\n",
    "shop/__init__.py": "",
}
PLAN = {
    "capabilities": [{"id": "C1", "claim": "Totals are rounded"}, {"id": "C2", "claim": "Gifts are not counted"}],
    "actions": [
        {"path": CART, "symbol": "total", "capability": "C1"},
        {"path": CART, "symbol": "count", "capability": "C2"},
    ],
    "not_doing": [{"what": "Currencies", "why": "There is only one"}],
}
ROUND = match(CART, "sum(prices)", "round(sum(prices), 2)")


def put_plan(change, plan):
    """A string is sent as it is."""
    if not isinstance(plan, str):
        return change.api.send("PUT", f"{change.path}/plan", plan)
    response = change.api.http.put(f"{change.path}/plan", content=plan, headers={"Content-Type": "application/yaml"})
    check_against_schema(response)
    if not response.is_success:
        raise Refused(response)
    return response.json()


def review_plan(change, verdict="approve", **body):
    return change.post("/plan/reviews", **{"verdict": verdict, "digest": change.get()["plan"]["digest"], **body})


def blockers(change):
    return [blocker["code"] for blocker in change.get()["blockers"]]
