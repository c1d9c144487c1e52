"""The type checkers and linters that a repository can configure: how each is found, run and read."""

import json
import posixpath
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from review.checks.manifests import GO, NODE, PYTHON
from review.verify.sources import text_at


class Diagnostic(NamedTuple):
    path: str
    line: int
    rule: str
    message: str
    is_error: bool


def _by_pattern(pattern: str, output: str) -> list[Diagnostic]:
    matches = (re.match(pattern, line[:2000]) for line in output.splitlines())
    return [
        Diagnostic(m["path"], int(m["line"]), m.get("rule") or "", m["message"].strip(), m.get("level") != "warning")
        for m in (found.groupdict() for found in matches if found)
    ]


def _eslint(output: str) -> list[Diagnostic]:
    try:
        files = next(json.loads(line) for line in output.splitlines() if line.startswith("[{"))
        return [
            Diagnostic(
                str(file["filePath"]),
                int(said["line"]),
                str(said["ruleId"]),
                str(said["message"]),
                said["severity"] == 2,
            )
            for file in files
            for said in file["messages"]
            if "line" in said
        ]
    except (StopIteration, ValueError, LookupError, TypeError):
        return []


class Linter(NamedTuple):
    name: str
    ecosystem: str
    suffixes: tuple[str, ...]
    # Each file that can configure it, with what that must hold.
    configuration: dict[str, str]
    # With {files} alone, it looks at the touched files; a type checker looks at all, to find broken callers.
    command: str
    read: Callable[[str], list[Diagnostic]]
    code: str = "lint_error"
    # Whether it follows imports into the dependencies.
    needs_dependencies: bool = True

    @property
    def program(self) -> str:
        return self.name.split()[0]

    def is_configured(self, snapshot: str, folder: str) -> bool:
        texts = ((text_at(snapshot, posixpath.join(folder, name)), holds) for name, holds in self.configuration.items())
        return any(text and re.search(holds, text, re.MULTILINE) for text, holds in texts)


PY, TS = (".py", ".pyi"), (".ts", ".tsx", ".mts", ".cts")
SCRIPTS = (*TS, ".js", ".jsx", ".mjs", ".cjs")
PLACE = r"(?P<path>[^:]+):(?P<line>\d{1,9})"
AS_PYLINT = partial(_by_pattern, PLACE + r": \[(?P<rule>[^\]]+)\] (?P<message>.*)")
MYPY = "mypy --no-pretty --no-color-output --show-error-codes --cache-dir=/dev/null"
ESLINT_FILES = [f"eslint.config.{end}" for end in ("js", "mjs", "cjs", "ts", "mts")]
ESLINT_FILES += [f".eslintrc{end}" for end in ("", ".js", ".cjs", ".json", ".yml", ".yaml")]

LINTERS = (
    Linter(
        "ruff",
        PYTHON,
        PY,
        {"ruff.toml": "", ".ruff.toml": "", "pyproject.toml": r"^\[tool\.ruff\b"},
        "ruff check --no-fix --no-cache --force-exclude --output-format=pylint {files}",
        AS_PYLINT,
        needs_dependencies=False,
    ),
    Linter(
        "flake8",
        PYTHON,
        (".py",),
        dict.fromkeys((".flake8", "setup.cfg", "tox.ini"), r"^\[flake8\]"),
        "flake8 --format=pylint {files}",
        AS_PYLINT,
        needs_dependencies=False,
    ),
    Linter(
        "eslint",
        NODE,
        SCRIPTS,
        dict.fromkeys(ESLINT_FILES, "") | {"package.json": '"eslintConfig"'},
        "eslint --format=json {files}",
        _eslint,
    ),
    Linter(
        "mypy",
        PYTHON,
        PY,
        dict.fromkeys(("mypy.ini", ".mypy.ini", "setup.cfg"), r"^\[mypy\]") | {"pyproject.toml": r"^\[+tool\.mypy\b"},
        # It exits with 2 when its configuration names no files, and when a folder cannot be checked as a whole.
        f'for what in "" .; do {MYPY} $what; code=$?; [ $code = 2 ] || exit $code; done; {MYPY} {{files}}',
        partial(_by_pattern, PLACE + r"[:\d]*: error: (?P<message>.*?)(?:  \[(?P<rule>[\w-]+)\])?$"),
        "type_error",
    ),
    Linter(
        "pyright",
        PYTHON,
        PY,
        {"pyrightconfig.json": "", "pyproject.toml": r"^\[tool\.pyright\b"},
        "PYRIGHT_PYTHON_IGNORE_WARNINGS=1 pyright",
        partial(
            _by_pattern, rf"\s*{PLACE}:\d+ - (?P<level>error|warning): (?P<message>.*?)(?: \((?P<rule>report\w+)\))?$"
        ),
        "type_error",
    ),
    Linter(
        "tsc",
        NODE,
        SCRIPTS,
        {"tsconfig.json": ""},
        """tsc $(grep -q '"references"' tsconfig.json && echo --build || echo --noEmit) --pretty false""",
        partial(_by_pattern, r"(?P<path>.+?)\((?P<line>\d{1,9}),\d+\): error (?P<rule>TS\d+): (?P<message>.*)"),
        "type_error",
    ),
    Linter(
        "go vet",
        GO,
        (".go",),
        {"go.mod": ""},
        "go vet ./...",
        partial(_by_pattern, rf"(?:vet: )?{PLACE}[:\d]*: (?P<message>.*)"),
    ),
)
