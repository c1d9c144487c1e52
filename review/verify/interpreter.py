"""A project's Python: what it is, and which folders it needs in order to run."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from patchdiff import home
from patchdiff.errors import Refusal

# Runs under the project's interpreter, which may be old. It imports nothing of the project.
DESCRIBE = """
import glob, importlib.util, json, os, site, sys
from urllib.parse import unquote, urlparse
paths = [path for path in sys.path if path and os.path.exists(path)]
editable = []
for record in (found for path in paths for found in glob.glob(glob.escape(path) + "/*.dist-info/direct_url.json")):
    with open(record) as file:
        origin = json.load(file)
    if origin.get("dir_info", {}).get("editable"):
        editable.append(unquote(urlparse(origin["url"]).path))
print()
print(json.dumps({
    "executable": sys.executable, "version": sys.version, "prefixes": [sys.prefix, sys.base_prefix],
    "paths": paths, "editable": editable, "user_base": site.USER_BASE if site.USER_SITE in paths else "",
    "base_executable": sys.executable, "has_pytest": importlib.util.find_spec("pytest") is not None,
}))
"""
PARTS_OF_PREFIX = ("bin", "lib", "lib64", "include", "pyvenv.cfg")


@dataclass(frozen=True)
class Interpreter:
    executable: str
    version: str
    prefixes: list[str]
    paths: list[str]
    editable: list[str]
    user_base: str
    # The same, unless `executable` is in an environment that we built.
    base_executable: str
    has_pytest: bool


def describe(python: str) -> Interpreter:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    try:
        done = subprocess.run(
            [python, "-B", "-c", DESCRIBE],
            cwd=home.folder("cache", "empty"),
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
            check=True,
        )
        return Interpreter(**json.loads(done.stdout.splitlines()[-1]))
    except (OSError, subprocess.SubprocessError, ValueError, IndexError, TypeError) as error:
        why = error.strerror if isinstance(error, OSError) else "it does not behave like Python 3"
        advice = "Give the path of the project's interpreter, such as .venv/bin/python."
        raise Refusal("python_unusable", f"The interpreter {python} cannot be run: {why}.", advice) from None


def needed_places(interpreter: Interpreter, root: Path) -> list[Path]:
    """The installation and its packages. The repository's own sources come from the snapshot instead."""
    places = []
    for prefix in map(Path, interpreter.prefixes):
        is_shared = _holds_private_files(prefix, root) or prefix == Path.home() / ".local"
        places += [prefix / part for part in PARTS_OF_PREFIX] if is_shared else [prefix]
    for path in map(Path, [*interpreter.paths, *interpreter.editable]):
        if not path.resolve().is_relative_to(root) and not _holds_private_files(path, root):
            places.append(path)
    return [place for place in places if place.exists()]


def _holds_private_files(folder: Path, root: Path) -> bool:
    return any(inside.is_relative_to(folder.resolve()) for inside in (Path.home().resolve(), root))


def links_on_the_way(interpreter: Interpreter) -> dict[Path, Path]:
    """The symlinks that lead from the interpreter's path to the real program, each with that program."""
    step, real = Path(interpreter.executable), Path(interpreter.executable).resolve()
    links = {}
    while step != real and step not in links:
        links[step] = real
        step = Path(os.path.normpath(step.parent / step.readlink())) if step.is_symlink() else real
    return links


def source_folders(interpreter: Interpreter, root: Path) -> list[str]:
    """The folders of the repository that an editable install puts on the import path."""
    prefixes = [Path(prefix).resolve() for prefix in interpreter.prefixes if Path(prefix).resolve() != root]
    return [
        str(path.relative_to(root))
        for path in (Path(path).resolve() for path in interpreter.paths)
        if path.is_relative_to(root)
        and not any(path.is_relative_to(prefix) for prefix in prefixes if prefix.is_relative_to(root))
    ]


def fingerprint(interpreter: Interpreter) -> list[object]:
    """Changes when a package is installed, upgraded or removed."""
    folders = [Path(path) for path in interpreter.paths if path.endswith("-packages")]
    return [interpreter.executable, interpreter.version, [[str(f), f.stat().st_mtime_ns] for f in folders]]
