"""Reading JUnit XML into one result for each test."""

import posixpath
from xml.etree.ElementTree import ParseError

from junitparser import Error, Failure, JUnitXml, JUnitXmlError, Skipped, TestCase

from review.verify.results import FAILED, PASSED, SKIPPED, UNCOLLECTED, Result, Results, add_result, failure, short
from review.verify.runners.messages import compared_values, frames_in
from review.verify.runners.stage import Stage


def read_junit(report: bytes, stage: Stage) -> Results | None:
    """None if `report` is not JUnit XML."""
    if b"<!ENTITY" in report:
        return None
    try:
        # A case may stand at any depth, and Node puts some in no suite at all.
        elements = JUnitXml.fromstring(report)._elem.iter("testcase")
        cases = [TestCase.fromelem(element) for element in elements]  # type: ignore[no-untyped-call]
    except (ParseError, JUnitXmlError, ValueError, LookupError, RecursionError):
        return None
    modules = _modules(stage)
    results: Results = {}
    for case in cases:
        # pytest leaves a nameless case behind when it is interrupted.
        if case.name:
            test = _test_id(case, modules)
            path = test.partition("::")[0]
            path = path if path in stage.files else stage.path_of(case._elem.get("file", ""))
            add_result(results, test, _result(case, path, stage))
    return results


def _modules(stage: Stage) -> dict[str, str]:
    """pytest writes a file or a folder as a dotted name; this leads back."""
    modules: dict[str, str] = {}
    for path in stage.files:
        local = path.removeprefix(f"{stage.folder}/")
        modules.setdefault(posixpath.dirname(local).replace("/", "."), posixpath.dirname(path))
        modules[local.removesuffix(".py").replace("/", ".")] = modules[local] = path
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


def _result(case: TestCase, path: str, stage: Stage) -> Result:
    for entry in case.result:
        if isinstance(entry, Failure | Error):
            text = entry.text or ""
            frames = frames_in(text, stage.path_of)
            if entry.message == "collection failure":
                errors = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
                return failure(UNCOLLECTED, "\n".join(errors[-4:]) or text, path, frames)
            return failure(FAILED, entry.message or text, path, frames, *compared_values(f"{entry.message}\n{text}"))
    skips = [entry for entry in case.result if isinstance(entry, Skipped)]
    return Result(SKIPPED, short(skips[0].message or ""), path) if skips else Result(PASSED, "", path)
