"""Finding a pattern's lines in one blob. Regular expressions run in worker processes, which never load Django."""

import re

from patchdiff.edits.text import text_view

MAX_LINE_CHARACTERS = 400


def matching_lines(content: bytes, pattern: re.Pattern[str], limit: int) -> list[tuple[int, int, str]]:
    """The line, column and text of each line's first match. A long line is cut to the part around it."""
    view = text_view(content)
    text = view.text if view else ""
    found: list[tuple[int, int, str]] = []
    position, line = 0, 1
    while len(found) < limit and position < len(text) and (match := pattern.search(text, position)):
        if match.start() == len(text) and text.endswith("\n"):
            break
        start = text.rfind("\n", 0, match.start()) + 1
        end = text.find("\n", match.start())
        end = len(text) if end < 0 else end
        line += text.count("\n", position, start)
        shown = start if end - start <= MAX_LINE_CHARACTERS else max(start, match.start() - MAX_LINE_CHARACTERS // 4)
        stop = min(end, shown + MAX_LINE_CHARACTERS)
        found.append((line, match.start() - start, "…" * (shown > start) + text[shown:stop] + "…" * (stop < end)))
        position, line = end + 1, line + 1
    return found
