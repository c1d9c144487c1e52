"""What Python's imports, modules and fixtures bring into sight."""

import builtins
import posixpath
import re
from collections.abc import Iterator

from index.languages.facts import Expression, Import, Op, Reference
from index.languages.python.fallback import may_supply
from index.languages.python.operations import Extra
from index.resolve.base import LanguageResolver
from index.resolve.memo import memoised
from index.resolve.model import Imported, Reason, Source
from index.resolve.python.modules import Modules
from index.resolve.values import UNKNOWN, Is, Value, Values, external, missing, present, symbol_value, union

_MODULE_ATTRIBUTES = frozenset(
    "__file__ __path__ __name__ __doc__ __package__ __spec__ __loader__ __dict__ __annotations__ __builtins__".split()  # noqa: SIM905
)
# Without `_`, which an interactive session or gettext may have put among the built-ins of this process.
_BUILTINS = frozenset(dir(builtins)) - {"_"} | _MODULE_ATTRIBUTES | {"__class__", "__qualname__", "__module__"}
_BUILTINS |= {"WindowsError", "PythonFinalizationError", "reveal_type", "exit", "quit", "help", "copyright"}


class PythonNames(LanguageResolver):
    languages = ("python",)

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.modules = Modules(source)

    def imported(self, path: str, entry: Import) -> Imported:
        found = self.modules.find(path, entry.module)
        if entry.name not in ("", "*"):
            found = union(self.modules.submodule(package, entry.name) for package in found) or found
        paths = tuple(sorted(value.path for value in found if value.kind == Is.SYMBOL))
        if paths or found[0].kind == Is.PACKAGE:
            return Imported("ambiguous" if len(paths) > 1 else "static", paths)
        return Imported("external" if found[0].kind == Is.EXTERNAL else "unresolved")

    def import_value(self, path: str, number: int) -> Values:
        entry = self.facts(path).imports[number]
        modules = self.modules.find(path, entry.module)
        if entry.name in ("", "*") or modules[0].kind == Is.MISSING:
            return modules
        # A package that imports from itself means the submodule, whatever it binds to that name afterwards.
        own = union(self.modules.submodule(module, entry.name) for module in modules if module.path == path)
        return own or present(union(self.member(module, entry.name) for module in modules))

    def denoted(self, path: str, expression: Expression) -> Values:
        if isinstance(expression, int):
            # A missing member dangles where it is read, not at each use of the variable that it is assigned to.
            named = self.named_by(path, expression)
            return named if named and named[0].kind != Is.MISSING else UNKNOWN
        if isinstance(expression, list) and expression[0] == Op.UNION:
            return union(self.denoted(path, alternative) for alternative in expression[1:])
        return super().denoted(path, expression)

    @memoised(())
    def module_member(self, module: Value, name: str) -> Values:
        if module.kind == Is.PACKAGE:
            return self.modules.submodule(module, name) or missing(Reason.MISSING_MEMBER)
        found = self.scope_member(module.path, 0, name)
        if found:
            return found
        starred = self._starred(module.path, name)
        if starred and starred[0].kind == Is.SYMBOL:
            return starred
        if found := self.modules.submodule(module, name) or starred:
            return found
        if name in _MODULE_ATTRIBUTES:
            return external(name)
        facts = self.facts(module.path)
        is_open = Extra.OPEN_MODULE in facts.extra or may_supply(facts, name) or facts.has_errors
        return UNKNOWN if is_open else missing(Reason.MISSING_MEMBER)

    @memoised(())
    def unbound(self, path: str, name: str) -> Values:
        starred = self._starred(path, name)
        if name in _BUILTINS and not any(value.kind == Is.SYMBOL for value in starred):
            return external(name)
        facts = self.facts(path)
        # Annotations and loops use names ahead of their definition.
        found = starred or self.scope_member(path, 0, name) or self.modules.submodule(Value(Is.SYMBOL, path), name)
        return found or (
            UNKNOWN if Extra.OPEN_MODULE in facts.extra or facts.has_errors else missing(Reason.UNDEFINED_NAME)
        )

    def _starred(self, path: str, name: str) -> Values:
        """What star imports bring, at any distance. Failing that, the foreign modules that might bring it."""
        found: list[Values] = []
        foreign: list[Values] = []
        seen, waiting = {path}, [path]
        while waiting:
            for module in self._star_sources(waiting.pop()):
                if module.kind != Is.SYMBOL:
                    foreign.append(external(f"{module.path}.{name}") if module.kind == Is.EXTERNAL else UNKNOWN)
                elif module.path not in seen and self._offers(module.path, name):
                    seen.add(module.path)
                    listed = name in (self.facts(module.path).exports or ())
                    own = self.scope_member(module.path, 0, name)
                    if own := own or (self.modules.submodule(module, name) if listed else ()):
                        found.append(own)
                    else:
                        waiting.append(module.path)
        return union(found) or union(foreign)

    @memoised(())
    def _star_sources(self, path: str) -> Values:
        entries = (entry for entry in self.facts(path).imports if entry.name == "*")
        return tuple(module for entry in entries for module in self.modules.find(path, entry.module))

    def _offers(self, path: str, name: str) -> bool:
        facts = self.facts(path)
        if facts.exports is not None and (name in facts.exports or Extra.OPEN_EXPORTS not in facts.extra):
            return name in facts.exports
        return not name.startswith("_")

    def dotted(self, path: str, written: str) -> Values:
        """What "package.module.Class" or "package.module:Class" names."""
        first, *names = re.split("[.:]", written)
        found = self.modules.find(path, first)
        for name in names:
            submodules = union(self.modules.submodule(value, name) for value in found if not value.number)
            found = submodules or union(self.member(value, name) for value in self.contents(found))
        return found

    def fixture(self, path: str, reference: Reference) -> Values:
        # A fixture that asks for its own name means the one that it overrides.
        asking = Value(Is.SYMBOL, path, reference.within)
        for offered in self._fixtures_in_sight(path, reference):
            if found := tuple(value for value in offered if value != asking):
                return found
        return external(reference.name)

    def _fixtures_in_sight(self, path: str, reference: Reference) -> Iterator[Values]:
        name, definitions = reference.name, self.facts(path).definitions
        number = reference.within
        while number > 0:
            if definitions[number].kind == "class":
                for ancestor in self.lineage(Value(Is.SYMBOL, path, number).symbol):
                    if ancestor.kind == Is.SYMBOL:
                        yield self._fixtures_of(ancestor.path, ancestor.number, name)
            number = definitions[number].parent
        files, folder = [path], path
        while folder:
            folder = posixpath.dirname(folder)
            conftest = posixpath.join(folder, "conftest.py")
            if conftest in self.source.paths() and self.reads(conftest):
                files.append(conftest)
        for file in files:
            yield self._fixtures_of(file, 0, name)
        for file in files:
            plugins = self.facts(file).extra.get(Extra.PYTEST_PLUGINS, ())
            modules = union(self.modules.find(file, plugin) for plugin in plugins)
            yield union(self._fixtures_of(module.path, 0, name) for module in modules if module.kind == Is.SYMBOL)

    @memoised(())
    def _fixtures_of(self, path: str, parent: int, name: str) -> Values:
        facts = self.facts(path)
        own = [
            number
            for number, offered in facts.extra.get(Extra.FIXTURES, {}).items()
            if offered == name and facts.definitions[number].parent == parent
        ]
        if own or parent:
            return union(symbol_value(path, number) for number in own)
        imported = self.scope_member(path, 0, name) or self._starred(path, name)
        return tuple(
            value
            for value in imported
            if value.kind == Is.SYMBOL and value.number in self.facts(value.path).extra.get(Extra.FIXTURES, ())
        )
