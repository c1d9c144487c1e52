"""Files that a reviewer rarely needs to read."""

from index.languages.provenance import provenance, says_generated
from review.diff.files import FileDiff


def noise_in(path: str, diff: FileDiff) -> str:
    # A change cannot fold a file that someone wrote by giving it a generator's header.
    is_generated = all(
        says_generated("".join(lines).encode(errors="replace")) for lines in (diff.old, diff.new) if lines
    )
    if (origin := provenance(path, bool(diff.differences) and is_generated)) in ("generated", "third-party"):
        return origin.capitalize()
    if diff.differences and diff.old and diff.new and _layout_aside(diff.old) == _layout_aside(diff.new):
        return "White space only"
    return ""


def _layout_aside(lines: list[str]) -> list[str]:
    """Indentation stays, since it has a meaning in Python, YAML and Makefiles."""
    return [kept for line in lines if (kept := line.rstrip())]
