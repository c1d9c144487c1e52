"""Type parameters, for the languages that declare them: binding them, and inferring them from values.

Whatever may mention type parameters carries what is known of them, its *bounds*, as its first argument.
"""

from collections.abc import Iterable
from typing import Final

from index.resolve.values import UNKNOWN, Is, Value, Values, union

# A type parameter. `number` is its position in the file's `extra["type_parameters"]`.
VARIABLE: Final = "variable"
# One entry of the bounds: the same `path` and `number`, and what it stands for as the only argument.
BOUND: Final = "bound"
# A type without a name, with members or with a signature. `number` is a scope, or in `extra["signatures"]`.
RECORD: Final = "record"
SIGNATURE: Final = "signature"
# A parameter or local variable, with what it holds as the only argument.
LOCAL: Final = "local"

# Recursive generic types would otherwise grow without end.
DEEPEST_TYPE = 7


def bound(variable: Value, values: Values) -> Value:
    return Value(BOUND, variable.path, variable.number, (values,))


def bounds_of(value: Value) -> Values:
    return value.arguments[0] if value.arguments else ()


def bind_all(variables: Iterable[Value], arguments: Iterable[Values]) -> Values:
    return tuple(bound(variable, values) for variable, values in zip(variables, arguments, strict=False))


def substitute(values: Values, bounds: Values) -> Values:
    return _substitute(values, bounds, DEEPEST_TYPE) if bounds else values


def _substitute(values: Values, bounds: Values, room: int) -> Values:
    return union(_substitute_one(value, bounds, room) for value in values)


def _substitute_one(value: Value, bounds: Values, room: int) -> Values:
    kind, path, number, arguments = value
    if kind == VARIABLE:
        meant = next((entry.arguments[0] for entry in bounds if entry[1:3] == (path, number)), (value,))
        return _cut(meant, room)
    if room < 0 and kind != BOUND:
        return _cut((value,), room)
    arguments = tuple(_substitute(held, bounds, room - 1) for held in arguments)
    if kind in (Is.SYMBOL, RECORD, SIGNATURE):
        # Its types are evaluated later, and can only mention the type parameters of its own file.
        own = arguments[0] if arguments else ()
        taken = {entry[1:3] for entry in own}
        added = tuple(entry for entry in bounds if entry.path == path and entry[1:3] not in taken)
        arguments = (own + _cut(added, room - 1),) if added else arguments
    return (Value(kind, path, number, arguments),)


def _cut(values: Values, room: int) -> Values:
    if not any(value.arguments for value in values):
        return values
    return tuple(
        value._replace(arguments=tuple(_cut(held, room - 1) if room >= 0 else () for held in value.arguments))
        if room >= 0 or value.kind not in (BOUND, LOCAL)
        else value._replace(arguments=(UNKNOWN,))
        for value in values
    )


def infer(declared: Values, given: Values, found: dict[Value, Values]) -> None:
    """Fills the variables in `found` that are still empty, where the two types have the same form."""
    matched = set()
    for pattern in declared:
        for value in given if pattern.arguments else ():
            if value[:3] == pattern[:3]:
                matched.add(value)
                for inner_pattern, inner in zip(pattern.arguments, value.arguments, strict=False):
                    infer(inner_pattern, inner, found)
    rest = tuple(value for value in given if value not in matched)
    for pattern in declared:
        if pattern.kind == VARIABLE and found.get(pattern) in ((), UNKNOWN):
            found[pattern] = rest or found[pattern]


def is_foreign(value: Value) -> bool:
    """Whether none of the repository's types can be reached through it."""
    return value.kind == Is.EXTERNAL and all(is_foreign(inner) for held in value.arguments for inner in held)


def mentions_any(values: Values, variables: Iterable[Value]) -> bool:
    """Whether giving a value for this type could tell anything about the variables."""
    return any(
        value in variables
        or value.kind in (RECORD, SIGNATURE)
        or any(mentions_any(v, variables) for v in value.arguments)
        for value in values
    )
