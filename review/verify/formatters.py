"""Finding the formatters that a repository configures, as the policy's `formatters`."""

import re
from collections.abc import Callable, Collection
from typing import Any

SCRIPTS = ["*.[jt]s", "*.[jt]sx", "*.[cm][jt]s"]
PRETTIER_FILE = re.compile(r"\.prettierrc(\.\w+)?|prettier\.config\.\w+")


def detect_formatters(paths: Collection[str], text_of: Callable[[str], str]) -> list[dict[str, Any]]:
    """Only those that the root names as such: many projects lint with ruff and format with nothing."""
    project, hooks = text_of("pyproject.toml"), text_of(".pre-commit-config.yaml")
    ruff = text_of("ruff.toml") + text_of(".ruff.toml")
    found: list[tuple[list[str], str]] = []
    if re.search(
        r"^\[tool\.ruff\.format\]|^\[format\]|id: *ruff-format\b", f"{project}\n{ruff}\n{hooks}", re.MULTILINE
    ):
        found.append((["*.py", "*.pyi"], "ruff format --force-exclude {files}"))
    elif re.search(r"^\[tool\.black\]|id: *black\b", f"{project}\n{hooks}", re.MULTILINE):
        found.append((["*.py", "*.pyi"], "black --quiet {files}"))
    if any(map(PRETTIER_FILE.fullmatch, paths)) or re.search(r'"prettier" *:', text_of("package.json")):
        found.append(([*SCRIPTS, "*.css", "*.scss", "*.vue"], "prettier --write --ignore-unknown {files}"))
    elif "biome.json" in paths or "biome.jsonc" in paths:
        found.append((SCRIPTS, "biome format --write --no-errors-on-unmatched {files}"))
    if any(path.rpartition("/")[2] == "go.mod" for path in paths):
        found.append((["*.go", "!**/vendor/**", "!**/testdata/**"], "gofmt -w {files}"))
    return [{"paths": patterns, "command": command} for patterns, command in found]
