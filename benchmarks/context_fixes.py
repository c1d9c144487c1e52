"""Real fixes, chosen by rule: small patch releases, each with its changelog entries and the functions that it changed.

A release X.Y.Z, with Z above 0, is a candidate if its changelog has one to three entries. Of each package's newest
candidates, those count that changed one to eight of the functions that X.Y.(Z-1) had. So no entry is tied to a
function by judgement. Python's own parser finds the functions, and not our index.
"""

import ast
import re
import subprocess
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import pypi_source

MAX_ENTRIES, MAX_FUNCTIONS, CANDIDATES = 3, 8, 14
HEADING = re.compile(r"(?:#+ )?(?:\w+ )?v?(\d+\.\d+(?:\.\d+)?[\w.]*)(?: ?[(\N{EM DASH}-].*| release notes)?")
UNDERLINE = re.compile(r"([=\-~^*+])\1{2,}")


class Package(NamedTuple):
    name: str
    # The release whose changelog is read, and where it is in the source distribution.
    newest: str
    changelog: str
    # Each folder of that name, at the top or in `src`, holds the code.
    code: str


TUNED = [
    Package("marshmallow", "3.26.1", "CHANGELOG.rst", "marshmallow"),
    Package("werkzeug", "3.1.3", "CHANGES.rst", "werkzeug"),
    Package("starlette", "0.46.2", "docs/release-notes.md", "starlette"),
    Package("pytest", "8.3.5", "doc/en/changelog.rst", "_pytest"),
]
# Chosen before any pack was built. Only their totals are ever printed.
HELD_OUT = [
    Package("coverage", "7.8.2", "CHANGES.rst", "coverage"),
    Package("sphinx", "8.2.3", "doc/changes/[5-8].*.rst", "sphinx"),
    Package("urllib3", "2.4.0", "CHANGES.rst", "urllib3"),
    Package("jsonschema", "4.23.0", "CHANGELOG.rst", "jsonschema"),
]


class Function(NamedTuple):
    path: str
    name: str
    # In the release before the fix, from `def` on.
    start_line: int
    end_line: int


class Fix(NamedTuple):
    package: str
    version: str
    description: str
    before: Path
    changed: list[Function]


def fixes_of(package: Package) -> Iterator[Fix]:
    files = sorted(pypi_source(package.name, package.newest).glob(package.changelog))
    releases = {version: entries for file in files for version, entries in _releases(file.read_text()).items()}
    small = [version for version, entries in releases.items() if version[2] and 1 <= len(entries) <= MAX_ENTRIES]
    for major, minor, patch in sorted(small, reverse=True)[:CANDIDATES]:
        version = f"{major}.{minor}.{patch}"
        try:
            before, after = (pypi_source(package.name, f"{major}.{minor}.{one}") for one in (patch - 1, patch))
        except subprocess.CalledProcessError:
            print(f"{package.name} {version} is left out: pip cannot fetch it or the release before.", file=sys.stderr)
            continue
        if 1 <= len(changed := list(_changed(before, after, package.code))) <= MAX_FUNCTIONS:
            yield Fix(package.name, version, "\n".join(releases[major, minor, patch]), before, changed)


def _releases(changelog: str) -> dict[tuple[int, ...], list[str]]:
    """An entry is an item of a list, or a section on one vulnerability."""
    releases: dict[tuple[int, ...], list[str]] = {}
    entries: list[str] = []
    lines, is_open, is_section = changelog.splitlines(), False, False
    for line, below in zip(lines, [*lines[1:], ""], strict=True):
        is_heading = line.startswith("#") or bool(line.strip() and UNDERLINE.fullmatch(below.strip()))
        if is_heading:
            is_open = is_section = line.startswith("CVE-")
            entries += [line] if is_section else []
            if found := HEADING.fullmatch(line.strip()):
                entries = []
                if re.fullmatch(r"\d+\.\d+\.\d+", found[1]):
                    releases[tuple(map(int, found[1].split(".")))] = entries
        elif re.match(r" ?[-*] ", line) and not is_section:
            entries.append(line.strip()[2:].strip())
            is_open = True
        elif is_open and line.strip() and not UNDERLINE.fullmatch(line.strip()):
            is_open = line.startswith(" ") or is_section
            entries[-1] += f" {line.strip()}" if is_open else ""
    return releases


def _changed(before: Path, after: Path, code: str) -> Iterator[Function]:
    for old in sorted([*before.glob(f"{code}/**/*.py"), *before.glob(f"src/{code}/**/*.py")]):
        path = old.relative_to(before)
        new = after / path
        if "tests" not in path.parts and new.exists() and new.read_bytes() != old.read_bytes():
            kept = {(name, _shape(node)) for name, node in _functions(_parsed(new))}
            for name, node in _functions(_parsed(old)):
                if (name, _shape(node)) not in kept:
                    yield Function(path.as_posix(), name, node.lineno, node.end_lineno or node.lineno)


def _parsed(file: Path) -> ast.AST:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(file.read_bytes())


def _functions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, ast.FunctionDef | ast.AsyncFunctionDef]]:
    """A nested function is part of the one around it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
            yield prefix + child.name, child
        else:
            yield from _functions(child, f"{prefix}{child.name}." if isinstance(child, ast.ClassDef) else prefix)


def _shape(function: ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    """Comments, layout and the docstring are no change."""
    body = function.body[1:] if ast.get_docstring(function) is not None else function.body
    return "".join(map(ast.dump, [function.args, *function.decorator_list, *body]))
