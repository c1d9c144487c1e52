"""Which tests a plan's names and a change's hunks stand for."""

import pytest

from review.checks.plan import Capability, Plan
from review.plans.hunks import Hunk
from review.proof.claims import named, written_tests
from review.verify.results import PASSED, Result

PATHS = {
    "t/test_a.py::test_sum[1.5]": "t/test_a.py",
    "t/test_a.py::test_summary": "t/test_a.py",
    "t.test_b.Cart.test_sum": "t/test_b.py",
    "shop/cart::TestSum/empty": "cart/cart_test.go",
    "a.test.ts::cart > sums 1.5": "a.test.ts",
    "a.test.ts::cart > has 2 rows": "a.test.ts",
    "a.test.ts::other": "a.test.ts",
}
RESULTS = {test: Result(PASSED, path=path) for test, path in PATHS.items()}


def positions(tests):
    return [list(PATHS).index(test) for test in tests]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("t/test_a.py::test_sum", [0]),
        ("./t/test_a.py", [0, 1]),
        ("t/", [0, 1, 2]),
        ("test_sum", [0, 2]),
        ("t.test_b.Cart", [2]),
        ("t/test_b.py::Cart::test_sum", [2]),
        ("shop/cart::TestSum", [3]),
        ("cart/cart_test.go::TestSum", [3]),
        ("a.test.ts::cart > sums 1.5", [4]),
        ("t/test_a.py::test_su", []),
        ("t/test_c.py::test_sum", []),
    ],
)
def test_a_declared_name(name, expected):
    assert positions(named([name], RESULTS)[name]) == expected


@pytest.mark.parametrize(
    ("path", "symbol", "expected"),
    [
        ("t/test_b.py", "Cart.test_sum", [2]),
        ("t/test_a.py", "helper", []),
        ("a.test.ts", 'describe("cart").it("sums 1.5")', [4]),
        ("a.test.ts", 'describe("cart").test("has %i rows")', [4, 5]),
    ],
)
def test_an_edited_test(path, symbol, expected):
    written = written_tests(Plan((Capability("C1", "It sums"),)), [Hunk(path, 1, 1, 1, 1, symbol)], RESULTS, [])
    assert positions(written["C1"]) == expected
