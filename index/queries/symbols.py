"""Finding symbols by name, and saying what they are."""

import posixpath
import re
from typing import Any

from rapidfuzz import fuzz, process

from index.languages.facts import CLASS_KINDS, Definition
from index.languages.registry import EXTRACTORS
from index.resolve.model import Symbol
from index.store.view import Index, query
from patchdiff.errors import NotFound

# A file with one of these names stands for its folder.
FOLDER_FILES = ("__init__", "index", "mod")
PROVENANCE_ORDER = {"hand-written": 0, "test": 1, "generated": 2, "third-party": 3}
MAX_REEXPORT_FILES = 50


def definition_of(index: Index, symbol: Symbol) -> Definition:
    facts = index.facts(symbol.path)
    if facts is None:
        raise KeyError(symbol.path)
    return facts.definitions[symbol.number]


def label(index: Index, symbol: Symbol) -> str:
    """`path:Qualified.name`, which `definitions` takes back. A file's own symbol is its path."""
    return f"{symbol.path}:{definition_of(index, symbol).qualified}" if symbol.number else symbol.path


def describe(index: Index, symbol: Symbol) -> dict[str, Any]:
    found = definition_of(index, symbol)
    return {
        "symbol": label(index, symbol),
        "name": found.name or posixpath.basename(symbol.path),
        "qualified": found.qualified,
        "kind": found.kind,
        "path": symbol.path,
        "line": found.line,
        "column": found.column,
        "end_line": found.end_line,
        "signature": found.signature,
        "docstring": found.docstring,
        "exported": found.exported,
        "provenance": index.provenance(symbol.path),
    }


@query
def definitions(index: Index, name: str) -> list[Symbol]:
    """What a bare name, a dotted name, `path:Qualified.name` or a path may mean. Hand-written code comes first."""
    name = name.strip().removeprefix("./")
    if name in index.catalogue.sources:
        return [Symbol(name, 0)] if index.facts(name) else []
    for colon in re.finditer(":", name):
        if (path := name[: colon.start()]) in index.catalogue.sources:
            return _in_file(index, path, name[colon.end() :].lstrip(":"))
    parts = _parts(name)
    found = _by_suffix(index, parts) or _through_exports(index, parts) or _inherited(index, parts)
    found = found or [Symbol(path, 0) for path in _modules(index, parts)]
    return sorted(set(found), key=lambda symbol: (PROVENANCE_ORDER[index.provenance(symbol.path)], symbol))


def _parts(name: str) -> list[str]:
    return re.split(r"\.|::|[/\\]", name)


def _in_file(index: Index, path: str, name: str) -> list[Symbol]:
    facts = index.facts(path)
    named = list(enumerate(facts.definitions if facts else ()))
    numbers = [number for number, found in named if found.qualified == name]
    parts = _parts(name)
    numbers = numbers or [number for number, found in named if _parts(found.qualified)[-len(parts) :] == parts]
    return [Symbol(path, number) for number in numbers]


def _module_names(index: Index, path: str) -> list[list[str]]:
    """The dotted names that may stand before the names in this file."""
    *folders, stem = posixpath.splitext(path)[0].split("/")
    facts = index.facts(path)
    # Where references go by name alone, a package or namespace is usually the folder, as it always is in Go.
    is_in_folder = stem in FOLDER_FILES or path.endswith(".go") or (facts and EXTRACTORS[facts.language].by_name)
    names = [[*folders, stem], folders] if is_in_folder else [[*folders, stem]]
    return [*names, _parts(facts.package)] if facts and facts.package else names


def _by_suffix(index: Index, parts: list[str]) -> list[Symbol]:
    # Some names hold dots themselves, such as the title of a test.
    whole = ".".join(parts)
    found = []
    for path in {*index.defining(parts[-1]), *index.defining(whole)}:
        facts = index.facts(path)
        for number in {*facts.definitions_named(whole), *facts.definitions_named(parts[-1])} if facts else ():
            definition = definition_of(index, Symbol(path, number))
            if number and definition.name == whole:
                found.append(Symbol(path, number))
            elif number and definition.name == parts[-1]:
                own = _parts(definition.qualified)
                if any([*module, *own][-len(parts) :] == parts for module in _module_names(index, path)):
                    found.append(Symbol(path, number))
    return found


def _modules(index: Index, parts: list[str]) -> list[str]:
    """The files that a dotted name may mean."""
    ending = "/".join(parts)
    if not ending:
        return []
    paths = [path for path in index.catalogue.sources if ending in path]
    return [
        path
        for path in paths
        for stem in [f"/{posixpath.splitext(path)[0]}"]
        if stem.endswith((f"/{ending}", *(f"/{ending}/{name}" for name in FOLDER_FILES))) and index.facts(path)
    ]


def _through_exports(index: Index, parts: list[str]) -> list[Symbol]:
    """`farm.dig`, where the package `farm` only passes on a `dig` from elsewhere."""
    found: list[Symbol] = []
    for path in _modules(index, parts[:-1])[:MAX_REEXPORT_FILES]:
        found += _passed_on(index, path, parts[-1], set())
    return found


def _passed_on(index: Index, path: str, name: str, seen: set[str]) -> list[Symbol]:
    facts = index.facts(path)
    if facts is None or path in seen:
        return []
    seen.add(path)
    found = [Symbol(path, n) for n, own in enumerate(facts.definitions) if own.qualified == name]
    for number, reference in enumerate(facts.references):
        if reference.kind == "import" and reference.scope == 0 and (reference.alias or reference.name) == name:
            found += index.resolver.resolve(path, number).targets
    stars = [] if found else [number for number, entry in enumerate(facts.imports) if entry.name == "*"]
    for number in stars:
        for other in index.resolver.imported(path, number).paths:
            found += _passed_on(index, other, name, seen)
    return found


def _inherited(index: Index, parts: list[str]) -> list[Symbol]:
    """`Child.save`, where `save` is the parent's; and any member of a class that is passed on."""
    if len(parts) < 2:
        return []
    owners = _by_suffix(index, parts[:-1]) or _through_exports(index, parts[:-1])
    classes = [owner for owner in owners if definition_of(index, owner).kind in CLASS_KINDS]
    return [member for owner in classes for member in index.resolver.member(owner, parts[-1])]


def last_name(name: str) -> str:
    return re.split(r"[.:]", name.strip())[-1]


def near_names(index: Index, name: str, limit: int = 8) -> list[str]:
    """Defined names that the given one may be a slip for."""
    names = index.catalogue.defining.keys()
    found = process.extract(last_name(name), names, scorer=fuzz.ratio, processor=str.lower, limit=200, score_cutoff=65)
    return [near for near, *_ in sorted(found, key=lambda hit: (-hit[1], hit[0]))[:limit]]


def names_matching(index: Index, text: str, limit: int = 20) -> list[str]:
    """For search as you type: defined names that hold `text`, those that start with it first."""
    wanted = text.strip().lower()
    found = index.catalogue.searchable_names.holding(wanted)
    return sorted(found, key=lambda name: (not name.lower().startswith(wanted), len(name), name))[:limit]


def tidy_path(path: str) -> str:
    """As a snapshot spells it. The top folder is empty."""
    tidy = posixpath.normpath(path).strip("/")
    return "" if tidy == "." else tidy


def paths_under(index: Index, path: str) -> list[str]:
    """The file itself, or every file in the folder. "" is the whole repository."""
    path = tidy_path(path)
    if path in index.paths():
        return [path]
    prefix = f"{path}/" if path else ""
    found = sorted(other for other in index.paths() if other.startswith(prefix))
    if prefix and not found:
        near = [hit[0] for hit in process.extract(path, list(index.paths()), scorer=fuzz.ratio, score_cutoff=70)]
        advice = "Give a path from the top of the repository. For a file that was just written, add refresh=true."
        raise NotFound("path_absent", f"The snapshot has no file or folder {path}.", advice, path=path, near=near)
    return found
