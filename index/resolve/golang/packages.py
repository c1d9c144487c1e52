"""Go's packages: which files belong together, and what a name or an import means among them."""

import posixpath
from functools import cached_property

from index.languages.facts import Import
from index.languages.golang.extract import usual_name
from index.languages.golang.types import BASIC_TYPES
from index.resolve.base import LanguageResolver
from index.resolve.golang.constraints import compatible, constraint_of
from index.resolve.golang.modules import Modules
from index.resolve.memo import memoised
from index.resolve.model import Imported, Reason, Symbol
from index.resolve.values import UNKNOWN, Is, Value, Values, external, missing, symbol_value, union

BUILTIN_FUNCTIONS = frozenset(
    [
        "append",
        "cap",
        "clear",
        "close",
        "complex",
        "copy",
        "delete",
        "imag",
        "len",
        "make",
        "max",
        "min",
        "new",
        "panic",
        "print",
        "println",
        "real",
        "recover",
    ]
)


class PackageResolver(LanguageResolver):
    languages = ("go",)

    @cached_property
    def modules(self) -> Modules:
        return Modules(self.source.paths(), self.source.text)

    @memoised(())
    def files_in(self, folder: str) -> tuple[str, ...]:
        return tuple(path for path in self.modules.files.get(folder, ()) if self.reads(path))

    @memoised(())
    def declarations(self, folder: str, package: str) -> dict[str, list[Symbol]]:
        """By name, and methods by `Type.name`."""
        found: dict[str, list[Symbol]] = {}
        for path in self.files_in(folder):
            facts = self.facts(path)
            for number, definition in enumerate(facts.definitions if facts.package == package else ()):
                if not definition.parent or (definition.kind == "method" and not definition.abstract):
                    found.setdefault(definition.qualified, []).append(Symbol(path, number))
        return found

    def declared_beside(self, path: str, name: str) -> list[Symbol]:
        return self.declarations(posixpath.dirname(path), self.facts(path).package).get(name, [])

    @memoised(())
    def importable(self, folder: str) -> tuple[str, ...]:
        """The files of the package that an import of the folder means."""
        files = [path for path in self.files_in(folder) if not path.endswith("_test.go")]
        files = [path for path in files if self.facts(path).extra.get("build") != "ignore"] or files
        return tuple([path for path in files if self.facts(path).package != "main"] or files)

    def package_name(self, folder: str) -> str:
        return next((self.facts(path).package for path in self.importable(folder)), "")

    def constraint(self, path: str) -> str:
        return constraint_of(path, self.facts(path).extra.get("build", ""))

    def visible(self, path: str, found: Values) -> Values:
        """Of twins in several files, those that can be built with this file."""
        if len(found) < 2:
            return found
        own = tuple(value for value in found if value.path == path)
        constraint = self.constraint(path)
        built = tuple(
            value
            for value in found
            if value.kind != Is.SYMBOL
            or (compatible(constraint, self.constraint(value.path)) and self.constraint(value.path) != "(ignore)")
        )
        return own or built or found

    def imported(self, path: str, entry: Import) -> Imported:
        folder = self.modules.locate(posixpath.dirname(path), entry.module)
        if folder is None:
            return Imported("external")
        return Imported("static" if folder in self.modules.files else "unresolved", self.importable(folder))

    def import_value(self, path: str, number: int) -> Values:
        module = self.facts(path).imports[number].module
        folder = self.modules.locate(posixpath.dirname(path), module)
        if folder is None:
            return external(module)
        return (Value(Is.PACKAGE, folder),) if folder in self.modules.files else missing(Reason.MISSING_MODULE)

    def module_member(self, module: Value, name: str) -> Values:
        found = self.declarations(module.path, self.package_name(module.path)).get(name, ())
        if found:
            return union(symbol_value(*symbol) for symbol in found)
        return self.absent(module.path, Reason.MISSING_MEMBER)

    def absent(self, folder: str, reason: str) -> Values:
        """A file that could not be read in full might have had the name."""
        read = [path for path in self.files_in(folder) if not self.facts(path).has_errors]
        whole = len(read) == len(self.modules.files.get(folder, ()))
        return missing(reason) if whole else UNKNOWN

    @memoised(())
    def unbound(self, path: str, name: str) -> Values:
        dotted: list[Values] = []
        for number, entry in enumerate(self.facts(path).imports):
            [package] = self.import_value(path, number)
            called = self.package_name(package.path) if package.kind == Is.PACKAGE else usual_name(entry.module)
            if entry.name == "*":
                dotted.append(self.member(package, name))
            elif not entry.alias and called == name:
                return (package,)
        if found := self.declared_beside(path, name):
            return self.visible(path, union(symbol_value(*symbol) for symbol in found))
        if name in BUILTIN_FUNCTIONS or name in BASIC_TYPES:
            return external(name)
        offered = [value for value in union(dotted) if value.kind != Is.MISSING and name[:1].isupper()]
        if offered:
            return tuple([value for value in offered if value.kind == Is.SYMBOL] or offered)
        return self.unconventional_package(path, name) or self.absent(posixpath.dirname(path), Reason.UNDEFINED_NAME)

    def unconventional_package(self, path: str, name: str) -> Values:
        """Another repository's package may be called otherwise than its path ends, as `k8s.io/api/core/v1` is."""
        for entry in self.facts(path).imports:
            if (
                not entry.alias
                and name in entry.module.replace("-", "")
                and self.imported(path, entry).kind == "external"
            ):
                last = entry.module.rpartition("/")[2]
                if name == last or not last.isidentifier():
                    return external(entry.module)
        return ()
