"""What a callee takes, and whether a call fits that."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from index.languages.facts import FUNCTION_KINDS, Arguments, Definition, Parameter
from index.resolve.model import Symbol
from index.resolve.values import Is
from patchdiff.wording import counted
from review.checks.nodes import SCRIPTS
from review.checks.symbols.records import fields_of, is_record
from review.checks.symbols.sites import language_at
from review.checks.view import Snapshot
from review.wording import named

# Those known to leave the parameters alone. Of any other, nothing is guessed.
_KEEPS_PARAMETERS = re.compile(
    r"(\w+\.)*(staticmethod|classmethod|abstract\w+|(lru_)?cache|(async)?contextmanager|override|final|deprecated"
    r"|no_type_check|total_ordering|runtime_checkable|dataclass|define|frozen|atomic)(\(|$)"
)
_MAY_BE_VOID = re.compile(r"\bvoid\b(?<!=> void)|^([A-Z]|T[A-Z]\w*)$")
_BY_POSITION = ("positional", "either")


class Shape(NamedTuple):
    parameters: Sequence[Parameter]
    # Why a call that does not fit may still work, or "".
    doubt: str = ""
    # Its first parameter is Python's `self`, which a call on an object fills.
    takes_self: bool = False

    @property
    def bound(self) -> "Shape":
        return Shape(_without_first(self.parameters), self.doubt) if self.takes_self else self

    @property
    def by_position(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.kind in _BY_POSITION]

    @property
    def least_call(self) -> Arguments:
        required = [parameter for parameter in self.parameters if parameter.default is None]
        keywords = tuple(parameter.name for parameter in required if parameter.kind == "keyword")
        return Arguments(sum(parameter.kind in _BY_POSITION for parameter in required), keywords)

    @property
    def outline(self) -> tuple[object, ...]:
        """Equal for shapes that take the same calls."""
        return self.takes_self, bool(self.doubt), *((p.name, p.kind, p.default is None) for p in self.parameters)


class Misfit(NamedTuple):
    # Completes "The call …".
    text: str
    doubt: str = ""


def _without_first(parameters: Sequence[Parameter]) -> Sequence[Parameter]:
    return parameters[1:] if parameters and parameters[0].kind in _BY_POSITION else parameters


def shape_of(snapshot: Snapshot, symbol: Symbol) -> Shape | None:
    """Of a function, a method, or the call that makes an object of a class. None if it is out of sight."""
    definition, language = snapshot.resolver.definition(symbol), language_at(snapshot, symbol.path)
    if definition.kind == "class":
        if language == "python":
            return _python_constructor(snapshot, symbol)
        return _script_constructor(snapshot, symbol) if language in SCRIPTS else None
    if definition.kind not in FUNCTION_KINDS:
        return None
    if language == "python":
        return _python_function(definition)
    if language == "javascript":
        return Shape(definition.parameters, "JavaScript lets a call pass any number of arguments")
    if language in SCRIPTS and definition.type is not None:
        return Shape(definition.parameters, "its declared type decides what it takes")
    return Shape(definition.parameters)


def _decorated(definition: Definition) -> str:
    unknown = [name for name in definition.decorators if not _KEEPS_PARAMETERS.match(name)]
    return f"@{unknown[0].partition('(')[0]} may change what it takes" if unknown else ""


def _python_function(definition: Definition) -> Shape:
    doubt = "only its overloads are in sight" if "overload" in definition.modifiers else _decorated(definition)
    if definition.kind != "method" or "static" in definition.modifiers or definition.name == "__new__":
        return Shape(definition.parameters, doubt)
    if "classmethod" in definition.modifiers or definition.name in ("__init_subclass__", "__class_getitem__"):
        return Shape(_without_first(definition.parameters), doubt)
    return Shape(definition.parameters, doubt, takes_self=True)


def _python_constructor(snapshot: Snapshot, symbol: Symbol) -> Shape | None:
    resolver = snapshot.resolver
    lineage = resolver.lineage(symbol)
    own = [ancestor.symbol for ancestor in lineage if ancestor.kind == Is.SYMBOL]
    foreign = [ancestor.path.rpartition(".")[2] for ancestor in lineage if ancestor.kind != Is.SYMBOL]
    if any(name.endswith(("Enum", "Flag", "TypedDict")) for name in foreign):
        return None
    doubts = [_decorated(resolver.definition(ancestor)) for ancestor in own]
    if any("metaclass" in resolver.definition(ancestor).modifiers for ancestor in own):
        doubts.append("a metaclass may change what it takes")
    members = {
        ancestor: {resolver.definition(member).name: member for member in resolver.members(ancestor)}
        for ancestor in own
    }
    allocator = next((held["__new__"] for held in members.values() if "__new__" in held), None)
    doubt = next(filter(None, doubts), "")
    for ancestor in lineage:
        if ancestor.kind != Is.SYMBOL:
            break
        if initialiser := members[ancestor.symbol].get("__init__"):
            shape = shape_of(snapshot, initialiser)
            doubt = doubt or ("its __new__ may return something else" if allocator else "")
            return shape and Shape(shape.bound.parameters, shape.doubt or doubt)
        if is_record(resolver.definition(ancestor.symbol)):
            holders = own[own.index(ancestor.symbol) :]
            fields = fields_of(snapshot, [holder for holder in holders if is_record(resolver.definition(holder))])
            if allocator or set(foreign) - {"NamedTuple", "Exception"} or fields is None:
                doubt = doubt or "it may have fields that are out of sight"
            return None if fields is None else Shape(fields, doubt)
    if allocator:
        shape = shape_of(snapshot, allocator)
        return shape and Shape(_without_first(shape.parameters), shape.doubt or doubt)
    if foreign == ["BaseModel"] and (fields := fields_of(snapshot, own)) is not None:
        by_name = [Parameter(field.name, "keyword", field.default) for field in fields]
        return Shape([*by_name, Parameter("extra", "keywords")], "a validator or an alias may supply a field")
    return None if foreign or not lineage else Shape([], doubt)


def _script_constructor(snapshot: Snapshot, symbol: Symbol) -> Shape | None:
    resolver = snapshot.resolver
    for ancestor in resolver.lineage(symbol):
        if ancestor.kind != Is.SYMBOL or resolver.definition(ancestor.symbol).kind != "class":
            return None
        for member in resolver.members(ancestor.symbol):
            if resolver.definition(member).name == "constructor":
                return shape_of(snapshot, member)
        if "extends" not in resolver.definition(ancestor.symbol).modifiers:
            return Shape([], "" if language_at(snapshot, ancestor.path) != "javascript" else "it is JavaScript")
    return None


def misfit(shape: Shape, arguments: Arguments) -> Misfit | None:
    """What is wrong with the call. With `*` or `**`, what may be."""
    kinds = {parameter.kind for parameter in shape.parameters}
    slots, doubt = shape.by_position, shape.doubt
    if arguments.positional > len(slots) and "rest" not in kinds:
        passed = counted(arguments.positional, "argument")
        how = " by position" if kinds - {"positional"} else ""
        return Misfit(f"passes {passed}{how}, and it takes at most {len(slots)}", doubt)
    filled = slots[: arguments.positional]
    by_name = {parameter.name for parameter in shape.parameters if parameter.kind in ("either", "keyword")}
    if "keywords" not in kinds and (unknown := [name for name in arguments.keywords if name not in by_name]):
        return Misfit(f"passes {named(unknown)}, which it does not take by name", doubt)
    if twice := [slot.name for slot in filled if slot.kind == "either" and slot.name in arguments.keywords]:
        return Misfit(f"passes {named(twice)} both by position and by name", doubt)
    lacking = [
        parameter
        for parameter in [*slots[len(filled) :], *(p for p in shape.parameters if p.kind == "keyword")]
        if parameter.default is None and (parameter.kind == "positional" or parameter.name not in arguments.keywords)
    ]
    if not lacking:
        return None
    if all(_may_be_spread(parameter, arguments) for parameter in lacking):
        doubt = doubt or "its arguments are only known when it runs"
    elif kinds <= {"positional", "rest"} and all(_MAY_BE_VOID.search(p.annotation or "") for p in lacking):
        doubt = doubt or "a parameter whose type is void may be left out"
    return Misfit(f"lacks {named([parameter.name for parameter in lacking])}", doubt)


def _may_be_spread(parameter: Parameter, arguments: Arguments) -> bool:
    return (arguments.star and parameter.kind != "keyword") or (
        arguments.double_star and parameter.kind != "positional"
    )


def displaced(old: Shape, new: Shape, arguments: Arguments) -> Misfit | None:
    """An argument that still fits by number, but now lands on another parameter."""
    before, after = ([slot.name for slot in shape.by_position] for shape in (old, new))
    for was, now in zip(before[: arguments.positional], after, strict=False):
        if was != now and "_" not in (was, now) and (was in after or now in before):
            return Misfit(f"passes as `{now}` what was `{was}`", "only the order of the parameters shows it")
    return None


def narrows(old: Shape, new: Shape) -> bool:
    """Whether some call that fitted no longer does, or now means something else."""
    slots = old.by_position
    keywords = tuple(parameter.name for parameter in old.parameters if parameter.kind in ("either", "keyword"))
    required = tuple(p.name for p in old.parameters if p.kind == "keyword" and p.default is None)
    longest = Arguments(len(slots), required)
    calls = [old.least_call, longest, Arguments(sum(slot.kind == "positional" for slot in slots), keywords)]
    open_ends = [{p.kind for p in shape.parameters} & {"rest", "keywords"} for shape in (old, new)]
    return any(misfit(new, call) for call in calls) or bool(displaced(old, new, longest) or open_ends[0] - open_ends[1])
