"""Which tests a change is verified with, from real coverage, the index and the package graphs."""

import sys

import pytest

from index.coverage import coverage_of, store_coverage
from index.queries.graph import import_graph
from index.store.view import forget_indexes
from patchdiff.ledger.overlays import ChangedFile
from patchdiff.ledger.repositories import register, rescan
from patchdiff.ledger.snapshots import difference
from patchdiff.trail.chain import OPERATOR
from review.verify.choice import choose_rest, known_in
from review.verify.detect import PYTEST_COMMAND
from review.verify.evidence import Evidence
from review.verify.formatters import detect_formatters
from review.verify.jobs import queue_recording, queue_trial
from review.verify.models import Recording, Run
from review.verify.selection.graphs import index_with_graph
from review.verify.selection.mapped import mapped_tests
from review.verify.suite import suites_of
from review.verify.testing import suite_on_each_side
from tests.support.api import codes, create, match
from tests.support.checkouts import make_checkout, write
from tests.support.installation import eventually
from tests.verify.tools import layers, with_node_modules

KILN = """\
from tools import doubled

LIMIT = 900
SAFE = LIMIT - 100


def heat(degrees):
    if degrees > SAFE:
        return "hot"
    return "warm"


@doubled
def size():
    return 2


class Shelf:
    def load(self):
        return 1
"""
STUDIO = {
    "tools.py": "def doubled(function):\n    factor = 2\n    return lambda: factor * function()\n",
    "kiln.py": KILN,
    "glaze.py": "def colour():\n    return open('colour.txt').read()\n",
    "plugin.py": "NAME = 'plugin'\n",
    "colour.txt": "blue",
    "README.md": "# Studio\n",
    "tests/test_kiln.py": "import pytest\nimport kiln\n"
    "@pytest.mark.parametrize('degrees', [801, 999])\n"
    "def test_hot(degrees):\n    assert kiln.heat(degrees) == 'hot'\n"
    "def test_warm():\n    assert kiln.heat(800) == 'warm'\n"
    "def test_size():\n    assert kiln.size() == 4\n"
    "def test_load():\n    assert kiln.Shelf().load() == 1\n",
    "tests/glaze/conftest.py": "",
    "tests/glaze/test_glaze.py": "import glaze\ndef test_colour():\n    assert glaze.colour() == 'blue'\n",
}
HOT, WARM, SIZE, LOAD = (f"tests/test_kiln.py::test_{name}" for name in ("hot", "warm", "size", "load"))
COLOUR, IN_KILN, WHOLE = "tests/glaze/test_glaze.py::test_colour", {HOT, WARM, SIZE, LOAD}, None
NEVER_CHEAP = {"whole_suite_seconds": 0}


def await_recording(repository):
    last = Recording.objects.filter(repository=repository).order_by("-pk")
    eventually(lambda: last.first() and not last.first().is_pending, 240)
    assert last.first().status == "passed", last.first().problem
    repository.refresh_from_db()


def recorded(repository):
    queue_trial(repository)
    await_recording(repository)
    return repository


@pytest.fixture(scope="module")
def studio(installation, django_db_blocker, tmp_path_factory):
    root = make_checkout(tmp_path_factory.mktemp("studio").resolve() / "studio", STUDIO)
    policy = {"python": sys.executable, "test_command": PYTEST_COMMAND, "flaky_reruns": 1, "proof": False} | NEVER_CHEAP
    policy["variables"] = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    with django_db_blocker.unblock():
        return root, recorded(register(root, "studio", policy, OPERATOR))


def chosen(root, repository, path, old, new):
    """The mapped tests, and those that would follow them; None for the whole suite. No test runs."""
    base, before = rescan(repository), (root / path).read_text()
    assert old in before
    write(root, {path: before.replace(old, new, 1)})
    snapshot = rescan(repository)
    write(root, {path: before})
    files = [ChangedFile(path, path, *sides, 1) for sides in difference(base, snapshot).values()]
    evidence = Evidence(repository=repository, base=rescan(repository), snapshot=snapshot, files=files)
    [setting] = suites_of(evidence.policy)
    known = known_in(evidence, setting)
    mapped = set(mapped_tests(evidence, known))
    evidence.suites[setting.name].asked |= mapped
    rest = choose_rest(evidence, known, suite_on_each_side(evidence, setting).on_base).picks
    return mapped, rest if rest is None else set(rest)


@pytest.mark.parametrize(
    ("edit", "mapped", "reached"),
    [
        (("kiln.py", '"hot"', '"cold"'), {HOT}, IN_KILN),
        (("kiln.py", '    return "warm"', '    print()\n    return "warm"'), {HOT, WARM}, IN_KILN),
        (("kiln.py", "def heat(degrees)", "def heat(degrees=0)"), {HOT, WARM}, IN_KILN),
        (("kiln.py", "900", "1000"), {HOT, WARM}, IN_KILN),
        (("kiln.py", "@doubled\n", ""), {SIZE}, IN_KILN),
        (("tools.py", "= 2", "= 3"), {SIZE}, IN_KILN),
        (("kiln.py", "    def load", "    def __bool__(self):\n        return False\n\n    def load"), {LOAD}, IN_KILN),
        (("kiln.py", "LIMIT =", "# Celsius\nLIMIT ="), set(), IN_KILN),
        (("tests/test_kiln.py", "800", "700"), {"tests/test_kiln.py"}, {"tests/test_kiln.py"}),
        (("tests/glaze/conftest.py", "", "import os\n"), set(), {COLOUR}),
        (("colour.txt", "blue", "red"), {COLOUR}, WHOLE),
        (("plugin.py", "'plugin'", "'other'"), set(), WHOLE),
        (("README.md", "Studio", "Pottery"), set(), set()),
    ],
)
def test_python_tests_are_chosen_by_lines_uses_and_imports(server, studio, edit, mapped, reached):
    first, rest = chosen(*studio, *edit)
    assert (first, rest if rest is None else first | rest) == (mapped, reached)


@pytest.mark.parametrize(("importer", "whole"), [("kiln.py", False), ("plugin.py", True)])
def test_a_new_file_widens_only_if_no_test_imports_it(server, agent, studio, importer, whole):
    first = (studio[0] / importer).read_text().partition("\n")[0]
    verdict = agent.open("studio").verify(
        create("cone.py", "NUMBER = 6\n"), match(importer, first, f"import cone\n{first}\nCONE = cone.NUMBER")
    )
    assert (verdict["status"], verdict["tests"]["ran"]) == ("passed", 6 if whole else 5)


def test_the_import_graph_outlives_a_process(server, studio):
    made = import_graph(index_with_graph(studio[1].snapshot))
    forget_indexes()
    index = index_with_graph(studio[1].snapshot)
    assert (import_graph(index), made["tools.py"], index.fact_bytes) == (made, {"kiln.py"}, 0)


def test_each_test_says_why_it_ran_and_the_others_are_not_verified(agent, studio, lead_page, server):
    change = agent.open("studio")
    verdict = change.verify(match("kiln.py", 'return "hot"', 'return "h" + "ot"'))
    assert (verdict["status"], verdict["tests"]["ran"], verdict["first_failure"]) == ("passed", 5, None)
    assert [(group["layer"], group["why"], group["tests"]) for group in verdict["selection"]] == [
        ("mapped_tests", "It runs the changed lines at kiln.py:9", [f"{HOT}[801]", f"{HOT}[999]"]),
        ("tests", "It runs code in kiln.py", [WARM, SIZE, LOAD]),
    ]
    assert "1 of the tests" in [gap["what"] for gap in verdict["not_verified"]]
    lead_page.goto(f"{server.url}/changes/{change.id}/findings")
    assert "It runs the changed lines at kiln.py:9" in lead_page.inner_text("#selection")


def test_the_first_failure_comes_before_the_verdict(agent, studio):
    change = agent.open("studio")
    change.edit(match("kiln.py", '"hot"', '"cold"'))
    change.post("/submit")
    early = change.get("/verification", wait=60, until="first_failure")
    assert (early["status"], early["first_failure"]["test"]) == ("running", f"{HOT}[801]")
    verdict = change.verdict()
    assert (verdict["tests"]["regressions"], verdict["tests"]["ran"]) == ([f"{HOT}[801]", f"{HOT}[999]"], 2)
    assert (layers(verdict)["mapped_tests"], layers(verdict)["tests"]) == ("failed", "skipped")


def test_coverage_is_a_source_of_the_tests_query(agent, studio):
    found = agent.get("/repos/studio/index/tests", symbol="heat")["results"]
    assert {test["id"]: test["source"] for test in found} == {
        **dict.fromkeys(IN_KILN, "imports"),
        **dict.fromkeys([HOT, WARM], "coverage"),
    }


def test_a_test_that_needs_an_earlier_one_is_judged_in_the_whole_suite(project, agent):
    files = {
        "state.py": "seen = []\ndef count():\n    return len(seen)\n",
        "test_a.py": "import state\ndef test_first():\n    state.seen.append(1)\n"
        "def test_second():\n    assert state.count() == 1\n",
    }
    made = project(files, **NEVER_CHEAP, flaky_reruns=1)
    recorded(made.repository)
    added = create("test_b.py", "def test_new():\n    assert True\n")
    verdict = agent.open(made.name).verify(match("state.py", "len(seen)", "sum(seen)"), added)
    tests = verdict["tests"]
    assert (verdict["status"], tests["ran"], tests["added"]) == ("passed", 3, ["test_b.py::test_new"])
    assert (tests["preexisting"], tests["flaky"], codes(verdict, "block")) == ([], [], [])


def test_only_the_tests_of_changed_files_are_recorded_again(project):
    made = project(STUDIO)
    repository = recorded(made.repository)
    write(made.root, {"glaze.py": "\n" + STUDIO["glaze.py"]})
    queue_recording(repository, "tests", snapshot := rescan(repository))
    await_recording(repository)
    assert Run.objects.filter(repository=repository).latest("pk").asked == [COLOUR]
    assert coverage_of(repository, snapshot, "glaze.py").who_ran([3]) == {COLOUR}
    assert coverage_of(repository, snapshot, "kiln.py").who_ran([9]) == {HOT}


def test_coverage_follows_the_lines_of_a_file_that_was_edited_since(project):
    made = project({"a.py": "one\ntwo\nthree\n"})
    store_coverage(made.repository, "tests", rescan(made.repository), {f"t{n}": {"a.py": {n}} for n in (1, 2, 3)})
    write(made.root, {"a.py": "zero\none\nother\nthree\n"})
    moved = coverage_of(made.repository, rescan(made.repository), "a.py")
    assert [moved.who_ran([line]) for line in range(1, 5)] == [set(), {"t1"}, set(), {"t3"}]


def test_scripts_are_chosen_by_file_and_by_workspace(project):
    def test(imported, call):
        return f"import {{ test }} from 'vitest';\n{imported}\ntest('it', () => {{ {call} }});\n"

    files = {
        "package.json": '{"type": "module", "workspaces": ["*"]}',
        "core/package.json": '{"name": "core", "type": "module"}',
        "core/sums.ts": "export function add(a: number) {\n  return a + 1;\n}\nexport const half = () => 2;\n",
        "core/add.test.ts": test("import { add } from './sums';", "add(1)"),
        "core/half.test.ts": test("import { half } from './sums';", "half()"),
        "app/package.json": '{"name": "app", "dependencies": {"core": "*"}}',
        "app/app.test.ts": test("", ""),
        "other/package.json": '{"name": "other"}',
        "other/other.test.ts": test("", ""),
    }
    made = with_node_modules(project(files, test_command="vitest run", **NEVER_CHEAP))
    found = chosen(made.root, recorded(made.repository), "core/sums.ts", "a + 1", "a - 1")
    assert found == ({"core/add.test.ts"}, {"core/half.test.ts", "app/app.test.ts"})


def test_go_tests_are_chosen_by_package(project, agent):
    def test(package, body):
        imports = '"testing"; "shop/calc"' if body else '"testing"'
        return f"package {package}\nimport ({imports})\nfunc TestIt(t *testing.T) {{ {body} }}\n"

    files = {
        "go.mod": "module shop\n\ngo 1.19\n",
        "calc/calc.go": "package calc\nfunc Add(a int) int {\n\treturn a + 1\n}\nfunc Idle() {}\n",
        "a/a_test.go": test("a", "if calc.Add(1) != 2 { t.Fail() }"),
        "b/b_test.go": test("b", "calc.Idle()"),
        "c/c_test.go": test("c", ""),
    }
    made = project(files, test_command="go test ./...", linters=False, **NEVER_CHEAP)
    recorded(made.repository)
    verdict = agent.open(made.name).verify(match("calc/calc.go", "a + 1", "1 + a"))
    assert (verdict["status"], verdict["tests"]["ran"]) == ("passed", 2)
    assert [(group["why"], group["tests"]) for group in verdict["selection"]] == [
        ("It runs the changed lines at calc/calc.go:3", ["shop/a::TestIt"]),
        ("Its package depends on ./calc", ["shop/b::TestIt"]),
    ]


@pytest.mark.parametrize(
    ("files", "programs"),
    [
        ({"pyproject.toml": "[tool.ruff.lint]\n"}, []),
        ({"pyproject.toml": "[tool.ruff.format]\n", "api/go.mod": ""}, ["ruff", "gofmt"]),
        ({".pre-commit-config.yaml": "  - id: black\n", ".prettierrc.json": ""}, ["black", "prettier"]),
        ({"biome.json": ""}, ["biome"]),
    ],
)
def test_formatters_are_detected(files, programs):
    found = detect_formatters(files, lambda path: files.get(path, ""))
    assert [formatter["command"].split()[0] for formatter in found] == programs
