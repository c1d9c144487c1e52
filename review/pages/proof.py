"""The capability coverage matrix, and what proof puts on the lines of the diff."""

from collections.abc import Iterator
from typing import Any

from patchdiff.ledger.overlays import ChangedFile
from review.diff.table import Annotation
from review.pages.shown import Shown
from review.plans.hunks import Hunk
from review.proof.record import Attempt, CapabilityProof
from review.verify.models import Finding

MAX_LISTED = 50


def context(shown: Shown) -> dict[str, Any]:
    proof = shown.proof
    uncovered = [
        (path, first, shown.link_to(path, first))
        for path, file in proof.coverage.items()
        for first, _ in file.uncovered
    ]
    rows = [_row(shown, one) for one in proof.capabilities]
    return {"verification": shown.verification, "proof": proof, "rows": rows, "uncovered": uncovered[:MAX_LISTED]}


def _row(shown: Shown, proof: CapabilityProof) -> dict[str, Any]:
    return {
        "proof": proof,
        "diff": shown.link_to_capability(proof.capability.id),
        "hunks": [(hunk, _link(shown, hunk)) for hunk in proof.hunks[:MAX_LISTED]],
        "tests": proof.tests[:MAX_LISTED],
        "mutants": [(mutant, shown.link_to(mutant.path, mutant.line)) for mutant in proof.mutants],
    }


def _link(shown: Shown, hunk: Hunk) -> str:
    if hunk.new_count:
        return shown.link_to(hunk.path, hunk.new_start)
    return shown.link_to(hunk.path, hunk.old_start if hunk.old_count else None, "old")


def is_drawn_by_proof(finding: Finding) -> bool:
    """These are many and slight, so they get a mark on their line and no card."""
    return finding.code in ("mutant_survived", "zero_coverage") and not {"mutated", "lines"}.isdisjoint(finding.details)


def on_lines(shown: Shown, file: ChangedFile) -> Iterator[Annotation]:
    measured = shown.proof.coverage.get(file.path)
    uncovered = measured.uncovered if measured else []
    ends = {last for _, last in uncovered}
    for first, last in uncovered:
        yield Annotation("new", last, mark="uncovered", first_line=first)
        if first - 1 not in ends:
            yield Annotation("new", first, label="no test runs this")
    alive: dict[int, list[tuple[int, str, Attempt]]] = {}
    for position, proof in enumerate(shown.proof.capabilities, 1):
        for mutant in proof.mutants:
            is_told = any(first <= mutant.line <= last for first, last in uncovered)
            if mutant.is_alive and mutant.path == file.path and not is_told:
                alive.setdefault(mutant.line, []).append((position, proof.capability.id, mutant))
    for line, survivors in alive.items():
        yield Annotation("new", line, shown.render("survivors", survivors=survivors))


def of_other_capabilities(shown: Shown, file: ChangedFile) -> Iterator[Annotation]:
    """While one capability is read, the hunks of the others in its files are set back."""
    own = shown.capability_hunks
    for hunk in shown.assessment.hunks if own is not None and shown.assessment else ():
        if hunk.path == file.path and hunk not in (own or ()):
            label = f"part of {hunk.capability or 'no capability'}"
            if hunk.old_count and not shown.comparison.since:
                yield Annotation("old", hunk.old_start + hunk.old_count - 1, mark="aside", first_line=hunk.old_start)
            if hunk.new_count:
                yield Annotation("new", hunk.new_lines[-1], mark="aside", first_line=hunk.new_start)
                yield Annotation("new", hunk.new_start, label=label)
