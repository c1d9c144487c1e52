"""pytest, and unittest with Django's runner. Each gets a small script of ours that chooses, orders and records."""

import json
import posixpath
import re
import shlex
from collections.abc import Mapping
from functools import cache
from typing import Any

from review.checks.manifests import PYTHON
from review.verify.results import (
    BY_GRAVITY,
    PASSED,
    SKIPPED,
    Frame,
    Result,
    Results,
    add_result,
    enclosing,
    failure,
    short,
)
from review.verify.runners.stage import Invocation, Reading, Runner, Stage, json_lines, recorded_lines, scripts
from review.verify.sandbox.workspace import Execution

UNITTEST_START = re.compile(
    r"(?<!\S)(?:(?P<python>\S*python[\d.]*(?: -(?:[WX] ?\S+|[BOu]))*) (?=-m (?:unittest|django test)\b|\S+\.py test\b"
    r"|\S*runtests\.py\b)|(?=\S*(?:manage\.py test|runtests\.py)\b)|(?P<admin>django-admin) (?=test\b))"
)


def _given(stage: Stage, script: str, tests: list[str] | None) -> dict[str, bytes]:
    order: dict[str, object] = {"tests": tests, "stop_early": stage.order.stop_early, "coverage": stage.order.coverage}
    order |= {"tree": stage.workspace.tree, "out": stage.workspace.out}
    return scripts("patchdiff_record.py", script) | {"order.json": json.dumps(order).encode()}


def _invoke_pytest(stage: Stage) -> Invocation:
    given, tests = stage.workspace.given, stage.order.tests
    # pytest's own tracebacks parse each file in them, and someone is waiting for a run that stops early.
    ending = "--tb=native --maxfail=1" if stage.order.stop_early else "--maxfail=0"
    # One broken file or one failure must not hide the other tests.
    options = f"-p patchdiff_pytest --continue-on-collection-errors {ending}"
    return Invocation(
        stage.filled("").replace("PYTHONPATH=", f"PYTHONPATH={given}:"),
        {"PYTEST_ADDOPTS": options, "PYTHONPATH": given},
        _given(stage, "patchdiff_pytest.py", None if tests is None else list(tests)),
    )


def _module_name(path: str, files: Mapping[str, object]) -> str:
    top = posixpath.dirname(path)
    while top and f"{top}/__init__.py" in files:
        top = posixpath.dirname(top)
    return path.removeprefix(f"{top}/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _labels(stage: Stage) -> list[str]:
    """The modules of the tests that are asked for; none if one is in doubt, so that discovery finds it."""
    if "{tests}" not in stage.command or "discover" in stage.command:
        return []
    modules = {_module_name(path, stage.files) for path in stage.files if path.endswith(".py")}
    labels = []
    for test in stage.order.tests or ():
        if test in stage.files:
            # Outside a package, a file's module depends on the import path.
            is_known = (
                posixpath.dirname(test) == stage.folder or f"{posixpath.dirname(test)}/__init__.py" in stage.files
            )
            labels.append(_module_name(test, stage.files) if is_known else "")
        elif not test.endswith(".py"):
            labels.append(next((name for name in (test, *enclosing(test)) if name in modules), ""))
    return list(dict.fromkeys(labels)) if all(labels) else []


def _invoke_unittest(stage: Stage) -> Invocation:
    launcher, tests = shlex.quote(f"{stage.workspace.given}/patchdiff_unittest.py"), stage.order.tests

    def launch(start: re.Match[str]) -> str:
        return f"{start['python'] or 'python'} {launcher} {'-m django ' if start['admin'] else ''}"

    return Invocation(
        UNITTEST_START.sub(launch, stage.filled(shlex.join(_labels(stage))), count=1),
        # Django's worker processes cannot send a traceback home.
        {"DJANGO_TEST_PROCESSES": "1"},
        _given(stage, "patchdiff_unittest.py", None if tests is None else list(tests)),
    )


def _read(stage: Stage, execution: Execution) -> Reading:
    records = list(json_lines(execution, "results-"))
    if not any(record.get("ended") for record in records):
        return Reading(None)
    path_of = cache(stage.path_of)
    results: Results = {}
    for record in records:
        if record.get("outcome") in BY_GRAVITY:
            frames = [Frame(path_of(file), int(line), str(name)) for file, line, name in record.get("frames", ())]
            add_result(results, record["test"], _result(record, path_of(record["file"]), frames))
    problems = [short(record["problem"]) for record in records if record.get("problem")]
    return Reading(results, recorded_lines(stage, execution), problem="".join(problems[:1]))


def _result(record: dict[str, Any], path: str, frames: list[Frame]) -> Result:
    outcome, message, seconds = record["outcome"], record.get("message", ""), round(record.get("seconds", 0), 4)
    if outcome in (PASSED, SKIPPED):
        return Result(outcome, message and short(message), path, None, seconds)
    own = [frame for frame in frames if frame.path]
    return failure(outcome, message, path, own, record.get("expected"), record.get("actual"), seconds)


PYTEST = Runner("pytest", _invoke_pytest, _read, PYTHON)
UNITTEST = Runner("unittest", _invoke_unittest, _read, PYTHON)
