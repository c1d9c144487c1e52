"""Reading SEARCH/REPLACE blocks, and the name of the file above each."""

import re

from patchdiff.edits.patches.cursor import Cursor
from patchdiff.edits.patches.model import Block, FilePatch, malformed, truncated
from patchdiff.edits.patches.names import Exists, tidy

OPEN = re.compile(rb"(<{5,9}|-{5,9}) ?SEARCH>?\s*$")
CLOSE = re.compile(rb"(>{5,9}|\+{5,9}) ?REPLACE\s*$")
DIVIDER = re.compile(rb"={5,9}\s*$")
FENCE_LINE = re.compile(r"(?:`{3,}|~{3,})(.*)")
LABEL = re.compile(r"^(#+ |// |[-*] |\d+\. )?[*`]*((new )?(file|path|filename): *[*`]* *)?", re.IGNORECASE)
EXTENSION = re.compile(r"\.\w{1,10}$")
MAX_NAME_LINE = 2_000


def read_block(cursor: Cursor, above: list[bytes], previous: FilePatch | None, exists: Exists) -> FilePatch:
    """`above` is the prose since the previous block, whose file this one shares unless it names another."""
    number = cursor.number
    width = len(cursor.take().split(b"S")[0].strip())
    lines: list[bytes] = []
    dividers = []
    # Text about this very format holds whole blocks of its own.
    depth = 0
    while not (CLOSE.match(line := cursor.take()) and depth == 0):
        if not line:
            raise truncated(f"in the block at its line {number}, which has no `>>>>>>> REPLACE`")
        depth += bool(OPEN.match(line)) - bool(CLOSE.match(line))
        if depth == 0 and DIVIDER.match(line):
            dividers.append(len(lines))
        lines.append(line)
    dividers = [index for index in dividers if len(lines[index].strip()) == width] or dividers
    if not dividers:
        advice = "Put `=======` on a line of its own between the old lines and the new."
        raise malformed(f"The block at line {number} of the patch has no divider.", advice, patch_line=number)
    path = _named_path(above, exists, creates=dividers[0] == 0)
    if path is None and previous and previous.blocks:
        path = previous.new_path
    if path is None:
        advice = "Put the file's path on a line of its own above `<<<<<<< SEARCH`."
        raise malformed(f"The block at line {number} of the patch names no file.", advice, patch_line=number)
    return FilePatch(path, path, blocks=[Block(number, lines, dividers)])


def _named_path(above: list[bytes], exists: Exists, creates: bool) -> str | None:
    """The name in the nearest line that is not empty or a bare fence."""
    for raw in reversed(above):
        line = raw[:MAX_NAME_LINE].decode(errors="surrogateescape").strip()
        if fence := FENCE_LINE.match(line):
            # ```python:app.py, ```python title="app.py" or ```app.py
            name = re.split(r"[\s:=]", fence[1].strip())[-1].strip("\"'")
            if _is_path_like(name):
                return tidy(name)
        elif line:
            return _path_in(line, exists, creates)
    return None


def _path_in(line: str, exists: Exists, creates: bool) -> str | None:
    name = tidy(LABEL.sub("", line).rstrip(":*` "))
    for candidate in (line, name):
        if exists(candidate):
            return candidate
    if " " not in name and _is_path_like(name):
        return name
    words = {tidy(word.rstrip(".")) for word in re.split(r"[\s`*\"',:;()]+", line)}
    quoted = {tidy(word) for word in re.findall("`([^`]+)`", line)}
    if creates:
        named = {word for word in quoted if _is_path_like(word)}
        is_bare = name == line and not line.endswith(".") and (" " not in line or EXTENSION.search(line))
        return named.pop() if len(named) == 1 else name if is_bare else None
    named = {word for word in words | quoted if exists(word)}
    if len(named) > 1:
        advice = "Put the one path that is meant on a line of its own above `<<<<<<< SEARCH`."
        raise malformed(f"The line above a block names several files: {line[:200]!r}.", advice)
    return named.pop() if named else name if _is_path_like(name) else None


def _is_path_like(name: str) -> bool:
    """One word with a dot or a slash in it, or several with a slash and an extension."""
    if " " not in name:
        return ("." in name or "/" in name) and not name.endswith(".")
    return "/" in name and EXTENSION.search(name) is not None and not set(name) & set(":,`")
