"""Comparing the base's run with the change's, test by test. What is not known to be fine is never a pass."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from patchdiff.credentials import redacted
from review.checks.finding import Found, Gap, Report, Severity
from review.verify.causes import ENVIRONMENT
from review.verify.results import CUT_SHORT, FAILED, PASSED, SKIPPED, UNCOLLECTED, Result, enclosing
from review.wording import listed, some

MAX_FINDINGS_OF_A_KIND = 30
MAX_REASONS = 5
SKIPPED_BECAUSE = "skipped: "
PLACEHOLDER = re.compile(r"%[a-z#]|\$\{[^}]*\}|\$[\w.]+")
NUMBER = re.compile(r"-?\d+")
MEND = "Mend the change, and submit it again."


class Side(NamedTuple):
    # None when the run left no report.
    results: Mapping[str, Result] | None
    # Why the results are not whole; empty when they are.
    problem: str = ""
    # Whether the one result is only the command's exit code.
    coarse: bool = False


@dataclass
class Tests:
    ran: int = 0
    regressions: list[str] = field(default_factory=list)
    preexisting: list[str] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def add(self, more: "Tests") -> None:
        for name, value in vars(more).items():
            setattr(self, name, getattr(self, name) + value)


INCOMPLETE = "tests_incomplete"


def incomplete(
    report: Report, what: str, why: str, next_action: str = "", cause: str = ENVIRONMENT, **details: object
) -> None:
    next_action = next_action or "Mend the repository's test set-up, or accept the change without this evidence."
    message = f"Not verified: {what}. {why}"
    details["cause"] = cause
    report.findings.append(Found(INCOMPLETE, "confirm", message, next_action, subject=what, details=details))
    report.not_verified.append(Gap(what, why))


def attribute(
    report: Report, base: Side, change: Side, touched: Collection[str], what: str, earlier: Collection[Found]
) -> Tests:
    """Add to `report` what the two runs say about the change, which edits `touched` and has `earlier` findings."""
    tests = Tests()
    if change.coarse and base.results and not base.coarse:
        change = Side(
            None, "The test command left no report. " + "".join(r.message for r in (change.results or {}).values())
        )
    elif change.coarse:
        report.not_verified.append(Gap(f"which of {what} ran", "coarse: the command gives only its exit code"))
    if change.problem and not base.problem:
        message = f"T{what[1:]} run on the base, but not on the change. {change.problem}"
        report.findings.append(Found("tests_broken", "block", message, MEND, subject=what))
    elif change.problem:
        incomplete(report, what, change.problem)
    elif base.problem:
        report.not_verified.append(Gap(f"{what} on the base", base.problem))
    if change.results is None:
        return tests
    findings: list[Found] = []
    for test, result in change.results.items():
        findings += _place_test(tests, test, result, base)
    _check_coverage(report, tests, base, change)
    if not change.problem:
        weakened = [found for found in earlier if (found.code, found.severity) == ("test_weakened", "confirm")]
        findings += _vanished(tests, base.results or {}, change.results, touched, weakened)
    report.findings += capped(findings)
    return tests


def _about(test: str, result: Result, code: str, severity: Severity, message: str, next_action: str) -> Found:
    return Found(code, severity, message.strip(), next_action, result.path, result.line, subject=test)


def _covering(test: str, results: Mapping[str, Result]) -> Result | None:
    """The result of the class, file or package around a test, where that did not run as a whole."""
    around = (results[outer] for outer in enclosing(test) if outer in results)
    return next((result for result in around if result.outcome not in (PASSED, FAILED)), None)


def _own_name(test: str) -> str:
    """Without its file or module."""
    return test.partition("::")[2] or ".".join(test.split(".")[-2:])


def _place_test(tests: Tests, test: str, result: Result, base: Side) -> list[Found]:
    before = (base.results or {}).get(test) or _covering(test, base.results or {})
    was = before.outcome if before else None
    if result.outcome == CUT_SHORT:
        return []
    if was == CUT_SHORT:
        # The base's run ended before this test, so nothing is known of it there.
        was, base = None, base._replace(problem=CUT_SHORT)
    if result.outcome == UNCOLLECTED:
        if was == UNCOLLECTED or (was is None and base.problem):
            tests.preexisting.append(test)
            return []
        message = f"{test} cannot be collected.\n{result.message}"
        return [_about(test, result, "collection_error", "block", message, MEND)]
    if result.outcome == SKIPPED:
        tests.skipped.append(test)
        if was in (PASSED, FAILED):
            message = f"{test} ran on the base, and is now skipped. {result.message}"
            return [_about(test, result, "test_weakened", "block", message, "Make the test run again.")]
        return []
    tests.ran += 1
    if was is None and not base.problem:
        tests.added.append(test)
    if result.outcome == PASSED:
        tests.fixed += [test] if was in (FAILED, UNCOLLECTED) else []
    elif was in (FAILED, UNCOLLECTED):
        tests.preexisting.append(test)
    elif was:
        tests.regressions.append(test)
        message = f"{test} {'passed' if was == PASSED else 'was skipped'} on the base, and now fails.\n{result.message}"
        return [_about(test, result, "regression", "block", message, MEND)]
    elif not base.problem:
        message = f"The new test {test} fails.\n{result.message}"
        return [_about(test, result, "added_test_failing", "block", message, MEND)]
    return []


def _check_coverage(report: Report, tests: Tests, base: Side, change: Side) -> None:
    """Say which tests gave no evidence, though the change is not known to be the cause."""
    results = change.results or {}
    known = {*tests.preexisting, *tests.regressions, *tests.added}
    if unknown := [test for test, result in results.items() if result.outcome == FAILED and test not in known]:
        incomplete(report, f"who broke {some(unknown)}", "They fail on the change, and gave no result on the base.")
    if uncollected := [test for test in tests.preexisting if results[test].outcome == UNCOLLECTED]:
        why = f"They cannot be collected, on the base either: {results[uncollected[0]].message}"
        incomplete(report, f"the tests in {some(uncollected)}", why)
    if change.coarse and tests.preexisting:
        incomplete(report, "the change's behaviour", "The test command fails on the base too, and names no tests.")
    if cut := [test for test, result in results.items() if result.outcome == CUT_SHORT]:
        why = results[cut[0]].message
        if tests.regressions or set(cut).isdisjoint(base.results or {}):
            report.not_verified.append(Gap(f"the rest of {some(cut)}", why))
        else:
            incomplete(report, f"the rest of {some(cut)}", why)
    report.not_verified += _skips({test: results[test] for test in tests.skipped})


def why_skipped(result: Result) -> str:
    return redacted(result.message).removeprefix("Skipped: ").partition("\n")[0].strip() or "no reason given"


def _skips(skipped: Mapping[str, Result]) -> list[Gap]:
    by_reason: dict[str, list[str]] = {}
    for test, result in skipped.items():
        why = why_skipped(result)
        is_listed = why in by_reason or len(by_reason) < MAX_REASONS
        by_reason.setdefault(why if is_listed else "for other reasons", []).append(test)
    return [Gap(some(tests), SKIPPED_BECAUSE + why) for why, tests in by_reason.items()]


def _is_titled(test: str, title: str) -> bool:
    """`title` is dotted, as the checks read it from the source, where a script's may have placeholders."""
    pattern = ".*".join(map(re.escape, PLACEHOLDER.split(title)))
    return bool(re.search(rf"\.{pattern}($|[/\[])", test.replace("::", ".").replace(" > ", ".")))


def _is_retired(test: str, result: Result, retired: list[list[str]]) -> bool:
    return any(path == result.path and _is_titled(test, title) for path, title in retired)


def _class_of(test: str) -> str:
    return next(enclosing(test.partition("[")[0]), test)


def _emptied_classes(before: Mapping[str, Result], after: Mapping[str, Result], retired: list[list[str]]) -> set[str]:
    """Python's test classes that went with their code. The tests that they inherited are in no diff."""
    methods = [[path, title] for path, title in retired if path.endswith(".py") and "." in title]
    gone = {_class_of(test) for test, result in before.items() if _is_retired(test, result, methods)}
    return gone - set(map(_class_of, after)) if gone else gone


def _vanished(
    tests: Tests,
    before: Mapping[str, Result],
    after: Mapping[str, Result],
    touched: Collection[str],
    weakened: list[Found],
) -> list[Found]:
    """`weakened` is what the checks have put before a reviewer: tests that go with their code, and planned edits."""
    retired = [pair for found in weakened for pair in found.details.get("tests", ())]
    edited = {found.path for found in weakened} | {path for path, _ in retired}
    findings = []
    # By test function, each with those of its cases.
    moved: dict[str, list[str]] = {}
    replaced: dict[str, list[str]] = {}
    functions = {test.partition("[")[0] for test in after}
    # Each new test can account for one that is gone: the same name in another file, or another name in the same file.
    new_names = Counter(_own_name(test) for test in tests.added)
    new_in_file = Counter(after[test].path for test in tests.added)
    # Such as "seed 4711", where the number is drawn anew in each run.
    new_but_for_numbers = Counter(NUMBER.sub("#", test) for test in tests.added)
    emptied = _emptied_classes(before, after, retired)
    for test, result in before.items():
        if test in after or result.outcome in (SKIPPED, UNCOLLECTED, CUT_SHORT):
            continue
        around = _covering(test, after)
        if around and around.outcome == CUT_SHORT:
            continue
        if around and around.outcome == UNCOLLECTED:
            (tests.regressions if result.outcome == PASSED else tests.preexisting).append(test)
            continue
        tests.removed.append(test)
        name, file = _own_name(test), result.path
        result = result._replace(line=None)
        is_one_case = file in edited and test.partition("[")[0] in functions
        if is_one_case or _is_retired(test, result, retired) or _class_of(test) in emptied:
            continue
        if file in touched and new_names[name] > 0:
            new_names[name] -= 1
            moved.setdefault(_function_of(test, file), []).append(test)
        elif new_in_file[file] > 0 and (file in touched or test.partition("[")[0] in functions):
            new_in_file[file] -= 1
            replaced.setdefault(_function_of(test, file), []).append(test)
        elif new_but_for_numbers[pattern := NUMBER.sub("#", test)] > 0:
            new_but_for_numbers[pattern] -= 1
            replaced.setdefault(pattern, []).append(test)
        else:
            code = "test_weakened" if file in touched else "test_vanished"
            message = f"{test} ran on the base, and does not run on the change."
            findings.append(
                _about(test, result, code, "block", message, "Bring the test back, or ask a lead to waive this.")
            )
    for function, cases in moved.items():
        message = f"{_called(function, cases)} moved to another file."
        findings.append(Found("test_moved", "note", message, "Nothing to do.", before[cases[0]].path, None, function))
    for function, cases in replaced.items():
        message = f"{_called(function, cases)} is gone, and its file has a new test in its place."
        message, advice = listed(message, cases if cases[1:] else []), "Check that the new one tests as much."
        findings.append(Found("test_replaced", "confirm", message, advice, before[cases[0]].path, None, function))
    return findings


def _function_of(test: str, path: str) -> str:
    """Without pytest's parameters or Go's subtest. In a script's title, a bracket or a slash means nothing."""
    place, separator, name = test.partition("::")
    mark = "[" if path.endswith(".py") else "/" if path.endswith(".go") else ""
    return place + separator + name.partition(mark)[0] if mark else test


def _called(function: str, cases: list[str]) -> str:
    return f"{function}, in {len(cases):,} cases," if cases[1:] else cases[0]


def capped(findings: list[Found]) -> list[Found]:
    # By severity too, or a linter's errors could be folded into a note on its warnings.
    by_kind: dict[tuple[str, Severity], list[Found]] = {}
    for finding in findings:
        by_kind.setdefault((finding.code, finding.severity), []).append(finding)
    kept = []
    for (code, severity), same in by_kind.items():
        kept += same[:MAX_FINDINGS_OF_A_KIND]
        if rest := same[MAX_FINDINGS_OF_A_KIND:]:
            places = [finding.subject or f"{finding.path}:{finding.line}" for finding in rest]
            message = f"The same holds for {len(rest):,} more: {some(places)}."
            kept.append(Found(code, severity, message, rest[0].next_action))
    return kept
