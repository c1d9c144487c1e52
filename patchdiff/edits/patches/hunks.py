"""Placing hunks in a file. Context must match exactly, at the stated line or at one place only."""

from itertools import accumulate

from patchdiff.edits.patches.model import Hunk, malformed
from patchdiff.edits.text import Splice, split_byte_lines, split_lines, text_view, to_lf
from patchdiff.errors import Refusal


def apply_hunks(path: str, content: bytes, hunks: list[Hunk]) -> bytes:
    """Byte for byte first, so that a diff which converts line ends converts them; then on the text view."""
    try:
        lines = split_byte_lines(content)
        for start, end, new in reversed(_place(path, lines, hunks)):
            lines[start:end] = new
        return b"".join(lines)
    except Refusal as refusal:
        view = text_view(content)
        if view is None or refusal.code != "match_absent":
            raise
    text_lines = split_lines(view.text)
    offsets = [0, *accumulate(map(len, text_lines))]
    try:
        as_text = [Hunk(h.start, [(sign, to_lf(line.decode()).encode()) for sign, line in h.lines]) for h in hunks]
    except UnicodeDecodeError:
        as_text = hunks
    placed = _place(path, [line.encode() for line in text_lines], as_text)
    return view.spliced(
        Splice(offsets[start], offsets[end], b"".join(new).decode(errors="surrogateescape"))
        for start, end, new in placed
    )


def _place(path: str, lines: list[bytes], hunks: list[Hunk]) -> list[tuple[int, int, list[bytes]]]:
    """Each run of changed lines as the range that it replaces and its new lines, in the file's order."""
    runs: list[tuple[int, int, list[bytes]]] = []
    reached = 0
    for position, hunk in sorted(((_find(path, lines, hunk), hunk) for hunk in hunks), key=lambda pair: pair[0]):
        if position < reached:
            raise malformed(f"Two hunks cover the same lines of {path}.")
        in_run = False
        for sign, line in hunk.lines:
            if sign != b" ":
                start, _, new = runs.pop() if in_run else (position, position, [])
                new.extend([line] if sign == b"+" else [])
                runs.append((start, position + (sign == b"-"), new))
            in_run = sign != b" "
            position += sign != b"+"
        reached = position
    return runs


def _find(path: str, lines: list[bytes], hunk: Hunk) -> int:
    old = [line for sign, line in hunk.lines if sign != b"+"]
    if 0 <= hunk.start <= len(lines) and lines[hunk.start : hunk.start + len(old)] == old:
        return hunk.start
    places = [i for i, line in enumerate(lines) if old and line == old[0] and lines[i : i + len(old)] == old]
    if len(places) == 1:
        return places[0]
    where = f"The hunk for line {hunk.start + 1} of {path}"
    if places:
        raise Refusal(
            "match_ambiguous",
            f"{where} is not at that line, and fits {len(places)} other places.",
            "Give the hunk the right line number, or more context.",
            path=path,
            candidates=[{"line": place + 1} for place in places[:20]],
        )
    advice = "Read the file again and make the patch against what it holds now."
    raise Refusal("match_absent", f"{where} does not match the file.", advice, path=path)
