"""The layer that sets two versions side by side, for changes that should keep behaviour."""

import re

from patchdiff.canonical import digest_of
from patchdiff.ledger.snapshots import derive, entry_at
from patchdiff.wording import counted
from review.checks.finding import Found
from review.verify.attribution import capped, incomplete
from review.verify.baseline import base_side
from review.verify.choice import choose_suites
from review.verify.evidence import Evidence
from review.verify.imports import variables_for
from review.verify.results import FAILED, PASSED, UNCOLLECTED, enclosing
from review.verify.sandbox.workspace import NOT_FOUND, CannotRun
from review.verify.services import UNREADY, after_set_up, with_services
from review.verify.sources import is_test_file
from review.verify.suite import run_tests
from review.verify.testing import suite_on_each_side
from review.verify.toolchain import with_output_kept
from review.wording import difference_text

PACKAGES = re.compile(r"""(?<![^\s"'(])/[^\s"'(]*/site-packages/""")


def rewrites_tests(evidence: Evidence) -> bool:
    """Otherwise the base's tests have all run already."""
    return evidence.policy.base_tests and any(file.before and is_test_file(file.old_path) for file in evidence.files)


def run_sides_layer(evidence: Evidence) -> str:
    said = []
    if commands := evidence.policy.compare_commands:
        same = sum(_has_same_output(evidence, command) for command in commands)
        said.append(f"{same} of {counted(len(commands), 'command')} printed the same")
    if rewrites_tests(evidence):
        said.append(f"{counted(_run_base_tests(evidence), 'test')} of the base passed on the change")
    return "; ".join(said)


def _has_same_output(evidence: Evidence, command: str) -> bool:
    try:
        before, after = (_output(evidence, command, side) for side in ("base", "change"))
    except CannotRun as obstacle:
        incomplete(evidence, f"the output of `{command}`", obstacle.message, obstacle.next_action)
        return False
    if before != after:
        message = f"`{command}` prints something else on the change.\n{difference_text(before, after)}"
        advice = "Check that the difference is meant."
        evidence.findings.append(
            Found("output_differs", "confirm", message, advice, subject=digest_of([command, before, after]))
        )
    return before == after


def _output(evidence: Evidence, command: str, side: str) -> str:
    evidence.say(f"Running `{command}` on the {side}")
    snapshot, toolchain = evidence.base, evidence.toolchain()
    if side == "change":
        if None in evidence.installed.values():
            raise CannotRun("The changed dependencies are not installed.", "Confirm them first.")
        snapshot, toolchain = evidence.snapshot, next(iter(evidence.installed.values()), None) or toolchain
    toolchain, postgres = with_services(toolchain)
    with toolchain.workspace(snapshot) as workspace:
        script = toolchain.script(after_set_up(with_output_kept(command), toolchain.policy, postgres, workspace.out))
        variables = variables_for(toolchain, workspace, snapshot)
        execution = workspace.run(script, variables | {"PATCHDIFF_OUT": workspace.out, "PYTHONHASHSEED": "0"})
    evidence.cite(toolchain.record("compare", snapshot, command, execution), side)
    if execution.stopped or UNREADY in execution.files or (side == "base" and execution.exit_code in NOT_FOUND):
        why = execution.stopped or execution.log.strip()[-300:]
        raise CannotRun(f"It did not run on the {side}. {why}", "Check the command in the policy.")
    said = execution.files.get("said", b"").decode(errors="backslashreplace")
    return f"{comparable(said, workspace.tree)}[exit {execution.exit_code}]"


def comparable(output: str, tree: str) -> str:
    """Without the places that differ by our doing. Warnings name a package's file, and new dependencies lie apart."""
    return PACKAGES.sub("site-packages/", output).replace(tree, ".")


def _run_base_tests(evidence: Evidence) -> int:
    tests = {path: entry_at(evidence.base, path) for path in evidence.touched if is_test_file(path)}
    snapshot, passed = derive(evidence.snapshot, tests), 0
    for suites in filter(None, (suite_on_each_side(evidence, setting) for setting in choose_suites(evidence))):
        base = base_side(evidence, suites[0], None)
        evidence.say("Running the base's tests on the changed code")
        run, results, _ = run_tests(suites[1], snapshot)
        evidence.cite(run, "base's tests")
        if problem := run.problem or base.problem:
            incomplete(evidence, "the base's tests on the changed code", problem)
        green = {test for test, result in (base.results or {}).items() if result.outcome == PASSED}
        around = {outer for test in green for outer in enclosing(test)}
        findings = []
        for test, result in (results or {}).items():
            passed += result.outcome == PASSED
            if (result.outcome == FAILED and test in green) or (result.outcome == UNCOLLECTED and test in around):
                message = f"{test}, as the base has it, fails on the changed code.\n{result.message}"
                advice = "Check that the behaviour is meant to change."
                findings.append(Found("base_test_fails", "confirm", message, advice, result.path, subject=test))
        evidence.findings += capped(findings)
    return passed
