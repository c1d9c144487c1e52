"""The values of TypeScript's types, and their members."""

from index.languages.facts import CLASS_KINDS, FUNCTION_KINDS, VARIABLE_KINDS
from index.languages.typescript.operations import CALLED, CONSTRUCTED, INDEXED, WHOLE, TsOp
from index.resolve.generics import (
    LOCAL,
    RECORD,
    SIGNATURE,
    VARIABLE,
    bind_all,
    bound,
    bounds_of,
    is_foreign,
    substitute,
)
from index.resolve.memo import memoised
from index.resolve.model import Symbol
from index.resolve.typescript.environment import FUNCTION_MEMBERS, LIBRARY, OBJECT_MEMBERS
from index.resolve.typescript.exports import NO_MEMBER, ExportResolver, is_found
from index.resolve.values import UNKNOWN, Is, Value, Values, external, external_object, symbol_value, union

# An intersection. Its arguments are its parts, in the order in which a member is looked for.
ALL = TsOp.ALL
# A tuple, or a short array literal. Its arguments are its items.
TUPLE = "tuple"


class MemberResolver(ExportResolver):
    constructor_names = ("constructor",)

    def kind_of(self, value: Value) -> str:
        return self.definition(value).kind if value.kind == Is.SYMBOL else ""

    def content(self, value: Value) -> Values:
        if value.kind == LOCAL:
            return value.arguments[0]
        if self.kind_of(value) in VARIABLE_KINDS:
            held = self.held(value)
            # Members that assignments add to a variable.
            scope = self.definition(value).scope
            return (Value(ALL, arguments=((Value(RECORD, value.path, scope),), held)),) if scope > 0 else held
        if (
            value.kind == Is.EXTERNAL
            and not value.number
            and value.arguments
            and not value.path.startswith("Function.")
        ):
            # A member of another package's generic type may well be of one of the types that it was given.
            return UNKNOWN
        return UNKNOWN if value.kind == Is.MISSING else (value,)

    def held(self, value: Value) -> Values:
        """What a variable holds, the signatures of a function, or what a type alias means."""
        return substitute(self.declared_result(value.path, value.number), bounds_of(value))

    @memoised(())
    def declared_result(self, path: str, number: int) -> Values:
        definition = self.facts(path).definitions[number]
        return self.evaluate(path, definition.value if definition.type is None else definition.type)

    def variables(self, named: Value | Symbol) -> list[Value]:
        """A type's `this`, and then its type parameters."""
        definition = self.definition(named)
        listed = definition.value if definition.kind in ("class", "interface", "type") else None
        return [Value(VARIABLE, named.path, n) for _, n in listed[1:]] if isinstance(listed, list) else []

    @memoised(UNKNOWN)
    def constraint(self, variable: Value) -> Values:
        written = self.facts(variable.path).extra["type_parameters"][variable.number][0]
        return self.concrete(self.evaluate(variable.path, written))

    @memoised(UNKNOWN)
    def fallback(self, variable: Value) -> Values:
        """What a type parameter stands for when nothing says."""
        default = self.evaluate(variable.path, self.facts(variable.path).extra["type_parameters"][variable.number][1])
        return self.concrete(default) if default and default != UNKNOWN else self.constraint(variable)

    def concrete(self, values: Values) -> Values:
        return union(self.constraint(value) if value.kind == VARIABLE else (value,) for value in values)

    def builtin(self, name: str, *arguments: Values) -> Values:
        if name == TUPLE:
            return (Value(TUPLE, arguments=arguments),)
        if name in ("Array", "Promise", "Set"):
            return self.instance(self.scope_member(LIBRARY, 0, name)[0], arguments)
        return external_object(name)

    def instance(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        kind = self.kind_of(named)
        if named.kind == Is.EXTERNAL:
            return external_object(named.path, *arguments)
        if kind in FUNCTION_KINDS:
            return (Value(Is.INSTANCE, named.path, named.number),)
        if kind == "enum":
            return external_object("Number")
        if kind not in ("class", "interface", "type"):
            return UNKNOWN
        variables = self.variables(named)[1:]
        bounds = bind_all(variables, [*arguments, *map(self.fallback, variables[len(arguments) :])])
        if kind == "type":
            return substitute(self.declared_result(named.path, named.number), bounds)
        return (Value(Is.INSTANCE, named.path, named.number, (bounds,) if bounds else ()),)

    @memoised(())
    def declared_parents(self, symbol: Symbol) -> Values:
        return union(self.evaluate(symbol.path, base) or UNKNOWN for base in self.definition(symbol).bases)

    def parents(self, instance: Value) -> Values:
        return substitute(self.declared_parents(instance.symbol), bounds_of(instance))

    def ancestry(self, value: Value) -> list[Value]:
        """The value as each of its types sees it, in the order in which a member is looked for."""
        line, waiting, seen = [], [value], set()
        while waiting:
            current = waiting.pop()
            if current.kind == ALL:
                waiting += [part for parts in reversed(current.arguments) for part in self.concrete(parts)]
            elif current[:3] not in seen:
                seen.add(current[:3])
                line.append(current)
                if current.kind == Is.INSTANCE:
                    waiting += reversed(self.parents(current))
        return line

    def member(self, receiver: Value, name: str) -> Values:
        return self.member_of(receiver, name, receiver)

    def member_of(self, receiver: Value, name: str, this: Value) -> Values:
        match receiver.kind:
            case Is.EXTERNAL:
                return self.external_member(receiver, name)
            case Is.SYMBOL:
                return self.symbol_member(receiver, name)
            case Is.INSTANCE | TsOp.RECORD:
                return self.inherited(receiver, name, this)
            case TsOp.VARIABLE:
                return union(self.member_of(value, name, this) for value in self.constraint(receiver))
            case TsOp.ALL:
                parts = [union(self.member_of(v, name, this) for v in values) for values in receiver.arguments]
                return _first_found(parts)
            case TsOp.SIGNATURE:
                return _function_member(receiver, name)
        if receiver.kind == TUPLE:
            return self.member(self.builtin("Array", union(receiver.arguments))[0], name)
        return UNKNOWN

    def external_member(self, receiver: Value, name: str) -> Values:
        if receiver.path in ("react", "React"):
            [described] = self.scope_member(LIBRARY, 0, "react")
            if found := self.own_member(described.symbol, name):
                return found
        if receiver.path in ("window", "globalThis", "global", "self") and not receiver.number:
            return self.declared_globally(name) or external(name)
        given = tuple(held for held in receiver.arguments if not all(map(is_foreign, held)))
        return (Value(Is.EXTERNAL, f"{receiver.path}.{name}"[:200], 0, given),)

    def inherited(self, receiver: Value, name: str, this: Value) -> Values:
        others: list[Values] = []
        for ancestor in self.ancestry(receiver):
            if ancestor.kind not in (Is.INSTANCE, RECORD):
                others.append(self.member_of(ancestor, name, this))
            elif found := self.declared_member(ancestor, name, is_static=False):
                variables = self.variables(ancestor)[:1] if ancestor.kind == Is.INSTANCE else []
                return substitute(found, (*bounds_of(ancestor), *(bound(v, (this,)) for v in variables)))
            elif ancestor.path == LIBRARY and ancestor.kind == Is.INSTANCE:
                others.append(external(f"{self.definition(ancestor).name}.{name}"))
            elif name != INDEXED and (indexed := self.declared_member(ancestor, INDEXED, is_static=False)):
                # A mapped type may well stand for another type's members, so those of this name are candidates.
                held = substitute(indexed, bounds_of(ancestor))
                others.append(UNKNOWN if indexed == UNKNOWN else (Value(LOCAL, arguments=(held,)),))
            elif ancestor.path == LIBRARY:
                others.append(external(name))
        if name in FUNCTION_MEMBERS and any(is_found(self.member(receiver, key)) for key in (CALLED, CONSTRUCTED)):
            others.append(_function_member(receiver, name))
        return _first_found([*others, external(f"Object.{name}") if name in OBJECT_MEMBERS else NO_MEMBER])

    def declared_member(self, holder: Value, name: str, is_static: bool) -> Values:
        if holder.kind == RECORD:
            # The last of several, as in an object literal. Signatures are overloads, which all count.
            found = self.scope_member(holder.path, holder.number, name)
            return found[-1:] if found and found[-1].kind == Is.SYMBOL else found
        found = self.own_member(holder.symbol, name)
        return tuple(
            v for v in found if (v.kind == Is.SYMBOL and "static" in self.definition(v).modifiers) == is_static
        )

    def symbol_member(self, receiver: Value, name: str) -> Values:
        kind = self.kind_of(receiver)
        if not receiver.number:
            return self.export(receiver.path, name)
        if kind == "namespace":
            return self.own_member(receiver.symbol, name) or NO_MEMBER
        if kind in ("interface", "type"):
            return NO_MEMBER
        if name == "prototype":
            return (Value(LOCAL, arguments=(self.instance(receiver, ()),)),)
        line = self.ancestry(Value(Is.INSTANCE, receiver.path, receiver.number))
        for ancestor in line:
            if ancestor.kind == Is.INSTANCE and (found := self.declared_member(ancestor, name, is_static=True)):
                return found
        # `module.exports = f` with `module.exports.name = …`.
        exports = self.facts(receiver.path).exports or {}
        if (
            WHOLE in exports
            and name in exports
            and receiver[:3] in [v[:3] for v in self.denoted(receiver.path, exports[WHOLE])]
        ):
            return self.denoted(receiver.path, exports[name])
        typed = self.held(receiver) if kind in FUNCTION_KINDS else [v for v in line if v.kind != Is.INSTANCE]
        others = [self.member(value, name) for value in typed if value.kind != SIGNATURE]
        return _first_found([*others, external(name) if receiver.path == LIBRARY else _function_member(receiver, name)])

    def item(self, container: Value, position: int | None) -> Values:
        if container.kind == TUPLE:
            items = container.arguments
            return items[position] if position is not None and position < len(items) else union(items)
        if container.kind == Is.EXTERNAL:
            return external_object("?") if is_foreign(container) else UNKNOWN
        if container.kind == VARIABLE:
            return union(self.item(value, position) for value in self.constraint(container))
        return self.contents(self.member(container, INDEXED))

    def element(self, iterable: Value) -> Values:
        return self.item(iterable, None)

    def awaited(self, value: Value) -> Values:
        for candidate in self.ancestry(value):
            if (
                candidate.kind == Is.INSTANCE
                and candidate.path == LIBRARY
                and self.definition(candidate).name == "Promise"
            ):
                return union(self.awaited(held) for entry in bounds_of(candidate) for held in entry.arguments[0])
        return (value,)

    def narrowed(self, before: Values, proven: Values) -> Values:
        """What was known stays where it says more than the test does."""
        types = {value[:3] for value in proven}
        known = self.concrete(before)
        if fitting := tuple(v for v in known if v.kind != Is.UNKNOWN and any(a[:3] in types for a in self.ancestry(v))):
            return fitting
        if not is_found(proven) or any(value.kind == VARIABLE or value.path == LIBRARY for value in proven):
            return proven if known == UNKNOWN else before
        return tuple(Value(ALL, arguments=((value,), before)) for value in proven) if is_found(before) else proven

    # What queries and checks ask about types

    def members_named(self, name: str) -> tuple[Symbol, ...]:
        if name not in self._members_named:
            kinds = ("method", "attribute", "property")
            self._members_named[name] = tuple(
                s for s in self.definitions_named(name) if self.definition(s).kind in kinds
            )
        return self._members_named[name]

    def class_member(self, symbol: Symbol, name: str, inherited_only: bool) -> Values:
        is_open = False
        for ancestor in self.lineage(symbol)[inherited_only:]:
            is_open |= ancestor.kind != Is.SYMBOL
            if ancestor.kind == Is.SYMBOL and (found := self.own_member(ancestor.symbol, name)):
                # A base class from elsewhere may be what implements an interface's member.
                return UNKNOWN if is_open and self.definition(ancestor).kind == "interface" else found
        return UNKNOWN if is_open else NO_MEMBER

    @memoised(())
    def bases(self, symbol: Symbol) -> Values:
        return union(self.as_base(parent) for parent in self.declared_parents(symbol))

    def as_base(self, parent: Value) -> Values:
        if parent.kind == Is.EXTERNAL:
            return external(parent.path)
        if parent.kind != Is.INSTANCE or self.definition(parent).kind not in CLASS_KINDS:
            return UNKNOWN
        return external(self.definition(parent).name) if parent.path == LIBRARY else symbol_value(*parent.symbol)

    def super_of(self, this: Value) -> Values:
        """Of an instance, its parent's view of it. Of a class, the parent class."""
        own = self.constraint(this) if this.kind == VARIABLE else (this,)
        parents = union(self.parents(value)[:1] for value in own if value.kind in (Is.INSTANCE, Is.SYMBOL))
        if this.kind == Is.SYMBOL:
            parents = tuple(v._replace(kind=Is.SYMBOL, arguments=()) if v.kind == Is.INSTANCE else v for v in parents)
        return parents or UNKNOWN


def _function_member(function: Value, name: str) -> Values:
    given = ((function,),) if name in ("call", "apply", "bind") else ()
    return (Value(Is.EXTERNAL, f"Function.{name}", 0, given),) if name in FUNCTION_MEMBERS else NO_MEMBER


def _first_found(answers: list[Values]) -> Values:
    """The first part that declares the member; failing that, one that might."""
    for answer in answers:
        if is_found(answer):
            return tuple(value for value in answer if value.kind != Is.MISSING)
    possible = [answer for answer in answers if answer and answer != NO_MEMBER]
    return UNKNOWN if any(UNKNOWN[0] in answer for answer in possible) else next(iter(possible), NO_MEMBER)
