"""Reading package.json and tsconfig.json. Either may be malformed, and then says nothing."""

import json
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from index.resolve.paths import join
from patchdiff.syntax.jsonc import plain_json

DEEPEST_CONDITION = 10


def json_object(source: str | None) -> dict[str, Any]:
    """JSON with the comments and trailing commas that the TypeScript compiler allows."""
    try:
        value = json.loads(plain_json(source or ""))
    except (ValueError, RecursionError):
        return {}
    return mapping(value)


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def match_pattern(table: dict[str, Any], name: str) -> tuple[Any, str] | None:
    """The entry for `name` and what its `*` stood for. An exact key wins, and then the longest prefix."""
    if name in table:
        return table[name], ""
    for key in sorted(table, key=lambda key: (-key.find("*"), -len(key))):
        prefix, star, suffix = key.partition("*")
        if star and name.startswith(prefix) and name[len(prefix) :].endswith(suffix):
            return table[key], name[len(prefix) : len(name) - len(suffix)]
    return None


def exported_paths(entry: object, depth: int = 0) -> Iterator[str]:
    """The paths in an entry of `exports` or `imports`, under any condition."""
    if isinstance(entry, str):
        yield entry
    elif isinstance(entry, dict | list) and depth < DEEPEST_CONDITION:
        for inner in entry.values() if isinstance(entry, dict) else entry:
            yield from exported_paths(inner, depth + 1)


@dataclass(frozen=True)
class Options:
    """The compiler options that say where a module is. Folders are relative to the repository's root."""

    base_url: str | None = None
    paths: dict[str, Any] | None = None
    paths_folder: str | None = None
    out_dir: str | None = None
    root_dir: str | None = None
    root_dirs: list[str] | None = None
    references: list[str] = field(default_factory=list)

    def over(self, base: "Options") -> "Options":
        return replace(base, **{name: value for name, value in vars(self).items() if value is not None})


def read_options(
    path: str, read: Callable[[str], str | None], locate: Callable[[str, str], str | None], seen: set[str]
) -> Options:
    """`locate(folder, name)` finds the file that `extends` or `references` names."""
    seen.add(path)
    folder = posixpath.dirname(path)
    given = json_object(read(path))
    compiler = mapping(given.get("compilerOptions"))
    inherited = Options()
    for name in strings(given.get("extends")):
        if (base := locate(folder, name)) and base not in seen:
            inherited = read_options(base, read, locate, seen).over(inherited)

    def folders(option: str) -> list[str]:
        return [join(folder, value) for value in strings(compiler.get(option))]

    listed = given["references"] if isinstance(given.get("references"), list) else []
    named = (locate(folder, f"./{name}") for entry in listed for name in strings(mapping(entry).get("path")))
    return Options(
        base_url=next(iter(folders("baseUrl")), None),
        paths=mapping(compiler["paths"]) if "paths" in compiler else None,
        paths_folder=folder if "paths" in compiler else None,
        out_dir=next(iter(folders("outDir")), None),
        root_dir=next(iter(folders("rootDir")), None),
        root_dirs=folders("rootDirs") or None,
        references=[reference for reference in named if reference],
    ).over(inherited)
