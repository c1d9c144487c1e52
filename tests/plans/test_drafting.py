"""The server's draft of a plan, and the risk of a plan, on a real index."""

import pytest

from tests.support.api import refusal

TAX = """def {name}(lines, rate):
    net = sum(line.price * line.quantity for line in lines if not line.is_gift)
    return round_half_up(net * rate / 100)
"""
FILES = {
    "shop/__init__.py": "",
    "shop/tax.py": TAX.format(name="sales_tax"),
    "shop/tax.pyi": "def sales_tax(lines, rate): ...\n",
    "shop/quotes.py": TAX.format(name="quoted_tax"),
    "shop/views.py": (
        "from shop.tax import sales_tax\n\n\ndef by_place(lines):\n    return sales_tax(lines, 20)\n\n\n"
        "def by_name(lines):\n    return sales_tax(lines, rate=20)\n\n\n"
        "def spread(given):\n    return sales_tax(*given)\n"
    ),
    "shop/stores.py": (
        "class Store:\n    def __init__(self, root):\n        self.root = root\n\n"
        "    def put(self, key):\n        pass\n\n\n"
        "class Disk(Store):\n    def put(self, key):\n        pass\n\n\ndef make():\n    return Disk('.')\n"
    ),
    "web/tax.ts": "export function salesTax(lines: number[]) { return 0 }\n",
    "web/cart.ts": "import { salesTax } from './tax'\nexport function total() { return salesTax([]) }\n",
    "tests/test_tax.py": "from shop.tax import sales_tax\n\n\ndef test_none():\n    assert sales_tax([], 1) == 0\n",
}


@pytest.fixture
def draft(project, agent):
    name = project(FILES, tested=False).name
    return lambda *seeds: agent.post(f"/repos/{name}/plan/draft", seeds=seeds)


def having(plan, reason):
    return {f"{a['symbol'] or a['path']} {a['confidence']}" for a in plan["actions"] if a["reason"] == reason}


def test_only_the_calls_that_must_adapt_are_planned(draft):
    everything = {"by_place high", "by_name high", "test_none high"}
    for symbol, signature, adapting in [
        ("sales_tax", "", set()),
        ("sales_tax", "sales_tax(lines, rate, country=None)", set()),
        ("sales_tax", "def sales_tax(lines, rate, country) -> int:", everything | {"spread medium"}),
        ("sales_tax", "(lines, percent)", {"by_name high", "spread medium"}),
        ("sales_tax", "(rate, lines)", everything | {"spread medium"}),
        ("sales_tax", "(lines, *, rate)", {"by_place high", "test_none high", "spread medium"}),
        ("sales_tax", "vat(lines, rate)", everything | {"spread high"}),
        ("Store.put", "put(self, key, value)", {"Disk.put high"}),
        ("Store.__init__", "__init__(self, root, size)", {"make high"}),
        ("Store", "Store(root, size)", {"make high"}),
        ("salesTax", "salesTax(lines: number[], rate: number): number", {"total high"}),
        ("salesTax", "salesTax(lines: number[], rate?: number)", set()),
    ]:
        assert having(draft({"symbol": symbol, "signature": signature}), "contract_sync") == adapting, signature


def test_mirrors_tests_and_what_is_left_alone(draft):
    plan = draft({"symbol": "sales_tax", "signature": "(lines, percent)", "claim": "Clearer"}, "shop/fees.py:fee")
    assert having(plan, "required") == {"sales_tax high", "fee high"}
    assert having(plan, "mirror") == {"sales_tax high", "salesTax medium", "quoted_tax medium"}
    assert having(plan, "test") == {"tests/test_tax.py high", "tests/test_fees.py medium"}
    first, second = plan["capabilities"]
    assert (first["claim"], first["tests"], second["id"]) == ("Clearer", ["tests/test_tax.py::test_none"], "C2")
    assert plan["not_doing"][0]["what"] == "Editing 2 calls of sales_tax"

    assert refusal(draft, "sales_tx").details["near"][0] == "sales_tax"
    assert refusal(draft, "put").code == "symbol_ambiguous"
    assert refusal(draft, {"symbol": "sales_tax", "signature": "(lines,,)"}).code == "signature_invalid"
    assert refusal(draft, "../outside.py:fee").code == "path_invalid"


def test_the_radius_of_a_plan_follows_policy(project, agent, lead):
    name = project(FILES, tested=False).name
    change = agent.open(name, plan={"actions": [{"path": "shop/tax.py"}]})
    assert change.get("/plan")["risk"]["level"] == "low"
    lead.send("PATCH", f"/repos/{name}/policy", {"high_risk_files": 1})
    [reason, *_] = change.get("/plan")["risk"]["reasons"]
    assert (reason["kind"], reason["level"], reason["paths"]) == ("blast_radius", "high", ["shop/views.py"])
    assert refusal(lead.send, "PATCH", f"/repos/{name}/policy", {"high_risk_needs": ["luck"]}).code == "policy_invalid"


def test_a_radius_that_the_index_cannot_tell_is_not_low(project, agent):
    callers = {f"shop/job_{number}.py": "def run(anything):\n    anything.put(1)\n" for number in range(2)}
    name = project(FILES | callers, tested=False, medium_risk_files=2).name
    risk = agent.open(name, plan={"actions": [{"path": "shop/stores.py", "symbol": "Store.put"}]}).get("/plan")["risk"]
    assert (risk["level"], risk["reasons"][0]["kind"]) == ("medium", "unknown")
