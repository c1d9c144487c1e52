"""The syntax errors that an edit adds to a file."""

import ast
import re
import warnings
from collections import Counter

from rapidfuzz.distance import Postfix, Prefix
from tree_sitter import Node

from patchdiff.syntax.data_errors import DATA_ERRORS, SyntaxFault
from patchdiff.syntax.grammars import ParseTimeout, format_of, language_of, parse

__all__ = ["ParseTimeout", "SyntaxFault", "added_errors", "errors_in", "plainly_sound"]

# What Pythons after ours have added: type parameters, freer f-strings, t-strings, bare exception lists, lazy imports.
NEWER_PYTHON = re.compile(
    r"""\btype\s+\w+\s*[\[=]|\b(?:def|class)\s+\w+\s*\[|\b(?i:r?[ft]r?)["']|\bexcept\b.*,|^\s*lazy\s|[\[{(]\s*\*.*\bfor\b"""
)
TOP_LEVEL = ("def ", "async def ", "class ")
DEFINITION = re.compile(r"([ \t]*)(?:async def|def|class) ")


def added_errors(path: str, before: str, after: str) -> list[SyntaxFault]:
    """Errors in `after` beyond those of `before`. Old errors are recognised by their line's text, as lines move."""
    new = errors_in(path, after)
    if not new:
        return []
    old = errors_in(path, before) if before else []
    if len(new) <= len(old):
        return []
    old_lines, new_lines = before.split("\n"), after.split("\n")
    known = Counter(_text_at(old_lines, fault) for fault in old)
    added = []
    for fault in new:
        known[_text_at(new_lines, fault)] -= 1
        if known[_text_at(new_lines, fault)] < 0:
            added.append(fault)
    return added


def _text_at(lines: list[str], fault: SyntaxFault) -> str:
    return lines[min(fault.line, len(lines)) - 1].strip()


def errors_in(path: str, text: str) -> list[SyntaxFault]:
    if check := DATA_ERRORS.get(format_of(path) or ""):
        return check(path, text)
    language = language_of(path)
    if language is None:
        return []
    python_error = _python_error(text) if language == "python" else None
    if language == "python" and python_error is None:
        return []
    tree = parse(language, text.encode(errors="replace"))
    if tree is None:
        raise ParseTimeout
    faults = _faults(tree.root_node)
    # Our own Python rejects syntax newer than itself, so there it counts only if the grammar objects too.
    # Where both object, Python's line and words are the better ones.
    if python_error and (faults or not _may_be_newer(python_error, text)):
        return [SyntaxFault(python_error.lineno or 1, python_error.msg), *faults[1:]]
    return faults


def _may_be_newer(error: SyntaxError, text: str) -> bool:
    if isinstance(error, IndentationError):
        return False
    lines = text.split("\n")[(error.lineno or 1) - 1 : error.end_lineno or error.lineno]
    return not error.lineno or "f-string" in error.msg or any(map(NEWER_PYTHON.search, lines))


def plainly_sound(path: str, before: str, after: str) -> bool:
    """A quick proof that an edit inside one Python definition adds no error: it parses alone, before and after."""
    if language_of(path) != "python":
        return False
    old, new = before.split("\n"), after.split("\n")
    same_start = Prefix.similarity(old, new)
    same_end = Postfix.similarity(old[same_start:], new[same_start:])
    changed = [*old[same_start : len(old) - same_end], *new[same_start : len(new) - same_end]]
    # The definition could be an example inside a string, which such quotes would end.
    if any('"""' in line or "'''" in line for line in changed):
        return False
    depth = min((_depth(line) for line in changed if line.strip()), default=0)
    for first in range(same_start - 1, -1, -1):
        if (header := DEFINITION.match(new[first])) and len(header[1]) < depth:
            break
    else:
        return _sound_at_top(old, new, same_start, same_end)
    rest = new[len(new) - same_end :]
    # Outdented comments and closing brackets do not end a definition.
    ends = (
        index for index, line in enumerate(rest) if line.lstrip()[:1] not in "#)]}" and _depth(line) <= len(header[1])
    )
    beyond = len(rest) - next(ends, len(rest))
    opener = "if 1:\n" if header[1] else ""
    pieces = (lines[first : len(lines) - beyond] for lines in (new, old))
    return all(_python_error(opener + "\n".join(piece)) is None for piece in pieces)


def _sound_at_top(old: list[str], new: list[str], same_start: int, same_end: int) -> bool:
    """The same proof for module-level code, on the lines between the top-level definitions around the edit."""
    first = next((index for index in range(same_start - 1, -1, -1) if new[index].startswith(TOP_LEVEL)), 0)
    beyond = next((left for left in range(same_end, 0, -1) if new[-left].startswith(("@", *TOP_LEVEL))), 0)
    pieces = (lines[first : len(lines) - beyond] for lines in (new, old))
    return bool(first or beyond) and all(_python_error("\n".join(piece)) is None for piece in pieces)


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _python_error(text: str) -> SyntaxError | None:
    with warnings.catch_warnings(action="ignore"):
        try:
            ast.parse(text)
        except SyntaxError as error:
            return error
        except (ValueError, RecursionError, MemoryError) as error:
            return SyntaxError(str(error))
    return None


def _faults(root: Node) -> list[SyntaxFault]:
    faults = []
    pending = [root] if root.has_error else []
    while pending:
        node = pending.pop()
        broken = [child for child in node.children if child.has_error]
        if node.is_missing:
            faults.append(SyntaxFault(node.start_point.row + 1, f"missing {node.type}"))
        elif node.is_error or not broken:
            faults.append(SyntaxFault(node.start_point.row + 1, "the parser cannot read this"))
        else:
            pending += reversed(broken)
    return faults
