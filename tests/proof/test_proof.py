"""Capabilities against the real test tools, over REST."""

import pytest

from tests.support.api import codes, create, match
from tests.verify.tools import finding, layers, with_node_modules

CALC = "def add(a, b):\n    return a + b\n\n\ndef old():\n    return 0\n"
FILES = {"calc.py": CALC, "test_calc.py": "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n"}
# A busy machine must not change which mutants are tried.
PROOF = {"proof": True, "mutation_seconds": 600}


def capability(name, *tests, **more):
    return {"id": name, "claim": f"It does {name}", "tests": list(tests), **more}


def statuses(verdict):
    return {one["id"]: one["status"] for one in verdict["capabilities"]}


def evidence(change):
    return {one["id"]: one for one in change.get("/proof")["capabilities"]}


def fates(proof):
    return [mutant["outcome"] for mutant in proof["mutants"]]


def with_tests(**bodies):
    tests = "".join(f"\n\ndef test_{name}():\n    {body}\n" for name, body in bodies.items())
    return create("test_more.py", f"import pytest\n\nimport calc\n\npytestmark = pytest.mark.filterwarnings(){tests}")


def appended(code):
    return match("calc.py", "def old", f"{code}\n\n\ndef old")


@pytest.fixture
def made(project):
    return project(FILES, **PROOF)


def test_each_status_of_a_feature(made, agent):
    names = ["double", "loose", "vacuous", "skipped", "absent"]
    change = agent.open(made.name, plan={"capabilities": [capability(n, f"test_more.py::test_{n}") for n in names]})
    verdict = change.verify(
        appended(
            "def double(n):\n    return n * 2\n\n\ndef loose(n):\n    return n + 1\n\n\ndef idle(n):\n    return n - 1"
        ),
        with_tests(
            double="assert calc.double(4) == 8",
            loose="assert calc.loose(4) is not None",
            vacuous="assert calc.add(2, 2) == 4",
            skipped="pytest.skip('no network')",
        ),
    )
    assert verdict["status"] == "passed"
    assert list(statuses(verdict).values()) == ["proven", "weak", "weak", "unproven", "unproven"]
    proofs = evidence(change)
    assert [(test["before"], test["after"]) for test in proofs["double"]["tests"]] == [("failed", "passed")]
    assert (fates(proofs["double"]), fates(proofs["loose"])) == (["killed"] * 2, ["survived"] * 2)
    assert proofs["vacuous"]["reason"] == "Its tests also pass without the change."
    survivors = [one for one in verdict["findings"] if one["code"] == "mutant_survived"]
    assert [(one["severity"], one["line"], one["details"]["mutated"]) for one in survivors] == [
        ("note", 10, "return n - 1"),
        ("note", 10, "return n + 2"),
    ]
    assert "test_absent" in finding(verdict, "declared_test_missing")["message"]
    assert change.get("/proof")["coverage"] == [
        {"path": "calc.py", "covered": [[6, 6], [10, 10]], "uncovered": [[14, 14]]}
    ]
    assert any(gap["what"] == "skipped, by test_more.py::test_skipped" for gap in verdict["not_verified"])
    assert {"what": "test_more.py::test_skipped", "why": "skipped: no network"} in verdict["not_verified"]


def test_a_mutant_that_cannot_be_imported_is_no_kill_and_one_that_hangs_is_stopped(made, agent):
    change = agent.open(made.name)
    code = "LAST = [0][0]\n\n\ndef drain(items):\n    while items:\n        items.pop()\n    return len(items)"
    verdict = change.verify(appended(code), with_tests(drain="assert calc.drain([1]) == calc.LAST"))
    outcomes = {mutant["mutated"]: mutant["outcome"] for mutant in evidence(change)["C1"]["mutants"]}
    assert (outcomes["LAST = [0][1]"], outcomes["pass"]) == ("invalid", "timed_out")
    assert statuses(verdict) == {"C1": "proven"}


def test_without_time_for_a_mutant_nothing_is_proven(project, agent):
    change = agent.open(project(FILES, proof=True, mutation_seconds=0).name)
    verdict = change.verify(appended("def double(n):\n    return n * 2"), with_tests(a="assert calc.double(4) == 8"))
    assert statuses(verdict) == {"C1": "weak"}
    assert verdict["not_verified"] == [{"what": "2 of C1's 2 mutants", "why": "The 0 s for mutation ran out."}]


def test_a_change_without_tests_is_unproven_and_its_unrun_lines_are_noted(made, agent):
    guarded = "if a is None:\n        return b\n    return a + b"
    verdict = agent.open(made.name).verify(match("calc.py", "return a + b", guarded))
    assert (verdict["status"], statuses(verdict)) == ("passed", {"C1": "unproven"})
    assert (finding(verdict, "zero_coverage")["line"], codes(verdict)) == (3, ["zero_coverage"])
    assert [run["side"] for run in verdict["runs"] if run["layer"] == "proof"] == ["coverage"]


def test_a_capability_whose_test_fails_is_failing_though_proof_is_skipped(made, agent):
    plan = {"capabilities": [capability("sum", "test_calc.py::test_add"), capability("other")]}
    verdict = agent.open(made.name, plan=plan).verify(match("calc.py", "a + b", "a - b"))
    assert (statuses(verdict), layers(verdict)["proof"]) == ({"sum": "failing", "other": "unproven"}, "skipped")


@pytest.mark.parametrize(
    ("kind", "old", "new", "status"),
    [
        ("refactor", "a + b", "sum([a, b])", "proven"),
        ("refactor", "return a + b", "if not a:\n        return b\n    return b + a", "weak"),
        ("removal", "\n\ndef old():\n    return 0\n", "", "proven"),
        ("removal", "def add(a, b):\n    return a + b\n\n\n", "", "failing"),
    ],
)
def test_refactors_and_removals(made, agent, kind, old, new, status):
    change = agent.open(made.name, plan={"capabilities": [capability("C1", kind=kind)]})
    assert statuses(change.verify(match("calc.py", old, new))) == {"C1": status}


def test_a_refactor_is_proven_beside_a_feature_whose_test_cannot_load_on_the_base(project, agent):
    capabilities = [capability("tidy", kind="refactor"), capability("new", "test_double")]
    actions = [
        {"path": "calc.py", "symbol": symbol, "capability": name}
        for symbol, name in {"add": "tidy", "double": "new"}.items()
    ]
    change = agent.open(
        project(FILES, **PROOF, mutants=1).name, plan={"capabilities": capabilities, "actions": actions}
    )
    test = "from calc import double\n\n\ndef test_double():\n    assert double(4) == 8\n\n\ndef test_add"
    verdict = change.verify(
        match("calc.py", "a + b", "sum([a, b])"),
        appended("def double(n):\n    return add(n, n)"),
        match("test_calc.py", "\n\ndef test_add", test),
    )
    assert statuses(verdict) == {"tidy": "proven", "new": "proven"}
    assert [(one["id"], one["before"]) for one in evidence(change)["tidy"]["tests"]] == [
        ("test_calc.py::test_add", "passed")
    ]


def test_an_old_test_proves_nothing_by_sharing_a_file_that_cannot_load_on_the_base(project, agent):
    plan = {"capabilities": [capability("false", "test_add"), capability("new", "test_double")]}
    change = agent.open(project(FILES, **PROOF, mutants=1).name, plan=plan)
    test = "from calc import double\n\n\ndef test_double():\n    assert double(4) == 8\n\n\ndef test_add"
    verdict = change.verify(
        appended("def double(n):\n    return n + n"), match("test_calc.py", "\n\ndef test_add", test)
    )
    assert statuses(verdict) == {"false": "weak", "new": "proven"}
    assert evidence(change)["false"]["reason"] == "Its tests also pass without the change."


def test_lines_that_only_a_child_process_runs_are_not_called_uncovered(made, agent):
    test = "import subprocess\nimport sys\n\n\ndef test_tool():\n"
    test += "    assert subprocess.check_output([sys.executable, 'tool.py']) == b'8\\n'\n"
    script = "import sys\n\nsys.stdout.write(f'{4 * 2}\\n')\n"
    verdict = agent.open(made.name).verify(create("tool.py", script), create("test_tool.py", test))
    assert statuses(verdict) == {"C1": "proven"}
    assert "zero_coverage" not in codes(verdict)


SCRIPT = "function grow(n) {\n  return n;\n}\nfunction rest(n) {\n  return n - n;\n}\n"
SCRIPT_TEST = "\ndescribe('calc', () => {\n  test('it grows', () => {\n    expect(grow(0)).toBe(0);\n  });\n});\n"
# Recording lines must not take longer with each link of a chain.
DEEP = f"export const text = 'a'{'.trim()' * 30};\n"
SCRIPT_EDIT = ("toBe(0);", "toBe(0);\n    expect(grow(5)).toBe(15);")
TOOLS = {
    "python -m unittest {tests}": (
        {
            "calc.py": "def grow(n):\n    return n\ndef rest(n):\n    return n - n\n",
            "test_calc.py": "import unittest\nimport calc\nclass T(unittest.TestCase):\n"
            "    def test_grow(self):\n        self.assertEqual(calc.grow(0), 0)\n",
        },
        ("(0), 0)", "(0), 0)\n        self.assertEqual(calc.grow(5), 15)"),
    ),
    "vitest run --globals": (
        {
            "calc.ts": SCRIPT.replace("(n)", "(n: number)") + DEEP + "export { grow, rest };\n",
            "calc.test.ts": "import { grow } from './calc';" + SCRIPT_TEST,
            "package.json": '{"type": "module"}',
        },
        SCRIPT_EDIT,
    ),
    "jest --runInBand": (
        {
            "calc.js": SCRIPT + "module.exports = { grow, rest };\n",
            "calc.test.js": "const { grow } = require('./calc');" + SCRIPT_TEST,
            "package.json": "{}",
        },
        SCRIPT_EDIT,
    ),
    "go test ./...": (
        {
            "calc.go": "package calc\nfunc Grow(n int) int {\n\treturn n\n}\n"
            "func Rest(n int) int {\n\treturn n - n\n}\n",
            "calc_test.go": 'package calc\nimport "testing"\nfunc TestGrow(t *testing.T) {\n'
            "\tif Grow(0) != 0 { t.Fail() }\n}\n",
            "go.mod": "module calc\n\ngo 1.19\n",
        },
        ("t.Fail() }", "t.Fail() }\n\tif Grow(5) != 15 { t.Fail() }"),
    ),
}


@pytest.mark.parametrize("command", TOOLS)
def test_an_edited_test_proves_a_change_without_a_plan(project, agent, command):
    files, edit = TOOLS[command]
    source, test, *_ = files
    change = agent.open(with_node_modules(project(files, **PROOF, test_command=command, linters=False)).name)
    grown = match(source, "return n", "return n * 3", occurrence_index=1)
    verdict = change.verify(grown, match(source, "n - n", "n + n"), match(test, *edit))
    assert statuses(verdict) == {"C1": "proven"}, verdict
    assert fates(evidence(change)["C1"]) == ["killed", "unreached", "killed"]
    [lines] = change.get("/proof")["coverage"]
    assert (len(lines["covered"]), len(lines["uncovered"])) == (1, 1)


def test_old_tests_are_run_for_a_refactor_whose_lines_a_new_test_runs_too(project, agent):
    files, _ = TOOLS["go test ./..."]
    actions = [
        {"path": "calc.go", "symbol": symbol, "capability": name}
        for symbol, name in {"Grow": "tidy", "Twice": "new"}.items()
    ]
    plan = {"capabilities": [capability("tidy", kind="refactor"), capability("new")], "actions": actions}
    made = project(files, **PROOF, test_command="go test ./...", linters=False, mutants=1)
    verdict = agent.open(made.name, plan=plan).verify(
        match("calc.go", "return n\n", "return 1 * n\n"),
        match("calc.go", "return n - n\n}\n", "return n - n\n}\nfunc Twice(n int) int {\n\treturn 2 * Grow(n)\n}\n"),
        create(
            "new_test.go",
            'package calc\nimport "testing"\nfunc TestTwice(t *testing.T) { if Twice(3) != 6 { t.Fail() } }\n',
        ),
    )
    assert statuses(verdict) == {"tidy": "proven", "new": "proven"}, verdict
