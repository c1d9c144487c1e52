"""Vitest and Jest, which write the same JSON report. A test's id is `file::group > name`."""

import json
import re
import shlex
from typing import Any

from review.checks.manifests import NODE
from review.verify.results import (
    FAILED,
    PASSED,
    SKIPPED,
    UNCOLLECTED,
    Coverage,
    Result,
    Results,
    add_result,
    failure,
)
from review.verify.runners.messages import compared_values, frames_in
from review.verify.runners.stage import Invocation, Reading, Runner, Stage, json_lines, recorded_lines, scripts
from review.verify.sandbox.workspace import Execution

# One argument holds 128 KiB. With more names than fit, their whole files run.
MAX_PATTERN = 30_000
STACK = re.compile(r"\n\s+at .*", re.DOTALL)


def _files(stage: Stage) -> list[str]:
    files = dict.fromkeys(test.partition("::")[0] for test in stage.order.tests or ())
    return [f"{stage.workspace.tree}/{path}" for path in files if path in stage.files]


def _choice(stage: Stage) -> list[str]:
    if stage.order.tests is None:
        return []
    names = [test.partition("::")[2] for test in stage.order.tests]
    escaped = (re.sub(r"[\\^$.*+?()\[\]{}|/]", r"\\\g<0>", name).replace(" > ", "(?: > | )") for name in names)
    pattern = f"(?:^| )(?:{'|'.join(escaped)})(?: |$)"
    by_name = [f"--testNamePattern={pattern}"] if names and all(names) and len(pattern) < MAX_PATTERN else []
    # Without any file, both tools would run them all.
    return [*by_name, *(_files(stage) or [f"{stage.workspace.given}/order.json"])]


def _given(stage: Stage, *names: str) -> dict[str, bytes]:
    order = {"files": _files(stage), "out": stage.workspace.out, "tree": stage.workspace.tree}
    return scripts(*names) | {"order.json": json.dumps(order).encode()}


def _invoke_vitest(stage: Stage) -> Invocation:
    # Vite 6 refuses to load a module from outside the project, but leaves one in a node_modules folder to Node.
    given, out = f"{stage.workspace.given}/node_modules", stage.workspace.out
    files = _given(stage, "vitest_reporter.mjs", "vitest_lines.mjs", "vitest_preload.cjs")
    options = ["--reporter=default", "--reporter=json", f"--reporter={given}/vitest_reporter.mjs"]
    options += [f"--outputFile.json={out}/report.json", "--no-cache", "--passWithNoTests"]
    options += [f"--bail={int(stage.order.stop_early)}", f"--coverage.enabled={str(stage.order.coverage).lower()}"]
    if stage.order.coverage:
        options += ["--coverage.provider=custom", f"--coverage.customProviderModule={given}/vitest_lines.mjs"]
    # An option that the command has already must not be given twice.
    own = [o for o in options if o.startswith(("--reporter", "--output")) or o.partition("=")[0] not in stage.command]
    return Invocation(
        stage.filled(shlex.join([*own, *_choice(stage)])),
        {"CI": "true", "NO_COLOR": "1", "NODE_OPTIONS": f"--require={given}/vitest_preload.cjs"},
        {f"node_modules/{name}": content for name, content in files.items()},
    )


def _invoke_jest(stage: Stage) -> Invocation:
    given, out = stage.workspace.given, stage.workspace.out
    options = ["--json", f"--outputFile={out}/report.json", "--ci", "--passWithNoTests", "--watchman=false"]
    options += [f"--bail={str(stage.order.stop_early).lower()}", f"--coverage={str(stage.order.coverage).lower()}"]
    options += ["--reporters=default", f"--reporters={given}/jest_reporter.cjs"]
    if stage.order.coverage:
        options += ["--coverageProvider=babel", "--coverageReporters=none", "--coverageThreshold={}"]
    if stage.order.tests is not None:
        options += [f"--testSequencer={given}/jest_sequencer.cjs", "--runTestsByPath", *_choice(stage)]
    files = _given(stage, "jest_reporter.cjs", "jest_sequencer.cjs")
    return Invocation(stage.filled(shlex.join(options)), {"CI": "true", "NO_COLOR": "1"}, files)


def _read(stage: Stage, execution: Execution) -> Reading:
    if "report.json" not in execution.files:
        return Reading(None)
    compared = {(file, name): values for file, name, *values in json_lines(execution, "compared")}
    results: Results = {}
    for file in json.loads(execution.files["report.json"])["testResults"]:
        path = stage.path_of(file["name"])
        for case in file["assertionResults"]:
            name = " > ".join([*filter(None, case["ancestorTitles"]), case["title"]])
            result = _result(case, path, stage, compared.get((file["name"], name)))
            add_result(results, f"{path or file['name']}::{name}", result)
        if file["status"] == "failed" and all(case["status"] != "failed" for case in file["assertionResults"]):
            message = file.get("message") or "Its set-up failed."
            results[path or file["name"]] = failure(UNCOLLECTED, message, path, frames_in(message, stage.path_of))
    if stage.order.stop_early and any(result.outcome == FAILED for result in results.values()):
        # The tests that were never reached are reported as skipped.
        results = {test: result for test, result in results.items() if result.outcome != SKIPPED}
    return Reading(results, _by_test_file(stage, recorded_lines(stage, execution)))


def _by_test_file(stage: Stage, coverage: Coverage | None) -> Coverage | None:
    return coverage and {stage.path_of(file): lines for file, lines in coverage.items()}


def _result(case: dict[str, Any], path: str, stage: Stage, values: list[str] | None) -> Result:
    seconds = round((case.get("duration") or 0) / 1000, 4)
    if case["status"] != "failed":
        return Result(PASSED if case["status"] == "passed" else SKIPPED, "", path, None, seconds)
    text = "".join((case.get("failureMessages") or [])[:1])
    expected, actual = values or compared_values(text)
    return failure(FAILED, STACK.sub("", text), path, frames_in(text, stage.path_of), expected, actual, seconds)


VITEST = Runner("vitest", _invoke_vitest, _read, NODE)
JEST = Runner("jest", _invoke_jest, _read, NODE)
