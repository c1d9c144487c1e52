"""Which files a reviewer has read."""

from typing import Any

from patchdiff.accounts.access import Actor
from patchdiff.ledger.overlays import ChangedFile
from review.changes.models import Change
from review.rounds.models import Viewed


def _content(file: ChangedFile) -> str:
    return " ".join(file.after or ["deleted"])


def mark_viewed(actor: Actor, change: Change, file: ChangedFile, is_viewed: bool) -> None:
    mark: dict[str, Any] = {"change": change, "account": actor.account, "path": file.path}
    if is_viewed:
        Viewed.objects.update_or_create({"content": _content(file)}, **mark)
    else:
        Viewed.objects.filter(**mark).delete()


def viewed_marks(actor: Actor, change: Change, files: list[ChangedFile]) -> dict[str, bool]:
    """By path: true where the mark holds, and false where the file has changed since."""
    marks = dict(Viewed.objects.filter(change=change, account=actor.account).values_list("path", "content"))
    return {file.path: marks[file.path] == _content(file) for file in files if file.path in marks}
