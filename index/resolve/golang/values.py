"""Go's values, fields and methods. A pointer is taken for what it points at."""

import posixpath
from collections.abc import Iterable, Sequence
from typing import Any

from index.languages.facts import FUNCTION_KINDS, VARIABLE_KINDS, Expression, Op, Reference
from index.languages.golang.types import BASIC_TYPES, GoOp
from index.resolve.generics import (
    LOCAL,
    RECORD,
    SIGNATURE,
    VARIABLE,
    bind_all,
    bounds_of,
    infer,
    is_foreign,
    substitute,
)
from index.resolve.golang.packages import PackageResolver
from index.resolve.memo import memoised
from index.resolve.model import Reason, Resolution
from index.resolve.values import UNKNOWN, Is, Value, Values, external, external_object, symbol_value, union

TYPE_KINDS = ("struct", "interface", "type")
# The result of another repository's function. It is of that repository's types, or of the language's own.
FOREIGN = external_object("?")
# The standard library's generic functions, by what they give back of their first argument.
SAME = {"append", "min", "max", "cmp.Or", "maps.Clone"}
SAME |= {f"slices.{name}" for name in ("Clone", "Compact", "CompactFunc", "Concat", "Delete", "DeleteFunc", "Insert")}
GENERIC_PACKAGES = ("slices.", "maps.", "cmp.", "iter.", "sync.Once", "unique.", "weak.", "errors.AsType")
# What a foreign type has, whatever it is, when a struct embeds it.
KNOWN_METHODS = {
    "error": {"Error"},
    "any": set(),
    "comparable": set(),
    "sync.Mutex": {"Lock", "Unlock", "TryLock"},
    "sync.RWMutex": {"Lock", "Unlock", "TryLock", "RLock", "RUnlock", "TryRLock", "RLocker"},
}


class ValueResolver(PackageResolver):
    @memoised(())
    def named_by(self, path: str, number: int) -> Values:
        reference = self.facts(path).references[number]
        receiver = reference.receiver
        if isinstance(receiver, list) and receiver[0] == GoOp.KEY:
            literals = union(map(self.underlying, self.evaluate(path, receiver[1])))
            if any(literal.kind == Is.EXTERNAL and literal.path in ("map", "slice") for literal in literals):
                return self.lookup(path, reference.scope, reference.name, reference.offset)
            return self.visible(path, union(self.member(literal, reference.name) for literal in literals))
        return self.visible(path, super().named_by(path, number))

    def classify(self, path: str, reference: Reference, found: Values) -> Resolution:
        if reference.kind == "string":
            return Resolution("dynamic", self.members_named(reference.name))
        if found and all(value.kind in (LOCAL, VARIABLE) for value in found):
            return Resolution("dynamic", reason=Reason.LOCAL)
        resolution = super().classify(path, reference, found)
        if resolution.reason == Reason.LOCAL and not any(value.kind == LOCAL for value in found):
            return Resolution("unresolved", reason=Reason.BY_NAME)
        if resolution.reason == Reason.UNKNOWN_RECEIVER and not reference.name[:1].isupper():
            # Only its own package can name it.
            near = tuple(t for t in resolution.targets if posixpath.dirname(t.path) == posixpath.dirname(path))
            return Resolution("ambiguous" if near else "unresolved", near, resolution.reason)
        return resolution

    def denoted(self, path: str, expression: Expression) -> Values:
        if isinstance(expression, list) and expression[0] == GoOp.LOCAL:
            return (Value(LOCAL, arguments=(self.evaluate(path, expression[1]),)),)
        return super().denoted(path, expression)

    def content(self, value: Value) -> Values:
        if value.kind == LOCAL:
            return value.arguments[0]
        if value.kind == Is.SYMBOL and self.definition(value).kind in VARIABLE_KINDS | FUNCTION_KINDS:
            return substitute(self.declared_result(value.path, value.number), bounds_of(value))
        return UNKNOWN if value.kind == Is.MISSING else (value,)

    @memoised(())
    def declared_result(self, path: str, number: int) -> Values:
        definition = self.facts(path).definitions[number]
        return self.evaluate(path, definition.type if definition.kind in ("attribute", "type") else definition.value)

    def operate(self, path: str, operation: str, operands: list[Any]) -> Values:
        match operation:
            case GoOp.VARIABLE | GoOp.SIGNATURE | GoOp.RECORD:
                return (Value(operation, path, operands[0]),)
            case Op.INSTANCE:
                arguments = tuple(self.evaluate(path, argument) for argument in operands[1:])
                return union(self.instance(named, arguments) for named in self.evaluate(path, operands[0]))
            case Op.CALL:
                return self.call_result(path, operands[0])
            case Op.ITEM:
                return union(self.indexed(value, path, operands[1:]) for value in self.evaluate(path, operands[0]))
            case GoOp.RESULT:
                return union(_one_of(value, operands[1]) for value in self.evaluate(path, operands[0]))
            case GoOp.HELD | GoOp.RANGE:
                return union(self.held(value, operands[1]) for value in self.evaluate(path, operands[0]))
            case GoOp.CONSTRAINT:
                owners = [value for value in self.evaluate(path, operands[0]) if value.kind == Is.INSTANCE]
                return union(self.variables(owner)[operands[1] :][:1] for owner in owners) or UNKNOWN
        return super().operate(path, operation, operands)

    def variables(self, named: Value) -> Values:
        return self.evaluate(named.path, self.definition(named).value)

    def instance(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        if named.kind == Is.EXTERNAL:
            return external_object(named.path, *(arguments or named.arguments))
        if named.kind != Is.SYMBOL or self.definition(named).kind not in TYPE_KINDS:
            return (named,)
        bounds = bind_all(self.variables(named), arguments)
        if "alias" in self.definition(named).modifiers:
            return substitute(self.declared_result(named.path, named.number), bounds)
        return (Value(Is.INSTANCE, named.path, named.number, (bounds,) if bounds else ()),)

    def types(self, path: str, expressions: Iterable[Expression]) -> tuple[Values, ...]:
        """Where a type may stand as well as a value."""
        return tuple(union(self.instance(v, ()) for v in self.evaluate(path, written)) for written in expressions)

    @memoised(UNKNOWN)
    def underlying(self, value: Value) -> Values:
        if value.kind == VARIABLE:
            constraint = self.evaluate(value.path, self.facts(value.path).extra["type_parameters"][value.number])
            return union(map(self.underlying, constraint))
        if value.kind == Is.INSTANCE and self.definition(value).kind == "type":
            meant = substitute(self.declared_result(value.path, value.number), bounds_of(value))
            return union(map(self.underlying, meant))
        return (value,)

    def held(self, container: Value, position: int) -> Values:
        """A key (0) or an element (1 or -1) of a container, or what a function that can be ranged over yields."""
        found: list[Values] = []
        for value in self.underlying(container):
            if value.kind == SIGNATURE:
                yields = [v for given in self.signature(value)[0][:1] for v in given if v.kind == SIGNATURE]
                found += [given for v in yields for given in self.signature(v)[0][position:][:1]] or [UNKNOWN]
            elif value.kind == Is.EXTERNAL:
                found.append(value.arguments[position:][0] if value.arguments[position:] else FOREIGN)
            else:
                found.append(UNKNOWN)
        return union(found)

    def indexed(self, value: Value, path: str, index: list[Expression]) -> Values:
        if value.kind == Is.SYMBOL or (value.kind == Is.EXTERNAL and not value.number and "." in value.path):
            given = self.types(path, index)
            return self.instance(value, given) if value.kind == Is.SYMBOL else (value._replace(arguments=given),)
        if value.kind == SIGNATURE:
            return substitute((value,), bind_all(self.signature_variables(value), self.types(path, index)))
        return self.held(value, -1)

    def signature_variables(self, function: Value) -> list[Value]:
        return [
            Value(VARIABLE, function.path, n) for n in self.facts(function.path).extra["signatures"][function.number][0]
        ]

    def signature(self, function: Value) -> tuple[list[Values], list[Values]]:
        """The types of its parameters and results. A variadic parameter has that of one argument."""
        _, parameters, variadic, results = self.facts(function.path).extra["signatures"][function.number]
        parameters = [*parameters[:-1], parameters[-1][-1]] if variadic else parameters
        given, returned = (
            [substitute(self.evaluate(function.path, written), bounds_of(function)) for written in types]
            for types in (parameters, results)
        )
        return given, returned

    @memoised(())
    def call_result(self, path: str, number: int) -> Values:
        callee, *arguments = self.facts(path).extra["calls"][number]
        return union(self.call(value, path, arguments) for value in self.evaluate(path, callee))

    def call(self, callee: Value, path: str, arguments: Sequence[Expression]) -> Values:
        if callee.kind == Is.SYMBOL:
            return self.instance(callee, ())
        found = []
        for function in self.underlying(callee):
            if function.kind == Is.EXTERNAL:
                found.append(self.foreign_call(function, path, arguments))
            elif function.kind == SIGNATURE:
                found.append(self.apply(function, path, arguments))
            else:
                # A conversion, as `(*T)(x)` is.
                found.append((callee,))
        return union(found)

    def apply(self, function: Value, path: str, arguments: Sequence[Expression]) -> Values:
        parameters, results = self.signature(function)
        if inferred := dict.fromkeys(self.signature_variables(function), UNKNOWN):
            for declared, argument in zip(parameters, arguments, strict=False):
                given = self.evaluate(path, argument)
                infer(declared, given, inferred)
                infer(declared, union(map(self.underlying, given)), inferred)
                for pattern, value in zip(declared, given, strict=False):
                    if pattern.kind == value.kind == SIGNATURE:
                        for wanted, got in zip(self.signature(pattern)[1], self.signature(value)[1], strict=False):
                            infer(wanted, got, inferred)
            results = [substitute(result, bind_all(inferred, inferred.values())) for result in results]
        return results[0] if len(results) == 1 else external_object("results", *results)

    def foreign_call(self, function: Value, path: str, arguments: Sequence[Expression]) -> Values:
        name = function.path
        if name in ("make", "new") or name in SAME:
            return self.types(path, arguments[:1])[0] if arguments else UNKNOWN
        if name in BASIC_TYPES:
            return external_object(name)
        if name.startswith("sync/atomic.Pointer.") and function.arguments:
            return function.arguments[0]
        # Only generic code can give back one of the repository's types, and only when it has been given one.
        if function.arguments or name.startswith(GENERIC_PACKAGES):
            return UNKNOWN
        is_standard = "/" not in name or "." not in name.partition("/")[0]
        if is_standard or all(map(is_foreign, union(self.evaluate(path, argument) for argument in arguments))):
            return FOREIGN
        return UNKNOWN

    def member(self, receiver: Value, name: str) -> Values:
        if receiver.kind == Is.PACKAGE:
            return self.module_member(receiver, name)
        if receiver.kind == Is.EXTERNAL:
            return (Value(Is.EXTERNAL, f"{receiver.path}.{name}", 0, receiver.arguments),)
        if receiver.kind in (VARIABLE, Is.SYMBOL):
            meant = self.underlying(receiver) if receiver.kind == VARIABLE else self.instance(receiver, ())
            return union(self.selected(value, name) for value in meant if value.kind != Is.SYMBOL) or UNKNOWN
        return self.selected(receiver, name)

    @memoised(())
    def selected(self, receiver: Value, name: str) -> Values:
        """The field or method at the least depth of embedding."""
        level, seen = [receiver], {receiver[:3]}
        outside: list[Value] = []
        while level:
            if found := union(self.declared_member(value, name) for value in level):
                return found
            outside += [value for value in level if value.kind not in (Is.INSTANCE, RECORD, SIGNATURE)]
            level = [inner for value in level for inner in self.embedded(value) if inner[:3] not in seen]
            seen.update(value[:3] for value in level)
        possible = [value for value in outside if name in KNOWN_METHODS.get(value.path, (name,))]
        if any(value.kind != Is.EXTERNAL for value in possible):
            return UNKNOWN
        if possible and name[:1].isupper():
            return external(f"{possible[0].path}.{name}")
        return self.absent(posixpath.dirname(receiver.path), Reason.MISSING_MEMBER)

    def declared_member(self, receiver: Value, name: str) -> Values:
        qualified = f"{self.definition(receiver).qualified}.{name}" if receiver.kind == Is.INSTANCE else ""
        if qualified and (methods := self.declared_beside(receiver.path, qualified)):
            found = self.visible(receiver.path, union(symbol_value(*method) for method in methods))
            return union(self.on_receiver(method, receiver) for method in found)
        scopes = [(value, self.scope_of(value)) for value in self.underlying(receiver)]
        return union(
            substitute(self.scope_member(v.path, scope, name), bounds_of(v)) for v, scope in scopes if scope > 0
        )

    def scope_of(self, value: Value) -> int:
        return (
            value.number if value.kind == RECORD else self.definition(value).scope if value.kind == Is.INSTANCE else 0
        )

    def on_receiver(self, method: Value, receiver: Value) -> Values:
        if not receiver.arguments:
            return (method,)
        written = self.definition(method).type
        variables = union(self.types(method.path, written[2:] if isinstance(written, list) else ()))
        return substitute((method,), bind_all(variables, (entry.arguments[0] for entry in bounds_of(receiver))))

    def embedded(self, receiver: Value) -> Values:
        found: list[Values] = []
        for value in self.underlying(receiver) if receiver.kind in (Is.INSTANCE, RECORD) else ():
            if value.kind == Is.INSTANCE:
                written = self.definition(value).bases
            elif value.kind == RECORD:
                written = self.facts(value.path).extra["embedded"][str(value.number)]
            else:
                # `type T pkg.U` has the fields of U.
                found += (
                    [(value,)] if value.kind == Is.UNKNOWN or (value.kind == Is.EXTERNAL and "." in value.path) else []
                )
                continue
            found += [substitute(self.evaluate(value.path, base), bounds_of(value)) for base in written]
        return tuple(value for group in found for value in group if value.kind != SIGNATURE)


def _one_of(value: Value, position: int) -> Values:
    if value.kind == Is.EXTERNAL and value.path == "results":
        return value.arguments[position] if position < len(value.arguments) else UNKNOWN
    # The second value of a lookup, an assertion or a receive says whether it worked.
    return (value,) if position == 0 or value.kind == Is.UNKNOWN else FOREIGN
