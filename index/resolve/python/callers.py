"""What a parameter without annotation holds, judged by what the repository's own calls pass for it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import msgspec

from index.languages.facts import Binding, Definition, Expression, Op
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
MAX_HANDED_ON = 12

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
            return UNKNOWN
        if key not in self._parameters:
            try:
                self._parameters[key] = self._caller._given(*key, operands[2])
            except TooDeep:
                self._parameters[key] = UNKNOWN
        return self._parameters[key] or (UNKNOWN if self._steps == STEPS else ())

    def _given(self, function: Symbol, position: int, default: Expression) -> Values:
        """A parameter that is only handed on is followed here, without a step, and once even if it comes round."""
        parameters, groups = [(function, position, default)], []
        for parameter in parameters:
            for path, argument in self._arguments(*parameter):
                if (further := self._handed_on(path, argument)) is None:
                    groups.append(self.evaluate(path, argument))
                elif further not in parameters:
                    parameters.append(further)
            if len(parameters) > MAX_HANDED_ON:
                return UNKNOWN
        found = union(groups) if groups else UNKNOWN
        # Only objects: a function that is passed in stays a callback. `self` means another object in the callee.
        objects = (value._replace(arguments=()) if value.kind == Is.INSTANCE else value for value in found)
        return union((value,) if value.kind in (Is.INSTANCE, Is.EXTERNAL) else UNKNOWN for value in objects)

    def _arguments(self, function: Symbol, position: int, default: Expression) -> list[tuple[str, Expression]]:
        """What each call passes, with the file in which that is written. None stands for what is not known."""
        definition, owner = self.definition(function), self.owner(function)
        made = owner if definition.name == "__init__" else None
        is_special = not made and definition.name.startswith("__") and definition.name.endswith("__")
        mentions = None if is_special else self._ways_to(made or function)
        found = [
            self._argument(path, number, definition, position, skipped) or (function.path, default)
            for path, number, skipped in self._calls(function, owner, mentions or [])
        ]
        return found or [(function.path, None)]

    def _handed_on(self, path: str, argument: Expression) -> tuple[Symbol, int, Expression] | None:
        match argument:
            case [Op.NAME, scope, name, _]:
                match self.facts(path).scopes[scope].bindings.get(name):
                    case [Binding([Py.PARAMETER, function, position, default])]:
                        return Symbol(path, function), position, default
        return None

    def _ways_to(self, symbol: Symbol) -> list[tuple[str, int]] | None:
        """The references that may call it, under any alias, and for a class through any heir. None if too many."""
        reached, files = {symbol}, set[str]()
        names = [self.definition(symbol).name]
        found = dict.fromkeys(self._made_within(symbol))
        for name in names:
            paths = self.source.mentioning(name)
            if len(paths) > MAX_FILES or len(files := files.union(paths)) > MAX_FILES:
                return None
            mentions = [(path, number) for path in sorted(paths) for number in self.mentions(path, name)]
            found |= dict.fromkeys(mentions)
            if len(found) > MAX_CALLS:
                return None
            for path, number in mentions:
                reference = self.facts(path).references[number]
                if not reference.alias and reference.kind != "inherit":
                    continue
                if any(value.symbol in reached for value in self.contents(self.named_by(path, number))):
                    heir = Symbol(path, reference.within)
                    if not reference.alias:
                        reached.add(heir)
                        found |= dict.fromkeys(self._made_within(heir))
                    if (other := reference.alias or self.definition(heir).name) not in names:
                        names.append(other)
        return list(found)

    def _made_within(self, symbol: Symbol) -> Iterator[tuple[str, int]]:
        """A class's own `cls(…)` and `super().__init__(…)`."""
        definition, references = self.definition(symbol), self.facts(symbol.path).references
        for name in ("cls", "__init__") if definition.kind == "class" else ():
            for number in self.mentions(symbol.path, name):
                if references[number].arguments and definition.line <= references[number].line <= definition.end_line:
                    yield symbol.path, number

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
            found = self.named_by(path, number)
            for callee in (self.contents(found) if reference.arguments else found) or UNKNOWN:
                if callee.kind == Is.UNKNOWN and owner and reference.receiver is not None and reference.arguments:
                    yield path, number, bound
                elif self._is_class(callee):
                    made_by = self.class_member(callee.symbol, "__init__", False)
                    if reference.arguments and any(value.symbol == function for value in made_by):
                        yield path, number, bound
                elif callee.kind == Is.SYMBOL and self._may_run(callee, function, owner):
                    on_class = callee.arguments and callee.arguments[0][0].kind == Is.SYMBOL
                    yield path, number, 0 if on_class and "classmethod" not in definition.modifiers else bound

    def _may_run(self, callee: Value, function: Symbol, owner: Symbol | None) -> bool:
        declaring = None if self.definition(function).name == "__init__" else self.owner(callee.symbol)
        overrides = owner is not None and declaring is not None and Value(Is.SYMBOL, *declaring) in self.lineage(owner)
        return overrides or callee.symbol == function

    def _argument(
        self, path: str, number: int, function: Definition, position: int, skipped: int
    ) -> tuple[str, Expression] | None:
        """None if the call leaves it out."""
        reference = self.facts(path).references[number]
        shape, parameter = reference.arguments, function.parameters[position]
        if shape is None or shape.star:
            return path, None
        if parameter.name in shape.keywords:
            at = shape.positional + shape.keywords.index(parameter.name)
        elif parameter.kind != "keyword" and 0 <= position - skipped < shape.positional:
            at = position - skipped
        else:
            return (path, None) if shape.double_star or parameter.default is None else None
        if path not in self._passed:
            self._passed[path] = _decode_calls(self.facts(path).extra[Extra.PASSED])
        passed = self._passed[path].get(number)
        return path, None if passed is None else msgspec.msgpack.decode(passed)[at]
