"""`- text` below a hunk is a list in a model's reply, or the removal of the line ` text`. Only the file tells which."""

from dataclasses import replace

from patchdiff.edits.patches.budget import Budget
from patchdiff.edits.patches.model import ADDED, CONTEXT, REMOVED, FilePatch, Hunk, malformed
from patchdiff.edits.patches.placing import Finder
from patchdiff.edits.patches.unified_hunks import EMPTY, signed_lines
from patchdiff.edits.text import is_utf_8, split_byte_lines, text_view


def with_sequels(path: str, content: bytes, file: FilePatch, budget: Budget) -> FilePatch:
    """A hunk takes in the lines below it if the file goes on as they do. A removal is never dropped as prose."""
    if not any(hunk.sequel for hunk in file.hunks):
        return file
    view = text_view(content)
    if view and is_utf_8(b"".join(line for hunk in file.hunks for line in hunk.sequel)):
        content = view.text.encode()
    finder = Finder([_bare(line) for line in split_byte_lines(content)], budget)
    held = set(finder.lines)
    return replace(file, hunks=[_settled(path, hunk, finder, held) for hunk in file.hunks])


def _bare(line: bytes) -> bytes:
    return line.rstrip(b"\r\n")


def _settled(path: str, hunk: Hunk, finder: Finder, held: set[bytes]) -> Hunk:
    removals = [at for at, line in enumerate(hunk.sequel) if line.startswith(REMOVED) and _bare(line[1:]) in held]
    if not removals:
        return hunk
    taken = hunk.sequel[: removals[-1] + 1]
    signs = (CONTEXT, REMOVED, ADDED)
    if not hunk.short and all(line.startswith(signs) or line in EMPTY for line in taken):
        # The context below the last removal helps to place the hunk, unless it is an indented paragraph.
        for lines in (_with_context(hunk.sequel, len(taken)), taken):
            longer = replace(hunk, lines=hunk.lines + signed_lines(lines, hunk.patch_line), gap=0, sequel=[])
            fits = finder.places(replace(longer, lines=[(sign, _bare(line)) for sign, line in longer.lines]))
            if fits and not any(line.startswith((REMOVED, ADDED)) for line in _paragraph(hunk.sequel[len(lines) :])):
                return longer
    # A rule of dashes says too little: many files hold one somewhere.
    doubtful = next((hunk.sequel[at] for at in removals if hunk.sequel[at].strip(b"- \r\n")), None)
    if doubtful is None:
        return hunk
    raise malformed(
        f"{_bare(doubtful)[:80]!r} would remove a line of {path}, but stands outside the hunk at line "
        f"{hunk.patch_line} of the patch.",
        "Give the hunk exact context and counts, begin each further hunk with `@@`, and leave out any prose.",
        path=path,
        patch_line=hunk.patch_line,
    )


def _paragraph(lines: list[bytes]) -> list[bytes]:
    return lines[: next((at for at, line in enumerate(lines) if line in EMPTY), len(lines))]


def _with_context(lines: list[bytes], end: int) -> list[bytes]:
    while end < len(lines) and lines[end].startswith((CONTEXT, ADDED)):
        end += 1
    return lines[:end]
