"""What a loop reports of its work. The trail is the only place where it is kept."""

from typing import Any, NamedTuple

from django.db.models import QuerySet

from patchdiff.accounts.access import Actor
from patchdiff.credentials import redacted
from patchdiff.model_names import is_same_model
from patchdiff.trail.chain import events_of_change
from patchdiff.trail.models import Event
from review.changes.models import Change
from review.changes.states import MOVES, locked, note, require_state

KIND = "loop_step"


class Substitution(NamedTuple):
    requested: str
    served: str


class Usage(NamedTuple):
    """What the change page says of the models behind a change."""

    steps: list[Event]
    substitutions: list[Substitution]

    @property
    def replies(self) -> list[dict[str, Any]]:
        return [event.data for event in self.steps if event.data["status"] == "replied"]

    @property
    def tokens(self) -> int:
        return sum(one.get("prompt_tokens", 0) + one.get("completion_tokens", 0) for one in self.replies)

    @property
    def uncounted(self) -> int:
        return sum("prompt_tokens" not in one for one in self.replies)

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(one["model_served"] for one in self.replies if one.get("model_served")))

    @property
    def warned(self) -> int:
        return sum(bool(one.get("warnings")) for one in self.replies)


def record_step(actor: Actor, change: Change, **told: Any) -> Event:
    """It is no edit, and moves no state."""
    told["summary"] = redacted(told["summary"])
    with locked(change):
        require_state(change, "worked on", *MOVES)
        note(change, KIND, actor.name, **told)
        return steps_of(change).reverse()[0]


def steps_of(change: Change) -> QuerySet[Event]:
    return events_of_change(change.pk).filter(kind=KIND)


def usage_of(change: Change) -> Usage:
    """Any agent can name its models with a transaction. A loop also names those whose reply it threw away."""
    steps = list(steps_of(change))
    named = change.overlay.transactions.exclude(model_served="").values_list("model_requested", "model_served")
    pairs = {*named.distinct(), *((one.data.get("model_requested"), one.data.get("model_served")) for one in steps)}
    others = [Substitution(asked, got) for asked, got in pairs if asked and got and not is_same_model(asked, got)]
    return Usage(steps, sorted(others))
