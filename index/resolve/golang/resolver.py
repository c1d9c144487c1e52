"""What queries and checks ask about Go's types: members, embedding, and the interfaces that they satisfy."""

import posixpath
from collections.abc import Iterable

from index.resolve.golang.values import TYPE_KINDS, ValueResolver
from index.resolve.memo import memoised
from index.resolve.model import Symbol
from index.resolve.values import Is, Value, Values, symbol_value, union


class GoResolver(ValueResolver):
    def owner(self, symbol: Symbol) -> Symbol | None:
        definition = self.definition(symbol)
        if definition.kind == "method" and not definition.parent:
            owners = self.declared_beside(symbol.path, definition.qualified.partition(".")[0])
            return next((v.symbol for v in self.visible(symbol.path, union(symbol_value(*o) for o in owners))), None)
        parent = Symbol(symbol.path, definition.parent)
        return parent if symbol.number and self.definition(parent).kind in TYPE_KINDS else None

    def members_named(self, name: str) -> tuple[Symbol, ...]:
        if name not in self._members_named:
            named = self.definitions_named(name)
            self._members_named[name] = tuple(s for s in named if self.definition(s).kind in ("method", "attribute"))
        return self._members_named[name]

    def members(self, symbol: Symbol) -> list[Symbol]:
        prefix = f"{self.definition(symbol).qualified}."
        declared = self.declarations(posixpath.dirname(symbol.path), self.facts(symbol.path).package)
        methods = [method for name, found in declared.items() if name.startswith(prefix) for method in found]
        return list(dict.fromkeys([*super().members(symbol), *methods]))

    def class_member(self, symbol: Symbol, name: str, inherited_only: bool) -> Values:
        return self.selected(Value(Is.INSTANCE, *symbol), name) if self.definition(symbol).kind in TYPE_KINDS else ()

    @memoised(())
    def bases(self, symbol: Symbol) -> Values:
        """A struct that embeds an interface holds an implementation, so it owes none of the methods."""
        is_interface = self.definition(symbol).kind == "interface"
        found = union(self.evaluate(symbol.path, base) for base in self.definition(symbol).bases)
        return tuple(
            Value(Is.SYMBOL, base.path, base.number) if base.kind == Is.INSTANCE else base
            for base in found
            if is_interface or base.kind != Is.INSTANCE or self.definition(base).kind != "interface"
        )

    def required(self, interface: Symbol) -> list[Symbol]:
        ancestors = (ancestor.symbol for ancestor in self.lineage(interface) if ancestor.kind == Is.SYMBOL)
        return [
            method for ancestor in ancestors for method in self.members(ancestor) if self.definition(method).abstract
        ]

    def implements(self, candidate: Symbol, interface: Symbol) -> bool:
        wanted = self.required(interface) if self.definition(interface).kind == "interface" else []
        return bool(wanted) and all(
            any(
                found.kind == Is.SYMBOL and self.definition(found).kind == "method" and self.fits(found.symbol, method)
                for found in self.class_member(candidate, self.definition(method).name, False)
            )
            for method in wanted
        )

    def fits(self, method: Symbol, wanted: Symbol) -> bool:
        """Whether nothing that is known tells their signatures apart."""
        if not self.definition(wanted).name[:1].isupper() and posixpath.dirname(method.path) != posixpath.dirname(
            wanted.path
        ):
            return False
        one, other = (self.signature(self.declared_result(*symbol)[0]) for symbol in (method, wanted))
        return all(len(a) == len(b) and all(map(_may_be_same, a, b)) for a, b in zip(one, other, strict=True))

    def implicit_subtypes(self, symbol: Symbol) -> Iterable[Symbol]:
        wanted = self.required(symbol) if self.definition(symbol).kind == "interface" else []
        # A type may have every method from what it embeds, and then it is found through that.
        methods = {found for method in wanted for found in self.members_named(self.definition(method).name)}
        owners = {owner for method in methods if (owner := self.owner(method))} - {symbol}
        concrete = sorted(owner for owner in owners if self.definition(owner).kind != "interface")
        return [owner for owner in concrete if self.implements(owner, symbol)]

    def implicit_supertypes(self, symbol: Symbol) -> Iterable[Symbol]:
        if self.definition(symbol).kind not in ("struct", "type"):
            return []
        ancestors = [ancestor.symbol for ancestor in self.lineage(symbol) if ancestor.kind == Is.SYMBOL]
        names = {self.definition(member).name for ancestor in ancestors for member in self.members(ancestor)}
        declared = {found for name in names for found in self.members_named(name) if self.definition(found).abstract}
        interfaces = sorted({owner for method in declared if (owner := self.owner(method))})
        return [interface for interface in interfaces if self.implements(symbol, interface)]


def _may_be_same(one: Values, other: Values) -> bool:
    if len(one) != 1 or len(other) != 1 or not {one[0].kind, other[0].kind} <= {Is.INSTANCE, Is.EXTERNAL}:
        return True
    aliases = {"byte": "uint8", "rune": "int32"}
    if one[0].kind == other[0].kind == Is.EXTERNAL:
        same = aliases.get(one[0].path, one[0].path) == aliases.get(other[0].path, other[0].path)
        return same and all(map(_may_be_same, one[0].arguments, other[0].arguments))
    return one[0][:3] == other[0][:3]
