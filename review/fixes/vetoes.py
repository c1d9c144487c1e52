"""Edits that the policy refuses at the transaction. Taking a file back to its base is always allowed."""

from collections.abc import Callable

from patchdiff.edits.apply import Outcome
from patchdiff.edits.files import File
from patchdiff.errors import Refusal
from patchdiff.ledger.heads import Heads
from patchdiff.ledger.overlays import entry_for, file_of
from patchdiff.ledger.snapshots import entry_at
from review.changes.models import Change
from review.checks.memory import view_between
from review.checks.plan import Plan
from review.checks.scope import outside
from review.plans.versions import declared_plan
from review.policy import policy_from
from review.policy.patterns import matching_pattern


def refuse_by_policy(tree: Heads, outcome: Outcome) -> None:
    policy = policy_from(tree.overlay.repository.policy)
    for path, file in outcome.files.items():
        if (pattern := matching_pattern(policy.protected_paths, path)) and entry_for(file) != entry_at(tree.base, path):
            message = f"{path} is protected by the pattern `{pattern}`."
            advice = "Leave it out, and tell a person what it needs. A lead can change `protected_paths` in the policy."
            raise Refusal("path_protected", message, advice, path=path, pattern=pattern)
    change = Change.objects.filter(pk=tree.overlay.pk).first() if policy.refuse_outside_plan else None
    if change and (plan := declared_plan(change)):
        strays = _strays(plan, outcome, tree.file)
        # What the transaction changes may be on its way back to the base.
        if strays and (
            strays := strays & _strays(plan, outcome, lambda path: file_of(entry_at(tree.base, path), path))
        ):
            path, symbol = min(strays)
            message = f"The plan has no action on {f'`{symbol}` in ' if symbol else ''}{path}."
            advice = "Add an action to the plan first, or leave it as it is."
            raise Refusal("outside_plan", message, advice, path=path, symbol=symbol or None)


def _strays(plan: Plan, outcome: Outcome, earlier: Callable[[str], File | None]) -> set[tuple[str, str]]:
    """Paths with a symbol or "". A new definition passes, since planned code may yet come to call it."""
    old = {path: file.content for path in outcome.files if (file := earlier(path))}
    new = {path: file.content for path, file in outcome.files.items() if file}
    moves = {path: source for path, source in outcome.moved_from.items() if path in new and source in old}
    return {
        (file.path, symbol)
        for file, found in outside(view_between(old, new, moves, plan=plan)).items()
        for symbol in ([stray.old.qualified for stray in found if stray.old] if found else [""])
    }
