"""The syntax errors that an edit adds to a file."""

import ast
import warnings
from collections import Counter
from typing import NamedTuple

from tree_sitter import Node

from patchdiff.syntax.grammars import language_of, parse


class SyntaxFault(NamedTuple):
    line: int
    message: str


class ParseTimeout(Exception):
    pass


def added_errors(path: str, before: str, after: str) -> list[SyntaxFault]:
    """Errors in `after` beyond those of `before`. Old errors are recognised by their line's text, as lines move."""
    language = language_of(path)
    new = _errors(language, after) if language else []
    if not new or not language:
        return []
    old = _errors(language, before)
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


def _errors(language: str, text: str) -> list[SyntaxFault]:
    python_error = _python_error(text) if language == "python" else None
    if language == "python" and python_error is None:
        return []
    tree = parse(language, text.encode())
    if tree is None:
        raise ParseTimeout
    faults = _faults(tree.root_node)
    # Our own Python rejects syntax newer than itself, so alone it is trusted only on indentation,
    # which tree-sitter does not judge. Where both object, Python's line and words are the better ones.
    if python_error and (faults or isinstance(python_error, IndentationError)):
        return [SyntaxFault(python_error.lineno or 1, python_error.msg), *faults[1:]]
    return faults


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
