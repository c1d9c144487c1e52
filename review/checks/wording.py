"""Phrases that rules share."""

from collections.abc import Sequence

from patchdiff.credentials import redacted

MAX_LISTED = 20
MAX_QUOTED = 160


def quoted(code: str) -> str:
    # First, since a credential that is cut short is no longer recognised.
    words = " ".join(redacted(code[: 20 * MAX_QUOTED]).split())
    return f"`{words[:MAX_QUOTED]}{'…' if len(words) > MAX_QUOTED else ''}`"


def named(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(f"`{name}`" for name in names[:most]) + (" and more" if names[most:] else "")


def listed(headline: str, lines: Sequence[str], most: int = MAX_LISTED) -> str:
    """A message's first line is its headline, and the rest is its evidence."""
    rest = [f"… and {len(lines) - most:,} more"] if len(lines) > most else []
    return "\n".join([headline, *lines[:most], *rest])
