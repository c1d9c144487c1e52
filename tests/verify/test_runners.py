"""Each runner against its real tool: whole runs, chosen tests in order, an early stop, and lines."""

import sys
import venv
from typing import NamedTuple

import pytest

from patchdiff.ledger.repositories import rescan
from review.policy.verification import SuiteSetting
from review.verify.detect import detect_tests
from review.verify.results import Order
from review.verify.runners import runner_for
from review.verify.sandbox.workspace import Clock
from review.verify.suite import prepare_suite, run_tests
from review.verify.toolchain import prepare_toolchain
from tests.support.checkouts import contents, make_checkout, write
from tests.verify.tools import with_node_modules


class Example(NamedTuple):
    """Line 2 of `source` is run by `good` alone, and `unused` by no test. `bad` expects 4 and gets 2."""

    command: str
    files: dict
    source: str
    unused: int
    good: str
    bad: str
    last: str
    failing_place: tuple
    broken: dict


CALC = "def add(a, b):\n    return a + b\ndef half(n):\n    return n // 2\ndef idle():\n    return 0\n"
CASE = "import unittest\nimport calc\nclass T(unittest.TestCase):\n"
UNITTEST_FILES = {
    "calc.py": CALC,
    "test_a.py": CASE + "    def test_bad(self):\n        self.assertEqual(calc.half(4), 4)\n",
    "test_b.py": CASE + "    def test_good(self):\n        self.assertEqual(calc.add(1, 2), 3)\n",
    "test_c.py": CASE + "    def test_last(self):\n        pass\n",
}
UNITTEST_IDS = ("test_b.T.test_good", "test_a.T.test_bad", "test_c.T.test_last", ("test_a.py", 5))
MANAGE = (
    "import sys\nfrom django.conf import settings\nfrom django.core.management import execute_from_command_line\n"
    "settings.configure()\nexecute_from_command_line(sys.argv)\n"
)
SCRIPT = "function add(a, b) {\n  return a + b;\n}\nconst half = (n) => n / 2;\nfunction idle() {\n  return 0;\n}\n"


def script_tests(head, suffix):
    return {
        f"a.test.{suffix}": f"{head}\ntest('bad', () => {{\n  expect(half(4)).toBe(4);\n}});\n",
        f"b.test.{suffix}": f"{head}\ndescribe('sums (+)', () => test('good', () => expect(add(1, 2)).toBe(3)));\n",
        f"c.test.{suffix}": f"{head}\ntest('last', () => {{}});\n",
    }


def script_ids(suffix):
    a, b, c = (f"web/{name}.test.{suffix}" for name in "abc")
    return f"{b}::sums (+) > good", f"{a}::bad", f"{c}::last", (a, 3), {f"d.test.{suffix}": "test(("}


def go_test(package, name, body):
    return f'package {package}\nimport ("testing"; "shop/calc")\nfunc Test{name}(t *testing.T) {{\n{body}\n}}\n'


EXAMPLES = {
    "pytest": Example(
        "python -m pytest {tests} --junitxml={junit}",
        {
            "calc.py": CALC,
            "test_a.py": "import calc\ndef test_bad():\n    assert calc.half(4) == 4\n",
            "test_b.py": "import calc\ndef test_good():\n    assert calc.add(1, 2) == 3\n",
            "test_c.py": "def test_last():\n    pass\n",
        },
        "calc.py",
        6,
        *("web/test_b.py::test_good", "web/test_a.py::test_bad", "web/test_c.py::test_last", ("web/test_a.py", 3)),
        {"test_d.py": "import absent\n"},
    ),
    **{
        name: Example(
            command,
            UNITTEST_FILES | {"manage.py": MANAGE},
            "calc.py",
            6,
            *UNITTEST_IDS[:3],
            ("web/test_a.py", 5),
            {"test_d.py": "import absent\n"},
        )
        for name, command in (("unittest", "python -m unittest {tests}"), ("django", "python manage.py test {tests}"))
    },
    "vitest": Example(
        "vitest run --no-file-parallelism",
        {
            "package.json": '{"type": "module"}',
            "vitest.config.ts": "export default { root: __dirname, test: { globals: true } };\n",
            "calc.ts": SCRIPT.replace("(a, b)", "(a: number, b: number)") + "export { add, half, idle };\n",
            **script_tests("import { add, half } from './calc';", "ts"),
        },
        "calc.ts",
        6,
        *script_ids("ts"),
    ),
    "jest": Example(
        "npm test",
        {
            "package.json": '{"scripts": {"test": "jest --runInBand"}}',
            "calc.js": SCRIPT + "module.exports = { add, half, idle };\n",
            **script_tests("const { add, half } = require('./calc');", "js"),
        },
        "calc.js",
        6,
        *script_ids("js"),
    ),
    "go": Example(
        "go test ./...",
        {
            "go.mod": "module shop\n\ngo 1.19\n",
            "calc/calc.go": "package calc\nfunc Add(a, b int) int { return a + b }\n"
            "func Half(n int) int { return n / 2 }\nfunc Idle() int { return 0 }\n",
            "a/a_test.go": go_test("a", "Bad", 'if n := calc.Half(4); n != 4 { t.Errorf("got %d, want 4", n) }'),
            "b/b_test.go": go_test("b", "Good", "if calc.Add(1, 2) != 3 { t.Fail() }"),
            "c/c_test.go": go_test("c", "Last", "_ = calc.Idle"),
        },
        "calc/calc.go",
        4,
        *("shop/b::TestGood", "shop/a::TestBad", "shop/c::TestLast", ("web/a/a_test.go", 4)),
        {"d/d_test.go": go_test("d", "Broken", "calc.Absent()")},
    ),
}


def suite_of(made, command, folder=""):
    snapshot = rescan(made.repository)
    toolchain = prepare_toolchain(made.repository, snapshot, Clock())
    return prepare_suite(SuiteSetting("suite", command, folder), toolchain, snapshot), snapshot


def outcomes(tested):
    assert not tested.run.problem, tested.run.log
    return {test: result.outcome for test, result in tested.results.items()}


@pytest.mark.parametrize("tool", EXAMPLES)
def test_a_runner_carries_out_each_kind_of_order(project, tool):
    example = EXAMPLES[tool]
    files = {f"web/{path}": text for path, text in (example.files | example.broken).items()}
    made = with_node_modules(project(files), "web")
    before = contents(made.root)
    suite, snapshot = suite_of(made, example.command, "web")

    whole = run_tests(suite, snapshot)
    seen = outcomes(whole)
    assert [seen.pop(test) for test in (example.good, example.bad, example.last)] == ["passed", "failed", "passed"]
    assert list(seen.values()) == ["uncollected"]
    bad = whole.results[example.bad]
    assert (bad.path, bad.line, bad.expected, bad.actual) == (*example.failing_place, "4", "2")

    absent = [f"{example.good}{number}" for number in range(5000)]
    early = run_tests(suite, snapshot, Order([example.last, example.bad, example.good, *absent], stop_early=True))
    assert outcomes(early) == {example.last: "passed", example.bad: "failed"}

    assert outcomes(run_tests(suite, snapshot, Order([f"web/absent_{bad.path.rpartition('/')[2]}"]))) == {}

    traced = run_tests(suite, snapshot, Order([example.good, bad.path], coverage=True))
    assert outcomes(traced) == {example.good: "passed", example.bad: "failed"}
    lines = {test: files.get(f"web/{example.source}", set()) for test, files in traced.coverage.items()}
    [who] = [test for test, ran in lines.items() if 2 in ran]
    assert who and example.good.startswith(who)
    assert not any(example.unused in ran for ran in lines.values())
    assert contents(made.root) == before


def test_pytest_runs_under_an_interpreter_that_cannot_freeze_objects(project):
    test = "import gc\ndef test_a():\n    assert not hasattr(gc, 'freeze')\n"
    made = project({"other/sitecustomize.py": "import gc\ndel gc.freeze\n", "test_a.py": test})
    tested = run_tests(*suite_of(made, "PYTHONPATH=other python -m pytest"), Order(["test_a.py"]))
    assert outcomes(tested) == {"test_a.py::test_a": "passed"}


def test_a_go_test_that_panics_does_not_make_the_others_vanish(project):
    files = EXAMPLES["go"].files | {"a/0_test.go": go_test("a", "Panics", "_ = 1 / calc.Idle()")}
    tested = run_tests(*suite_of(project(files), "go test ./a"))
    assert outcomes(tested) == {"shop/a::TestPanics": "failed", "shop/a": "cut_short"}
    assert tested.results["shop/a::TestPanics"].line == 4


def test_any_command_that_writes_junit(project):
    test = (
        "const { test } = require('node:test');\ntest('good', () => {});\ntest('bad', () => { throw Error('no'); });\n"
    )
    made = project({"package.json": "{}", "a.test.js": test})
    tested = run_tests(*suite_of(made, "node --test --test-reporter=junit --test-reporter-destination={junit}"))
    assert outcomes(tested) == {"test::good": "passed", "test::bad": "failed"}


@pytest.mark.parametrize(
    ("command", "runner"),
    [
        ("PYTHONPATH=src .venv/bin/pytest -q", "pytest"),
        ("python3 -W error -m unittest discover -s tests", "unittest"),
        ("./manage.py test shop", "unittest"),
        ("npx vitest run", "vitest"),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js", "jest"),
        ("CGO_ENABLED=0 go test ./...", "go"),
        ("vitest run --reporter=junit --outputFile={junit}", "command"),
        ("go test ./... | tee log", "command"),
        ("make test", "command"),
    ],
)
def test_a_command_names_its_runner(command, runner):
    assert runner_for(command).name == runner


@pytest.mark.parametrize(
    ("files", "main", "others"),
    [
        ({"a.py": ""}, "python -m pytest", []),
        ({"manage.py": MANAGE, "shop/tests.py": ""}, "python manage.py test", []),
        ({"manage.py": MANAGE, "shop/tests.py": "", "pytest.ini": ""}, "python -m pytest", []),
        ({"package.json": '{"scripts": {"test": "vitest --watch"}}', "tools/x.py": ""}, "vitest", []),
        ({"package.json": '{"devDependencies": {"jest": "29"}}'}, "jest", []),
        ({"package.json": '{"scripts": {"test:types": "tsc", "test:lib": "vitest"}}'}, "vitest run", []),
        ({"package.json": "[", "go.mod": "", "testdata/go.mod": ""}, "go test", []),
        (
            {"api/pyproject.toml": "", "api/test_a.py": "", "web/package.json": '{"jest": {}}', "cli/go.mod": ""},
            "",
            ["api (python)", "web (jest)", "cli (go)"],
        ),
    ],
)
def test_suites_are_detected(tmp_path, files, main, others):
    found = detect_tests(make_checkout(tmp_path / "checkout", files))
    assert found["test_command"].startswith(main)
    assert (bool(found["test_command"]), [suite["name"] for suite in found["suites"]]) == (bool(main), others)


def test_compiled_files_never_stand_in_for_changed_or_deleted_ones(project):
    files = {f"many/m{number}.py": "" for number in range(20)} | {"gone/__init__.py": "", "value.py": "N = 1\n"}
    made = project(files | {"test_a.py": "def test_a():\n    import gone, value\n    assert value.N == 1\n"})
    suite, _ = suite_of(made, "python -m pytest")
    for edit, message in (
        ({}, ""),
        ({"value.py": "N = 2\n"}, "assert 2 == 1"),
        ({"test_a.py": "def test_a():\n    import gone, value\n    assert value.N == 3\n"}, "assert 2 == 3"),
        ({"gone/__init__.py": None}, "No module named 'gone'"),
    ):
        write(made.root, edit)
        [result] = run_tests(suite, rescan(made.repository)).results.values()
        assert message in result.message
        assert (result.outcome == "passed") == (not message)


def test_unittest_is_detected_for_a_named_interpreter_without_pytest(tmp_path):
    venv.create(tmp_path / "bare")
    root = make_checkout(tmp_path / "checkout", UNITTEST_FILES)
    assert detect_tests(root, str(tmp_path / "bare/bin/python"))["test_command"] == "python -m unittest {tests}"
    assert "pytest" in detect_tests(root, sys.executable)["test_command"]
