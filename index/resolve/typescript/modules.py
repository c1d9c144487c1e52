"""Which file a module specifier means, as Node, the TypeScript compiler and the bundlers agree."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

from index.resolve.paths import enclosing_folders, join
from index.resolve.typescript.configuration import (
    Options,
    exported_paths,
    json_object,
    mapping,
    match_pattern,
    read_options,
    strings,
)

TYPED = (".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mts", ".cts", ".mjs", ".cjs", ".json")
UNTYPED = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".d.ts", ".mts", ".cts", ".json")
COMPILED_FROM = {
    ".js": (".ts", ".tsx", ".js", ".jsx", ".d.ts"),
    ".jsx": (".tsx", ".jsx"),
    ".mjs": (".mts", ".mjs", ".d.mts"),
    ".cjs": (".cts", ".cjs", ".d.cts"),
}
BUILD_FOLDERS = {"dist", "build", "lib", "out", "esm", "cjs", "es", "types", "modern", "legacy"}


class Located(NamedTuple):
    path: str | None
    # True for a package that the repository does not hold. With no path either, the import is broken.
    external: bool = False


class Modules:
    def __init__(self, paths: Collection[str], read: Callable[[str], str | None]) -> None:
        self.paths = paths
        self.read = read
        self.manifest = cache(self._manifest)
        self.options = cache(self._options)
        self._located = cache(self._locate)

    def locate(self, importer: str, specifier: str) -> Located:
        endings = UNTYPED if importer.endswith(UNTYPED[:4]) else TYPED
        # A bundler's `?raw` or `?url` is no part of the path.
        return self._located(posixpath.dirname(importer), specifier.partition("?")[0], endings)

    def _locate(self, folder: str, specifier: str, endings: tuple[str, ...]) -> Located:
        options = self.options(self._nearest(folder, "tsconfig.json", "jsconfig.json"))
        if specifier.partition("/")[0] in (".", ".."):
            places = list(_merged_folders(join(folder, specifier), options))
            if specifier.rpartition("/")[2] in ("", ".", ".."):
                return Located(self._folder_entry(places[0], endings))
            return Located(self._first(places, endings))
        # A tsconfig.json may only list the configurations that really apply, as Vite's templates do.
        aliases = [options, *map(self.options, options.references)]
        mapped = [place for given in aliases for place in _mapped(specifier, given)]
        from_base = [join(given.base_url, specifier) for given in aliases if given.base_url is not None]
        if found := self._first(mapped + from_base, endings):
            return Located(found)
        if specifier.startswith("#") and (manifest := self._nearest(folder, "package.json")):
            return self._private_import(manifest, specifier, endings)
        name, subpath = _package_and_subpath(specifier)
        if (package := self._package(folder, name)) is not None:
            return Located(self._package_entry(package, subpath, endings))
        # An alias that leads nowhere is broken, unless it leads to installed packages or catches every name.
        is_alias = any(
            match_pattern({k: v for k, v in (o.paths or {}).items() if k != "*"}, specifier) for o in aliases
        )
        return Located(None, external=not is_alias or any("node_modules" in place for place in mapped))

    def _nearest(self, folder: str, *names: str) -> str | None:
        places = (join(above, name) for above in (folder, *enclosing_folders(folder)) for name in names)
        return next((place for place in places if place in self.paths), None)

    def _manifest(self, folder: str) -> dict[str, Any]:
        path = join(folder, "package.json")
        return json_object(self.read(path)) if path in self.paths else {}

    def _options(self, path: str | None) -> Options:
        return read_options(path, self.read, self._configuration, set()) if path in self.paths and path else Options()

    def _configuration(self, folder: str, name: str) -> str | None:
        if not name.startswith("."):
            package, subpath = _package_and_subpath(name)
            if (home := self._package(folder, package)) is None:
                return None
            folder, name = home, next(self._exports(home, subpath), subpath)
        place = join(folder, name)
        return next(
            (path for path in (place, f"{place}.json", join(place, "tsconfig.json")) if path in self.paths), None
        )

    @cached_property
    def _packages(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for folder, _, name in (path.rpartition("/") for path in self.paths if path.endswith("package.json")):
            for package in strings(self.manifest(folder).get("name")) if name == "package.json" else ():
                folders.setdefault(package, []).append(folder)
        return folders

    def _package(self, folder: str, name: str) -> str | None:
        """The folder of the repository's own package of that name: the only one, or the only nearest."""
        above = [folder, *enclosing_folders(folder)]
        for home in above:
            for section in ("dependencies", "devDependencies"):
                for wanted in strings(mapping(self.manifest(home).get(section)).get(name)):
                    if wanted.startswith(("file:", "link:")) and self.manifest(linked := join(home, wanted[5:])):
                        return linked
        for home in above:
            near = [place for place in self._packages.get(name, ()) if home in (place, *enclosing_folders(place))]
            if near:
                return home if home in near else near[0] if len(near) == 1 else None
        return None

    def _exports(self, package: str, subpath: str) -> Iterator[str]:
        table = self.manifest(package).get("exports")
        if not any(key.startswith(".") for key in mapping(table)):
            table = {".": table}
        entry, star = match_pattern(mapping(table), subpath) or (None, "")
        return (path.replace("*", star) for path in exported_paths(entry))

    def _package_entry(self, package: str, subpath: str, endings: tuple[str, ...]) -> str | None:
        named = list(self._exports(package, subpath))
        if not named and subpath == ".":
            return self._folder_entry(package, endings) or self._first([join(package, "src")], endings)
        return self._first(self._sources(package, named or [subpath]), endings)

    def _private_import(self, manifest: str, specifier: str, endings: tuple[str, ...]) -> Located:
        package = posixpath.dirname(manifest)
        entry, star = match_pattern(mapping(self.manifest(package).get("imports")), specifier) or (None, "")
        named = [path.replace("*", star) for path in exported_paths(entry)]
        if found := self._first(self._sources(package, [path for path in named if path.startswith(".")]), endings):
            return Located(found)
        others = [path for path in named if not path.startswith((".", "#"))]
        return self._located(package, others[0], endings) if others else Located(None, external=not named)

    def _sources(self, package: str, entries: list[str]) -> Iterator[str]:
        """A manifest names build products, which a repository seldom holds. Their sources come first."""
        options = self.options(join(package, "tsconfig.json"))
        for entry in entries:
            stem = _without_built_ending(join("", entry))
            if options.out_dir and (built := join(package, stem)).startswith(f"{options.out_dir}/"):
                root = join(package, "src") if options.root_dir is None else options.root_dir
                yield join(root, built[len(options.out_dir) + 1 :])
            first, _, rest = stem.partition("/")
            while first in BUILD_FOLDERS and rest:
                yield join(package, f"src/{rest}")
                first, _, rest = rest.partition("/")
        # An implementation says more than the declaration file beside it.
        yield from (join(package, entry) for entry in sorted(entries, key=lambda entry: ".d." in entry))
        for entry in entries:
            first, _, rest = (stem := _without_built_ending(join("", entry))).partition("/")
            yield join(package, rest if first in BUILD_FOLDERS and rest else f"src/{stem}")

    def _first(self, places: Iterable[str], endings: tuple[str, ...]) -> str | None:
        found = (self._file(place, endings) or self._folder_entry(place, endings) for place in places)
        return next(filter(None, found), None)

    def _file(self, place: str, endings: tuple[str, ...]) -> str | None:
        stem, ending = posixpath.splitext(place)
        compiled = [stem + source for source in COMPILED_FROM.get(ending, ())]
        written = [*compiled, place] if endings is TYPED else [place, *compiled]
        return next((path for path in (*written, *(place + end for end in endings)) if path in self.paths), None)

    def _folder_entry(self, folder: str, endings: tuple[str, ...]) -> str | None:
        manifest = self.manifest(folder)
        entries = [entry for key in ("source", "module", "main", "types") for entry in strings(manifest.get(key))]
        places = [*self._sources(folder, entries), folder] if entries else [folder]
        for place in places:
            if found := (place != folder and self._file(place, endings)) or self._file(join(place, "index"), endings):
                return found
        return None


def _package_and_subpath(specifier: str) -> tuple[str, str]:
    parts = specifier.split("/")
    length = 2 if specifier.startswith("@") else 1
    return "/".join(parts[:length]), "/".join([".", *parts[length:]])


def _without_built_ending(path: str) -> str:
    stem, ending = posixpath.splitext(path)
    return stem.removesuffix(".d") if ending in TYPED and ending != ".json" else path


def _mapped(specifier: str, options: Options) -> list[str]:
    entry, star = match_pattern(options.paths or {}, specifier) or (None, "")
    base = options.paths_folder if options.base_url is None else options.base_url
    return [join(base or "", place.replace("*", star)) for place in strings(entry)]


def _merged_folders(place: str, options: Options) -> Iterator[str]:
    yield place
    for root in options.root_dirs or ():
        if place.startswith(f"{root}/"):
            yield from (join(other, place[len(root) + 1 :]) for other in options.root_dirs or ())
