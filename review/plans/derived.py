"""The plan of a change that declared none, read from its diff. Pure."""

from collections.abc import Mapping, Sequence
from typing import Literal

from review.checks.plan import Action, Capability, Plan
from review.checks.view import ChangeView, FileChange
from review.plans.hunks import Hunk

FIRST_ID = "C1"


def derived_plan(
    change: ChangeView,
    hunks: Sequence[Hunk],
    title: str,
    intents: Mapping[str, str],
    tests: Mapping[tuple[str, str], list[str]],
) -> Plan:
    """Its capabilities are those that transactions named, with their `intents`, or else the title alone.

    `tests` has the ids of the tests in the changed files, by path and symbol.
    """
    claims = {hunk.capability: intents.get(hunk.capability, title) for hunk in hunks if hunk.capability}
    claims = claims or ({FIRST_ID: title} if hunks else {})
    only = next(iter(claims)) if len(claims) == 1 else ""
    reshaped = reshaped_names(change)
    with_symbols = {hunk.path for hunk in hunks if hunk.symbol}
    groups: dict[tuple[str, str, str], list[Hunk]] = {}
    for hunk in hunks:
        if hunk.symbol or hunk.path not in with_symbols:
            groups.setdefault((hunk.path, hunk.symbol, hunk.capability or only), []).append(hunk)
    actions = []
    for (path, symbol, capability), own in groups.items():
        reason, why = _reason(change.by_path[path], own, reshaped)
        # A name in common is likely, but no proof, of a call that had to adapt.
        actions.append(Action(path, symbol, capability, reason, "medium" if reason == "contract_sync" else "high", why))
    proofs: dict[str, list[str]] = {}
    for action in actions:
        proofs.setdefault(action.capability, []).extend(tests.get((action.path, action.symbol), ()))
    capabilities = (Capability(name, claim, tests=tuple(proofs.get(name, ()))) for name, claim in claims.items())
    return Plan(tuple(capabilities), tuple(actions), derived=True)


def reshaped_names(change: ChangeView) -> set[str]:
    """Of the definitions that were removed, or whose parameters changed."""
    return {
        changed.old.name
        for changed in change.definitions
        if changed.old and (not changed.new or changed.old.parameters != changed.new.parameters)
    }


def _reason(
    file: FileChange, hunks: list[Hunk], reshaped: set[str]
) -> tuple[Literal["required", "contract_sync", "mirror", "test"], str]:
    if file.provenance == "test":
        return "test", ""
    if file.provenance == "generated":
        return "mirror", "Generated from other code."
    lines = {line for hunk in hunks for line in range(hunk.old_start, hunk.old_start + hunk.old_count)}
    if file.old.facts and reshaped and hunks[0].symbol.rpartition(".")[2] not in reshaped:
        for reference in file.old.facts.references:
            if reference.name in reshaped and reference.line in lines:
                return "contract_sync", f"Uses {reference.name}, whose contract changes."
    return "required", ""
