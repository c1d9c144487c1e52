"""Changing a change's title or requirement."""

from patchdiff.accounts.access import Actor
from patchdiff.canonical import digest_of
from review.changes.models import Change, State
from review.changes.states import locked, note, require_state


def reword(actor: Actor, change: Change, title: str = "", requirement: str = "") -> None:
    """What reviewers are judging, or have approved, keeps its words."""
    with locked(change):
        require_state(change, "reworded", State.DRAFT, State.NEEDS_WORK)
        given = {name: text for name, text in {"title": title, "requirement": requirement}.items() if text}
        if any(getattr(change, name) != text for name, text in given.items()):
            change.title, change.requirement = title or change.title, requirement or change.requirement
            change.save(update_fields=[*given, "updated_at"])
            what, digest = " and ".join(given), digest_of(change.requirement)
            note(change, "change_reworded", actor.name, what=what, title=change.title, requirement_digest=digest)
