"""Matching by name alone. However few the candidates, such a match is never `static`."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property

from index.languages.facts import CLASS_KINDS, Definition, Import
from index.languages.named import QUALIFIER
from index.resolve.base import LanguageResolver
from index.resolve.memo import memoised
from index.resolve.model import Imported, Reason, Resolution, Symbol
from index.resolve.values import UNKNOWN, Values, symbol_value, union
from patchdiff.syntax.grammars import language_of

TYPE_KINDS = CLASS_KINDS | {"type"}


class NamedResolver(LanguageResolver):
    def resolve(self, path: str, number: int) -> Resolution:
        targets = self.candidates(path, number)
        kind = "dynamic" if self.facts(path).references[number].kind == "string" else "ambiguous"
        if kind == "dynamic" and not targets:
            return Resolution("unresolved", reason=Reason.NOT_A_NAME)
        return Resolution(kind if targets else "unresolved", targets, Reason.BY_NAME)

    def candidates(self, path: str, number: int) -> tuple[Symbol, ...]:
        reference = self.facts(path).references[number]
        receiver = reference.receiver
        qualifier = receiver[1] if isinstance(receiver, list) and receiver[0] == QUALIFIER else ""
        return self.matching(reference.name, reference.kind in ("type", "inherit"), qualifier)

    @memoised(())
    def matching(self, name: str, is_type: bool, qualifier: str) -> tuple[Symbol, ...]:
        # `new Plot()` refers to the class.
        named = [(symbol, self.definition(symbol)) for symbol in self.definitions_named(name)]
        named = [(symbol, found) for symbol, found in named if not _is_constructor(found)]
        types = [symbol for symbol, found in named if found.kind in TYPE_KINDS]
        owned = [symbol for symbol, found in named if f".{found.qualified}".endswith(f".{qualifier}.{name}")]
        return tuple(types if is_type else owned or (symbol for symbol, _ in named))

    @memoised(())
    def bases(self, symbol: Symbol) -> Values:
        """A name that several types have says nothing about the base."""
        found = (self.candidates(symbol.path, base) for base in self.definition(symbol).bases if isinstance(base, int))
        return union(symbol_value(*types[0]) if len(types) == 1 else UNKNOWN for types in found)

    def owner(self, symbol: Symbol) -> Symbol | None:
        """Rust and C++ define methods apart from their type."""
        chain = self.definition(symbol).qualified.split(".")
        if (owner := super().owner(symbol)) or self.definition(symbol).kind != "method" or len(chain) < 2:
            return owner
        types = self.matching(chain[-2], True, "")
        return types[0] if len(types) == 1 else None

    def members(self, symbol: Symbol) -> list[Symbol]:
        paths = sorted({symbol.path, *self.source.mentioning(self.definition(symbol).name)})
        apart = [
            Symbol(path, number)
            for path in paths
            if self.reads(path)
            for number, found in enumerate(self.facts(path).definitions)
            if found.kind == "method" and self.owner(Symbol(path, number)) == symbol
        ]
        return list(dict.fromkeys([*super().members(symbol), *apart]))

    def own_member(self, symbol: Symbol, name: str) -> Values:
        return union(symbol_value(*found) for found in self.definitions_named(name) if self.owner(found) == symbol)

    def search_names(self, symbol: Symbol) -> Iterable[tuple[str, str | None]]:
        return [(self.definition(symbol).name, None)] if symbol.number else []

    @cached_property
    def by_stem(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path in sorted(path for path in self.source.paths() if language_of(path) in self.languages):
            paths.setdefault(posixpath.splitext(posixpath.basename(path))[0], []).append(path)
        return paths

    def imported(self, path: str, entry: Import) -> Imported:
        """The files whose path ends as the import does. The build's search paths are unknown, so none is missing."""
        is_file = self.facts(path).language in ("c", "cpp", "ruby")
        if is_file:
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(path), entry.module))
            if found := tuple(place for place in (beside, f"{beside}.rb") if place in self.source.paths()):
                return Imported("static", found[:1])
        words = posixpath.splitext(entry.module)[0].split("/") if is_file else re.findall(r"\w+", entry.module)
        # `use crate::soil::Plot` and `import static a.Soil.dig` name something within the file.
        for stem in words[-1:] if is_file else reversed(words):
            if found := tuple(self.by_stem.get(stem, ())):
                fitting = tuple(place for place in found if "/".join(words[-2:]) in place)
                return Imported("ambiguous", fitting or found)
        return Imported("external")


def _is_constructor(definition: Definition) -> bool:
    chain = definition.qualified.split(".")
    return "constructor" in definition.modifiers or (definition.kind == "method" and chain[-2:-1] == chain[-1:])


# The languages of one family name each other's definitions.
FAMILIES = (("c", "cpp"), ("java", "kotlin"), ("rust",), ("csharp",), ("ruby",), ("php",))
NAMED_RESOLVERS = [type("NamedResolver", (NamedResolver,), {"languages": family}) for family in FAMILIES]
