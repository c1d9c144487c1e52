"""What the layers of a verification are given, and what they add to it."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from patchdiff.edits.lines import differences
from patchdiff.ledger.blobs import read_blob
from patchdiff.ledger.models import Repository
from patchdiff.ledger.overlays import ChangedFile, entries_after
from review.changes.models import Revision
from review.checks.finding import Report
from review.policy import Policy, policy_from
from review.verify.attribution import INCOMPLETE, Tests, incomplete
from review.verify.models import Run, Status


@dataclass
class Clock:
    """When the work in hand must stop: once it is cancelled, or at the end of its layer's budget."""

    cancelled: threading.Event = field(default_factory=threading.Event)
    # By `time.monotonic`.
    deadline: float = math.inf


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
    # Use no earlier run.
    fresh: bool = False
    clock: Clock = field(default_factory=Clock)
    # Shows what is being done right now.
    say: Callable[[str], object] = str

    layer: str = ""
    tests: Tests = field(default_factory=Tests)
    runs: list[dict[str, Any]] = field(default_factory=list)
    # The keys of the findings that must be confirmed before the tests can run.
    awaited: list[str] = field(default_factory=list)

    @cached_property
    def policy(self) -> Policy:
        return policy_from(self.repository.policy)

    @cached_property
    def touched(self) -> set[str]:
        return set(entries_after(self.files))

    def changed_lines(self, path: str) -> set[int]:
        """The lines that the change wrote in `path`. A deletion counts for the line that follows it."""
        file = next((file for file in self.files if file.path == path and file.after), None)
        if file is None:
            return set()
        sides = (read_blob(entry.blob, path).split(b"\n") if entry else [] for entry in (file.before, file.after))
        spans = differences(*sides)
        return {line + 1 for span in spans for line in range(span.new_start, max(span.new_end, span.new_start + 1))}

    def cite(self, run: Run, side: str, *, cached: bool = False) -> Run:
        """List a run among the evidence."""
        cited = {"id": run.pk, "layer": self.layer, "suite": run.suite, "side": side, "cached": cached}
        self.runs.append(cited | {"command": run.command, "exit_code": run.exit_code, "seconds": round(run.seconds, 2)})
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
