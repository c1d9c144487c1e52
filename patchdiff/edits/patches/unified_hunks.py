"""Reading the hunks of a unified diff, whose counts may be right, wrong or missing.

A hunk ends where its lines stop looking like a hunk's. The counts only decide what looks alone cannot:
a removed `-- comment` against a file's name, a mail's signature, and empty lines at the end.
"""

import re

from patchdiff.edits.patches.cursor import FENCE, Cursor
from patchdiff.edits.patches.model import ADDED, CONTEXT, REMOVED, Hunk, malformed, truncated

NUMBERS = re.compile(rb"@@ *-(\d{1,9})(?:,(\d{1,9}))?(?: +\+\d{1,9}(?:,(\d{1,9}))?)?")
EMPTY = (b"\n", b"\r\n")
# A list, a rule or a mail's boundary after a hunk. "- * text" is rather a removed line of a block comment.
BULLET = re.compile(rb"- (?!\*[ /\r\n])\S|---+\s*$|-{14}[\w.]+--\s*$")
NEXT_PART = re.compile(rb"\s*(diff -|Index: |\*\*\* Begin Patch|<{5,9} SEARCH|From [0-9a-f]{40}|commit [0-9a-f]{40})")
NAME_PAIR = re.compile(rb'--- "?(a/|/dev/null).*\n\+\+\+ "?(b/|/dev/null)|--- (\S+)\s.*\n?\+\+\+ \3\s')


def at_file_names(cursor: Cursor, ahead: int = 0) -> bool:
    return cursor.peek(ahead).startswith(b"--- ") and cursor.peek(ahead + 1).startswith(b"+++ ")


def read_hunks(cursor: Cursor) -> list[Hunk]:
    hunks = []
    # A file's only hunk sometimes comes with no `@@` line at all.
    headless = cursor.peek()[:1] in (CONTEXT, REMOVED, ADDED) and not at_file_names(cursor)
    while headless or cursor.peek(blank := cursor.blank_lines_ahead()).startswith(b"@@"):
        cursor.position += 0 if headless else blank
        hunks.append(_read_hunk(cursor, headless))
        headless = False
    return hunks


def stated_start(header: bytes) -> int | None:
    """A hunk with no old lines names the line that it follows; any other names its first."""
    numbers = NUMBERS.match(header)
    return max(int(numbers[1]) - (int(numbers[2] or 1) > 0), 0) if numbers else None


def _read_hunk(cursor: Cursor, headless: bool) -> Hunk:
    number = cursor.number
    header = b"" if headless else cursor.take()
    hunk = Hunk(number, stated_start(header))
    numbers = NUMBERS.match(header)
    counts = (int(numbers[2] or 1), int(numbers[3] or 1)) if numbers else None
    body = _body(cursor, counts)
    cursor.position += len(body)
    filled = len(body)
    while filled and body[filled - 1] in EMPTY:
        filled -= 1
    if not filled:
        if cursor.only_wrapping_left():
            raise truncated(f"in the hunk at its line {number}")
        advice = "Begin each line of a hunk with a space, `-` or `+`."
        raise malformed(f"The hunk at line {number} of the patch is empty.", advice, patch_line=number)
    old, new = _count(body[:filled])
    if counts:
        hunk.gap = max(min(len(body) - filled, counts[0] - old, counts[1] - new), 0)
        old, new = old + hunk.gap, new + hunk.gap
        hunk.short = old < counts[0] or new < counts[1]
        if not old and counts[0] and hunk.start:
            hunk.start = None  # Neither its numbers nor any context vouch for the place.
    hunk.unterminated = cursor.at_end and cursor.unterminated
    hunk.lines = signed_lines(body[: filled + hunk.gap], number)
    _check_nothing_strays(cursor, is_whole=(old, new) == counts, after_gap=filled < len(body))
    if sequel := _sequel(cursor):
        hunk.sequel = body[filled + hunk.gap :] + sequel
    return hunk


def _sequel(cursor: Cursor) -> list[bytes]:
    """What stands between a hunk and the next part, if it looks like a removal anywhere."""
    lines: list[bytes] = []
    while (line := cursor.peek(len(lines))) and not (line.startswith(b"@@") or NEXT_PART.match(line)):
        if at_file_names(cursor, len(lines)) or line.rstrip() == b"--" or FENCE.match(line):
            break
        lines.append(line)
    return lines if any(line.startswith(REMOVED) for line in lines) else []


def _count(lines: list[bytes]) -> tuple[int, int]:
    signs = [line[:1] for line in lines if not line.startswith(b"\\")]
    return len(signs) - signs.count(ADDED), len(signs) - signs.count(REMOVED)


def _body(cursor: Cursor, counts: tuple[int, int] | None) -> list[bytes]:
    body: list[bytes] = []
    old_left, new_left = counts or (-1, -1)
    whole_at = None
    while (line := cursor.peek(len(body)))[:1] in (CONTEXT, REMOVED, ADDED, b"\\") or line in EMPTY:
        if line.startswith(b"--") and _ends_hunk(cursor, len(body), (old_left, new_left)):
            break
        body.append(line)
        if not line.startswith(b"\\"):
            old_left -= not line.startswith(ADDED)
            new_left -= not line.startswith(REMOVED)
        if old_left == new_left == 0:
            whole_at = len(body)
    if whole_at == len(body) or line.startswith(b"@@"):
        return body
    if whole_at is None:
        return body[: _prose_start(body, 0, needs_bullet=True)]
    return body[: _prose_start(body, whole_at, needs_bullet=False)]


def _ends_hunk(cursor: Cursor, ahead: int, left: tuple[int, int]) -> bool:
    """For a line that begins with two dashes, and could be a removed one."""
    line, following = cursor.peek(ahead), cursor.peek(ahead + 1)
    if line.rstrip() == b"--":
        is_version = re.match(rb"\d+\.\d+", following) is not None
        return (left == (0, 0) and following[:1] not in (CONTEXT, REMOVED, ADDED, b"@")) or is_version
    if not line.startswith(b"--- "):
        return False
    if not following.startswith(b"+++ "):
        # The text stops in the next file's header.
        return left == (0, 0) and not cursor.peek(ahead + 2) and b"+++ ".startswith(following.strip())
    are_names = NAME_PAIR.match(line[:2000] + following[:2000]) is not None
    if cursor.peek(ahead + 2).startswith(b"@@"):
        return are_names or left != (1, 1)
    return left == (0, 0) or (are_names and min(left) <= 0)


def _prose_start(body: list[bytes], earliest: int, needs_bullet: bool) -> int:
    """Where a list or an indented paragraph begins that follows the hunk after an empty line."""
    start, has_bullet = len(body), False
    for index in range(len(body) - 1, max(earliest, 1) - 1, -1):
        line = body[index]
        if line in EMPTY:
            if not needs_bullet or (has_bullet and BULLET.match(body[index + 1])):
                start = index
        elif BULLET.match(line):
            has_bullet = True
        elif not line.startswith(CONTEXT):
            break
    return start


def signed_lines(body: list[bytes], number: int) -> list[tuple[bytes, bytes]]:
    lines: list[tuple[bytes, bytes]] = []
    ended: set[bytes] = set()
    for line in body:
        if line.startswith(b"\\") and lines and line[1:2] == b" ":
            sign, content = lines.pop()
            lines.append((sign, content.removesuffix(b"\n")))
            ended |= {CONTEXT, REMOVED, ADDED} if sign == CONTEXT else {CONTEXT, sign}
            continue
        sign, content = (CONTEXT, line) if line in EMPTY else (line[:1], line[1:])
        if sign == b"\\" or sign in ended:
            advice = "Put `\\ No newline at end of file` only after a file's last line."
            raise malformed(f"The hunk at line {number} of the patch has a stray `\\` line.", advice, patch_line=number)
        lines.append((sign, content))
    return lines


def _check_nothing_strays(cursor: Cursor, is_whole: bool, after_gap: bool) -> None:
    """A line that lost its sign ends a hunk early. The changes below it must not pass for prose."""
    first = cursor.peek()
    is_closed = is_whole or FENCE.match(first) is not None
    if (is_whole and (after_gap or first.rstrip() == b"--")) or first.startswith(b"--- "):
        return
    ahead = 0
    while (line := cursor.peek(ahead)) and not (line.startswith(b"@@") or NEXT_PART.match(line)):
        if at_file_names(cursor, ahead) or line.rstrip() == b"--" or (is_closed and line in EMPTY):
            return
        is_change = line[:1] in (REMOVED, ADDED) and not BULLET.match(line)
        if is_change:
            raise malformed(
                f"Line {cursor.number} of the patch ends a hunk, but changed lines follow it: {first[:80]!r}.",
                "Begin each line of a hunk with a space, `-` or `+`, and each further hunk with `@@`.",
                patch_line=cursor.number,
            )
        is_closed = is_closed or FENCE.match(line) is not None
        ahead += 1
