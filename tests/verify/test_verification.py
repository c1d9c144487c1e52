"""Verdicts from the real worker, sandbox and pytest."""

import subprocess
import sys
import sysconfig

import pytest

from review.changes.models import Change
from review.verify.detect import detect_python
from review.verify.models import Verification
from review.verify.tasks import verify
from tests.support.api import codes, create, delete, match, rename
from tests.support.checkouts import CALCULATOR, contents, write

ADD, HALF = "test_calc.py::test_add", "test_calc.py::test_half"
IN_SRC = {
    "src/kiln/__init__.py": "HEAT = 900\n",
    "tests/test_kiln.py": "import kiln\n\n\ndef test_heat():\n    assert kiln.HEAT == 900\n",
}


def test_each_test_is_compared_with_the_base(project, agent):
    more = (
        "import pytest\n\n\nclass TestMore:\n"
        "    @pytest.mark.parametrize('text', ['a.b', 'c::d'])\n"
        "    def test_new(self, text):\n        print('\\0')\n        assert text == 'a.b'\n"
    )
    made = project(
        CALCULATOR | {"test_red.py": "def test_red():\n    assert False\n", "pytest.ini": "[pytest]\naddopts = -x"}
    )
    change = agent.open(made.name)
    verdict = change.verify(
        match("calc.py", "a + b", "a - b"), match("calc.py", "//", "/"), create("t/test_more.py", more)
    )
    tests = verdict["tests"]
    assert (verdict["status"], change.state, tests["ran"]) == ("failed", "needs_work", 5)
    assert (tests["regressions"], tests["fixed"], tests["preexisting"]) == ([ADD], [HALF], ["test_red.py::test_red"])
    assert tests["added"] == ["t/test_more.py::TestMore::test_new[a.b]", "t/test_more.py::TestMore::test_new[c::d]"]
    [regression] = [finding for finding in verdict["findings"] if finding["code"] == "regression"]
    assert (regression["path"], regression["line"]) == ("test_calc.py", 5)
    assert "assert -1 == 3" in regression["message"]
    assert "added_test_failing" in codes(verdict, "block")
    assert "␀".encode() in agent.get(verdict["runs"][1]["log_url"].partition("/api/v1")[2])


@pytest.mark.parametrize(
    ("operation", "code"),
    [
        (match("calc.py", "def add", "raise ImportError\ndef add"), "collection_error"),
        (match("calc.py", "def add", "import os; os._exit(0)\ndef add"), "tests_broken"),
        (create("conftest.py", "raise RuntimeError\n"), "tests_broken"),
        (create("pytest.ini", "[pytest]\naddopts = -k half\n"), "test_vanished"),
        (match("calc.py", "return a + b", "import pytest; pytest.skip()"), "test_weakened"),
        (delete("test_calc.py"), "test_weakened"),
    ],
)
def test_missing_evidence_is_never_a_pass(project, agent, operation, code):
    verdict = agent.open(project(CALCULATOR).name).verify(operation)
    assert verdict["status"] == "failed"
    assert code in codes(verdict, "block")


def test_tests_that_moved_have_not_vanished(project, agent):
    green = {"test_a.py": "def test_a():\n    assert True\n"}
    verdict = agent.open(project(green).name).verify(rename("test_a.py", "test_b.py"))
    assert (verdict["status"], codes(verdict)) == ("passed", ["test_moved"])


@pytest.mark.parametrize(
    ("files", "policy", "why"),
    [
        ({"a.py": ""}, {}, "no tests"),
        (CALCULATOR | {"test_needy.py": "import not_installed\n"}, {}, "not_installed"),
        (CALCULATOR, {"test_command": "absent-tool"}, "not found"),
        (CALCULATOR, {"test_command": "false"}, "fails on the base too"),
        (CALCULATOR, {"test_command": "echo '<oops' > {junit}"}, "no report"),
        (CALCULATOR, {"test_command": "sleep 20", "wall_seconds": 1, "python": ""}, "time limit"),
        (CALCULATOR, {"python": "/absent/python"}, "cannot be run"),
    ],
)
def test_what_is_not_the_changes_fault_is_incomplete(project, agent, files, policy, why):
    change = agent.open(project(files, **policy).name)
    verdict = change.verify(create("note.txt", "x\n"))
    assert (verdict["status"], change.state) == ("incomplete", "in_review")
    assert "tests_incomplete" in codes(verdict, "confirm")
    assert why in str(verdict["not_verified"])


def with_environment(project, installed, **policy):
    """The kiln, with a .venv of its own whose site-packages hold `installed(root)`."""
    made = project(IN_SRC, **policy)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", made.root / ".venv"], check=True)
    [packages] = made.root.glob(".venv/lib/*/site-packages")
    write(packages, {"borrowed.pth": sysconfig.get_path("purelib"), **installed(made.root)})
    made.repository.policy["python"] = detect_python(made.root)
    made.repository.save()
    assert made.repository.policy["python"] == f"{made.root}/.venv/bin/python"
    return made


@pytest.mark.parametrize("sandbox", [True, False])
@pytest.mark.parametrize(
    "installed",
    [lambda root: {"kiln.pth": f"{root}/src"}, lambda root: {"kiln/__init__.py": "HEAT = 900\n"}],
    ids=["editable", "copied"],
)
def test_the_changed_code_is_what_the_tests_import(project, agent, installed, sandbox):
    made = with_environment(project, installed, sandbox=sandbox)
    before = contents(made.root)
    verdict = agent.open(made.name).verify(match("src/kiln/__init__.py", "900", "100"))
    assert verdict["tests"]["regressions"] == ["tests/test_kiln.py::test_heat"]
    assert verdict["sandbox"] == ("on" if sandbox else "off")
    assert contents(made.root) == before


def test_generators_and_comparisons_import_the_changed_code_and_not_an_installed_copy(project, agent):
    command = "python -c 'import kiln; print(kiln.HEAT)'"
    policy = {"compare_commands": [command], "generators": [{"sources": ["src/"], "command": f"{command} > heat"}]}
    made = with_environment(project, lambda root: {"kiln/__init__.py": "HEAT = 900\n"}, test_command="true", **policy)
    verdict = agent.open(made.name).verify(match("src/kiln/__init__.py", "900", "100"), create("heat", "100\n"))
    assert codes(verdict) == ["output_differs"]


def test_a_copy_that_would_import_the_original_is_incomplete(project, agent):
    made = with_environment(
        project, lambda root: {"kiln.pth": f"import sys; sys.path.insert(0, '{root}/src')"}, sandbox=False
    )
    verdict = agent.open(made.name).verify(match("src/kiln/__init__.py", "900", "100"))
    assert verdict["status"] == "incomplete"
    assert f"would import kiln from {made.root}/src" in verdict["findings"][0]["message"]


def test_without_a_sandbox_nothing_runs_until_a_lead_says_so(project, lead, tmp_path, monkeypatch):
    made = project(CALCULATOR)
    change = lead.open(made.name)
    change.verify(create("a.txt", "a\n"))
    write(tmp_path, {"bin/bwrap": "#!/bin/sh\necho 'bwrap: no user namespaces' >&2; exit 1\n"})
    (tmp_path / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    # A job that finds no slot would be left to the worker.
    monkeypatch.setattr("django.conf.settings.PATCHDIFF_RUNS", 100)

    def verified_here():
        """No worker is told of it, since the worker's bubblewrap is sound."""
        Change.objects.filter(pk=change.id).update(state="verifying")
        verify(Verification.objects.create(revision=Change.objects.get(pk=change.id).revision, fresh=True).pk)
        return change.verdict()

    verdict = verified_here()
    assert (verdict["status"], verdict["tests"]["ran"]) == ("incomplete", 0)
    assert "no user namespaces" in verdict["not_verified"][0]["why"]
    lead.send("PATCH", f"/repos/{made.name}/policy", {"sandbox": False})
    verdict = verified_here()
    assert (verdict["status"], verdict["tests"]["ran"], verdict["sandbox"]) == ("passed", 2, "off")
