"""What a name or an expression may stand for."""

from collections.abc import Iterable
from typing import Final, NamedTuple, TypeAlias

from index.resolve.model import Symbol

MAX_ALTERNATIVES = 24


class Is:
    # A definition itself: a module, class, function or variable. For a member, `arguments` holds its receiver.
    SYMBOL: Final = "symbol"
    # An object of a class. `arguments` holds values of its type arguments.
    INSTANCE: Final = "instance"
    SUPER: Final = "super"
    # A folder that can be imported.
    PACKAGE: Final = "package"
    # From outside the repository. `path` is the dotted name, and `number` is 1 for an object of that type.
    EXTERNAL: Final = "external"
    # Certainly not there. `path` is the reason.
    MISSING: Final = "missing"
    UNKNOWN: Final = "unknown"


class Value(NamedTuple):
    kind: str
    path: str = ""
    number: int = 0
    arguments: tuple["Values", ...] = ()

    @property
    def symbol(self) -> Symbol:
        return tuple.__new__(Symbol, self[1:3])


# Alternatives. There are none for null, and for a question that leads back to itself.
Values: TypeAlias = tuple[Value, ...]

UNKNOWN: Final[Values] = (Value(Is.UNKNOWN),)


def symbol_value(path: str, number: int = 0) -> Values:
    return (tuple.__new__(Value, (Is.SYMBOL, path, number, ())),)


def external(name: str) -> Values:
    return (Value(Is.EXTERNAL, name),)


def external_object(type_name: str, *arguments: Values) -> Values:
    return (Value(Is.EXTERNAL, type_name, 1, arguments),)


def missing(reason: str) -> Values:
    return (Value(Is.MISSING, reason),)


def union(groups: Iterable[Values]) -> Values:
    merged: Values = ()
    for group in groups:
        merged = tuple(dict.fromkeys(merged + group)) if merged else group
        if len(merged) > MAX_ALTERNATIVES:
            return UNKNOWN
    return merged


def present(found: Values) -> Values:
    """Without what is missing, unless all is."""
    return tuple(value for value in found if value.kind != Is.MISSING) or found
