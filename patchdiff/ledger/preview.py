"""Preview: what a transaction would do, with nothing written and nothing logged."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from patchdiff.edits.hooks import run_hooks
from patchdiff.edits.patches.write import write_file_diff
from patchdiff.errors import Refusal
from patchdiff.ledger.models import Overlay
from patchdiff.ledger.overlays import Head
from patchdiff.ledger.transactions import Proposal, speculate


class Preview(NamedTuple):
    targets: list[Head]
    warnings: list[dict[str, Any]]
    hooks: list[dict[str, Any]]
    diff: bytes

    @property
    def semantic(self) -> str:
        """`valid` only if there were hooks to run, and each ran and passed."""
        statuses = {hook["status"] for hook in self.hooks}
        return "invalid" if "failed" in statuses else "valid" if statuses == {"passed"} else "unknown"


def preview(overlay: Overlay, proposal: Proposal, hooks: Sequence[str] | None = None) -> Preview:
    """Without `hooks`, all of them run."""
    try:
        done = speculate(overlay, proposal)
    except Refusal as refusal:
        refusal.message += " Nothing was applied."
        raise
    sides = [(path, done.tree.file(path), after) for path, after in sorted(done.outcome.files.items())]
    diff = b"".join(write_file_diff(path, before, path, after) for path, before, after in sides if before != after)
    return Preview(done.targets, done.warnings, run_hooks(done.tree, done.outcome, hooks), diff)
