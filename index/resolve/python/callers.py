"""What a parameter without annotation holds, judged by what the repository's own calls pass for it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import msgspec

from index.languages.facts import Definition, Expression
from index.languages.python.operations import Extra, Py
from index.resolve.memo import TooDeep
from index.resolve.model import Source, Symbol
from index.resolve.python.orm import PythonOrm
from index.resolve.values import UNKNOWN, Is, Value, Values, union

# Through how many parameters a value is followed.
STEPS = 2
# Beyond these, reading every caller would cost more than the answer is worth.
MAX_FILES = 8
MAX_CALLS = 60

_decode_calls = msgspec.msgpack.Decoder(dict[int, msgspec.Raw]).decode


class PythonCallers(PythonOrm):
    """Arguments are evaluated by another resolver with one step fewer, so recursive calls make no cycles."""

    def __init__(self, source: Source, steps: int = STEPS) -> None:
        super().__init__(source)
        self._steps = steps
        self._parameters: dict[tuple[Symbol, int], Values] = {}
        self._passed: dict[str, dict[int, msgspec.Raw]] = {}

    @cached_property
    def _caller(self) -> "PythonCallers":
        caller = PythonCallers(self.source, self._steps - 1)
        caller.modules, caller._mentions, caller._passed = self.modules, self._mentions, self._passed
        return caller

    def operate(self, path: str, operation: str, operands: list[Any]) -> Values:
        if operation != Py.PARAMETER:
            return super().operate(path, operation, operands)
        key = (Symbol(path, operands[0]), operands[1])
        if not self._steps:
            # Mostly a value on its way round, as in a recursive call, which other callers have supplied.
            return ()
        if key not in self._parameters:
            try:
                self._parameters[key] = self._caller._given(*key, operands[2])
            except TooDeep:
                self._parameters[key] = UNKNOWN
        return self._parameters[key] or (UNKNOWN if self._steps == STEPS else ())

    def _given(self, function: Symbol, position: int, default: Expression) -> Values:
        definition, owner = self.definition(function), self.owner(function)
        name = self.definition(owner).name if owner and definition.name == "__init__" else definition.name
        if name.startswith("__") and name.endswith("__"):
            return UNKNOWN
        paths = self.source.mentioning(name)
        if len(paths) > MAX_FILES:
            return UNKNOWN
        mentions = [(path, number) for path in sorted(paths) for number in self.mentions(path, name)]
        if len(mentions) > MAX_CALLS:
            return UNKNOWN
        groups = []
        for path, number, skipped in self._calls(function, owner, mentions):
            given = self._argument(path, number, definition, position, skipped)
            groups.append(self.evaluate(function.path, default) if given is None else given)
        found = union(groups) if groups else UNKNOWN
        # Only objects: a function that is passed in stays a callback. `self` means another object in the callee.
        objects = (value._replace(arguments=()) if value.kind == Is.INSTANCE else value for value in found)
        return union((value,) if value.kind in (Is.INSTANCE, Is.EXTERNAL) else UNKNOWN for value in objects)

    def _calls(
        self, function: Symbol, owner: Symbol | None, mentions: list[tuple[str, int]]
    ) -> Iterator[tuple[str, int, int]]:
        """The references that may run it, each with the number of leading parameters that are filled for it."""
        definition = self.definition(function)
        bound = int(owner is not None and "static" not in definition.modifiers)
        for path, number in mentions:
            reference = self.facts(path).references[number]
            if reference.kind in ("import", "type", "inherit", "write"):
                continue
            for callee in self.named_by(path, number) or UNKNOWN:
                if callee.kind == Is.UNKNOWN and owner and reference.receiver is not None and reference.arguments:
                    yield path, number, bound
                elif callee.kind == Is.SYMBOL and definition.name == "__init__":
                    if callee.symbol == owner and reference.arguments:
                        yield path, number, bound
                elif callee.kind == Is.SYMBOL and self._may_run(callee, function, owner):
                    on_class = callee.arguments and callee.arguments[0][0].kind == Is.SYMBOL
                    yield path, number, 0 if on_class and "classmethod" not in definition.modifiers else bound

    def _may_run(self, callee: Value, function: Symbol, owner: Symbol | None) -> bool:
        declaring = self.owner(callee.symbol)
        overrides = owner is not None and declaring is not None and Value(Is.SYMBOL, *declaring) in self.lineage(owner)
        return overrides or callee.symbol == function

    def _argument(self, path: str, number: int, function: Definition, position: int, skipped: int) -> Values | None:
        """None if the call leaves it out."""
        reference = self.facts(path).references[number]
        shape, parameter = reference.arguments, function.parameters[position]
        if shape is None or shape.star:
            return UNKNOWN
        if parameter.name in shape.keywords:
            at = shape.positional + shape.keywords.index(parameter.name)
        elif parameter.kind != "keyword" and 0 <= position - skipped < shape.positional:
            at = position - skipped
        else:
            return UNKNOWN if shape.double_star or parameter.default is None else None
        if path not in self._passed:
            self._passed[path] = _decode_calls(self.facts(path).extra[Extra.PASSED])
        passed = self._passed[path].get(number)
        return UNKNOWN if passed is None else self.evaluate(path, msgspec.msgpack.decode(passed)[at])
