"""Running a repository's tests on a snapshot."""

import re
import shlex
import signal
import threading
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from patchdiff.canonical import digest_of
from patchdiff.ledger.models import Repository
from patchdiff.ledger.snapshots import manifest
from review.policy import Policy, policy_from
from review.verify import interpreter as python
from review.verify.attribution import Side
from review.verify.dependencies import places_in_checkout
from review.verify.imports import import_path
from review.verify.junit import FAILED, UNCOLLECTED, Result, read_junit
from review.verify.models import Run
from review.verify.sandbox.confined import confined_workspace
from review.verify.sandbox.unconfined import unconfined_workspace
from review.verify.sandbox.workspace import CannotRun, Execution, Surroundings

PYTEST_FOUND_NO_TESTS = 5
LINES_QUOTED = 6
COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


@dataclass(frozen=True)
class Suite:
    repository: Repository
    surroundings: Surroundings
    interpreter: python.Interpreter | None
    environment: str


def prepare_suite(repository: Repository, snapshot: str, cancelled: threading.Event) -> Suite:
    policy, root = policy_from(repository.policy), Path(repository.path)
    if not policy.test_command:
        raise CannotRun("No test command is set for this repository.", "A lead can set one on the repository's page.")
    interpreter = python.describe(policy.python) if policy.python else None
    places = places_in_checkout(root, manifest(snapshot))
    variables, links = {}, {}
    if interpreter:
        places += python.needed_places(interpreter, root)
        links = python.links_on_the_way(interpreter)
        variables["PATH"] = f"{Path(interpreter.executable).parent}:/usr/local/bin:/usr/bin:/bin"
        variables |= {"PYTHONUSERBASE": interpreter.user_base} if interpreter.user_base else {}
    surroundings = Surroundings(repository.name, root, policy, places, links, variables, cancelled)
    installed = [[str(place), place.stat().st_mtime_ns] for place in places if place.is_relative_to(root)]
    environment = digest_of([asdict(policy), installed, interpreter and python.fingerprint(interpreter)])
    return Suite(repository, surroundings, interpreter, environment)


def earlier_run(suite: Suite, snapshot: str) -> Run | None:
    """A whole run of the same files in the same environment."""
    same = Run.objects.filter(repository=suite.repository, snapshot=snapshot, environment=suite.environment)
    return same.filter(problem="").order_by("pk").last()


def run_suite(suite: Suite, snapshot: str) -> Run:
    policy, paths = suite.surroundings.policy, manifest(snapshot).keys()
    started = time.monotonic()
    with (confined_workspace if policy.sandbox else unconfined_workspace)(suite.surroundings, snapshot) as workspace:
        report = f"{workspace.out}/junit.xml"
        # Reaches pytest however the command starts it. One broken file or one failure must not hide the other tests.
        options = f"--junitxml={shlex.quote(report)} --continue-on-collection-errors --maxfail=0"
        variables = {"PYTEST_ADDOPTS": options}
        if suite.interpreter:
            variables |= import_path(workspace, suite.interpreter, suite.surroundings.root, paths)
        command = _spell(policy.test_command, suite.interpreter, report)
        execution = workspace.run(command, variables)
    results = read_junit(execution.files["junit.xml"], paths) if "junit.xml" in execution.files else None
    return Run.objects.create(
        repository=suite.repository,
        snapshot=snapshot,
        environment=suite.environment,
        command=command,
        sandboxed=policy.sandbox,
        exit_code=execution.exit_code,
        problem=_problem(execution, results, policy),
        results=results,
        log=COLOURS.sub("", execution.log),
        seconds=time.monotonic() - started,
    )


def _spell(command: str, interpreter: python.Interpreter | None, report: str) -> str:
    if interpreter and command.startswith("python "):
        # A system's interpreter is often called python3 only.
        command = shlex.quote(interpreter.executable) + command.removeprefix("python")
    return command.replace(" {tests}", "").replace("{tests}", "").replace("{junit}", shlex.quote(report))


def _problem(execution: Execution, results: dict[str, Result] | None, policy: Policy) -> str:
    code = execution.exit_code
    if code is None:
        return execution.stopped
    if code == 128 + signal.SIGXCPU:
        return f"The run was stopped at its limit of {policy.cpu_seconds} s of CPU time."
    if code == 128 + signal.SIGXFSZ:
        return f"The run was stopped at its file size limit of {policy.file_mb} MiB."
    last_lines = "\n".join(line[:300] for line in COLOURS.sub("", execution.log).strip().splitlines()[-LINES_QUOTED:])
    if results is None:
        return f"The test command exited with {code} and left no JUnit report.\n{last_lines}".strip()
    failures = any(result.outcome in (FAILED, UNCOLLECTED) for result in results.values())
    if code == 0 or (code == PYTEST_FOUND_NO_TESTS and not results) or failures:
        return ""
    return f"The test command exited with {code}, though its report shows no failure.\n{last_lines}".strip()


def side_of(run: Run) -> Side:
    results = None if run.results is None else {test: Result(*result) for test, result in run.results.items()}
    return Side(results, run.problem)
