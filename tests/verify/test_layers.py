"""Linters, generators, formatters and comparisons, each with the real tool."""

import pytest

from review.verify.rewrites import on_lines
from review.verify.sides import comparable
from tests.support.api import codes, create, match, rename
from tests.support.checkouts import CALCULATOR
from tests.verify.tools import finding, layers, with_node_modules

TYPED = {
    "lib.py": "import os\n\n\ndef size(n: int) -> int:\n    return n\n",
    "use.py": "from lib import size\n\nold: str = size(1)\nnew: int = size(2)\n",
}
UNUSED_IMPORT = match("lib.py", "import os\n", "import re\nimport os\n")
OTHER_ARGUMENT = match("lib.py", "def size(n: int)", "def size(n: int, m: int)")
SCRIPTS = {
    "package.json": "{}",
    "lib.ts": "export const size = (n: number) => n;\n",
    "use.ts": "import { size } from './lib';\nconst old: string = size(1);\nsize(2);\n",
    "plain.js": "debugger;\n",
}
LINTERS = {
    "ruff": (TYPED | {"ruff.toml": "lint.select = ['F']\n"}, UNUSED_IMPORT, [("lib.py", 1)]),
    "flake8": (TYPED | {"setup.cfg": "[flake8]\n"}, UNUSED_IMPORT, [("lib.py", 1)]),
    "mypy": (TYPED | {"mypy.ini": "[mypy]\n"}, OTHER_ARGUMENT, [("use.py", 3), ("use.py", 4)]),
    "pyright": (TYPED | {"pyrightconfig.json": "{}"}, OTHER_ARGUMENT, [("use.py", 3), ("use.py", 4)]),
    "tsc": (
        SCRIPTS | {"tsconfig.json": '{"compilerOptions": {"types": [], "lib": ["es5"]}}'},
        match("lib.ts", "n: number", "n: number, m: number"),
        [("use.ts", 2), ("use.ts", 3)],
    ),
    "eslint": (
        SCRIPTS | {"eslint.config.js": "module.exports = [{ rules: { 'no-debugger': 'error' } }];\n"},
        match("plain.js", "debugger;\n", "debugger;\n\ndebugger; // again\n"),
        [("plain.js", 3)],
    ),
    "go vet": (
        {"go.mod": "module m\n\ngo 1.19\n", "m.go": "package m\n\nfunc A(a int) {\n\ta = a\n}\n"},
        create("n.go", "package m\n\nfunc B(b int) {\n\tb = b\n}\n"),
        [("n.go", 4)],
    ),
}


@pytest.mark.parametrize("tool", LINTERS)
def test_only_a_linters_new_diagnostics_count(project, agent, lead, tool):
    files, operation, places = LINTERS[tool]
    change = agent.open(with_node_modules(project(files, tested=False)).name)
    verdict = change.verify(operation)
    if layers(verdict)["checks"] == "failed":
        change.by(lead).accept()
        verdict = change.verdict()
    found = [(one["path"], one["line"]) for one in verdict["findings"] if one["details"].get("tool") == tool]
    assert found == places, verdict
    assert (layers(verdict)["linters"], layers(verdict)["tests"]) == ("failed", "skipped")


def test_a_moved_file_keeps_its_old_diagnostics_and_an_absent_linter_is_a_gap(project, agent):
    files = {"ruff.toml": "lint.select = ['F']\n", "a.py": "import os\n", "tsconfig.json": "{}"}
    made = project(files, test_command="true", variables={"PATH": "$PATH"})
    verdict = agent.open(made.name).verify(rename("a.py", "b.py"), create("a.ts", "export {};\n"))
    assert (verdict["status"], layers(verdict)["linters"]) == ("passed", "incomplete")
    assert "ruff: nothing new" in str(verdict["layers"])
    assert {"what": "tsc", "why": "configured, but not installed"} in verdict["not_verified"]


def test_stale_generated_files_are_offered_as_a_transaction(project, agent):
    command = "rm out/*; for n in $(cat names); do echo $n > out/$n; done; touch build.log; test -s names"
    files = {"names": "a b", "out/a": "a\n", "out/b": "b\n", ".gitignore": "*.log\n"}
    made = project(files, test_command="true", generators=[{"sources": ["names"], "command": command}])
    change = agent.open(made.name)
    fix = finding(change.verify(match("names", "b", "c")), "generated_stale")["details"]["fix"]
    assert [(one["op"], one["path"]) for one in fix["operations"]] == [
        ("delete_file", "out/b"),
        ("create_file", "out/c"),
    ]
    change.post("/transactions", **fix)
    assert change.verify()["status"] == "passed"
    assert "generator_failed" in codes(agent.open(made.name).verify(match("names", "a b", "")), "block")


def test_the_formatter_speaks_of_touched_lines_only(project, agent):
    formatters = [{"paths": ["*.py"], "command": "ruff format {files}"}]
    change = agent.open(project({"a.py": "a=1\nb=2\nc=3\n"}, test_command="true", formatters=formatters).name)
    verdict = change.verify(match("a.py", "b=2", "b=4"))
    assert (verdict["status"], finding(verdict, "unformatted")["line"]) == ("passed", 2)
    change.post("/transactions", **finding(verdict, "unformatted")["details"]["fix"])
    assert change.get("/raw", path="a.py") == b"a=1\nb = 4\nc=3\n"


@pytest.mark.parametrize(
    ("current", "formatted"),
    [
        (b"if a:\n  b\n  c\n", b"if a:\n    b\n    c\n"),
        (b"import c\nimport b\nimport a\n", b"import a\nimport b\nimport c\n"),
    ],
)
def test_edits_that_belong_together_are_not_parted(current, formatted):
    assert on_lines(current, formatted, {3})[0] == formatted


def test_where_an_environment_lies_is_no_difference_in_output():
    said = 'File "{}/lib/site-packages/glaze.py", from /shop/a.py'
    outputs = {comparable(said.format(place), "/shop") for place in ("/shop/.venv", "/state/environments/1/venv")}
    assert outputs == {'File "site-packages/glaze.py", from ./a.py'}


def test_two_versions_side_by_side(project, agent):
    commands = ["python -c 'import calc; print(calc.add(1, 2))'", "python -c 'import calc; print(calc.half(4))'"]
    made = project(CALCULATOR, compare_commands=commands, base_tests=True)
    plan = {"capabilities": [{"id": "C1", "claim": "It multiplies", "tests": ["test_calc.py::test_add"]}]}
    change = agent.open(made.name, plan=plan)
    verdict = change.verify(match("calc.py", "a + b", "a * b"), match("test_calc.py", "== 3", "== 2"))
    assert finding(verdict, "output_differs")["message"].endswith("-3\n+2")
    assert "test_add, as the base has it, fails" in finding(verdict, "base_test_fails")["message"]
