"""Which tests and which code are a capability's own. Pure."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from itertools import takewhile

from index.languages.provenance import provenance
from review.checks.plan import Capability, Plan
from review.plans.hunks import Hunk
from review.verify.results import UNCOLLECTED, Result, is_among
from review.verify.sources import is_test_file

SEPARATORS = re.compile(r"::| > |\s*\.\s*")
TITLE = re.compile(r'\("(.*?)"\)(?=\.|$)')
PLACEHOLDER = re.compile(r"%[psdifjo#]|\$[\w{]")


def is_named(name: str, test: str, result: Result) -> bool:
    """By its runner's id or a start of it, as `path::Class.name` whatever the runner, or by its bare name."""
    name = name.strip().removeprefix("./").rstrip("/")
    path, separator, own = name.partition("::")
    if is_among(test, result.path, {name}) or result.path.startswith(f"{name}/"):
        return True
    if separator and path != result.path:
        return False
    if separator and result.outcome == UNCOLLECTED:
        return True
    wanted, whole = (SEPARATORS.sub(".", text) for text in (own or name, test.partition("::")[2] or test))
    return any(f".{wanted}{end}" in f".{whole}." for end in "./[")


def named(names: Iterable[str], results: Mapping[str, Result]) -> dict[str, list[str]]:
    """For each name, the tests that it stands for."""
    by_path: dict[str, list[str]] = {}
    for test, result in results.items():
        by_path.setdefault(result.path, []).append(test)
    found = {}
    for name in names:
        # A cheap test first, since a suite can have tens of thousands.
        word = "".join(re.findall(r"\w+", name)[:1])
        near = by_path.get(name.partition("::")[0]) or [t for t, r in results.items() if word in t or word in r.path]
        found[name] = [test for test in near if is_named(name, test, results[test])]
    return found


def test_files_among(paths: Iterable[str], with_tests: Collection[str]) -> set[str]:
    """Tests, and their helpers, data and snapshots. `with_tests` are the files in which a runner found tests."""
    folders = tuple({f"{posixpath.dirname(path)}/" for path in with_tests if is_test_file(path)})
    return {
        path
        for path in paths
        if provenance(path) == "test"
        or path.endswith(".snap")
        or (is_test_file(path) and (path in with_tests or path.startswith(folders)))
    }


def declared_tests(plan: Plan, capability: Capability) -> tuple[str, ...]:
    return () if plan.derived else capability.tests


def hunks_for(plan: Plan, capability: str, hunks: Iterable[Hunk]) -> list[Hunk]:
    """An only capability has every hunk. For "", those that serve none."""
    if len(plan.capabilities) == 1:
        return list(hunks) if capability else []
    return [hunk for hunk in hunks if hunk.capability == capability]


def _test_name(hunk: Hunk) -> str:
    """The index calls a script's test `describe("a").it("b")`. A title that is filled in stands for its group."""
    if not (titles := TITLE.findall(hunk.symbol)):
        return f"{hunk.path}::{hunk.symbol}"
    return "::".join([hunk.path, *takewhile(lambda title: not PLACEHOLDER.search(title), titles)])


def written_tests(
    plan: Plan, test_hunks: Collection[Hunk], results: Mapping[str, Result], added: Collection[str]
) -> dict[str, list[str]]:
    """The tests that the change adds or edits, by capability; under "" if the plan does not say whose they are."""
    paths = {hunk.path for hunk in test_hunks}
    near = {test: result for test, result in results.items() if result.path in paths}
    written: dict[str, list[str]] = {}
    for owner in [*(capability.id for capability in plan.capabilities), ""]:
        names = {_test_name(hunk) for hunk in hunks_for(plan, owner, test_hunks) if hunk.symbol}
        edited = {test for tests in named(names, near).values() for test in tests}
        written[owner] = [test for test in near if test in edited]
    # Such as a new row of parameters, or a test that is made in a loop.
    placed = {test for tests in written.values() for test in tests}
    rest = [test for test in added if test in results and test not in placed]
    written[plan.capabilities[0].id if len(plan.capabilities) == 1 else ""] += rest
    return written
