"""A small project with a contract, a helper, callers, a copy, tests and a setting."""

FILLER = "".join(f"\n\ndef chore_{number}(shelf):\n    return shelf.dust({number})\n" for number in range(30))
ROUND = """def round_cents(amount):
    whole = int(amount * 100)
    if amount * 100 - whole >= 0.5:
        whole += 1
    whole = max(whole, 0)
    return whole / 100
"""
FILES = {
    "shop/__init__.py": "",
    "shop/base.py": '''class Ledger:
    """Keeps the books."""


class Gateway(Ledger):
    def refund(self, order, amount):
        """Give money back."""
        raise NotImplementedError
''',
    "shop/money.py": ROUND + FILLER,
    "shop/legacy.py": "import os\n\n\n" + ROUND,
    "shop/cards.py": """from shop.base import Gateway
from shop.money import round_cents


class Cards(Gateway):
    def refund(self, order, amount):
        if amount > order["total"]:
            raise ValueError("more than was paid for")
        return round_cents(amount)

    def close(self):
        return None
"""
    + FILLER,
    "shop/desk.py": """from shop.cards import Cards


def complain(order):
    return Cards().refund(order, order["total"])


def close():
    return "shut"
"""
    + FILLER,
    "tests/test_cards.py": "from shop.cards import Cards\n\n\ndef test_refund():\n"
    + "".join(f"    unused_{number} = 'some set-up, number {number}'\n" for number in range(14))
    + '    paid = Cards().refund({"total": 5}, 2)\n    assert paid == 2\n',
    "settings.toml": "[shop]\nrefund_window_days = 14\n",
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "logo.png": b"\x89PNG\0\0\0",
}
