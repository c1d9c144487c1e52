"""Short phrases for findings and summaries."""

from collections.abc import Sequence

from patchdiff.edits.lines import differences
from patchdiff.wording import counted

MAX_LINES = 40


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:2]) + (f" and {len(names) - 2} more" if len(names) > 2 else "")


def difference_text(old: str, new: str) -> str:
    """The start of the lines that differ, as in a patch."""
    before, after = old.split("\n"), new.split("\n")
    lines = []
    for span in differences(before, after):
        lines.append(f"@@ line {span.old_start + 1}")
        lines += [f"-{line}" for line in before[span.old_start : span.old_end]]
        lines += [f"+{line}" for line in after[span.new_start : span.new_end]]
    rest = [f"… and {counted(len(lines) - MAX_LINES, 'more line')}"] if len(lines) > MAX_LINES else []
    return "\n".join([*(line[:200] for line in lines[:MAX_LINES]), *rest])
