"""Telling a small, local task from one that needs a plan, and a failure's earliest invalid step."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

MOST_WORDS, MOST_FILES = 60, 3
LIST_ITEM = re.compile(r"^\s*(?:[-*]|\d+[.)])\s", re.MULTILINE)
FILE = re.compile(r"\b[\w-]+/[\w./-]+\.\w{1,5}\b")
WIDE = re.compile(
    r"(?i)\b(migrat\w+|schema|redesign|refactor\w*|across|everywhere|(?:all|every) callers?|end.to.end)\b"
)
# These mean that the model had not seen what depends on its edit, or that its plan was wrong.
UNSEEN = ("missing_sync", "dangling_reference", "unresolved_import", "ambiguous_reference")
UNPLANNED = ("outside_plan", "diff_too_large", "bulk_delete")


def title_of(requirement: str) -> str:
    first = requirement.strip().partition("\n")[0].replace("`", "").strip("# ")
    return textwrap.shorten(first, 100, placeholder="…").lstrip("…") or first[:100] or "A task"


def why_not_small(requirement: str) -> str:
    """Empty if it reads as small and local. That is a guess, which `why_outgrown` later holds against the edits."""
    if (items := len(LIST_ITEM.findall(requirement))) > 1:
        return f"it lists {items} things"
    if (files := len(set(FILE.findall(requirement)))) > MOST_FILES:
        return f"it names {files} files"
    if wide := WIDE.search(requirement):
        return f"it says “{wide[0]}”"
    return f"it has {words} words" if (words := len(requirement.split())) > MOST_WORDS else ""


def why_outgrown(files: int, risk: dict[str, Any]) -> str:
    if files > MOST_FILES:
        return f"it changes {files} files"
    return f"its risk is {risk['level']}" if risk["level"] != "low" else ""


def earliest_invalid(blocks: Sequence[dict[str, Any]], is_repeated: bool) -> str:
    codes = {block["code"] for block in blocks}
    if is_repeated or codes.intersection(UNSEEN):
        return "inspect"
    return "plan" if codes.intersection(UNPLANNED) else "act"
