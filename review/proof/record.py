"""What was learnt about each capability of a revision. Pure."""

from typing import Literal

from msgspec import Struct

from review.checks.plan import Capability
from review.plans.hunks import Hunk
from review.verify.results import FAILED, PASSED

Status = Literal["proven", "weak", "unproven", "failing"]
STATUSES: tuple[Status, ...] = ("proven", "weak", "unproven", "failing")
# Outcomes of a test, beside the runner's own.
FLAKY, UNLOADED, UNKNOWN = "flaky", "cannot_load", "not_run"
# Outcomes of a mutant. One that no test reaches is not run, and an invalid one does not compile or import.
KILLED, TIMED_OUT, SURVIVED, UNREACHED, INVALID = FATES = ("killed", "timed_out", "survived", "unreached", "invalid")


class Witness(Struct):
    """One of a capability's tests."""

    id: str
    suite: str
    path: str
    after: str
    # On the base, with only the change's test files applied.
    before: str = UNKNOWN
    after_run: int | None = None
    before_run: int | None = None


class Attempt(Struct):
    """A mutant, and what became of it."""

    path: str
    line: int
    kind: str
    original: str
    mutated: str
    outcome: str
    killed_by: str = ""
    run: int | None = None

    @property
    def is_alive(self) -> bool:
        return self.outcome in (SURVIVED, UNREACHED)


class CapabilityProof(Struct):
    capability: Capability
    # Those that are not tests.
    hunks: list[Hunk]
    status: Status = "unproven"
    reason: str = ""
    tests: list[Witness] = []
    # Declared, and not found.
    missing: list[str] = []
    mutants: list[Attempt] = []
    untried: int = 0
    untried_why: str = ""
    # Whether fewer were tried than policy asks for.
    is_cut_short: bool = False
    # Its changed statements whose running could be recorded, and those that its own tests ran.
    statements: int = 0
    covered: int = 0
    # Source files of which it is not known what its tests run.
    unmeasured: list[str] = []

    @property
    def passing(self) -> list[Witness]:
        return [test for test in self.tests if test.after == PASSED]

    @property
    def failing_before(self) -> list[Witness]:
        return [test for test in self.passing if test.before in (FAILED, UNLOADED)]

    @property
    def is_right_before(self) -> bool:
        return bool(self.failing_before) != (self.capability.kind == "refactor")

    @property
    def before_run(self) -> int | None:
        return next((test.before_run for test in [*self.failing_before, *self.tests] if test.before_run), None)

    @property
    def after_run(self) -> int | None:
        worst_first = sorted(self.tests, key=lambda test: test.after == PASSED)
        return next((test.after_run for test in worst_first if test.after_run), None)

    @property
    def killed(self) -> int:
        return sum(mutant.outcome in (KILLED, TIMED_OUT) for mutant in self.mutants)

    @property
    def alive(self) -> int:
        return sum(mutant.is_alive for mutant in self.mutants)

    @property
    def tried(self) -> int:
        return self.killed + self.alive


class FileCoverage(Struct):
    """A file's changed statements, each as its first and last line, by whether any test ran it."""

    covered: list[tuple[int, int]]
    uncovered: list[tuple[int, int]]


class Proof(Struct):
    capabilities: list[CapabilityProof] = []
    coverage: dict[str, FileCoverage] = {}

    @property
    def proven(self) -> int:
        return sum(one.status == "proven" for one in self.capabilities)

    @property
    def covered(self) -> int:
        return sum(len(file.covered) for file in self.coverage.values())

    @property
    def uncovered(self) -> int:
        return sum(len(file.uncovered) for file in self.coverage.values())

    @property
    def statements(self) -> int:
        return self.covered + self.uncovered

    @property
    def doubtful_first(self) -> list[CapabilityProof]:
        return sorted(self.capabilities, key=lambda one: -STATUSES.index(one.status))
