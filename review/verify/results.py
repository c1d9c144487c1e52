"""What a runner is asked to do, and what it says of each test."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from patchdiff.canonical import storable

PASSED, SKIPPED, FAILED = "passed", "skipped", "failed"
# These two are said of a whole file, class or package: it could not be loaded, or it crashed before its last test.
UNCOLLECTED, CUT_SHORT = "uncollected", "cut_short"
# A test can be reported twice, for its call and for its teardown; the worse one counts.
BY_GRAVITY = (PASSED, SKIPPED, FAILED, CUT_SHORT, UNCOLLECTED)
MAX_MESSAGE = 600
BOUNDARY = re.compile(r"::| > |[/.\[]")
COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


@dataclass(frozen=True)
class Order:
    # Test ids or files, to run in this order; None for all. Those that the snapshot lacks are left out.
    tests: Sequence[str] | None = None
    stop_early: bool = False
    coverage: bool = False
    # Tightens the policy's wall time.
    seconds: float | None = None


class Frame(NamedTuple):
    path: str
    line: int
    function: str = ""


class Result(NamedTuple):
    outcome: str
    message: str = ""
    # The test's file, from the repository's root, and the failing line in it.
    path: str = ""
    line: int | None = None
    seconds: float = 0.0
    expected: str | None = None
    actual: str | None = None
    # Those in the repository's own files, outermost first.
    frames: Sequence[Frame] = ()


Results = dict[str, Result]
# Who ran which lines of which file. The key is a test's id, or its file or package where the runner can tell no
# finer; "" stands for imports and whatever else belongs to the whole run.
Coverage = dict[str, dict[str, set[int]]]


def add_result(results: Results, test: str, result: Result) -> None:
    test, earlier = storable(test), results.get(storable(test))
    if earlier is None or BY_GRAVITY.index(result.outcome) > BY_GRAVITY.index(earlier.outcome):
        results[test] = result


def failure(
    outcome: str,
    message: str,
    path: str,
    frames: Sequence[Frame],
    expected: str | None = None,
    actual: str | None = None,
    seconds: float = 0.0,
) -> Result:
    line = next((frame.line for frame in reversed(frames) if frame.path == path), None)
    expected, actual = (value and short(value) for value in (expected, actual))
    return Result(outcome, short(message), path, line, seconds, expected, actual, frames[-30:])


def short(text: str) -> str:
    text = COLOURS.sub("", text).strip()
    return storable(text if len(text) <= MAX_MESSAGE else text[:MAX_MESSAGE] + " …")


def enclosing(test: str) -> Iterator[str]:
    """The ids of what may stand around a test, innermost first: function, class, file, folders or packages."""
    return (test[: boundary.start()] for boundary in reversed(list(BOUNDARY.finditer(test))))


def is_among(test: str, path: str, asked: Collection[str]) -> bool:
    return test in asked or path in asked or any(around in asked for around in enclosing(test))


def only(results: Mapping[str, Result], asked: Sequence[str] | None) -> Results:
    """The results of the tests that were asked for, and of whatever kept them from running."""
    if asked is None:
        return dict(results)
    wanted = set(asked)
    around = {outer for test in wanted for outer in enclosing(test)}
    return {
        test: result
        for test, result in results.items()
        if is_among(test, result.path, wanted)
        or (result.outcome in (UNCOLLECTED, CUT_SHORT, SKIPPED) and test in around)
        or (result.outcome in (UNCOLLECTED, CUT_SHORT) and not result.path)
    }
