"""Applying one file's hunks: byte for byte where a diff speaks of the file's own form, and else as text."""

from dataclasses import replace
from itertools import pairwise

from patchdiff.edits.patches.binary import has_id
from patchdiff.edits.patches.budget import Budget
from patchdiff.edits.patches.linewise import Linewise, not_utf_8
from patchdiff.edits.patches.misfits import absent, ambiguous
from patchdiff.edits.patches.model import ADDED, CONTEXT, REMOVED, FilePatch, Hunk, Run, malformed, truncated
from patchdiff.edits.patches.placing import Finder
from patchdiff.edits.text import TextView, is_utf_8, require_text, split_byte_lines, text_view
from patchdiff.errors import Refusal


def apply_hunks(path: str, content: bytes, file: FilePatch, budget: Budget) -> bytes:
    if not content and all(not hunk.side(ADDED) for hunk in file.hunks):
        return b"".join(line for hunk in file.hunks for line in hunk.side(REMOVED))
    if file.from_envelope:
        return _as_text(path, Linewise(require_text(path, content)), file, budget)[1]
    finder = Finder(split_byte_lines(content), budget)
    starts = _byte_starts(finder, file.hunks)
    exact = None if starts is None else _joined(finder.lines, _runs(path, file.hunks, starts))
    if exact is not None and has_id(exact, file.new_id):
        return exact
    view = text_view(content)
    if view is None:
        if exact is None:
            _place(path, finder, file.hunks, in_order=False)
            raise absent("hunk", file.hunks[-1].patch_line, path, finder.lines, file.hunks[-1].side(ADDED))
        return exact
    if exact is None or not _speaks_of_form(file.hunks, view):
        return _as_text(path, Linewise(view), file, budget)[1]
    _check_not_mixed(path, view, exact)
    quotes_cr = any(line.endswith(b"\r\n") for hunk in file.hunks for line in hunk.side(ADDED))
    is_plain = view.eol == "lf" and not view.bom and content.endswith(b"\n")
    if is_plain or quotes_cr or starts == [hunk.start for hunk in file.hunks]:
        return exact
    # A line end or a BOM that the patch's writer never saw must not decide between two places.
    text_starts, result = _as_text(path, Linewise(view), file, budget)
    return exact if text_starts == starts else result


def _byte_starts(finder: Finder, hunks: list[Hunk]) -> list[int] | None:
    starts = []
    for hunk in hunks:
        places = finder.places(replace(hunk, at_end=True) if _open_sides(hunk) else hunk)
        if len(places) != 1:
            return None
        starts += places
    return starts


def _joined(lines: list[bytes], runs: list[Run]) -> bytes | None:
    """None if a line without an end would run into the next."""
    pieces, position = [], 0
    for start, end, new in runs:
        pieces += lines[position:start] + new
        position = end
    pieces += lines[position:]
    joined = b"".join(pieces)
    return joined if joined.count(b"\n") - joined.endswith(b"\n") >= len(pieces) - 1 else None


def _speaks_of_form(hunks: list[Hunk], view: TextView) -> bool:
    """False for hunks whose bytes fit only by chance: they have no context, or none that shows the file's form."""
    quoted = b"".join(line for hunk in hunks for _, line in hunk.lines)
    if view.encoding.startswith(("utf-16", "utf-32")):
        return b"\0" in quoted
    if view.eol == "crlf" and b"\r" not in quoted:
        return False
    if view.bom and view.bom not in quoted and any(hunk.start == 0 for hunk in hunks):
        return False
    return view.encoding == "utf-8" or quoted.isascii() or not is_utf_8(quoted)


def _check_not_mixed(path: str, view: TextView, result: bytes) -> None:
    """A patch that was saved in a legacy encoding would leave a UTF-8 file half in each."""
    if view.encoding == "utf-8" and not is_utf_8(result) and not result.decode(errors="ignore").isascii():
        raise not_utf_8(path)


def _open_sides(hunk: Hunk) -> set[bytes]:
    """The signs of the lines that are marked as having no line end."""
    return {sign for sign, line in hunk.lines if not line.endswith(b"\n")}


def _as_text(path: str, text: Linewise, file: FilePatch, budget: Budget) -> tuple[list[int], bytes]:
    converted = iter(text.converted([line for hunk in file.hunks for _, line in hunk.lines], path))
    hunks, leave_open = [], text.is_open
    for hunk in file.hunks:
        sides = _open_sides(hunk)
        lines = [(sign, next(converted)) for sign, _ in hunk.lines]
        hunks.append(replace(hunk, lines=lines, at_end=hunk.at_end or bool(sides)))
        if sides - {ADDED} and not text.is_open:
            remark = "It says that the file's last line has no line end, but it has one."
            raise absent("hunk", hunk.patch_line, path, text.lines, hunks[-1].side(ADDED), remark)
        leave_open = bool(sides - {REMOVED}) if sides else leave_open
    starts = _place(path, Finder(text.lines, budget), hunks, in_order=file.from_envelope)
    return starts, text.rewritten(_runs(path, hunks, starts), leave_open)


def _place(path: str, finder: Finder, hunks: list[Hunk], in_order: bool) -> list[int]:
    starts, reached = [], 0
    for hunk in hunks:
        places, old = finder.places(hunk, reached), hunk.side(ADDED)
        if not places:
            raise _why_absent(path, finder, hunk)
        if len(places) > 1:
            raise ambiguous("hunk", hunk.patch_line, path, finder.lines, places, len(old))
        starts += places
        reached = places[0] + len(old) - hunk.gap if in_order else 0
    return starts


def _why_absent(path: str, finder: Finder, hunk: Hunk) -> Refusal:
    old, remark = hunk.side(ADDED), ""
    if hunk.unterminated and hunk.lines[-1][0] != ADDED:
        places = finder.places(replace(hunk, lines=hunk.lines[:-1], gap=0))
        following = (line for place in places for line in finder.lines[place + len(old) - 1 : place + len(old)])
        if any(line.startswith(old[-1].removesuffix(b"\n")) for line in following):
            return truncated("in the middle of its last line")
    if hunk.anchors and not finder.anchor_lines(hunk.anchors):
        names = " then ".join(repr(anchor[:200].decode(errors="replace")) for anchor in hunk.anchors[:5])
        old, remark = hunk.anchors[-1:], f"The file has no line for its `@@` anchor, {names}."
    elif not old:
        remark = f"It has no context, and the file has {len(finder.lines)} lines."
    elif elsewhere := finder.places(replace(hunk, anchors=[], at_end=False)):
        expected = "at the end of the file" if hunk.at_end else "below its `@@` anchor"
        remark = f"Its lines stand at line {elsewhere[0] + 1}, but not {expected}."
    return absent("hunk", hunk.patch_line, path, finder.lines, old, remark)


def _runs(path: str, hunks: list[Hunk], starts: list[int]) -> list[Run]:
    """The changed lines in the file's order. Hunks may share context, but no changed line."""
    runs: list[tuple[Run, int]] = []
    for hunk, position in zip(hunks, starts, strict=True):
        in_run = False
        for sign, line in hunk.lines:
            if sign != CONTEXT:
                start, _, new = runs.pop()[0] if in_run else (position, position, [])
                if sign == ADDED:
                    new.append(line)
                runs.append((Run(start, position + (sign == REMOVED), new), hunk.patch_line))
            in_run = sign != CONTEXT
            position += sign != ADDED
    runs.sort(key=lambda pair: pair[0][:2])
    for (first, one), (second, other) in pairwise(runs):
        if second.start < first.end or first[:2] == second[:2]:
            message = (
                f"The hunks at lines {one} and {other} of the patch both change line {second.start + 1} of {path}."
            )
            raise malformed(message, "Merge them into one hunk.", path=path, patch_line=other)
    return [run for run, _ in runs]
