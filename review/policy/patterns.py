"""A policy's path patterns, which are read as in .gitignore."""

from collections.abc import Collection
from functools import lru_cache

from pathspec import GitIgnoreSpec

# A pattern becomes a regular expression that backtracks: each further star multiplies its time by a path's length.
MAX_STARS = 3


def check_patterns(patterns: Collection[str]) -> None:
    for pattern in patterns:
        names = pattern.split("/")
        stars = max(name.count("*") for name in names)
        if stars > MAX_STARS or names.count("**") > MAX_STARS:
            raise ValueError(
                f"{pattern[:80]!r} could take too long to match. "
                f"Use at most {MAX_STARS} `*` in one name, and `**` at most {MAX_STARS} times"
            )
    GitIgnoreSpec.from_lines(patterns)


@lru_cache(maxsize=256)
def _spec(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(pattern.lower() for pattern in patterns)


def matching_pattern(patterns: tuple[str, ...], path: str) -> str | None:
    """Blind to case, as the file systems of macOS and Windows are."""
    found = _spec(patterns).check_file(path.lower())
    return patterns[found.index] if found.include and found.index is not None else None
