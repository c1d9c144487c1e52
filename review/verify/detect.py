"""Finding a repository's interpreter, suites and formatters."""

import contextlib
import json
import os
import posixpath
import re
import shutil
import sys
from pathlib import Path
from typing import Any

from index.resolve.paths import enclosing_folders
from patchdiff import home
from patchdiff.errors import Refusal
from patchdiff.git import git_records, untracked_files
from review.verify.formatters import SCRIPTS, detect_formatters
from review.verify.interpreter import describe
from review.verify.runners import runner_for

OWN_ENVIRONMENTS = (".venv", "venv", "env", ".env")
PYTEST_COMMAND = "python -m pytest {tests} --junitxml={junit}"
ASIDE = re.compile(r"(^|/)(node_modules|vendor|testdata|fixtures|__fixtures__|examples?|templates?|docs?)/")
PYTHON_TEST = re.compile(r"(^|/)(test[^/]*|[^/]*_test|conftest)\.py$")
SCRIPT_PATTERNS = [*SCRIPTS, "package.json"]


def resolve_python(python: str) -> str:
    """The interpreter's own path, past PATH and past shims such as pyenv's, which cannot run in the sandbox."""
    path = Path(shutil.which(python) or python).expanduser().absolute()
    return describe(str(path)).executable


def detect_python(root: Path) -> str:
    """The project's own environment, even without pytest; else the first other interpreter that has it."""
    for name in OWN_ENVIRONMENTS:
        if os.path.lexists(own := root / name / "bin" / "python"):
            return str(own)
    active = [f"{prefix}/bin/python" for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (prefix := os.environ.get(name))]
    for python in [*active, shutil.which("python3")]:
        with contextlib.suppress(Refusal):
            if python and ((interpreter := describe(python)).has_pytest or python in active[:1]):
                return interpreter.executable
    return sys.executable


def detect_tests(root: Path, python: str = "") -> dict[str, Any]:
    """The policy's `test_command`, `suites` and `formatters`. A lone suite at the root is the test command."""
    paths = {*git_records(root, "ls-files", "-z"), *untracked_files(root, home.home())}
    paths = {path for path in paths if not ASIDE.search(path)}
    others = [*_node_suites(root, paths), *_go_suites(paths)]
    suites = [*_python_suites(root, paths, python, is_alone=not others), *others]
    main = suites.pop(0)["command"] if suites and not suites[0]["folder"] else ""
    formatters = detect_formatters(paths, lambda path: _text(root / path))
    return {"test_command": main, "suites": suites, "formatters": formatters}


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def _folders_with(paths: set[str], *names: str) -> list[str]:
    return sorted({folder for folder, name in map(posixpath.split, paths) if name in names})


def _suite(tool: str, folder: str, command: str, patterns: list[str]) -> dict[str, Any]:
    # Code elsewhere in the same language may be what this suite imports.
    paths = [f"/{folder}/", *patterns] if folder else []
    return {"name": f"{folder} ({tool})" if folder else tool, "folder": folder, "command": command, "paths": paths}


def _python_suites(root: Path, paths: set[str], chosen: str, *, is_alone: bool) -> list[dict[str, Any]]:
    """A project with nothing but Python gets a suite even without tests, so that its first one is run."""
    tests = [path for path in paths if PYTHON_TEST.search(path)]
    if not tests and not (is_alone and any(path.endswith(".py") for path in paths)):
        return []
    projects = _folders_with(paths, "manage.py", "pyproject.toml", "setup.py", "pytest.ini")
    homes = {
        next((folder for folder in reversed([*enclosing_folders(test)]) if folder in projects), "") for test in tests
    }
    suites = []
    for folder in [""] if "" in homes or not homes else sorted(homes):
        python = next(filter(os.path.lexists, (root / folder / name / "bin/python" for name in OWN_ENVIRONMENTS)), None)
        own = [test for test in tests if folder in enclosing_folders(test)]
        runs_with = str(python if python and (folder or not chosen) else chosen)
        suite = _suite("python", folder, _python_command(root, folder, own, runs_with), ["*.py"])
        suites.append(suite | ({"python": str(python)} if python and folder else {}))
    return suites


def _python_command(root: Path, folder: str, tests: list[str], python: str) -> str:
    here = root / folder
    settings = "".join(_text(here / name) for name in ("pyproject.toml", "setup.cfg", "tox.ini"))
    is_configured = re.search(r"^\[(tool[.:])?pytest", settings, re.MULTILINE) or (here / "pytest.ini").exists()
    if is_configured or any(test.endswith("conftest.py") for test in tests):
        return PYTEST_COMMAND
    if "django" in _text(here / "manage.py").lower():
        return "python manage.py test --noinput {tests}"
    if "django" in _text(here / "tests/runtests.py").lower():
        return "python tests/runtests.py {tests}"
    with contextlib.suppress(Refusal):
        uses_unittest = any("unittest" in _text(root / test) for test in sorted(tests)[:50])
        if uses_unittest and python and not describe(python).has_pytest:
            start = next((name for name in ("tests", "test") if (here / name).is_dir()), "")
            is_found = not start or (here / start / "__init__.py").exists()
            return "python -m unittest {tests}" if is_found else f"python -m unittest discover -s {start}"
    return PYTEST_COMMAND


def _node_suites(root: Path, paths: set[str]) -> list[dict[str, Any]]:
    suites: list[dict[str, Any]] = []
    for folder in _folders_with(paths, "package.json"):
        if any(suite["folder"] in enclosing_folders(folder) for suite in suites):
            continue
        package: dict[str, Any] = {}
        with contextlib.suppress(ValueError, TypeError):
            package = dict(json.loads(_text(root / folder / "package.json")))
        scripts = package["scripts"] if isinstance(package.get("scripts"), dict) else {}
        script = str(scripts.get("test", ""))
        # Such as `test:unit`. One may hold only part of the suite, so it names the tool and is not the command.
        named = {runner_for(str(text)).name for name, text in scripts.items() if name.startswith("test:")}
        has_members = "workspaces" in package or (root / folder / "pnpm-workspace.yaml").exists()
        for tool, command in (("vitest", "vitest run"), ("jest", "jest")):
            is_configured = tool in package or any((root / folder).glob(f"{tool}.*.*"))
            is_listed = tool in str([package.get("devDependencies"), package.get("dependencies")]).split("'")
            if runner_for(script).name == tool:
                command = re.sub(r" --(watch|ui)\S*", "", script).replace("vitest watch", "vitest run")
            elif not (is_configured or tool in script or ((is_listed or tool in named) and not has_members)):
                continue
            suites.append(_suite(tool, folder, command, SCRIPT_PATTERNS))
            break
        else:
            is_installed = (root / folder / "node_modules").is_dir() or script.startswith("node ")
            if script and "no test specified" not in script and is_installed and not has_members:
                suites.append(_suite("npm", folder, "npm test", SCRIPT_PATTERNS))
    return suites


def _go_suites(paths: set[str]) -> list[dict[str, Any]]:
    return [_suite("go", folder, "go test ./...", ["*.go", "go.mod"]) for folder in _folders_with(paths, "go.mod")]
