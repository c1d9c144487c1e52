from tests.support.checking import Moved, table

BASE = """
--- shop.py
def vat(net):
    return net // 5


def coupon(code):
    return len(code) * 3
--- tests/test_shop.py
import pytest
from shop import coupon, vat


def test_vat():
    result = vat(100)
    assert result == 20
    assert vat(0) == 0


def test_coupon():
    assert coupon('abc') == 9


class TestTable:
    @pytest.mark.parametrize("net, tax", [(5, 1), (10, 2)])
    def test_rows(self, net, tax):
        expected = tax
        assert vat(net) == expected
--- vat.ts
export function vat(net: number) { return net / 5 }
--- vat.test.ts
import { vat } from './vat'
describe('vat', () => {
  it('is a fifth', () => {
    expect(vat(100)).toBe(20)
  })
  it.each([[5, 1], [10, 2]])('of %d', (net, tax) => {
    assert.equal(vat(net), tax)
  })
})
--- __snapshots__/vat.test.ts.snap
exports[`vat 1`] = `20`;
--- go.mod
module shop
--- vat_test.go
package shop

func TestVat(t *testing.T) {
	cases := []struct{ net, want int }{
		{100, 20},
		{0, 0},
	}
	for _, c := range cases {
		if got := Vat(c.net); got != c.want {
			t.Errorf("got %d", got)
		}
	}
}
"""
PY, TS, GO = "tests/test_shop.py", "vat.test.ts", "vat_test.go"
BLOCK, CONFIRM = "test_weakened block", "test_weakened confirm"
COUPON = "def test_coupon():\n    assert coupon('abc') == 9\n"
NO_COUPON = ("def coupon(code):\n    return len(code) * 3\n", "")
BY_MODULE = "import shop\n" + COUPON.replace("coupon('", "shop.coupon('")
FIFTH = "it('is a fifth', () => {\n    expect(vat(100)).toBe(20)"
UNITTEST = (
    "class T(TestCase):\n    def test_a(self):\n        self.assertEqual(f(1), 2)\n        self.assertIn(1, g())\n"
)
OLD_STYLE = {"base": {"test_u.py": UNITTEST}}
PLAIN_GO = "package shop\nfunc TestA(t *testing.T) {\n\tif A(1) != 2 {\n\t\tt.Fail()\n\t}\n}\n"


def as_table(rows, check="coupon(code) == off"):
    return {
        PY: (COUPON, f"@pytest.mark.parametrize('code, off', {rows})\ndef test_c(code, off):\n    assert {check}\n")
    }


NAMED_TABLE_GO = """package a

func TestA(t *testing.T) {
	testList{
		// The first row.
		{1, 2}, {3, 4}}.validate(t)
	prepare(testCase{n: 5})
}
"""


def as_go_table(rows, over="cases"):
    loop = f"cases := []struct{{ n, want int }}{{{rows}}}\n\tfor _, c := range {over} {{\n\tif A(c.n) != c.want {{"
    return {"a_test.go": [("if A(1) != 2 {", loop), ("\t}\n", "\t}}\n")]}


def plan(**action):
    return {"plan": {"actions": [{"path": PY, "reason": "test", **action}]}}


test_python = table(
    "weakened_tests",
    BASE,
    {
        "skip mark": ({PY: ("def test_vat", "@pytest.mark.skip\ndef test_vat")}, f"{BLOCK} {PY}:5 ~ skipped"),
        "class mark": ({PY: ("class", "@pytest.mark.xfail(reason='x')\nclass")}, BLOCK),
        "module mark": ({PY: ("\n\n", "\npytestmark = pytest.mark.skip\n")}, f"{BLOCK};" * 3),
        "comment on a mark": (
            {"test_s.py": ("skip\n", "skip  # slow\n")},
            "",
            {"base": {"test_s.py": "import pytest\n@pytest.mark.skip\ndef test_a():\n    assert 1\n"}},
        ),
        "changed past a comment": (
            {PY: ("vat(0) == 0", f"vat(  # {'why ' * 50}\n0) == 1")},
            f"{BLOCK} ~ + `assert vat( 0) == 1`",
        ),
        "changed at the end of a long line": (
            {"test_l.py": ("== 1", "== 2")},
            f"{BLOCK} ~ x) == 2`",
            {"base": {"test_l.py": f"def test_a():\n    assert f({'x, ' * 80}x) == 1\n"}},
        ),
        "other mark": ({PY: ("def test_vat", "@pytest.mark.slow\ndef test_vat")}, ""),
        "mark by another name": ({PY: ("def test_vat", "later = pytest.mark.skip\n@later\ndef test_vat")}, BLOCK),
        "result overwritten": ({PY: ("    assert result", "    result = 20\n    assert result")}, BLOCK),
        "never called": ({PY: ("assert vat(0)", "def idle(): assert vat(0)")}, BLOCK),
        "called": ({PY: ("assert vat(0) == 0", "def zero(): assert vat(0) == 0\n    zero()")}, ""),
        "skip call": ({PY: ("    result =", "    pytest.skip('later')\n    result =")}, BLOCK),
        "early return": ({PY: ("    result =", "    return\n    result =")}, BLOCK),
        "loosened": ({PY: ("== 20", "is not None")}, f"{BLOCK} {PY}:7"),
        "loosened, skip planned": ({PY: ("def test_vat", "@pytest.mark.skip\ndef test_vat")}, BLOCK, plan()),
        "loosened with a reason": ({PY: ("== 20", "== 21")}, f"{CONFIRM} ~ new rate", plan(why="new rate")),
        "reason for another test": ({PY: ("== 20", "== 21")}, BLOCK, plan(symbol="test_coupon")),
        "assertion dropped": ({PY: ("    assert vat(0) == 0\n", "")}, BLOCK),
        "assertion added": ({PY: ("== 0\n", "== 0\n    assert vat(5) == 1\n")}, ""),
        "swallowed": ({PY: ("assert vat(0) == 0", "try: assert vat(0) == 0\n    except Exception: pass")}, BLOCK),
        "under a condition": ({PY: ("assert vat(0)", "if False: assert vat(0)")}, BLOCK),
        "reformatted": ({PY: ("coupon('abc') == 9", '(\n        coupon("abc",) == 9\n    ), "why"')}, ""),
        "variable renamed": ({PY: [("result", "tax")] * 2}, ""),
        "expected value": ({PY: ("expected = tax", "expected = vat(net)")}, BLOCK),
        "row dropped": ({PY: (", (10, 2)", "")}, BLOCK),
        "row added": ({PY: ("(10, 2)", "(10, 2), (15, 3)")}, ""),
        "column added": ({PY: ("(5, 1), (10, 2)", "(5, 1, 'a'), (10, 2, 'b')")}, ""),
        "out of collection": ({PY: ("test_vat", "check_vat")}, f"{BLOCK} ~ no longer collected"),
        "class out of collection": ({PY: ("TestTable", "Table")}, BLOCK),
        "file out of collection": ({"tests/shop_checks.py": Moved(PY)}, f"{BLOCK};" * 3),
        "renamed": ({PY: ("test_vat", "test_the_tax_is_a_fifth_of_the_net_price")}, ""),
        "file renamed": ({"tests/test_tax.py": Moved(PY)}, ""),
        "moved": ({PY: (COUPON, ""), "tests/test_coupon.py": COUPON}, ""),
        "moved, and called by its module": ({PY: (COUPON, ""), "tests/test_coupon.py": BY_MODULE}, ""),
        "another module": (
            {"test_m.py": [("import shop", "import fake"), ("shop.", "fake.")]},
            BLOCK,
            {"base": {"test_m.py": BY_MODULE}},
        ),
        "into a table": (as_table("[('abc', 9), pytest.param('', 0, id='none')]"), ""),
        "into a table with another value": (as_table("[('abc', 8)]"), BLOCK),
        "into a table with a looser check": (as_table("[('abc', 9)]", "coupon(code) <= off"), BLOCK),
        "into a skipped row": (as_table("[pytest.param('abc', 9, marks=later)]"), BLOCK),
        "into a loop": ({PY: ("assert vat(0) == 0", "for n, t in [(0, 0), (5, 1)]: assert vat(n) == t")}, ""),
        "from unittest": ({"test_u.py": "def test_a():\n    assert f(1) == 2\n    assert 1 in g()\n"}, "", OLD_STYLE),
        "from unittest, loosened": ({"test_u.py": ("self.assertEqual(f(1), 2)", "assert f(1)")}, BLOCK, OLD_STYLE),
        "named as a capability's proof": (
            {PY: ("== 20", "== 21")},
            f"{CONFIRM} ~ New rate",
            {"plan": {"capabilities": [{"id": "C1", "claim": "New rate", "tests": [f"{PY}::test_vat"]}]}},
        ),
        "split": ({PY: ("    assert vat(0)", "\ndef test_zero():\n    assert vat(0)")}, ""),
        "shadowed": ({PY: ("class", "def test_vat():\n    pass\n\nclass")}, BLOCK),
        "deleted": ({PY: (COUPON, "")}, f"{BLOCK} ~ is deleted"),
        "commented out": ({PY: (COUPON, "# " + COUPON.replace("\n ", "\n# "))}, f"{BLOCK} ~ commented out"),
        "deleted with its code": ({PY: (COUPON, ""), "shop.py": NO_COUPON}, CONFIRM),
        "deleted with other code": ({PY: None, "shop.py": NO_COUPON}, f"{CONFIRM}; {BLOCK}; {BLOCK}"),
        "file deleted with its code": ({PY: None, "shop.py": None}, f"{CONFIRM} ~ 3 tests"),
        "follows a rename": ({"shop.py": ("coupon", "rebate"), PY: ("coupon('", "rebate('")}, ""),
        "follows a signature": ({"shop.py": ("(code)", "(code, day)"), PY: ("'abc'", "'abc', 1")}, ""),
        "hides behind a signature": ({"shop.py": ("(code)", "(code, day)"), PY: ("') == 9", "', 1) == 8")}, BLOCK),
    },
)

test_typescript = table(
    "weakened_tests",
    BASE,
    {
        "skip": ({TS: ("it('is", "it.skip('is")}, BLOCK),
        "xit": ({TS: ("it('is", "xit('is")}, BLOCK),
        "group skipped": ({TS: ("describe(", "describe.skip(")}, f"{BLOCK};" * 2),
        "only": ({TS: ("it('is", "it.only('is")}, f"{BLOCK} ~ .only"),
        "loosened": ({TS: ("toBe(20)", "toBeDefined()")}, f"{BLOCK} {TS}:4"),
        "row changed": ({TS: ("[10, 2]", "[10, 3]")}, BLOCK),
        "deleted": ({TS: ("  it('is a fifth', () => {\n    expect(vat(100)).toBe(20)\n  })\n", "")}, BLOCK),
        "out of collection": ({"vat.old.ts": Moved(TS)}, f"{BLOCK};" * 2),
        "into a table": ({TS: (FIFTH, "it.each([[100, 20]])('%d', (n, t) => {\n expect(vat(n)).toBe(t)")}, ""),
        "into objects": ({TS: (FIFTH, "it.each([{n: 100, t: 20}])('$n', ({n, t}) => {\n expect(vat(n)).toBe(t)")}, ""),
        "into another table": ({TS: (FIFTH, "it.each([[100, 2]])('%d', (n, t) => {\n expect(vat(n)).toBe(t)")}, BLOCK),
        "retitled": ({TS: [("is a fifth", "takes 20%"), ("'vat', ", "'tax', ")]}, ""),
        "reformatted": ({TS: (".toBe(20)", "\n      .toBe(20);")}, ""),
        "message added": ({TS: ("vat(net), tax", "vat(net), tax, 'why'")}, ""),
        "operand changed": ({TS: ("vat(net), tax", "vat(net), 'why'")}, BLOCK),
        "snapshot": ({"__snapshots__/vat.test.ts.snap": ("20", "21")}, BLOCK),
        "new snapshot": ({"__snapshots__/vat.test.ts.snap": (";\n", ";\nexports[`b 1`] = `1`;\n")}, ""),
    },
)

test_go = table(
    "weakened_tests",
    BASE,
    {
        "skip": ({GO: ("\tcases", '\tt.Skip("later")\n\tcases')}, BLOCK),
        "build tag": ({GO: ("package", "//go:build ignore\n\npackage")}, BLOCK),
        "out of collection": ({GO: ("TestVat", "testVat")}, BLOCK),
        "condition": ({GO: ("got != c.want", "got < 0")}, BLOCK),
        "only logs": ({GO: ("Errorf", "Logf")}, BLOCK),
        "row changed": ({GO: ("{100, 20}", "{100, 21}")}, BLOCK),
        "row added": ({GO: ("{0, 0},", "{0, 0},\n\t\t{5, 1},")}, ""),
        "into a table": (as_go_table("{1, 2}, {3, 4}"), "", {"base": {"a_test.go": PLAIN_GO}}),
        "into a keyed table": (as_go_table("{want: 2, n: 1}"), "", {"base": {"a_test.go": PLAIN_GO}}),
        "into another table": (as_go_table("{1, 3}"), BLOCK, {"base": {"a_test.go": PLAIN_GO}}),
        "into a table that is not run": (as_go_table("{1, 2}", "cases[:0]"), BLOCK, {"base": {"a_test.go": PLAIN_GO}}),
        "row of a named table": ({"a_test.go": ("{3, 4}", "")}, BLOCK, {"base": {"a_test.go": NAMED_TABLE_GO}}),
        "field of one case": ({"a_test.go": ("n: 5", "n: 6")}, "", {"base": {"a_test.go": NAMED_TABLE_GO}}),
        "message": ({GO: ('Errorf("got', 'Fatalf("have')}, ""),
    },
)
