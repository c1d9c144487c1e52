"""A project's Python: what it is, and which folders it needs in order to run."""

import ast
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlparse

from patchdiff import home
from patchdiff.errors import Refusal

# Runs under the project's interpreter, which may be old, before each verification. It imports nothing of the project,
# and little else, since loading modules is most of its time.
DESCRIBE = """
import importlib.util, os, site, sys
paths = [path for path in sys.path if path and os.path.exists(path)]
print()
print(ascii({
    "executable": sys.executable, "version": sys.version, "prefixes": [sys.prefix, sys.base_prefix],
    "paths": paths, "user_base": site.USER_BASE if site.USER_SITE in paths else "",
    "base_executable": sys.executable, "has_pytest": importlib.util.find_spec("pytest") is not None,
}))
"""
GARBLED = (AttributeError, LookupError, SyntaxError, TypeError, ValueError)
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
        told = ast.literal_eval(done.stdout.splitlines()[-1].decode())
        return Interpreter(**told, editable=_editable(told["paths"]))
    except (OSError, subprocess.SubprocessError, *GARBLED) as error:
        why = error.strerror if isinstance(error, OSError) else "it does not behave like Python 3"
        advice = "Give the path of the project's interpreter, such as .venv/bin/python."
        raise Refusal("python_unusable", f"The interpreter {python} cannot be run: {why}.", advice) from None


def _editable(paths: list[str]) -> list[str]:
    """The folders from which packages were installed as editable."""
    records = (file for path in paths for file in Path(path).glob("*.dist-info/direct_url.json"))
    origins = (json.loads(file.read_bytes()) for file in records)
    return [unquote(urlparse(one["url"]).path) for one in origins if one.get("dir_info", {}).get("editable")]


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
