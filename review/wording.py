"""Quotations and lists in findings and summaries. Pure."""

from collections.abc import Sequence

from rapidfuzz.distance import Prefix

from patchdiff.credentials import redacted
from patchdiff.edits.lines import differences

MAX_LISTED = 20
MAX_QUOTED = 160
MAX_DIFFERING = 40
MAX_COMPARED = 20 * MAX_QUOTED
LEAD_IN = 40


def _on_one_line(code: str) -> str:
    # Hidden before it is shortened, since a credential that is cut short is no longer recognised.
    return " ".join(redacted(code[:MAX_COMPARED]).split())


def quoted(code: str) -> str:
    words = _on_one_line(code)
    return f"`{words[:MAX_QUOTED]}{'…' if len(words) > MAX_QUOTED else ''}`"


def quoted_apart(code: str, other: str) -> str:
    """If what tells it from `other` would be cut off, the quotation begins shortly before that."""
    ours, theirs = _on_one_line(code), _on_one_line(other)
    shared = Prefix.similarity(ours, theirs)
    is_hidden = ours != theirs and len(ours) > MAX_QUOTED and shared > MAX_QUOTED - LEAD_IN
    return quoted(f"…{ours[shared - LEAD_IN :]}" if is_hidden else code)


def some(names: Sequence[str], most: int = 2) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def named(names: Sequence[str], most: int = 10) -> str:
    return some([f"`{name}`" for name in names], most)


def listed(headline: str, lines: Sequence[str], most: int = MAX_LISTED) -> str:
    """A message's first line is its headline, and the rest is its evidence."""
    return "\n".join([headline, *_first(lines, most)])


def difference_text(old: str, new: str) -> str:
    """The start of the lines that differ, as in a patch."""
    before, after = old.split("\n"), new.split("\n")
    lines = []
    for span in differences(before, after):
        lines.append(f"@@ line {span.old_start + 1}")
        lines += [f"-{line}" for line in before[span.old_start : span.old_end]]
        lines += [f"+{line}" for line in after[span.new_start : span.new_end]]
    return "\n".join(line[:200] for line in _first(lines, MAX_DIFFERING))


def _first(lines: Sequence[str], most: int) -> list[str]:
    return [*lines[:most], f"… and {len(lines) - most:,} more"] if len(lines) > most else list(lines)
