"""Recording a dead end, and resuming a change that was stopped."""

from patchdiff.accounts.access import Actor, require
from patchdiff.accounts.models import Role
from patchdiff.errors import Conflict
from review.changes.models import Change
from review.changes.states import MOVES, locked, note, require_state
from review.memory.failures import open_stop
from review.memory.models import DeadEnd


def record_dead_end(actor: Actor, change: Change, what: str, where: str, why: str, capability: str = "") -> DeadEnd:
    """It is no edit, so the change stays in its state. A retry gives the same record."""
    with locked(change):
        require_state(change, "given a dead end", *MOVES)
        dead_end, is_new = change.dead_ends.get_or_create(
            what=what, where=where, why=why, capability=capability, defaults={"author": actor.account}
        )
        if is_new:
            note(change, "dead_end_recorded", actor.name, dead_end=dead_end.pk, what=what)
    return dead_end


def resume_change(actor: Actor, change: Change, message: str = "") -> None:
    require(actor, Role.REVIEWER, change.repository.pk, "resume a stopped change")
    with locked(change):
        require_state(change, "resumed", *MOVES)
        if (stop := open_stop(change)) is None:
            raise Conflict("not_stopped", "The change is not stopped.", "Its author can submit it as usual.")
        stop.resumed_by, stop.message = actor.account, message
        stop.save(update_fields=["resumed_by", "message"])
        change.save(update_fields=["updated_at"])
        note(change, "change_resumed", actor.name, message=message)
