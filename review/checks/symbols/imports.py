"""Imports whose module is not there."""

import posixpath
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from index.languages.facts import Facts, Import
from index.languages.provenance import provenance
from index.resolve.python.modules import module_name
from review.checks.nodes import SCRIPTS
from review.checks.symbols.altered import altered, files_in, is_legible
from review.checks.symbols.sites import RESOLVED, former_path, must_be_sound, present_path, version_of
from review.checks.symbols.surroundings import expects_failure, is_guarded, is_silenced
from review.checks.view import ChangeView, shared

IMPORT_ERRORS = "ImportError|ModuleNotFoundError"
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "Cargo.toml", "meson.build", "CMakeLists.txt")
_MANIFEST = re.compile(r"(^|/)(pyproject\.toml|setup\.(py|cfg)|requirements[^/]*\.(txt|in)|package\.json|go\.mod)$")
_SCRIPT_SETTINGS = re.compile(r"(^|/)[tj]sconfig[^/]*\.json$")
_NEVER_IMPORTED = (".py", ".go", ".md", ".rst", ".txt")
_BUILT = re.compile(r"(^|/)(dist|build|node_modules)(/|$)|\.node$")


class BrokenImport(NamedTuple):
    path: str
    entry: Import
    # The file that it named in the base, or "".
    former: str


@shared
def broken_imports(change: ChangeView) -> list[BrokenImport]:
    """Those that the change adds or breaks."""
    found: list[BrokenImport] = []
    for path in change.in_time(sorted(_importers(change))):
        facts = change.after.facts(path)
        if facts and facts.language in RESOLVED and must_be_sound(path, facts):
            found += _broken_in(change, path, facts)
    return found


def _importers(change: ChangeView) -> set[str]:
    paths = {file.path for file in change.files if is_legible(file)}
    left = [file.old.path for file in change.files if file.status in ("deleted", "renamed")]
    names = {name for name, _ in altered(change).names} if left else ()
    paths |= {path for name in names for path in change.after.mentioning(name)}
    if any(not path.endswith(_NEVER_IMPORTED) for path in left) or any(map(_SCRIPT_SETTINGS.search, change.by_path)):
        paths |= set(files_in(change.after, *SCRIPTS))
    for file in change.files:
        if file.path.endswith("go.mod") and any(line.startswith("module") for line in file.removed.values()):
            paths |= set(files_in(change.after, "go"))
    return paths


@shared
def _is_rearranged(change: ChangeView) -> bool:
    """Whether an import that stays as it was can lead elsewhere now."""
    return any(
        file.status in ("deleted", "renamed") or _SCRIPT_SETTINGS.search(file.path) or _MANIFEST.search(file.path)
        for file in change.files
    )


def _broken_in(change: ChangeView, path: str, facts: Facts) -> Iterator[BrokenImport]:
    old_path = former_path(change, path)
    old = change.before.facts(old_path)
    numbers = {entry.module: number for number, entry in enumerate(old.imports if old else ())}
    is_rearranged = _is_rearranged(change)
    for number, entry in enumerate(facts.imports):
        if entry.module in numbers and not is_rearranged:
            continue
        now = change.after.resolver.imported(path, number).kind
        if now not in ("unresolved", "external") or entry.optional:
            continue
        was = change.before.resolver.imported(old_path, numbers[entry.module]) if entry.module in numbers else None
        former = was.paths[0] if was and was.kind == "static" and was.paths else ""
        if now == "external":
            # A top-level module that is gone looks like any package that may be installed.
            is_broken = bool(former) and not _is_dependency(change, entry)
        elif was and was.kind == "unresolved":
            is_broken = False
        else:
            is_broken = bool(former) or not is_built(change, path, entry.module)
        if is_broken and not expects_import_error(change, path, entry):
            yield BrokenImport(path, entry, former)


def expects_import_error(change: ChangeView, path: str, entry: Import) -> bool:
    version = version_of(change, change.after, path)
    line = "".join(version.lines[entry.line - 1 : entry.line])
    place = version, entry.line, len(line) - len(line.lstrip())
    is_excused = version.language in SCRIPTS and is_silenced(version, entry.line)
    return entry.optional or is_excused or expects_failure(*place, IMPORT_ERRORS) or is_guarded(*place, IMPORT_ERRORS)


def _is_dependency(change: ChangeView, entry: Import) -> bool:
    """Whether a package of that name takes the place of the repository's own copy."""
    top = entry.module.partition(".")[0] if "/" not in entry.module else entry.module
    if top in sys.stdlib_module_names:
        return True
    declared = " ".join(text for file in change.files if _MANIFEST.search(file.path) for text in file.added.values())
    words = set(re.findall(r"[@\w./]+", declared.lower().replace("-", "_")))
    wanted = top.lower().replace("-", "_")
    return any(wanted == word or wanted.startswith(f"{word}/") for word in words)


def is_built(change: ChangeView, path: str, module: str) -> bool:
    """Whether a build may make the module, so that no snapshot holds it."""
    if path.endswith((".py", ".pyi")):
        name = module.rpartition(".")[2]
        dots = len(module) - len(module.lstrip("."))
        relative = "../" * (dots - 1) + module.lstrip(".").replace(".", "/")
        stems = [posixpath.join(posixpath.dirname(path), relative)] if dots else [relative, f"src/{relative}"]
        files = [f"{stem}.py" for stem in stems]
        named = re.compile(rf"""[./"'(]{re.escape(name)}(\.py|["' ])""")
        if any(named.search(text) for build in _BUILD_FILES for text in _texts_above(change, path, build).values()):
            return True
    else:
        stem = posixpath.join(posixpath.dirname(path), module) if module.startswith(".") else module
        files = [stem, f"{stem}.ts", f"{stem}/index.ts"]
    files = [posixpath.normpath(file) for file in files]
    if any(provenance(file) == "generated" or _BUILT.search(file) or file.startswith("../") for file in files):
        return True
    for folder, text in _texts_above(change, path, ".gitignore").items():
        within = [file.removeprefix(folder) for file in files if file.startswith(folder)]
        if any(map(GitIgnoreSpec.from_lines(text.splitlines()).match_file, within)):
            return True
    return _was_missing(change, module)


def _texts_above(change: ChangeView, path: str, name: str) -> dict[str, str]:
    """By folder, with its final slash."""
    folders = ["", *(path[: slash.end()] for slash in re.finditer("/", path))]
    return {at: change.after.text(at + name) or "" for at in folders if at + name in change.after.paths()}


def _was_missing(change: ChangeView, module: str) -> bool:
    """Whether the base imports it without having it: in a touched file, or in one that takes the same names."""
    last = re.split("[./]", module)[-1] if "/" not in module else module_name(module)
    entries = (entry for file in change.files if file.new.facts for entry in file.new.facts.imports)
    names = {last, *(entry.name or entry.alias for entry in entries if entry.module == module)}
    for path in {*change.by_old_path, *(path for name in names for path in change.before.mentioning(name))}:
        facts = change.before.facts(path)
        for number, entry in enumerate(facts.imports if facts else ()):
            is_same = entry.module.lstrip("./") == module.lstrip("./") or entry.module.endswith(
                (f".{last}", f"/{last}")
            )
            if is_same and change.before.resolver.imported(path, number).kind == "unresolved":
                return True
    return False


def fate_of(change: ChangeView, former: str) -> str:
    """Completes a sentence about an import."""
    if not former:
        return "which the repository does not have"
    if (now := present_path(change, former)) != former:
        return f"but {former} is now {now}"
    return f"which no longer leads to {former}" if former in change.after.paths() else f"but {former} is deleted"
