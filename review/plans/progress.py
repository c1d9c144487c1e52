"""Planned against actual. Pure."""

from collections.abc import Sequence
from typing import NamedTuple

from review.checks.plan import Action, Capability, Plan
from review.plans.hunks import Hunk


class Step(NamedTuple):
    action: Action
    hunks: list[Hunk]


class Progress(NamedTuple):
    # None for the actions and hunks that serve no capability.
    capability: Capability | None
    steps: list[Step]
    hunks: list[Hunk]

    @property
    def remaining(self) -> list[Action]:
        return [step.action for step in self.steps if not step.hunks]

    @property
    def status(self) -> str:
        """Whether there is code, which says nothing on whether it works."""
        if not self.hunks and len(self.remaining) == len(self.steps):
            return "not_started"
        return "in_progress" if self.remaining else "written"


def progress_of(plan: Plan, hunks: Sequence[Hunk]) -> list[Progress]:
    """One for each capability, and a last one for the actions that name none, if there are any."""
    steps = [Step(action, []) for action in plan.actions]
    for hunk in hunks:
        # An import serves an action, but does not carry it out.
        if hunk.action is not None and steps[hunk.action].action.covers_symbol(hunk.symbol):
            steps[hunk.action].hunks.append(hunk)
    # A hunk has only one action, but one edit can do what two actions ask.
    for step in (step for step in steps if not step.hunks):
        step.hunks.extend(h for h in hunks if step.action.covers_path(h.path) and step.action.covers_symbol(h.symbol))
    only = plan.capabilities[0].id if len(plan.capabilities) == 1 else ""
    groups: list[tuple[str, Capability | None]] = [(capability.id, capability) for capability in plan.capabilities]
    found = [
        Progress(
            capability,
            [step for step in steps if (step.action.capability or only) == name],
            [hunk for hunk in hunks if hunk.capability == name],
        )
        for name, capability in [*groups, ("", None)]
    ]
    return found if found[-1].steps else found[:-1]


def unplanned(plan: Plan, hunks: Sequence[Hunk]) -> list[Hunk]:
    """A plan without actions does not say where the work lies, so nothing is outside it."""
    return [hunk for hunk in hunks if hunk.action is None] if plan.actions else []
