"""What the layers of a verification are given, and what they add to it."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from index.store.view import index_of
from patchdiff.ledger.models import Repository
from patchdiff.ledger.overlays import ChangedFile, entries_after
from review.changes.models import Revision
from review.checks.finding import Report
from review.policy import Policy, policy_from
from review.verify.attribution import INCOMPLETE, Tests, incomplete
from review.verify.manifests import altered_manifests
from review.verify.models import Run, Status
from review.verify.reading import file_change
from review.verify.results import Results
from review.verify.sandbox.workspace import Clock
from review.verify.toolchain import Toolchain, prepare_toolchain


@dataclass
class Progress:
    """What the layers so far have done with one suite."""

    # The tests and files that were chosen.
    asked: set[str] = field(default_factory=set)
    # The tests of either side that have been attributed.
    judged: set[str] = field(default_factory=set)
    # Those that pass only when the whole suite runs.
    out_of_order: list[str] = field(default_factory=list)
    # Whether it has tests that were left out.
    is_spared: bool = False
    is_broken: bool = False


@dataclass(kw_only=True)
class Evidence(Report):
    repository: Repository
    base: str
    snapshot: str
    files: list[ChangedFile]
    # None for a draft.
    revision: Revision | None = None
    # The keys of the findings that a person has accepted.
    waived: set[str] = field(default_factory=set)
    # Who confirmed dependencies on any revision, by the finding's key. Unless waived too, they are not installed anew.
    confirmed: dict[str, str] = field(default_factory=dict)
    # Use no earlier run.
    fresh: bool = False
    clock: Clock = field(default_factory=Clock)
    # Shows what is being done right now.
    say: Callable[[str], object] = str
    # Stores fields of the verification at once, without waiting for the layer's end.
    show: Callable[..., object] = dict

    layer: str = ""
    # Whether the layer leaves a suite out, for a reason that an earlier layer has reported.
    is_held_up: bool = False
    tests: Tests = field(default_factory=Tests)
    runs: list[dict[str, Any]] = field(default_factory=list)
    # The keys of the findings that must be confirmed before the tests can run.
    awaited: list[str] = field(default_factory=list)
    # By suite: the environment with the changed dependencies, or None while there is none.
    installed: dict[str, Toolchain | None] = field(default_factory=dict)
    # By suite: what each test did on the change.
    results: dict[str, Results] = field(default_factory=dict)
    suites: dict[str, Progress] = field(default_factory=lambda: defaultdict(Progress))
    # As on a `Verification`.
    selection: list[dict[str, Any]] = field(default_factory=list)
    first_failure: dict[str, Any] | None = None
    _toolchains: dict[str, Toolchain] = field(default_factory=dict)

    @cached_property
    def policy(self) -> Policy:
        return policy_from(self.repository.policy)

    @cached_property
    def touched(self) -> set[str]:
        return set(entries_after(self.files))

    @cached_property
    def altered(self) -> dict[str, str]:
        """The manifests whose dependencies the change alters, each with its ecosystem."""
        return altered_manifests(self.base, self.snapshot, self.touched)

    def begin(self, layer: str, seconds: int) -> None:
        self.layer, self.clock.deadline, self.is_held_up = layer, time.monotonic() + seconds, False

    def toolchain(self, python: str = "") -> Toolchain:
        """With the dependencies that the repository has installed, and the policy's interpreter or `python`."""
        if python not in self._toolchains:
            self._toolchains[python] = prepare_toolchain(self.repository, self.base, self.clock, python)
        return self._toolchains[python]

    def changed_lines(self, path: str) -> set[int]:
        """The lines that the change wrote in `path`. A deletion counts for the line that follows it."""
        file = next((file for file in self.files if file.path == path and file.after), None)
        return file_change(index_of(self.base), index_of(self.snapshot), file).touched if file else set()

    def cite(self, run: Run, side: str, *, cached: bool = False) -> Run:
        """List a run among the evidence."""
        cited = {"id": run.pk, "layer": self.layer, "suite": run.suite, "side": side, "cached": cached}
        cited |= {"command": run.command, "exit_code": run.exit_code, "seconds": round(run.seconds, 2)}
        if not any((other["id"], other["layer"]) == (run.pk, self.layer) for other in self.runs):
            self.runs.append(cited)
        return run

    def is_out_of_time(self, what: str) -> bool:
        """Whether the layer's budget is spent, in which case `what` is recorded as not verified."""
        if time.monotonic() < self.clock.deadline:
            return False
        incomplete(self, what, "The layer's time budget ran out.", "A lead can raise the budget in the policy.")
        return True

    def status(self, since: int = 0) -> Status:
        """The verdict of the findings from the one at index `since` on."""
        findings = self.findings[since:]
        if any(found.severity == "block" and found.key not in self.waived for found in findings):
            return Status.FAILED
        return Status.INCOMPLETE if any(found.code == INCOMPLETE for found in findings) else Status.PASSED
