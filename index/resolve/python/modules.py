"""Which file a dotted module name means, without knowing `sys.path`."""

import posixpath
import re
import sys
import tomllib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from index.languages.provenance import provenance
from index.resolve.model import Reason, Source
from index.resolve.paths import join
from index.resolve.values import UNKNOWN, Is, Value, Values, external, missing, symbol_value, union

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_SOURCE_FOLDERS = ("src", "lib")
_COMPILED = (".pyx", ".c", ".cpp", ".so", ".pyd")
_ROOT_SETTINGS = (
    ("pytest", "ini_options", "pythonpath"),
    ("pytest", "pythonpath"),
    ("setuptools", "packages", "find", "where"),
    ("setuptools", "package-dir", ""),
    ("poetry", "packages", "from"),
    ("maturin", "python-source"),
    ("uv", "build-backend", "module-root"),
)
_INI_ROOTS = re.compile(r"^(?:pythonpath|where|package_dir)[ \t]*=(.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)
_SETUP_ROOT = re.compile(r"""package_dir\s*=\s*\{\s*["']{2}\s*:\s*["']([^"']+)""")


def module_name(path: str) -> str:
    """The last part of its dotted name."""
    stem = posixpath.splitext(path)[0].removesuffix("/__init__")
    return posixpath.basename(stem)


class Modules:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._paths = source.paths()
        self._found: dict[tuple[str, str], Values] = {}
        self._roots: dict[str, list[str]] = {}
        self._configured: dict[str, list[str]] = {}

    def find(self, importer: str, dotted: str) -> Values:
        """Files, folders without `__init__.py`, or else something external or missing."""
        key = (posixpath.dirname(importer), dotted)
        if key not in self._found:
            self._found[key] = self._find(*key)
        return self._found[key]

    def submodule(self, package: Value, name: str) -> Values:
        """Nothing if there is none."""
        if package.kind == Is.PACKAGE:
            return self._module(posixpath.join(package.path, name))
        if package.kind == Is.SYMBOL and posixpath.basename(package.path).startswith("__init__."):
            return self._module(posixpath.join(posixpath.dirname(package.path), name))
        return ()

    def _find(self, folder: str, dotted: str) -> Values:
        relative = dotted.lstrip(".")
        names = relative.split(".") if relative else []
        if relative == dotted:
            found = self._top_level(folder, names.pop(0)) if names else ()
        else:
            for _ in range(len(dotted) - len(relative) - 1):
                if not folder:
                    return missing(Reason.MISSING_MODULE)
                folder = posixpath.dirname(folder)
            found = self._file(posixpath.join(folder, "__init__")) or (Value(Is.PACKAGE, folder),)
        for name in names:
            inner = union(self.submodule(package, name) for package in found)
            if not inner:
                # Other distributions can add to a namespace package, and a folder may only share its name with one.
                ours = relative != dotted or any(package.kind == Is.SYMBOL for package in found)
                return missing(Reason.MISSING_MODULE) if ours else external(dotted)
            found = _files_first(inner)
        return found or external(dotted)

    def _top_level(self, folder: str, name: str) -> Values:
        if name in sys.stdlib_module_names:
            # Only a module at the very top is likely to be meant in its place.
            return () if folder else self._file(name)
        roots = self._roots_of(folder)
        for root in roots:
            if found := self._file(posixpath.join(root, name)):
                return found
        others = [root for root in self._other_roots.get(name, ()) if root not in roots]
        return _files_first(union(self._module(posixpath.join(root, name)) for root in roots + others))

    def _file(self, stem: str) -> Values:
        for path in (f"{stem}/__init__.py", f"{stem}.py", f"{stem}/__init__.pyi", f"{stem}.pyi"):
            if path in self._paths:
                return symbol_value(path) if self._source.language(path) else UNKNOWN
        return ()

    def _module(self, stem: str) -> Values:
        if found := self._file(stem):
            return found
        if any(stem + extension in self._paths for extension in _COMPILED):
            return external(posixpath.basename(stem))
        return (Value(Is.PACKAGE, stem),) if stem in self._folders else ()

    def _is_package(self, folder: str) -> bool:
        return bool(folder) and f"{folder}/__init__.py" in self._paths

    def _roots_of(self, folder: str) -> list[str]:
        """Where a file in this folder may import from, nearest first."""
        if folder not in self._roots:
            own = [] if self._is_package(folder) else [folder, *self._configured_roots(folder)]
            outer = self._roots_of(posixpath.dirname(folder)) if folder else []
            self._roots[folder] = list(dict.fromkeys(own + outer))
        return self._roots[folder]

    def _configured_roots(self, folder: str) -> list[str]:
        if folder not in self._configured:
            is_project = not folder or any(f"{folder}/{name}" in self._paths for name in _PROJECT_FILES)
            listed = [*self._settings(folder), *_SOURCE_FOLDERS] if is_project else ["src"]
            self._configured[folder] = [join(folder, root) for root in listed]
        return self._configured[folder]

    def _settings(self, folder: str) -> Iterator[str]:
        def text(name: str) -> str:
            path = posixpath.join(folder, name)
            return (self._source.text(path) or "") if path in self._paths else ""

        try:
            tools = tomllib.loads(text("pyproject.toml")).get("tool")
        except (tomllib.TOMLDecodeError, RecursionError):
            tools = None
        for keys in _ROOT_SETTINGS:
            yield from _strings_at(tools, keys)
        for name in ("pytest.ini", "setup.cfg", "tox.ini"):
            for listed in _INI_ROOTS.findall(text(name)):
                yield from listed.replace("=", " ").split()
        yield from _SETUP_ROOT.findall(text("setup.py"))

    @cached_property
    def _folders(self) -> set[str]:
        """Those with Python files at any depth."""
        folders: set[str] = set()
        for folder in {path.rpartition("/")[0] for path in self._paths if path.endswith((".py", ".pyi"))}:
            while folder and folder not in folders:
                folders.add(folder)
                folder = folder.rpartition("/")[0]
        return folders

    @cached_property
    def _other_roots(self) -> dict[str, list[str]]:
        """By the name of a top-level package: the folders that hold one, as the projects of a monorepo do."""
        roots: dict[str, list[str]] = {}
        for folder in sorted(self._folders):
            parent, _, name = folder.rpartition("/")
            if self._is_package(parent) or not (self._is_package(folder) or parent.endswith("/src")):
                continue
            # A package among test data or vendored code is no reason to think that it is the one installed.
            outer = parent.rpartition("/")[0]
            if provenance(f"{parent}/_") == "hand-written" and not self._is_package(outer):
                roots.setdefault(name, []).append(parent)
        return roots


def _files_first(found: Values) -> Values:
    return tuple(value for value in found if value.kind != Is.PACKAGE) or found


def _strings_at(setting: Any, keys: tuple[str, ...]) -> Iterator[str]:
    if isinstance(setting, list):
        for item in setting:
            yield from _strings_at(item, keys)
    elif keys and isinstance(setting, dict):
        yield from _strings_at(setting.get(keys[0]), keys[1:])
    elif not keys and isinstance(setting, str):
        yield from setting.split()
