"""What a suite holds, as its latest whole run showed, in the units that tests are chosen in.

A unit is a Python test function with all its parameters, or a JavaScript or Go test file.
"""

import posixpath
import re
from dataclasses import dataclass, field
from functools import lru_cache

from django.db.models import Q, QuerySet

from patchdiff.ledger.models import Repository
from patchdiff.ledger.snapshots import difference
from review.checks import manifests
from review.policy.verification import SuiteSetting
from review.verify.models import Recording, Run, Status
from review.verify.results import FAILED, UNCOLLECTED
from review.verify.runners import RUNNERS
from review.verify.suite import results_of, runner_of

PYTHON, SCRIPT, GOLANG = re.compile(r"\.py$"), re.compile(r"\.[cm]?[jt]sx?$"), re.compile(r"\.go$")
SOURCES: dict[str | None, re.Pattern[str]] = {manifests.PYTHON: PYTHON, manifests.NODE: SCRIPT, manifests.GO: GOLANG}
TEST_NAMES = {
    PYTHON: re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$"),
    SCRIPT: re.compile(r"(^|/)__tests__/|[./](test|spec)\.\w+$"),
    GOLANG: re.compile(r"_test\.go$"),
}
# These can change which tests there are, and how each of them runs.
CONFIGURATION = re.compile(
    r"(^|/)(conftest\.py|(setup|manage|runtests|sitecustomize)\.py|pyproject\.toml|setup\.cfg|(tox|\.?pytest)\.(ini|toml)"
    r"|package\.json|[jt]sconfig[^/]*\.json|[^/]*\.(config|workspace|setup)\.[cm]?[jt]s(on)?|go\.(mod|work))$"
)


@dataclass
class Unit:
    path: str
    # Its place in the suite's own order.
    position: int
    tests: int = 0
    seconds: float = 0.0
    is_red: bool = False


@dataclass
class Inventory:
    snapshot: str
    # Of the whole run, with its start.
    seconds: float
    units: dict[str, Unit] = field(default_factory=dict)
    by_file: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Known:
    setting: SuiteSetting
    runner: str
    inventory: Inventory
    # The files that differ from the inventory's, each with whether it still exists.
    differing: dict[str, bool]

    @property
    def sources(self) -> re.Pattern[str]:
        return SOURCES[RUNNERS[self.runner].ecosystem]

    def holds_tests(self, path: str) -> bool:
        if path in self.inventory.by_file:
            return True
        is_inside = not self.setting.folder or path.startswith(f"{self.setting.folder}/")
        is_new = self.differing.get(path, False) and is_inside
        return bool(is_new and self.sources.search(path) and TEST_NAMES[self.sources].search(path))

    def test_files(self, below: str = "") -> list[str]:
        paths = dict.fromkeys([*self.inventory.by_file, *self.differing])
        return [path for path in paths if (not below or path.startswith(f"{below}/")) and self.holds_tests(path)]

    def beside(self, folder: str) -> list[str]:
        return [path for path in self.test_files(folder) if posixpath.dirname(path) == folder]

    def units_in(self, path: str) -> list[str]:
        """A file that has changed since is asked for whole, since it may have new tests."""
        if not self.holds_tests(path):
            return []
        return [path] if path in self.differing else self.inventory.by_file[path]

    def current(self, unit: str) -> list[str]:
        """What to ask for in the place of a unit that was recorded at some time."""
        if unit not in self.inventory.units:
            return self.units_in(unit.partition("::")[0]) if unit.partition("::")[0] in self.differing else []
        path = self.inventory.units[unit].path
        return [path] if path in self.differing else [unit]

    def about(self, unit: str) -> Unit:
        if unit in self.inventory.units:
            return self.inventory.units[unit]
        inside = [self.inventory.units[one] for one in self.inventory.by_file.get(unit, ())]
        tests, seconds = sum(one.tests for one in inside), sum(one.seconds for one in inside)
        return Unit(unit, inside[0].position if inside else 0, tests, seconds, any(one.is_red for one in inside))


def unit_of(runner: str, test: str, path: str) -> str:
    if runner == "pytest":
        file, separator, name = test.partition("::")
        return file + separator + name.partition("[")[0]
    return test if runner == "unittest" else path


def recordings(repository: Repository, suite: str) -> QuerySet[Recording]:
    """Those that were completed."""
    return Recording.objects.filter(repository=repository, suite=suite, status=Status.PASSED)


def known_tests(repository: Repository, setting: SuiteSetting, base: str, snapshot: str) -> Known | None:
    """None if the runner cannot choose tests, or no whole run says which there are."""
    runner = runner_of(setting, base).name
    if not RUNNERS[runner].ecosystem:
        return None
    whole = Run.objects.filter(repository=repository, suite=setting.name, reusable=True, asked__isnull=True)
    # Never a change's run: its code may have hidden tests.
    trusted = Q(snapshot=base) | Q(snapshot__in=Recording.objects.filter(repository=repository).values("snapshot"))
    runs = list(whole.filter(trusted, coarse=False).order_by("-pk").values_list("pk", "snapshot")[:50])
    if not runs:
        return None
    number, recorded = next((run for run in runs if run[1] == base), runs[0])
    drift = difference(recorded, base)
    if any(map(CONFIGURATION.search, drift)):
        return None
    differing = {path: bool(after) for path, (_, after) in (drift | difference(base, snapshot)).items()}
    return Known(setting, runner, _inventory(number, runner), differing)


@lru_cache(maxsize=8)
def _inventory(number: int, runner: str) -> Inventory:
    run = Run.objects.defer("log").get(pk=number)
    inventory = Inventory(run.snapshot, run.seconds)
    for test, result in (results_of(run) or {}).items():
        if name := unit_of(runner, test, result.path):
            if name not in inventory.units:
                inventory.units[name] = Unit(result.path, len(inventory.units))
                inventory.by_file.setdefault(result.path, []).append(name)
            unit = inventory.units[name]
            unit.tests += 1
            unit.seconds += result.seconds
            unit.is_red |= result.outcome in (FAILED, UNCOLLECTED)
    return inventory
