"""What imports, exports and global names mean."""

from collections.abc import Iterable
from functools import cached_property

from index.languages.facts import Expression, Import, Op
from index.languages.typescript.operations import WHOLE, TsOp
from index.resolve.base import LanguageResolver
from index.resolve.generics import LOCAL
from index.resolve.memo import memoised
from index.resolve.model import Imported, Reason, Source, Symbol
from index.resolve.typescript.environment import GLOBAL_FAMILY, GLOBALS, LIBRARY, library
from index.resolve.typescript.modules import TYPED, Modules
from index.resolve.values import UNKNOWN, Is, Value, Values, external, missing, symbol_value, union

NO_MEMBER = missing(Reason.MISSING_MEMBER)


def is_found(values: Values) -> bool:
    return any(value.kind not in (Is.MISSING, Is.UNKNOWN, Is.EXTERNAL) for value in values)


class ExportResolver(LanguageResolver):
    languages = ("typescript", "tsx", "javascript")

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._facts[LIBRARY] = library()

    @cached_property
    def modules(self) -> Modules:
        return Modules(self.source.paths(), self.source.text)

    def imported(self, path: str, entry: Import) -> Imported:
        found, is_external = self.modules.locate(path, entry.module)
        return Imported("static", (found,)) if found else Imported("external" if is_external else "unresolved")

    @memoised(())
    def import_value(self, path: str, number: int) -> Values:
        entry = self.facts(path).imports[number]
        found, is_external = self.modules.locate(path, entry.module)
        if found is None and not is_external:
            return missing(Reason.MISSING_MODULE)
        if found is None or not self.reads(found):
            # A stylesheet, an image or a single-file component is as far outside the index as a package.
            [package] = external(entry.module)
            return self.member(package, entry.name) if entry.name not in ("", "*", "default") else (package,)
        exports = self.facts(found).exports or {}
        if entry.name not in ("", "*", "default") or entry.name in exports:
            return self.export(found, entry.name)
        whole = self.denoted(found, exports[WHOLE]) if WHOLE in exports else ()
        if whole and all(value.kind == Is.SYMBOL for value in whole) and self.definition(whole[0]).kind != "variable":
            return whole
        is_commonjs = WHOLE in exports or found.endswith((".js", ".cjs", ".d.ts"))
        return symbol_value(found) if entry.name != "default" or is_commonjs else self.export(found, "default")

    def denoted(self, path: str, expression: Expression) -> Values:
        if isinstance(expression, int):
            return self.named_by(path, expression)
        if expression and expression[0] == TsOp.LOCAL:
            return (Value(LOCAL, arguments=(self.evaluate(path, expression[1]),)),)
        if expression and expression[0] == Op.NAME:
            return self.lookup(path, *expression[1:])
        return super().denoted(path, expression)

    def module_member(self, module: Value, name: str) -> Values:
        return self.export(module.path, name)

    @memoised(())
    def export(self, path: str, name: str) -> Values:
        found: list[Values] = []
        # `export *` may run in circles, and through hundreds of files.
        waiting, seen = [path], {path}
        while waiting:
            facts = self.facts(module := waiting.pop())
            if facts.exports and name in facts.exports:
                found.append(self.denoted(module, facts.exports[name]))
                continue
            if facts.exports and WHOLE in facts.exports:
                found += [self.member(value, name) for value in self.evaluate(module, facts.exports[WHOLE])]
            if facts.exports is None or facts.has_errors or "exports_more" in facts.extra:
                found.append(UNKNOWN)
            for star in self.stars(module) if name != "default" else ():
                if star.kind != Is.SYMBOL or star.number:
                    found.append(self.member(star, name))
                elif star.path not in seen:
                    seen.add(star.path)
                    waiting.append(star.path)
        sure = [values for values in found if is_found(values)]
        return union(sure or (values for values in found if values != NO_MEMBER)) or NO_MEMBER

    @memoised(())
    def stars(self, path: str) -> Values:
        numbers = [number for number, entry in enumerate(self.facts(path).imports) if entry.name == "*"]
        return tuple(value for number in numbers for value in self.import_value(path, number))

    def unbound(self, path: str, name: str) -> Values:
        if found := self.scope_member(LIBRARY, 0, name):
            return found
        if found := external(name) if name in GLOBALS else self.declared_globally(name):
            return found
        if not GLOBAL_FAMILY.fullmatch(name):
            return UNKNOWN if self.facts(path).has_errors else missing(Reason.UNDEFINED_NAME)
        # `SoilError` looks like one of a browser's names, but may as well be an import that was forgotten.
        return missing(Reason.BY_NAME) if self.definitions_named(name) else external(name)

    @memoised(())
    def declared_globally(self, name: str) -> Values:
        """By a script, or under `declare global`. A script's names are only certain in a declaration file."""
        found: list[Values] = []
        for path in dict.fromkeys(symbol.path for symbol in self.definitions_named(name)):
            facts = self.facts(path)
            found += [self.scope_member(path, scope, name) for scope in facts.extra.get("global_scopes", ())]
            if facts.exports is None and (own := self.scope_member(path, 0, name)):
                found.append(own if path.endswith(".d.ts") else own + UNKNOWN)
        return union(found)

    def search_names(self, symbol: Symbol) -> Iterable[tuple[str, str | None]]:
        name = self.definition(symbol).name
        searches: list[tuple[str, str | None]] = [(name, None)]
        if not symbol.number or self.may_be_default(symbol):
            searches += [("default", None), *self.default_importers.get(symbol, ())]
        if self.definition(symbol).kind == "class":
            paths = {*self.source.mentioning(name), *(path for _, path in searches if path)}
            searches += [("super", path) for path in paths]
        return searches

    def may_be_default(self, symbol: Symbol) -> bool:
        exports = self.facts(symbol.path).exports or {}
        own = union(self.denoted(symbol.path, exports[name]) for name in ("default", WHOLE) if name in exports)
        name = self.definition(symbol).name
        return any(value.symbol == symbol for value in own) or any(
            self.facts(path).references[number].alias == "default"
            for path in self.source.mentioning(name)
            for number in self.mentions(path, name)
        )

    @cached_property
    def default_importers(self) -> dict[Symbol, list[tuple[str, str | None]]]:
        """The names that files give to what they import by default, or as a whole."""
        importers: dict[Symbol, list[tuple[str, str | None]]] = {}
        for path in sorted(path for path in self.source.paths() if path.endswith(TYPED) and self.reads(path)):
            for number, entry in enumerate(self.facts(path).imports):
                if entry.alias and entry.name in ("", "default") and self.imported(path, entry).paths:
                    for value in self.import_value(path, number):
                        importers.setdefault(value.symbol, []).extend([(entry.alias, path), (entry.alias, None)])
        return importers
