"""Finding a repository's interpreter and test command."""

import contextlib
import os
import shutil
import sys
from pathlib import Path

from patchdiff import home
from patchdiff.errors import Refusal
from patchdiff.git import git_records, untracked_files
from review.verify.interpreter import describe

OWN_ENVIRONMENTS = (".venv", "venv", "env", ".env")
PYTEST_COMMAND = "python -m pytest {tests} --junitxml={junit}"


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


def detect_test_command(root: Path) -> str:
    """Any Python project gets pytest, so that its first test is run when a change brings one."""
    paths = [*git_records(root, "ls-files", "-z"), *untracked_files(root, home.home())]
    return PYTEST_COMMAND if any(path.endswith(".py") for path in paths) else ""
