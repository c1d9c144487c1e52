"""Who is to blame for a failure, and what the agent is told about it."""

import http.server
import itertools
import threading

import pytest

from patchdiff.ledger.repositories import rescan
from review.checks.finding import Found, Report
from review.verify.attribution import MAX_FINDINGS_OF_A_KIND, Side, attribute, capped
from review.verify.baseline import base_side
from review.verify.evidence import Evidence
from review.verify.results import PASSED, Result
from review.verify.suite import prepare_suite, suites_of
from tests.support.api import codes, create, delete, match, refusal
from tests.support.checkouts import CALCULATOR
from tests.verify.tools import finding, layers, with_node_modules

ADD, HALF = "test_calc.py::test_add", "test_calc.py::test_half"


@pytest.mark.parametrize(
    ("body", "expected", "via"), [("a - b", ("3", "-1"), "coverage"), ("a // (b - 2)", (None, None), "stack")]
)
def test_a_regression_names_its_assertion_and_the_changed_line(project, agent, body, expected, via):
    verdict = agent.open(project(CALCULATOR, flaky_reruns=1).name).verify(match("calc.py", "a + b", body))
    details = finding(verdict, "regression")["details"]
    assert (details["test"], details["assertion"]) == (ADD, "assert add(1, 2) == 3")
    assert (details["expected"], details["actual"]) == expected
    assert [details["frame"][key] for key in ("path", "line", "source", "via")] == ["calc.py", 2, f"return {body}", via]
    assert verdict["cause"] == details["cause"] == "implementation_defect"
    assert b"test_add" in agent.get(details["log_url"].removeprefix("/api/v1"))


def test_each_failure_has_a_cause(project, agent):
    tests = (
        "def test_slip():\n    undefined\ndef test_fixture(absent):\n    pass\ndef test_package():\n    import absent\n"
    )
    tests += "def test_own_module():\n    import calc.absent\n"
    change = agent.open(project(CALCULATOR, proof=True).name)
    change.edit(create("test_new.py", tests))
    found = change.post("/test-runs", tests=["test_new.py"], wait=60)["findings"]
    causes = [one["details"]["cause"] for one in found]
    assert causes == ["verifier_defect", "verifier_defect", "environment_blocker", "implementation_defect"]


@pytest.fixture
def counter():
    """A server of the test's own, which answers 0, 1, 2 and so on."""
    numbers = itertools.count()

    class Counting(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(str(next(numbers)).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Counting) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_test_that_ends_both_ways_is_flaky_and_the_network_is_shown(project, agent, counter):
    test = f"from urllib.request import urlopen\ndef test_luck():\n    assert int(urlopen('{counter}').read()) != 1\n"
    made = project({"test_luck.py": test}, network=True, flaky_reruns=1)
    verdict = agent.open(made.name).verify(create("a.txt", "a\n"))
    assert (verdict["status"], verdict["network"], codes(verdict)) == ("passed", "on", ["flaky_test"])
    assert (verdict["tests"]["flaky"], verdict["tests"]["regressions"]) == (["test_luck.py::test_luck"], [])


def test_a_test_that_another_now_breaks_is_not_flaky(project, agent):
    files = {
        "state.py": "seen = []\ndef work():\n    pass\n",
        "test_a.py": "import state\ndef test_first():\n    state.work()\n"
        "def test_second():\n    assert not state.seen\n",
    }
    verdict = agent.open(project(files, flaky_reruns=1).name).verify(match("state.py", "pass", "seen.append(1)"))
    assert (verdict["tests"]["regressions"], verdict["tests"]["flaky"]) == (["test_a.py::test_second"], [])


def test_each_test_runs_once_on_a_base_in_one_environment(project):
    made = project(CALCULATOR)

    def ask(tests):
        base = rescan(made.repository)
        evidence = Evidence(repository=made.repository, base=base, snapshot=base, files=[])
        suite = prepare_suite(suites_of(evidence.policy)[0], evidence.toolchain(), base)
        return sorted(base_side(evidence, suite, tests).results), [run["cached"] for run in evidence.runs]

    assert ask([ADD, "test_absent.py::test_new"]) == ([ADD], [False])
    assert ask([ADD, HALF]) == ([ADD, HALF], [True, False])
    assert ask([HALF, "test_absent.py::test_new"]) == ([HALF], [True, True])
    made.repository.policy["approvals"] = 2
    assert ask([ADD]) == ([ADD], [True])
    made.repository.policy["variables"] = {"MODE": "other"}
    assert ask([ADD]) == ([ADD], [False])


def test_a_bare_exit_code_is_coarse_and_each_suite_has_its_paths(project, agent):
    suites = [{"name": n, "folder": n, "paths": [f"/{n}/"], "command": "grep -q good state"} for n in ("api", "web")]
    made = project({"api/state": "good", "web/state": "good"}, tested=False, suites=suites)
    verdict = agent.open(made.name).verify(match("web/state", "good", "bad"))
    assert (verdict["tests"]["regressions"], {run["suite"] for run in verdict["runs"]}) == (["web"], {"web"})
    verdict = agent.open(made.name).verify(create("shared.txt", "x"))
    assert (verdict["status"], verdict["tests"]["ran"]) == ("passed", 2)
    assert all(gap["why"].startswith("coarse") for gap in verdict["not_verified"])
    assert len(verdict["not_verified"]) == 2


def test_layers_stop_at_the_first_that_fails_and_at_their_budget(project, agent):
    made = project({"a.py": "a = 1\n"}, test_command="sleep 30", tests_seconds=1)
    verdict = agent.open(made.name).verify(match("a.py", "1", "(("))
    assert (layers(verdict)["checks"], layers(verdict)["tests"], verdict["runs"]) == ("failed", "skipped", [])
    verdict = agent.open(made.name).verify(create("a.txt", "a"))
    assert (layers(verdict)["tests"], verdict["cause"]) == ("incomplete", "environment_blocker")
    assert "time budget" in str(verdict["not_verified"])


def test_a_draft_is_tested_without_being_submitted(project, agent):
    change = agent.open(project(CALCULATOR, proof=True).name)
    change.edit(match("calc.py", "a + b", "a - b"))
    started = change.post("/test-runs", tests=[ADD])
    outcome = change.get(f"/test-runs/{started['id']}", wait=60)
    assert (outcome["status"], outcome["tests"]["ran"], outcome["tests"]["regressions"]) == ("failed", 1, [ADD])
    assert (change.state, change.get()["revision"]) == ("draft", None)
    misspelt = change.post("/test-runs", tests=[HALF, "test_calc.py::test_sum"], wait=60)
    assert misspelt["not_verified"] == [{"what": "test_calc.py::test_sum", "why": "No test has that name."}]
    assert refusal(change.get, "/test-runs/0").code == "test_run_not_found"


def test_the_command_line_repeats_a_verification_with_nothing_cached(project, agent, server):
    change = agent.open(project(CALCULATOR).name)
    variables = {"PATCHDIFF_URL": server.url, "PATCHDIFF_TOKEN": agent.token}
    assert server.cli("verify", change.id, env=variables).returncode == 5
    first = change.verify(create("a.txt", "a\n"))
    done = server.cli("verify", change.id, env=variables)
    assert (done.returncode, change.state) == (0, "in_review")
    assert "Tests: passed" in done.stdout
    assert not {run["id"] for run in first["runs"]} & {run["id"] for run in change.verdict()["runs"]}


def test_a_waived_regression_needs_no_second_verification(project, agent, lead):
    change = agent.open(project(CALCULATOR, proof=True).name)
    verdict = change.verify(match("calc.py", "a + b", "a - b"))
    assert [layer["name"] for layer in verdict["layers"] if layer["status"] == "skipped"] == ["proof"]
    assert change.by(lead).accept()["state"] == "approved"


def test_a_test_may_go_with_its_code_and_a_case_by_plan(project, agent):
    table = "import pytest\n\n\n@pytest.mark.parametrize('n', [1, 2, 3])\ndef test_n(n):\n    assert n\n"
    half = "import calc\n\n\nclass TestHalf:\n    def test_even(self):\n        assert calc.half(4) == 2\n"
    add = "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n"
    made = project({"calc.py": CALCULATOR["calc.py"], "test_add.py": add, "test_n.py": table, "test_two.py": half})
    actions = [{"path": path, "capability": "C1"} for path in ("calc.py", "test_n.py", "test_two.py")]
    plan = {"capabilities": [{"id": "C1", "claim": "No halves", "kind": "removal"}], "actions": actions}
    verdict = agent.open(made.name, plan=plan).verify(
        match("calc.py", "\n\ndef half(n):\n    return n // 2\n", ""),
        match("test_n.py", ", 3]", "]"),
        delete("test_two.py"),
    )
    assert sorted(verdict["tests"]["removed"]) == ["test_n.py::test_n[3]", "test_two.py::TestHalf::test_even"]
    assert (codes(verdict, "block"), codes(verdict, "confirm").count("test_weakened")) == ([], 2)


def test_a_script_that_has_returned_is_still_the_nearest_frame(project, agent):
    files = {
        "package.json": '{"type": "module"}',
        "sums.ts": "export function add(a: number) {\n  return a + 1;\n}\n",
        "sums.test.ts": "import { expect, test } from 'vitest';\nimport { add } from './sums';\n"
        "test('adds', () => expect(add(1)).toBe(2));\n",
    }
    made = with_node_modules(project(files, test_command="vitest run", flaky_reruns=1))
    details = finding(agent.open(made.name).verify(match("sums.ts", "a + 1", "a - 1")), "regression")["details"]
    assert [details["frame"][key] for key in ("path", "line", "via")] == ["sums.ts", 2, "coverage"]


def test_an_error_is_not_lost_among_many_warnings():
    severities = ["note"] * (MAX_FINDINGS_OF_A_KIND + 1) + ["block"]
    *_, rest, error = capped([Found("lint_error", one, "", "", "a.js", at) for at, one in enumerate(severities, 1)])
    assert (rest.message, error.severity) == ("The same holds for 1 more: a.js:31.", "block")


@pytest.mark.parametrize(
    ("path", "case", "subjects"),
    [
        ("test_a.py", "test_a.py::test_n[{}]", ["test_a.py::test_n"]),
        ("a_test.go", "farm/a::TestN/{}", ["farm/a::TestN"]),
        ("a.test.js", "a.test.js::GET /{}", ["a.test.js::GET /a", "a.test.js::GET /b"]),
    ],
)
def test_the_replaced_cases_of_one_test_are_one_finding(path, case, subjects):
    base, change = (Side({case.format(name): Result(PASSED, path=path) for name in names}) for names in ("ab", "cd"))
    attribute(report := Report(), base, change, {path}, "the tests", [])
    assert [(found.code, found.subject) for found in report.findings] == [("test_replaced", one) for one in subjects]
    assert case.format("b") in report.findings[-1].message


def side(path, names):
    return Side({f"{path}::{name}": Result(PASSED, path=path) for name in names})


def test_names_with_drawn_numbers_are_one_finding_whose_waiver_lasts():
    def findings(before, after):
        base, change = (side("a.test.js", [f"seed {seed}" for seed in seeds]) for seeds in (before, after))
        attribute(report := Report(), base, change, {"a.js"}, "the tests", [])
        return report.findings

    [first], [second] = findings([17, -4], [5, 230]), findings([8, 9], [-1, 2])
    assert (first.code, first.key) == ("test_replaced", second.key)
    assert [found.code for found in findings([1, 2], [3])] == ["test_vanished", "test_replaced"]


@pytest.mark.parametrize(
    ("left", "blocked"), [([], ["B::test_shared"]), (["A::test_more"], ["A::test_shared", "B::test_shared"])]
)
def test_a_class_that_goes_with_its_code_takes_its_inherited_tests(left, blocked):
    retired = Found("test_weakened", "confirm", "", "", "test_a.py", details={"tests": [["test_a.py", "A.test_own"]]})
    base = side("test_a.py", ["A::test_own", "A::test_shared", "B::test_shared", *left])
    attribute(report := Report(), base, side("test_a.py", left), {"test_a.py"}, "the tests", [retired])
    assert [found.subject.removeprefix("test_a.py::") for found in report.findings] == blocked
