"""Reading JUnit XML into one result for each test, named by its runner's own id."""

import posixpath
import re
from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import ParseError

from junitparser import Error, Failure, JUnitXml, JUnitXmlError, Skipped, TestCase

from patchdiff.canonical import storable

PASSED, SKIPPED, FAILED, UNCOLLECTED = "passed", "skipped", "failed", "uncollected"
# A test can be reported twice, for its call and for its teardown; the worse one counts.
BY_GRAVITY = (PASSED, SKIPPED, FAILED, UNCOLLECTED)
MAX_MESSAGE = 600
FRAME = re.compile(r"^(\S[^:\n]*):(\d{1,9}): ", re.MULTILINE)


class Result(NamedTuple):
    outcome: str
    message: str = ""
    # The failing line in the test's own file.
    line: int | None = None


def read_junit(report: bytes, paths: Iterable[str]) -> dict[str, Result] | None:
    """None if `report` is not JUnit XML. `paths` are the files that the tests may come from."""
    if b"<!ENTITY" in report:
        return None
    try:
        cases = [case for suite in JUnitXml.fromstring(report) for case in suite]
    except (ParseError, JUnitXmlError, ValueError, LookupError, RecursionError):
        return None
    modules = _modules(paths)
    results: dict[str, Result] = {}
    for case in cases:
        # pytest leaves a nameless case behind when it is interrupted.
        if case.name:
            test = _test_id(case, modules)
            both = (_result(case, test), results.get(test, Result(PASSED)))
            results[test] = max(both, key=lambda result: BY_GRAVITY.index(result.outcome))
    return results


def _modules(paths: Iterable[str]) -> dict[str, str]:
    """pytest writes a file or a folder as a dotted name; this leads back."""
    modules: dict[str, str] = {}
    for path in paths:
        modules.setdefault(posixpath.dirname(path).replace("/", "."), posixpath.dirname(path))
        modules[path.removesuffix(".py").replace("/", ".")] = path
    return modules


def _test_id(case: TestCase, modules: dict[str, str]) -> str:
    name: str = case.name
    if not case.classname:
        return modules.get(name, name)
    parts = case.classname.split(".")
    for length in range(len(parts), 0, -1):
        if path := modules.get(".".join(parts[:length])):
            return "::".join([path, *parts[length:], name])
    return f"{case.classname}::{name}"


def _result(case: TestCase, test: str) -> Result:
    for entry in case.result:
        if isinstance(entry, Failure | Error):
            text = entry.text or ""
            lines = [int(line) for path, line in FRAME.findall(text) if test.startswith(path)]
            if entry.message == "collection failure":
                errors = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
                return Result(UNCOLLECTED, _short("\n".join(errors[-4:]) or text), lines[0] if lines else None)
            return Result(FAILED, _short(entry.message or text), lines[0] if lines else None)
    skips = [entry for entry in case.result if isinstance(entry, Skipped)]
    return Result(SKIPPED, _short(skips[0].message or "")) if skips else Result(PASSED)


def _short(text: str) -> str:
    return storable(text if len(text) <= MAX_MESSAGE else text[:MAX_MESSAGE] + " …").strip()
