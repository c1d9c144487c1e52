"""Running a suite's tests on a snapshot: the one entrance to the runners."""

import posixpath
import re
import shlex
import signal
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import msgspec
from pathspec import GitIgnoreSpec

from patchdiff.canonical import digest_of, storable
from patchdiff.ledger.snapshots import Entry, manifest
from review.policy import Policy
from review.policy.verification import SuiteSetting
from review.verify.go_cache import with_go_cache
from review.verify.imports import import_path
from review.verify.models import Run
from review.verify.results import COLOURS, PASSED, SKIPPED, Coverage, Frame, Order, Result, Results, only
from review.verify.runners import COMMAND, GO, PYTEST, RUNNERS, SEVERAL_COMMANDS, UNITTEST, runner_for
from review.verify.runners.stage import Reading, Runner, Stage, scripts
from review.verify.sandbox.workspace import Execution, Workspace
from review.verify.services import UNREADY, after_set_up, with_services
from review.verify.sources import json_at
from review.verify.toolchain import Toolchain, merged

MAIN = "tests"
NO_SUITE = ("No test command is set for this repository.", "A lead can set one on the repository's page.")
# pytest's and unittest's exit code for that.
FOUND_NO_TESTS = 5
EVERYTHING = Order()
LINES_QUOTED = 6
FILES_WORTH_COMPILING = 20
PACKAGE_SCRIPT = re.compile(r"(?:npm|pnpm|yarn) (?:run )?([\w:-]+)(?: --)?( \{tests\})?")


@dataclass(frozen=True)
class Suite:
    setting: SuiteSetting
    runner: Runner
    toolchain: Toolchain
    postgres: Path | None

    @property
    def name(self) -> str:
        return self.setting.name

    @property
    def environment(self) -> str:
        return digest_of([self.toolchain.environment, self.setting.command, self.setting.folder, self.runner.name])


class Tested(NamedTuple):
    run: Run
    # None if the run left no report; `run.problem` then says why.
    results: Results | None
    # None unless it was ordered and the runner can collect it.
    coverage: Coverage | None


def suites_of(policy: Policy) -> list[SuiteSetting]:
    name = MAIN if all(suite.name != MAIN for suite in policy.suites) else f"main {MAIN}"
    return [*([SuiteSetting(name, policy.test_command)] if policy.test_command else []), *policy.suites]


def matching(patterns: Collection[str], paths: Collection[str]) -> list[str]:
    """Patterns are read as in .gitignore."""
    return sorted(map(str, GitIgnoreSpec.from_lines(patterns).match_files(paths)))


def prepare_suite(setting: SuiteSetting, toolchain: Toolchain, base: str) -> Suite:
    setting, runner = _past_package_script(setting, base), runner_of(setting, base)
    if runner is GO:
        toolchain = with_go_cache(toolchain, base, setting.folder)
    return Suite(setting, runner, *with_services(toolchain))


def runner_of(setting: SuiteSetting, base: str) -> Runner:
    return RUNNERS[setting.runner] if setting.runner else runner_for(_past_package_script(setting, base).command)


def _past_package_script(setting: SuiteSetting, base: str) -> SuiteSetting:
    """`npm test` stands for the base's script, where that is one command of a tool that we can drive."""
    if found := PACKAGE_SCRIPT.fullmatch(setting.command):
        known = json_at(base, posixpath.join(setting.folder, "package.json")).get("scripts")
        script = known.get(found[1]) if isinstance(known, dict) and f"pre{found[1]}" not in known else None
        if isinstance(script, str) and not SEVERAL_COMMANDS.search(script) and runner_for(script) is not COMMAND:
            return msgspec.structs.replace(setting, command=script)
    return setting


def run_tests(suite: Suite, snapshot: str, order: Order = EVERYTHING) -> Tested:
    toolchain, files, started = suite.toolchain, manifest(snapshot), time.monotonic()
    if order.seconds is not None:
        seconds = min(toolchain.policy.wall_seconds, max(round(order.seconds), 1))
        toolchain = toolchain.varied(policy=replace(toolchain.policy, wall_seconds=seconds))
    with toolchain.workspace(snapshot) as workspace:
        stage = Stage(suite.name, suite.setting.command, suite.setting.folder, order, files, workspace)
        invocation = suite.runner.invoke(stage)
        variables = merged(toolchain.surroundings.variables, _prepare_python(suite, workspace, files))
        command = after_set_up(invocation.command, toolchain.policy, suite.postgres, workspace.out)
        script = toolchain.script(command, stage.folder)
        execution = workspace.run(script, merged(variables, invocation.variables), invocation.files)
        reading = _read(suite.runner, stage, execution)
    execution = execution._replace(log=storable(reading.log[-1_000_000:]) + execution.log)
    problem = _problem(execution, reading, toolchain.policy)
    results = reading.results if reading.coarse or not reading.results else only(reading.results, order.tests)
    run = toolchain.record(
        suite.name,
        snapshot,
        stage.command.replace(" {tests}", ""),
        execution,
        environment=suite.environment,
        asked=order.tests and list(order.tests),
        reusable=not (problem or order.stop_early or order.coverage),
        coarse=reading.coarse,
        problem=problem,
        # The column sorts its keys, so each row ends in its place in the run.
        results=results and {test: [*result, place] for place, (test, result) in enumerate(results.items())},
        seconds=time.monotonic() - started,
    )
    return Tested(run, results, reading.coverage)


def _prepare_python(suite: Suite, workspace: Workspace, files: Mapping[str, Entry]) -> dict[str, str]:
    toolchain, interpreter = suite.toolchain, suite.toolchain.interpreter
    sources = [path for path in files if path.endswith(".py")]
    if not (interpreter and sources and suite.runner in (PYTEST, UNITTEST, COMMAND)):
        return {}
    if len(sources) >= FILES_WORTH_COMPILING:
        packages = [path for path in interpreter.paths if path.endswith("-packages")]
        marker = f"__pycache__/{digest_of([interpreter.version, packages])[:16]}"
        # Isolated and without `site`, so that nothing of the project can be imported.
        compiler = shlex.join([interpreter.base_executable, "-I", "-S", f"{workspace.given}/patchdiff_compile.py"])
        command = f'{compiler} "$CACHED_TREE" {shlex.quote(workspace.tree)} "$CACHED_TREE/{marker}"'
        workspace.warm(marker, f"{command} {shlex.join(packages)}", scripts("patchdiff_compile.py"))
    return import_path(
        workspace, interpreter, toolchain.surroundings.root, sources, suite.setting.folder, suite.environment
    )


def _read(runner: Runner, stage: Stage, execution: Execution) -> Reading:
    if execution.exit_code is None or UNREADY in execution.files:
        return Reading(None)
    try:
        return runner.read(stage, execution)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Reading(None)


def _problem(execution: Execution, reading: Reading, policy: Policy) -> str:
    code, results = execution.exit_code, reading.results
    if code is None:
        return execution.stopped
    if code == 128 + signal.SIGXCPU:
        return f"The run was stopped at its limit of {policy.cpu_seconds} s of CPU time."
    if code == 128 + signal.SIGXFSZ:
        return f"The run was stopped at its file size limit of {policy.file_mb} MiB."
    if UNREADY in execution.files:
        why = storable(execution.files[UNREADY][:100].decode(errors="replace").strip()) + "."
    elif results is None:
        why = f"The test command exited with {code} and left no report."
    elif reading.problem:
        why = reading.problem
    elif code in (0, FOUND_NO_TESTS) and (code == 0 or not any(r.outcome == PASSED for r in results.values())):
        return ""
    elif all(result.outcome in (PASSED, SKIPPED) for result in results.values()):
        why = f"The test command exited with {code}, though its report shows no failure."
    else:
        return ""
    last_lines = COLOURS.sub("", execution.log).strip().splitlines()[-LINES_QUOTED:]
    return "\n".join([why, *(line[:300] for line in last_lines)])


def results_of(run: Run) -> Results | None:
    if run.results is None:
        return None
    rows = sorted(run.results.items(), key=lambda pair: pair[1][-1])
    return {test: Result._make([*row, [Frame(*frame) for frame in frames]]) for test, (*row, frames, _) in rows}
