"""Making sure that commands import the snapshot's code, and not the checkout or an installed copy of it."""

import json
import posixpath
import shlex
from collections.abc import Collection
from pathlib import Path

from patchdiff.canonical import digest_of
from patchdiff.ledger.snapshots import manifest
from review.verify.interpreter import Interpreter, source_folders
from review.verify.sandbox.workspace import CannotRun, Workspace
from review.verify.toolchain import Toolchain, merged

# Finds where each name would be imported from, without importing it.
LOCATE = """
import importlib.util, json, os, sys
found = {}
for name in sys.argv[2:]:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        continue
    if spec:
        place = spec.origin if spec.has_location else next(iter(spec.submodule_search_locations or ()), "")
        found[name] = place and os.path.realpath(place)
with open(sys.argv[1], "w") as file:
    json.dump(found, file)
"""
SOURCE_FOLDER_NAMES = ("src", "lib", "python")
MAX_ANSWERS = 100

# Asking costs a start of the sandbox.
_answers: dict[str, dict[str, str]] = {}


def importable_names(paths: Collection[str], source_roots: Collection[str]) -> dict[str, str]:
    """The snapshot's top-level packages and modules, each with the folder that holds it."""
    packages = {posixpath.dirname(path) for path in paths if path.endswith("/__init__.py")}
    names: dict[str, str] = {}
    for path in sorted(packages, key=lambda package: package.count("/")):
        folder, name = posixpath.split(path)
        if folder not in packages:
            names.setdefault(name, folder)
    for path in paths:
        for folder in source_roots if path.endswith(".py") else ():
            if path.startswith(prefix := "" if folder == "." else f"{folder}/"):
                names.setdefault(path[len(prefix) :].partition("/")[0].removesuffix(".py"), folder)
    return {name: folder for name, folder in names.items() if name.isidentifier()}


def variables_for(toolchain: Toolchain, workspace: Workspace, snapshot: str) -> dict[str, str]:
    """For a command of the policy's, which runs at the root and may start Python."""
    given, variables = toolchain.surroundings, dict[str, str]()
    if toolchain.interpreter and (sources := [path for path in manifest(snapshot) if path.endswith(".py")]):
        variables = import_path(workspace, toolchain.interpreter, given.root, sources, "", toolchain.environment)
    return merged(given.variables, variables)


def import_path(
    workspace: Workspace, interpreter: Interpreter, root: Path, paths: Collection[str], cwd: str, environment: str
) -> dict[str, str]:
    """The variables under which the workspace's own code is the one imported, by a command that runs in `cwd`."""
    editable = source_folders(interpreter, root)
    names = importable_names(paths, [*editable, cwd or ".", posixpath.join(cwd, "src")])
    # Where no name could come from elsewhere, all that asking tells is whether the interpreter starts.
    may_stray = workspace.tree != str(root) or any(map(_is_source_folder, names.values()))
    question = digest_of([environment, [workspace.tree, names] if may_stray else bool(names)])
    if question in _answers:
        return _answers[question]
    # In the sandbox the tree stands at the checkout's own path, so an editable install already points into it.
    folders = [] if workspace.tree == str(root) else editable
    for _ in range(2):
        variables = {"PYTHONPATH": ":".join(f"{workspace.tree}/{folder}" for folder in folders)} if folders else {}
        located = _locate(workspace, interpreter, names, variables, cwd)
        strays = {name: place for name, place in located.items() if _is_stray(place, names[name], workspace, root)}
        if not strays:
            if len(_answers) > MAX_ANSWERS:
                _answers.clear()
            return _answers.setdefault(question, variables)
        folders = list(dict.fromkeys([*folders, *(names[name] for name in strays)]))
    name, place = next(iter(strays.items()))
    raise CannotRun(
        f"Python would import {name} from {place}, and not from the change.",
        "Turn the sandbox on, or install the project with a plain `pip install -e .`.",
    )


def _locate(
    workspace: Workspace, interpreter: Interpreter, names: Collection[str], variables: dict[str, str], cwd: str
) -> dict[str, str]:
    if not names:
        return {}
    command = shlex.join([interpreter.executable, "-c", LOCATE, f"{workspace.out}/imports.json", *names])
    execution = workspace.run(f"cd ./{shlex.quote(cwd)}; {command}", variables)
    try:
        located = json.loads(execution.files["imports.json"])
        return {name: str(located[name]) for name in names if name in located}
    except (KeyError, ValueError, TypeError):
        why = execution.stopped or execution.log.strip()[-300:]
        advice = "Check that the interpreter and its packages can be read by every user, or choose another."
        raise CannotRun(f"The interpreter {interpreter.executable} does not start: {why}", advice) from None


def _is_stray(place: str, folder: str, workspace: Workspace, root: Path) -> bool:
    if "/site-packages/" in place or "/dist-packages/" in place:
        return _is_source_folder(folder)
    return workspace.tree != str(root) and Path(place).is_relative_to(root)


def _is_source_folder(folder: str) -> bool:
    """Elsewhere, a package with the name of an installed one is an example or a fixture, not the project."""
    return posixpath.basename(folder) in SOURCE_FOLDER_NAMES
