"""The questions that can be asked of one snapshot. Work is done on demand and kept; one thread asks at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal, TypeVar

from index.languages.facts import BASE_MARK, CLASS_KINDS, Definition, Reference
from index.resolve.base import LanguageResolver
from index.resolve.memo import TooDeep
from index.resolve.model import Imported, Reason, Resolution, Source, Symbol, Use
from index.resolve.registry import RESOLVERS
from index.resolve.values import Is, Value, Values

Answer = TypeVar("Answer")


class Resolver:
    def __init__(self, source: Source) -> None:
        self.source = source
        resolvers = [resolver(source) for resolver in RESOLVERS]
        self._by_language = {language: resolver for resolver in resolvers for language in resolver.languages}
        for resolver in resolvers:
            resolver.subclasses = self.subclasses
        self._by_path: dict[str, LanguageResolver] = {}
        self._resolutions: dict[tuple[str, int], Resolution] = {}
        self._references: dict[Symbol, list[Use]] = {}
        self._heirs: dict[Symbol, set[Symbol]] = {}
        self._naming_bases: dict[tuple[LanguageResolver, str], dict[Symbol, list[str]]] = {}

    def definition(self, symbol: Symbol) -> Definition:
        return self._of(symbol.path).definition(symbol)

    def resolve(self, path: str, number: int) -> Resolution:
        if (resolution := self._resolutions.get((path, number))) is None:
            try:
                resolution = self._of(path).resolve(path, number)
            except (TooDeep, RecursionError):
                resolution = Resolution("unresolved", reason=Reason.TOO_DEEP)
            self._resolutions[path, number] = resolution
        return resolution

    def outgoing(self, path: str) -> list[Use]:
        """Every reference that the file makes, in the order of the source."""
        facts = self.source.facts(path)
        references = enumerate(facts.references if facts else ())
        uses = (Use(path, number, reference, self.resolve(path, number)) for number, reference in references)
        return _in_order(use for use in uses if use.resolution.reason != Reason.NOT_A_NAME)

    def references(self, symbol: Symbol) -> list[Use]:
        """Every reference that has it among its targets, under whatever name."""
        if symbol not in self._references:
            self._references[symbol] = _in_order(self._uses(symbol))
        return self._references[symbol]

    def namesakes_adrift(self, symbol: Symbol) -> list[Use]:
        """References of its name that do not list it, only because nothing is known of where they lead."""
        language, name = self._of(symbol.path), self.definition(symbol).name
        uses = (
            Use(path, number, reference, self.resolve(path, number))
            for path in self.source.mentioning(name)
            for number in language.mentions(path, name)
            if (reference := language.facts(path).references[number]).receiver is not None
            if not language.rules_out(symbol, path, number)
        )
        return _in_order(
            use
            for use in uses
            if use.resolution.reason in (Reason.UNKNOWN_RECEIVER, Reason.LOCAL, Reason.TOO_DEEP)
            if symbol not in use.resolution.targets
        )

    def imported(self, path: str, number: int) -> Imported:
        """The files that one of the file's imports names."""
        language = self._of(path)
        return _bounded(lambda: language.imported(path, language.facts(path).imports[number]), Imported("unresolved"))

    def owner(self, symbol: Symbol) -> Symbol | None:
        """The class that it is a member of."""
        return _bounded(lambda: self._of(symbol.path).owner(symbol), None)

    def members(self, symbol: Symbol) -> list[Symbol]:
        """Without inherited ones."""
        return _listed(lambda: self._of(symbol.path).members(symbol))

    def member(self, symbol: Symbol, name: str) -> list[Symbol]:
        """What a class has under this name, by inheritance too."""
        return _symbols(lambda: self._of(symbol.path).class_member(symbol, name, False))

    def constructor(self, symbol: Symbol) -> list[Symbol]:
        """The method that takes the arguments of a call to this class, if the repository has it."""
        names = self._of(symbol.path).constructor_names
        return next((found for name in names if (found := self.member(symbol, name))), [])

    def is_constructor(self, symbol: Symbol, owner: Symbol) -> bool:
        is_named_so = self.definition(symbol).name in self._of(symbol.path).constructor_names
        return is_named_so and symbol in self.constructor(owner)

    def bases(self, symbol: Symbol) -> list[Symbol]:
        """Those within the repository."""
        return _symbols(lambda: self._of(symbol.path).bases(symbol))

    def lineage(self, symbol: Symbol) -> list[Value]:
        """The class and its ancestors in the order of look-up, with those that are external or unknown."""
        return _listed(lambda: self._of(symbol.path).lineage(symbol))

    def receivers(self, path: str, reference: Reference) -> list[Value]:
        """What may stand before the dot."""
        return _listed(lambda: self._of(path).receivers(path, reference))

    def ancestors(self, symbol: Symbol) -> list[Symbol]:
        language = self._of(symbol.path)
        implicit = _listed(lambda: language.implicit_supertypes(symbol))
        return list(dict.fromkeys([*_symbols(lambda: language.lineage(symbol))[1:], *implicit]))

    def subclasses(self, symbol: Symbol) -> list[Symbol]:
        """At any distance, and with the implementations of an interface."""
        found = {symbol}
        waiting = [symbol]
        while waiting:
            if (base := waiting.pop()) not in self._heirs:
                self._heirs[base] = set(self._direct_subclasses(base))
            fresh = self._heirs[base] - found
            found |= fresh
            waiting += fresh
        return sorted(found - {symbol})

    def overrides(self, symbol: Symbol) -> list[Symbol]:
        """The members of subclasses that take its place."""
        owner = self.owner(symbol)
        name = self.definition(symbol).name
        heirs = self.subclasses(owner) if owner else []
        return sorted({member for heir in heirs for member in self.member(heir, name)} - {symbol})

    def overridden(self, symbol: Symbol) -> list[Symbol]:
        """The members of ancestors whose place it takes, nearest first."""
        owner = self.owner(symbol)
        name = self.definition(symbol).name
        # Most names are defined once, and then no ancestor needs to be read.
        if len(self.source.defining(name)) == 1 and len(self._of(symbol.path).definitions_named(name)) == 1:
            return []
        found = (
            member for ancestor in (self.ancestors(owner) if owner else []) for member in self.member(ancestor, name)
        )
        return [member for member in dict.fromkeys(found) if member != symbol]

    def unimplemented(self, symbol: Symbol) -> list[Symbol]:
        """The abstract members that the class inherits and leaves so."""
        return [
            member
            for ancestor in self.ancestors(symbol)
            for member in self.members(ancestor)
            if self.definition(member).abstract and member in self.member(symbol, self.definition(member).name)
        ]

    def _of(self, path: str) -> LanguageResolver:
        if path not in self._by_path:
            if (facts := self.source.facts(path)) is None:
                raise KeyError(path)
            self._by_path[path] = self._by_language[facts.language]
        return self._by_path[path]

    def _uses(self, symbol: Symbol, kind: Literal["inherit"] | None = None) -> Iterator[Use]:
        language = self._of(symbol.path)
        waiting = _listed(lambda: language.search_names(symbol))
        searches = set(waiting)
        searched = set()
        while waiting:
            name, only = waiting.pop()
            for path in [only] if only else self._files_with(language, symbol, name, kind):
                if (path, name) in searched:
                    continue
                searched.add((path, name))
                for number in language.mentions(path, name):
                    facts = language.facts(path)
                    reference = facts.references[number]
                    local = facts.scopes[reference.scope].kind in ("function", "block")
                    if kind and reference.kind != kind and not facts.may_name_class(reference):
                        continue
                    if not kind and language.rules_out(symbol, path, number):
                        continue
                    resolution = self.resolve(path, number)
                    if symbol not in resolution.targets and symbol not in resolution.through:
                        continue
                    if kind in (None, reference.kind):
                        yield Use(path, number, reference, resolution)
                    search = (reference.alias, path if local else None)
                    if reference.alias and search not in searches and language.passes_on(symbol, path, reference):
                        searches.add(search)
                        waiting.append(search)

    def _files_with(self, language: LanguageResolver, symbol: Symbol, name: str, kind: str | None) -> Iterable[str]:
        """Bases are sorted by target once for a name, or each of a hundred namesakes would go through all of them."""
        if not kind:
            return self.source.mentioning(name)
        if (language, name) not in self._naming_bases:
            found: dict[Symbol, list[str]] = {}
            for path in self.source.mentioning(BASE_MARK + name):
                for number in language.mentions(path, name):
                    facts = language.facts(path)
                    if facts.references[number].kind == kind or facts.may_name_class(facts.references[number]):
                        resolution = self.resolve(path, number)
                        for target in (*resolution.targets, *resolution.through):
                            found.setdefault(target, []).append(path)
            self._naming_bases[language, name] = found
        return self._naming_bases[language, name].get(symbol, ())

    def _direct_subclasses(self, symbol: Symbol) -> Iterator[Symbol]:
        for use in self._uses(symbol, "inherit"):
            heir = Symbol(use.path, use.reference.within)
            if self.definition(heir).kind in CLASS_KINDS and use.resolution.reason != Reason.UNKNOWN_RECEIVER:
                yield heir
        yield from _listed(lambda: self._of(symbol.path).implicit_subtypes(symbol))


def _bounded(question: Callable[[], Answer], otherwise: Answer) -> Answer:
    try:
        return question()
    except (TooDeep, RecursionError):
        return otherwise


def _listed(question: Callable[[], Iterable[Answer]]) -> list[Answer]:
    nothing: list[Answer] = []
    return _bounded(lambda: list(question()), nothing)


def _symbols(question: Callable[[], Values]) -> list[Symbol]:
    return [value.symbol for value in _listed(question) if value.kind == Is.SYMBOL]


def _in_order(uses: Iterable[Use]) -> list[Use]:
    return sorted(uses, key=lambda use: (use.path, use.reference.line, use.reference.column, use.number))
