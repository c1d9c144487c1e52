"""Any other command: its JUnit report if it writes one, and else its bare exit code."""

import shlex

from review.verify.results import FAILED, PASSED, Result, short
from review.verify.runners.junit import read_junit
from review.verify.runners.stage import Invocation, Reading, Runner, Stage
from review.verify.sandbox.workspace import NOT_FOUND, Execution


def _invoke(stage: Stage) -> Invocation:
    files = list(dict.fromkeys(test.partition("::")[0] for test in stage.order.tests or ()))
    # How the command spells a single test is unknown, so it gets whole files, or else runs everything.
    can_choose = "{tests}" in stage.command and all(path in stage.files for path in files)
    arguments = shlex.join(f"./{stage.from_folder(path)}" for path in files) if can_choose else ""
    # Reaches pytest behind `make test`. One broken file or one failure must not hide the other tests.
    report = shlex.quote(f"{stage.workspace.out}/junit.xml")
    options = f"--junitxml={report} --continue-on-collection-errors --maxfail={int(stage.order.stop_early)}"
    return Invocation(stage.filled(arguments), {"PYTEST_ADDOPTS": options})


def _read(stage: Stage, execution: Execution) -> Reading:
    # Some tools take the report's name for a folder, and write a file for each class.
    reports = [read_junit(report, stage) for name, report in execution.files.items() if name.startswith("junit.xml")]
    if reports and None not in reports:
        return Reading({test: result for report in reports for test, result in (report or {}).items()})
    if reports or "{junit}" in stage.command or execution.exit_code in NOT_FOUND:
        return Reading(None)
    if execution.exit_code == 0:
        return Reading({stage.name: Result(PASSED)}, coarse=True)
    message = short(f"It exited with {execution.exit_code}.\n{execution.log[-500:]}")
    return Reading({stage.name: Result(FAILED, message)}, coarse=True)


COMMAND = Runner("command", _invoke, _read)
