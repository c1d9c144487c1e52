"""Which folder an import path means, by the go.mod and go.work files of the repository."""

import posixpath
import re
from collections.abc import Callable, Collection
from functools import cache

from index.resolve.paths import join

COMMENT = re.compile(r"//.*")
MODULE = re.compile(r'^\s*module\s+\(?\s*"?([^\s"]+)', re.MULTILINE)
LOCAL_REPLACEMENT = re.compile(r'"?([^\s"]+)"?(?:[ \t]+v\S+)?[ \t]+=>[ \t]+"?(\.\.?(?:/[^\s"]*)?)')


class Modules:
    def __init__(self, paths: Collection[str], read: Callable[[str], str | None]) -> None:
        self.files: dict[str, list[str]] = {}
        # For each folder with a go.mod or go.work, where it says that modules are.
        self.declared: dict[str, dict[str, str]] = {}
        self.homes: dict[str, list[str]] = {}
        for path in sorted(path for path in paths if path.endswith((".go", "go.mod", "go.work"))):
            folder, _, name = path.rpartition("/")
            if name in ("go.mod", "go.work"):
                self._declare(folder, COMMENT.sub("", read(path) or ""))
            elif name.endswith(".go"):
                self.files.setdefault(folder, []).append(path)
        self.locate = cache(self._locate)

    def _declare(self, folder: str, text: str) -> None:
        declared = self.declared.setdefault(folder, {})
        for module, place in LOCAL_REPLACEMENT.findall(text):
            if not (home := join(folder, place)).startswith(".."):
                declared[module] = home
        for module in MODULE.findall(text):
            declared[module] = folder
            self.homes.setdefault(module, []).append(folder)

    def _locate(self, importer_folder: str, path: str) -> str | None:
        """The folder where the package belongs, though it may be gone; None for another repository's package."""
        if path.startswith("."):
            return join(importer_folder, path)
        above = [importer_folder]
        while above[-1]:
            above.append(posixpath.dirname(above[-1]))
        known = {module: homes[0] for module, homes in self.homes.items() if len(homes) == 1}
        for folder in reversed(above):
            known |= self.declared.get(folder, {})
        owner = max((module for module in known if f"{path}/".startswith(f"{module}/")), key=len, default=None)
        own = join(known[owner], f".{path[len(owner) :]}") if owner else None
        vendored = [join(folder, f"vendor/{path}") for folder in above]
        # The standard library's own module has no prefix.
        standard = [join(known["std"], path)] if "std" in known else []
        if found := [folder for folder in (own, *vendored, *standard) if folder in self.files]:
            return found[0]
        if own is None and not self.homes:
            return self._by_suffix(path)
        # `example.com/m/v2` is another module than `example.com/m`.
        return None if owner and re.match(r"/v\d+(/|$)", path[len(owner) :]) else own

    def _by_suffix(self, path: str) -> str | None:
        """Without a go.mod, the repository is somewhere in a GOPATH: `host/owner/name/` comes before its folders."""
        parts = path.split("/")
        places = ["src/" + path, *(["/".join(parts[3:])] if "." in parts[0] and len(parts) > 3 else [])]
        return next((place for place in places if place in self.files), None)
