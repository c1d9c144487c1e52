"""One suite as proof uses it: what its tests did on the change, and which lines they run."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from patchdiff.syntax.grammars import language_of
from review.proof.statements import ECOSYSTEMS
from review.verify.evidence import Evidence
from review.verify.results import PASSED, Coverage, Order, Results, enclosing
from review.verify.sources import bytes_at
from review.verify.suite import Suite, run_tests, suites_of
from review.verify.testing import suite_on_each_side

# What a test costs beside the time that its runner reports for it.
SECONDS_AROUND_A_TEST = 0.003
STARTS_PROCESSES = re.compile(
    rb"subprocess|multiprocessing|ProcessPool|os\.(system|popen)|pytester|pexpect|script_runner"
    rb"|child_process|execa|worker_threads|os/exec"
)


def ecosystem_of(path: str) -> str | None:
    return ECOSYSTEMS.get(language_of(path) or "")


@dataclass
class Bench:
    evidence: Evidence
    on_base: Suite
    suite: Suite
    # Nearest to the change first.
    results: Results
    coverage: Coverage = field(default_factory=dict)
    # The tests whose lines were asked for, each with the run, and those of them that passed there.
    traced: dict[str, int] = field(default_factory=dict)
    steady: set[str] = field(default_factory=set)
    is_recorded: bool = False
    # The tests that the change adds or edits.
    written: set[str] = field(default_factory=set)
    # The longest that a run has taken beyond its tests' own time.
    start_up: float = 0.0

    @property
    def name(self) -> str:
        return self.suite.name

    @property
    def ecosystem(self) -> str | None:
        """None for a command of which nothing is known, and which records no lines."""
        return self.suite.runner.ecosystem

    @property
    def untraced(self) -> list[str]:
        return [test for test, result in self.results.items() if result.outcome == PASSED and test not in self.traced]

    def seconds_of(self, tests: Iterable[str]) -> float:
        return sum(self.results[test].seconds + SECONDS_AROUND_A_TEST for test in tests if test in self.results)

    def nearest(self, seconds: float) -> list[str]:
        """The untraced tests that fit into that time."""
        tests = []
        for test in self.untraced:
            if (cost := self.seconds_of([test])) <= seconds:
                tests.append(test)
                seconds -= cost
        return tests

    def trace(self, tests: Sequence[str]) -> Coverage:
        """Run ids or files on the change. It also shows that they pass apart from the rest, as mutants need."""
        self.evidence.say(f"Recording which lines {self.name} run")
        run, results, coverage = run_tests(self.suite, self.evidence.snapshot, Order(tests, coverage=True))
        self.evidence.cite(run, "coverage")
        results = results or {}
        self.results |= {test: result for test, result in results.items() if test not in self.results}
        self.traced |= dict.fromkeys(results, run.pk)
        self.steady |= {test for test, result in results.items() if result.outcome == PASSED}
        self.start_up = max(self.start_up, run.seconds - sum(result.seconds for result in results.values()))
        self.is_recorded |= bool(coverage)
        for key, files in (coverage or {}).items():
            for path, lines in files.items():
                self.coverage.setdefault(key, {}).setdefault(path, set()).update(lines)
        return coverage or {}

    def lines_run(self, path: str, tests: Collection[str] | None = None, *, on_import: bool = True) -> set[int]:
        """By `tests`, or by any."""
        keys = set(self.coverage) if tests is None else {key for test in tests for key in (test, *enclosing(test))}
        keys = keys | {""} if on_import else keys - {""}
        return {line for key in keys for line in self.coverage.get(key, {}).get(path, ())}

    def starts_processes(self, tests: Iterable[str]) -> bool:
        """If so, they may run lines that are not recorded."""
        paths = {self.results[test].path for test in tests if test in self.results}
        paths |= {path.rpartition("/")[0] + "/conftest.py" for path in paths if path.endswith(".py")}
        return any(
            STARTS_PROCESSES.search(bytes_at(self.evidence.snapshot, path.lstrip("/"))) for path in paths if path
        )


def benches_of(evidence: Evidence) -> list[Bench]:
    """The suites that have run on the change, or had no test for it, and that name their tests."""
    benches = []
    for setting in suites_of(evidence.policy):
        results = evidence.results.get(setting.name, {})
        is_coarse = list(results) == [setting.name]
        is_able = results or evidence.suites[setting.name].is_spared
        if is_able and not is_coarse and (suites := suite_on_each_side(evidence, setting)):
            benches.append(Bench(evidence, *suites, dict(results)))
    return benches
