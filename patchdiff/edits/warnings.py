"""What an accepted transaction is warned about. Warnings never refuse anything."""

import time
from typing import Any

from patchdiff.edits.apply import Outcome
from patchdiff.edits.files import Tree
from patchdiff.edits.hooks import MAX_FAULTS, new_faults, written_texts
from patchdiff.syntax.errors import ParseTimeout, plainly_sound
from patchdiff.syntax.placeholders import added_placeholders

# A large patch is still acknowledged at once; verification reads what is left.
BUDGET_SECONDS = 2.0


def edit_warnings(tree: Tree, outcome: Outcome) -> list[dict[str, Any]]:
    """`tree` is the one that `apply` was given."""
    found = [
        _warning("no_effect", path, None, f"{path} is the same as before.")
        for path, file in outcome.files.items()
        if file == tree.file(path)
    ]
    deadline = time.monotonic() + BUDGET_SECONDS
    unread = []
    for path, before, after in written_texts(tree, outcome):
        try:
            if time.monotonic() > deadline:
                raise ParseTimeout
            found += _about_text(path, before, after) if before != after else []
        except ParseTimeout:
            unread.append(path)
    if unread:
        others = f" and {len(unread) - 1} more files" if len(unread) > 1 else ""
        found.append(
            _warning("syntax_not_checked", unread[0], None, f"There was no time to parse {unread[0]}{others}.")
        )
    return found


def _about_text(path: str, before: str, after: str) -> list[dict[str, Any]]:
    faults = [] if plainly_sound(path, before, after) else new_faults(path, before, after)
    found = [_warning("syntax_error", path, line, f"New syntax error: {why}.") for line, why in faults[:MAX_FAULTS]]
    for line, comment in added_placeholders(path, before, after)[:MAX_FAULTS]:
        message = f"`{comment}` seems to stand for code that was left out. The file holds only what you sent."
        found.append(_warning("placeholder", path, line, message))
    return found


def _warning(code: str, path: str, line: int | None, message: str) -> dict[str, Any]:
    return {"code": code, "path": path, "line": line, "message": message}
