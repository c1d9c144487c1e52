"""Which faults are made, and which lines count as statements."""

import inspect

import pytest

from review.diff import table
from review.proof.mutants import mutants_of, mutated, spread
from review.proof.statements import statements_of

GO = "package a\nfunc f(a int) %s {\n%s\n}\n"


def mutated_lines(path, source, line):
    content = source.encode()
    return {mutated(content, one).decode().split("\n")[line - 1].strip() for one in mutants_of(path, content, {line})}


@pytest.mark.parametrize(
    ("path", "source", "line", "expected"),
    [
        ("a.py", "x = a + 1\ny = 2", 1, {"x = a - 1", "x = a + 2"}),
        ("a.py", "if a < b: pass", 1, {"if a >= b: pass", "if a <= b: pass"}),
        ("a.py", "x = a not in b or c", 1, {"x = a in b or c", "x = a not in b and c"}),
        ("a.py", "x = a if ok(b) else c", 1, {"x = a if not (ok(b)) else c"}),
        ("a.py", "x = 'é' + a\r\n", 1, {"x = 'éXX' + a"}),
        ("a.py", "x = min(a['k'], b)", 1, {"x = max(a['k'], b)"}),
        ("a.py", "raise E('no', 1)", 1, {"pass"}),
        ("a.py", "a.b = c", 1, {"pass"}),
        ("a.py", "def f():\n    return g(a)", 2, {"return None"}),
        ("a.py", "def f():\n    'Says 1 + 1.'", 2, set()),
        ("a.py", "logger.info('%d', a + 1)", 1, set()),
        ("a.py", "def f(a: Literal[1]) -> A | None: ...", 1, set()),
        ("a.ts", "const f = (a: 1 | 2) => a === b;", 1, {"const f = (a: 1 | 2) => a !== b;"}),
        ("a.js", "if (a) throw new Error('no');", 1, {"if (!(a)) throw new Error('no');", "if (a) {}"}),
        ("a.tsx", "x = a ? <b /> : !c;", 1, {"x = !(a) ? <b /> : !c;", "x = a ? <b /> : c;"}),
        ("a.js", "const a = require('b');", 1, set()),
        ("a.go", GO % ("", "g(a)"), 3, {"if false { g(a) }"}),
        ("a.go", GO % ("int", "return a * 2"), 3, {"return a + 2", "return a * 3"}),
        ("a.go", GO % ("error", 'return errors.New("no")'), 3, {'_ = errors.New("no"); return nil'}),
        ("a.json", '{"a": 1}', 1, set()),
    ],
)
def test_the_mutants_of_a_line(path, source, line, expected):
    assert mutated_lines(path, source, line) == expected


def test_mutants_of_real_code_compile_and_differ():
    content = inspect.getsource(table).encode()
    mutants = mutants_of("table.py", content)
    assert len(mutants) > 100
    for mutant in mutants[::5]:
        assert mutated(content, mutant) != content
        compile(mutated(content, mutant), "table.py", "exec")


def test_a_sample_reaches_over_all_lines_and_kinds():
    order = spread(mutants_of("a.py", b"x = a + b + 1\n" * 8))
    assert [mutant.line for mutant in order[:4]] == [1, 5, 3, 7]
    assert [mutant.kind for mutant in order[::8]] == ["arithmetic", "number", "arithmetic"]


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        (
            "a.py",
            "def f():\n 'doc'\n a: int\n if (a and\n  b):\n  # why\n  g(\n  h())\n else:\n  pass\n",
            [(4, 5), (7, 8)],
        ),
        (
            "a.ts",
            "type A = 1;\nfunction f() {\n if (a) {\n  g();\n } else if (b) {\n  h();\n }\n}",
            [(3, 3), (4, 4), (6, 6)],
        ),
        ("a.go", GO % ("", "switch a {\ncase 1:\n a++\n}"), [(3, 3), (5, 5)]),
    ],
)
def test_statements_leave_out_their_bodies_and_what_never_runs(path, source, expected):
    assert [(span[0], span[-1]) for span in statements_of(path, source.encode(), range(99))] == expected
