"""Scopes, members and the flow of values, as far as languages share them. Each language overrides what differs."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from index.languages.facts import (
    CLASS_KINDS,
    END_OF_FILE,
    FUNCTION_KINDS,
    VARIABLE_KINDS,
    Binding,
    Definition,
    Expression,
    Facts,
    Import,
    Op,
    Reference,
)
from index.resolve.memo import Memo, memoised
from index.resolve.model import Imported, Reason, Resolution, Source, Symbol
from index.resolve.values import (
    UNKNOWN,
    Is,
    Value,
    Values,
    external,
    external_object,
    missing,
    present,
    symbol_value,
    union,
)


class _FactsByPath(dict[str, Facts]):
    def __init__(self, source: Source) -> None:
        self._source = source

    def __missing__(self, path: str) -> Facts:
        if (facts := self._source.facts(path)) is None:
            raise KeyError(path)
        self[path] = facts
        return facts


class LanguageResolver:
    # The grammars whose files may refer to each other.
    languages: tuple[str, ...] = ()
    constructor_names: tuple[str, ...] = ()

    def __init__(self, source: Source) -> None:
        self.source = source
        self.memo = Memo()
        # The `Resolver` puts its search here. That resolves references itself, so no memoised method may ask it.
        self.subclasses: Callable[[Symbol], list[Symbol]] = lambda _symbol: []
        self._facts = _FactsByPath(source)
        # Nearly every step asks this, so it is no method of ours.
        self.facts: Callable[[str], Facts] = self._facts.__getitem__
        self._named: dict[str, tuple[Symbol, ...]] = {}
        self._members_named: dict[str, tuple[Symbol, ...]] = {}
        self._mentions: dict[str, dict[str, list[int]]] = {}

    # Facts

    def reads(self, path: str) -> bool:
        """Whether the file has facts in one of these languages. Only such a file may become a value."""
        return (self._facts[path].language if path in self._facts else self.source.language(path)) in self.languages

    def definition(self, symbol: Symbol | Value) -> Definition:
        return self.facts(symbol.path).definitions[symbol.number]

    def definitions_named(self, name: str) -> tuple[Symbol, ...]:
        if name not in self._named:
            self._named[name] = tuple(
                Symbol(path, number)
                for path in sorted(self.source.defining(name))
                if self.reads(path)
                for number in self.facts(path).definitions_named(name)
            )
        return self._named[name]

    def mentions(self, path: str, name: str) -> list[int]:
        known = self._mentions.setdefault(name, {})
        if path not in known:
            known[path] = self.facts(path).references_named(name) if self.reads(path) else []
        return known[path]

    def owner(self, symbol: Symbol) -> Symbol | None:
        """The class that it is a member of."""
        parent = Symbol(symbol.path, self.definition(symbol).parent)
        return parent if symbol.number and self.definition(parent).kind in CLASS_KINDS else None

    # What every language supplies

    def imported(self, path: str, entry: Import) -> Imported:
        raise NotImplementedError

    def import_value(self, path: str, number: int) -> Values:
        raise NotImplementedError

    def module_member(self, module: Value, name: str) -> Values:
        """`module` is a file or a package."""
        raise NotImplementedError

    def unbound(self, path: str, name: str) -> Values:
        """A name that no scope of the file binds: a built-in, or one from a star import or the same package."""
        return UNKNOWN

    def search_names(self, symbol: Symbol) -> Iterable[tuple[str, str | None]]:
        """The names under which references to it start out, each with the one path to search, or None for all."""
        return [(self.definition(symbol).name, None)]

    def passes_on(self, symbol: Symbol, path: str, reference: Reference) -> bool:
        """Whether uses of the reference's alias can have the symbol as their target."""
        return True

    def rules_out(self, symbol: Symbol, path: str, number: int) -> bool:
        """A short cut for the search: true only where resolving the reference would not lead to the symbol."""
        return False

    # From a reference to its resolution

    def resolve(self, path: str, number: int) -> Resolution:
        return self.classify(path, self.facts(path).references[number], self.named_by(path, number))

    @memoised(())
    def named_by(self, path: str, number: int) -> Values:
        """What the reference names. A variable stays a variable here: see `contents`."""
        reference = self.facts(path).references[number]
        if reference.receiver is None:
            return self.lookup(path, reference.scope, reference.name, reference.offset)
        if reference.kind == "import" and isinstance(reference.receiver, list):
            return self.denoted(path, reference.receiver)
        receivers = self.evaluate(path, reference.receiver)
        found = union(self.member(receiver, reference.name) for receiver in receivers)
        if len(found) == 1:
            return found
        # Code that asks one of several types for a member has ruled out those without it.
        return present(found)

    def classify(self, path: str, reference: Reference, found: Values) -> Resolution:
        targets = tuple(sorted({value.symbol for value in found if value.kind == Is.SYMBOL}))
        kinds = {value.kind for value in found}
        if kinds == {Is.MISSING}:
            return Resolution("unresolved", reason=found[0].path)
        if kinds == {Is.PACKAGE}:
            return Resolution("static")
        if not found or kinds - {Is.SYMBOL, Is.EXTERNAL, Is.MISSING}:
            if reference.receiver is None:
                return Resolution("dynamic", targets, Reason.LOCAL)
            guesses = self.members_named(reference.name) if reference.kind != "import" else ()
            targets = tuple(sorted({*targets, *guesses})) if targets else guesses
            return Resolution("ambiguous" if targets else "unresolved", targets, Reason.UNKNOWN_RECEIVER)
        if not targets:
            return Resolution("external", external=found[0].path if len(found) == 1 else "")
        return Resolution("static" if len(targets) == 1 and Is.EXTERNAL not in kinds else "ambiguous", targets)

    def members_named(self, name: str) -> tuple[Symbol, ...]:
        """The candidates on an unknown receiver."""
        if name not in self._members_named:
            self._members_named[name] = tuple(found for found in self.definitions_named(name) if self.owner(found))
        return self._members_named[name]

    # Scopes

    def lookup(self, path: str, scope_number: int, name: str, offset: int | None) -> Values:
        scopes = self.facts(path).scopes
        number = scope_number
        while number >= 0:
            scope = scopes[number]
            if name in scope.bindings and (scope.kind != "class" or number == scope_number):
                bindings = scope.bindings[name]
                reached = reaching(bindings, offset)
                if reached or scope.kind == "function":
                    positions = reached or reaching(bindings, None)
                    if len(positions) == 1:
                        return self.bound(path, number, name, positions[0])
                    if positions:
                        return union(self.bound(path, number, name, position) for position in positions)
            if scope.kind == "function":
                # Its body runs later, when the scopes around it are complete.
                offset = None
            number = scope.parent
        return self.unbound(path, name)

    @memoised(())
    def bound(self, path: str, scope: int, name: str, position: int) -> Values:
        return self.denoted(path, self.facts(path).scopes[scope].bindings[name][position].value)

    def scope_member(self, path: str, scope: int, name: str) -> Values:
        """What the scope binds to the name once it has run."""
        bindings = self.facts(path).scopes[scope].bindings.get(name) if scope >= 0 else None
        if not bindings:
            return ()
        if len(bindings) == 1 and not bindings[0].temporary:
            return self.bound(path, scope, name, 0)
        return union(self.bound(path, scope, name, at) for at in reaching(bindings, None))

    # Values

    def denoted(self, path: str, expression: Expression) -> Values:
        """Like `evaluate`, but a variable that is defined or imported here stays a variable."""
        if isinstance(expression, list):
            if expression[0] == Op.DEFINITION:
                return symbol_value(path, expression[1])
            if expression[0] == Op.IMPORT:
                return self.import_value(path, expression[1])
        return self.evaluate(path, expression)

    def evaluate(self, path: str, expression: Expression) -> Values:
        if expression is None:
            return UNKNOWN
        if isinstance(expression, int):
            return self.contents(self.named_by(path, expression))
        return self.operate(path, expression[0], expression[1:])

    def operate(self, path: str, operation: str, operands: list[Any]) -> Values:
        match operation:
            case Op.NAME:
                return self.contents(self.lookup(path, *operands))
            case Op.SELF:
                return (Value(Is.INSTANCE, path, operands[0]),)
            case Op.CALL:
                return union(self.call(callee, path, operands[1:]) for callee in self.evaluate(path, operands[0]))
            case Op.INSTANCE:
                return self.instances(path, operands[0])
            case Op.DEFINITION | Op.IMPORT:
                return self.contents(self.denoted(path, [operation, *operands]))
            case Op.SUPER:
                return (Value(Is.SUPER, path, operands[0]),)
            case Op.UNION:
                return union(self.evaluate(path, operand) for operand in operands)
            case Op.BUILTIN:
                return external_object(operands[0], *(self.evaluate(path, held) for held in operands[1:]))
            case Op.ITEM:
                return union(self.item(value, operands[1]) for value in self.evaluate(path, operands[0]))
            case Op.ELEMENT:
                return union(self.element(value) for value in self.evaluate(path, operands[0]))
            case Op.AWAIT | Op.GENERIC:
                return self.evaluate(path, operands[0])
        return UNKNOWN

    def contents(self, found: Values) -> Values:
        """Variables give way to what they hold."""
        return self.content(found[0]) if len(found) == 1 else union(map(self.content, found))

    def content(self, value: Value) -> Values:
        if value.kind == Is.SYMBOL and self.definition(value).kind in VARIABLE_KINDS:
            return self.result(value)
        return UNKNOWN if value.kind == Is.MISSING else (value,)

    def result(self, value: Value) -> Values:
        """What a variable holds or a function returns."""
        return self.declared_result(value.path, value.number)

    @memoised(())
    def declared_result(self, path: str, number: int) -> Values:
        definition = self.facts(path).definitions[number]
        if definition.type is not None:
            return self.instances(path, definition.type)
        return self.evaluate(path, definition.value)

    def instances(self, path: str, annotation: Expression) -> Values:
        """The values of a type."""
        arguments: tuple[Values, ...] = ()
        if isinstance(annotation, list) and annotation[0] == Op.UNION:
            return union(self.instances(path, alternative) for alternative in annotation[1:])
        if isinstance(annotation, list) and annotation[0] == Op.GENERIC:
            arguments = tuple(self.instances(path, argument) for argument in annotation[2:])
            annotation = annotation[1]
        return union(self.instance(named, arguments) for named in self.evaluate(path, annotation))

    def instance(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        if named.kind == Is.EXTERNAL:
            return external_object(named.path, *arguments)
        if named.kind == Is.SYMBOL and self.definition(named).kind in CLASS_KINDS:
            return (Value(Is.INSTANCE, named.path, named.number, arguments),)
        if named.kind == Is.SYMBOL and self.definition(named).kind == "type":
            return self.declared_result(named.path, named.number)
        return (named,) if named.kind == Is.INSTANCE else UNKNOWN

    def call(self, callee: Value, path: str, arguments: Sequence[Expression]) -> Values:
        if callee.kind != Is.SYMBOL:
            return UNKNOWN
        return self.result(callee) if self.definition(callee).kind in FUNCTION_KINDS else self.instance(callee, ())

    def item(self, container: Value, position: int | None) -> Values:
        return container.arguments[-1] if container.kind == Is.EXTERNAL and container.arguments else UNKNOWN

    def element(self, iterable: Value) -> Values:
        return iterable.arguments[0] if iterable.kind == Is.EXTERNAL and iterable.arguments else UNKNOWN

    # Members

    def receivers(self, path: str, reference: Reference) -> Values:
        return self.evaluate(path, reference.receiver)

    def member(self, receiver: Value, name: str) -> Values:
        if receiver.kind == Is.EXTERNAL:
            return external(f"{receiver.path}.{name}")
        if receiver.kind == Is.PACKAGE or (receiver.kind == Is.SYMBOL and not receiver.number):
            return self.module_member(receiver, name)
        if receiver.kind in (Is.UNKNOWN, Is.MISSING) or self.definition(receiver).kind in FUNCTION_KINDS:
            return UNKNOWN
        found = self.class_member(receiver.symbol, name, receiver.kind == Is.SUPER)
        return tuple(Value(v.kind, v.path, v.number, ((receiver,),)) if v.kind == Is.SYMBOL else v for v in found)

    @memoised(())
    def class_member(self, symbol: Symbol, name: str, inherited_only: bool) -> Values:
        return self.first_in_lineage(symbol, name, inherited_only)

    def first_in_lineage(self, symbol: Symbol, name: str, inherited_only: bool) -> Values:
        lineage = self.lineage(symbol)
        for ancestor in lineage[inherited_only:]:
            if ancestor.kind == Is.SYMBOL and (found := self.own_member(ancestor.symbol, name)):
                return found
        foreign = [ancestor for ancestor in lineage if ancestor.kind != Is.SYMBOL]
        return union(self.member(ancestor, name) for ancestor in foreign) or missing(Reason.MISSING_MEMBER)

    def own_member(self, symbol: Symbol, name: str) -> Values:
        return self.scope_member(symbol.path, self.definition(symbol).scope, name)

    def members(self, symbol: Symbol) -> list[Symbol]:
        """Its own, in the order of the source."""
        definitions = self.facts(symbol.path).definitions
        return [
            Symbol(symbol.path, number) for number, found in enumerate(definitions) if found.parent == symbol.number
        ]

    @memoised(())
    def bases(self, symbol: Symbol) -> Values:
        """Each is a class, external or unknown."""
        found = union(self.evaluate(symbol.path, base) or UNKNOWN for base in self.definition(symbol).bases)
        return tuple(
            Value(base.kind, base.path, base.number)
            if base.kind == Is.EXTERNAL or (base.kind == Is.SYMBOL and self.definition(base).kind in CLASS_KINDS)
            else UNKNOWN[0]
            for base in found
        )

    @memoised(())
    def lineage(self, symbol: Symbol) -> Values:
        """The class and its ancestors, in the order in which a member is looked for."""
        lines = [self.lineage(base.symbol) if base.kind == Is.SYMBOL else (base,) for base in self.bases(symbol)]
        return tuple(dict.fromkeys([*symbol_value(*symbol), *self.linearise(lines)]))

    def linearise(self, lines: list[Values]) -> Iterable[Value]:
        return (ancestor for line in lines for ancestor in line)

    def implicit_subtypes(self, symbol: Symbol) -> Iterable[Symbol]:
        """The types that implement an interface without naming it."""
        return ()

    def implicit_supertypes(self, symbol: Symbol) -> Iterable[Symbol]:
        return ()


def reaching(bindings: list[Binding], offset: int | None) -> list[int]:
    """The positions of the bindings that may hold at `offset`, or with None at the end of their scope."""
    if len(bindings) == 1 and not bindings[0].temporary and (offset is None or bindings[0].start <= offset):
        return [0]
    positions = []
    hidden_from = -1
    for position in range(len(bindings) - 1, -1, -1):
        binding = bindings[position]
        if offset is None:
            if not binding.temporary:
                positions.append(position)
                if binding.certain_until >= END_OF_FILE:
                    break
        elif binding.start <= offset:
            certain = offset < binding.certain_until
            if certain or not binding.temporary:
                positions.append(position)
            if certain:
                hidden_from = binding.start
                break
        elif binding.loop_start <= offset and not binding.temporary:
            positions.append(position)
    if offset is not None:
        # What the next round of a loop brings is hidden by a binding that is certain within that loop.
        positions = [at for at in positions if bindings[at].start <= offset or bindings[at].loop_start > hidden_from]
    return positions[::-1]
