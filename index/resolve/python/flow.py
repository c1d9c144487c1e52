"""The values of Python's expressions and annotations."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Final

from index.languages.facts import FUNCTION_KINDS, Arguments, Expression, Op
from index.languages.python.operations import Extra, Py
from index.resolve.memo import memoised
from index.resolve.model import Symbol
from index.resolve.python import library
from index.resolve.python.names import PythonNames
from index.resolve.values import UNKNOWN, Is, Value, Values, external, external_object, union

# `path` is its name, and `arguments` holds the values of its bound.
TYPE_VARIABLE: Final = "type variable"
# A type as a value, such as `Rows = list[Row]`. `arguments` holds the values of that type.
TYPE: Final = "type"
# The `arguments` of `self` and `cls`, which stand for whatever the method is called on.
RECEIVER: Final[tuple[Values, ...]] = ((Value("receiver"),),)
MAX_NESTING = 4

_OBJECT_MEMBERS = frozenset(dir(object)) | {"__dict__", "__module__", "__weakref__", "__annotations__"}
_CLASS_MEMBERS = frozenset(dir(type)) | {"register", "__mro__"}


class PythonFlow(PythonNames):
    constructor_names = ("__init__", "__new__")

    def operate(self, path: str, operation: str, operands: list[Any]) -> Values:
        match operation:
            case Op.SELF:
                return (Value(Is.INSTANCE, path, operands[0], RECEIVER),)
            case Py.CLASS:
                return (Value(Is.SYMBOL, path, operands[0], RECEIVER),)
            case Op.CALL:
                return self._call_expression(path, operands[0], operands[1:])
            case Op.SUPER if len(operands) > 1:
                named = self.evaluate(path, operands[1])
                return tuple(Value(Is.SUPER, v.path, v.number) if self._is_class(v) else UNKNOWN[0] for v in named)
            case Op.ITEM:
                return union(self._subscript(path, value, operands) for value in self.evaluate(path, operands[0]))
            case Py.DECLARED:
                return self._declared(path, *operands)
            case Py.ENTER:
                return union(self._entered(value) for value in self.evaluate(path, operands[0]))
            case Py.OPERATOR:
                return union(self._operator(path, left, operands) for left in self.evaluate(path, operands[0]))
            case Py.SLICE:
                return tuple(v if library.is_object(v) else UNKNOWN[0] for v in self.evaluate(path, operands[0]))
            case Py.FIXTURE:
                return union(self._provided(fixture) for fixture in self.named_by(path, operands[0]))
            case Py.TYPE_VARIABLE:
                return (Value(TYPE_VARIABLE, operands[0], 0, (self.instances(path, operands[1]),)),)
        return super().operate(path, operation, operands)

    def _is_class(self, value: Value) -> bool:
        return value.kind == Is.SYMBOL and self.definition(value).kind == "class"

    def _declared(self, path: str, annotation: Expression, assigned: Expression) -> Values:
        values = self.evaluate(path, assigned)
        if values and all(value.kind == Is.INSTANCE for value in values):
            return values
        declared = self.instances(path, annotation)
        return values if declared == UNKNOWN else declared

    def _provided(self, fixture: Value) -> Values:
        if fixture.kind != Is.SYMBOL:
            return external_object(f"pytest.{fixture.path}") if fixture.path in library.PYTEST_FIXTURES else UNKNOWN
        result = self.declared_result(fixture.path, fixture.number)
        return union(map(self.element, result)) if "generator" in self.definition(fixture).modifiers else result

    def _subscript(self, path: str, container: Value, operands: list[Any]) -> Values:
        if self._is_class(container):
            return (container,)
        if container.kind == Is.EXTERNAL and not container.number and library.is_generic(container):
            arguments = tuple(self.instances(path, argument) for argument in operands[2:])
            return (Value(TYPE, arguments=(self.instance(container, arguments),)),)
        return self.item(container, operands[1])

    def _operator(self, path: str, left: Value, operands: list[Any]) -> Values:
        if operands[1] == "__or__" and (left.kind == TYPE or self._is_class(left)):
            return (Value(TYPE, arguments=(union([self.instance(left, ()), self.instances(path, operands[2])]),)),)
        if library.is_object(left):
            return UNKNOWN if left.path == "int" else (left._replace(arguments=()),)
        return self._special(left, operands[1])

    def _special(self, receiver: Value, *names: str) -> Values:
        """The result of the first of these special methods that it has."""
        for name in names if receiver.kind == Is.INSTANCE else ():
            if methods := [found for found in self.member(receiver, name) if found.kind == Is.SYMBOL]:
                return union(self.call(method, "", ()) for found in methods for method in self.content(found))
        return UNKNOWN

    def _entered(self, manager: Value) -> Values:
        if library.is_object(manager):
            if library.short_name(manager) in library.CONTEXTS:
                return library.element(manager)
            return (manager,)
        return self._special(manager, "__enter__", "__aenter__")

    def item(self, container: Value, position: int | None) -> Values:
        if library.is_object(container):
            return library.item(container, position)
        return self._special(container, "__getitem__")

    def element(self, iterable: Value) -> Values:
        if library.is_object(iterable):
            return library.element(iterable)
        return union(
            library.element(iterator)
            if library.is_object(iterator)
            else self._special(iterator, "__next__", "__anext__")
            for iterator in self._special(iterable, "__iter__", "__aiter__")
        )

    # Types

    def instances(self, path: str, annotation: Expression) -> Values:
        # The `...` of `tuple[Row, ...]` is no second type.
        if isinstance(annotation, list) and annotation[0] == Op.GENERIC and annotation[3:] == [None]:
            annotation = annotation[:3]
        return super().instances(path, annotation)

    def instance(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        if named.kind == TYPE:
            return named.arguments[0]
        if named.kind == TYPE_VARIABLE:
            return (named,)
        if named.kind != Is.EXTERNAL:
            return super().instance(named, RECEIVER if named.arguments == RECEIVER else arguments)
        name = library.short_name(named)
        if name in library.WRAPPERS:
            return arguments[0] if arguments else UNKNOWN
        if name in ("Union", "Coroutine"):
            return union(arguments if name == "Union" else arguments[-1:])
        if name in ("type", "Type") and arguments:
            return union(self._class_of(value) for value in arguments[0])
        if name == "Callable":
            return external_object(name, *arguments[-1:])
        return UNKNOWN if name in ("Any", "object", "type", "Type") else super().instance(named, arguments)

    def _class_of(self, value: Value) -> Values:
        if value.kind == Is.INSTANCE:
            return (Value(Is.SYMBOL, value.path, value.number, RECEIVER if value.arguments == RECEIVER else ()),)
        if value.kind == TYPE_VARIABLE:
            return union(map(self._class_of, value.arguments[0]))
        return UNKNOWN

    def _substituted(self, values: Values, receiver: Value | None, known: dict[str, Values], depth: int = 0) -> Values:
        """Puts the receiver in the place of `self`, and what is known in the place of type variables."""
        if depth > MAX_NESTING:
            return UNKNOWN
        groups = []
        for value in values:
            if value.kind == TYPE_VARIABLE:
                groups.append(known.get(value.path) or (value,))
            elif value.arguments == RECEIVER:
                groups.append((self._as_receiver(value, receiver),))
            elif value.arguments:
                inner = tuple(self._substituted(held, receiver, known, depth + 1) for held in value.arguments)
                groups.append((value._replace(arguments=inner),))
            else:
                groups.append((value,))
        return union(groups)

    def _as_receiver(self, value: Value, receiver: Value | None) -> Value:
        if receiver and receiver.kind == Is.SUPER:
            receiver = Value(Is.INSTANCE, receiver.path, receiver.number, RECEIVER)
        if receiver is None or Value(Is.SYMBOL, value.path, value.number) not in self.lineage(receiver.symbol):
            return value._replace(arguments=())
        keeps = receiver.kind == value.kind or receiver.arguments == RECEIVER
        return Value(value.kind, receiver.path, receiver.number, receiver.arguments if keeps else ())

    @memoised({})
    def _type_arguments(self, symbol: Symbol, arguments: tuple[Values, ...], ancestor: Symbol) -> dict[str, Values]:
        """What the type parameters of `ancestor` are for this class with these arguments."""
        definition = self.definition(symbol)
        known = dict(zip(definition.type_parameters, arguments, strict=False))
        if symbol == ancestor:
            return known
        for expression in definition.bases:
            for base in self._substituted(self.instances(symbol.path, expression), None, known):
                if base.kind == Is.INSTANCE and Value(Is.SYMBOL, *ancestor) in self.lineage(base.symbol):
                    return self._type_arguments(base.symbol, base.arguments, ancestor)
        return {}

    # Calls

    def result(self, value: Value) -> Values:
        return self._for_receiver(value, self.declared_result(value.path, value.number), {})

    def _for_receiver(self, member: Value, result: Values, known: dict[str, Values]) -> Values:
        if not any(value.arguments for value in result):
            return result
        receiver = member.arguments[0][0] if member.arguments and member.arguments != RECEIVER else None
        owner = self.owner(member.symbol)
        if receiver and owner and self.definition(owner).type_parameters:
            given = receiver.arguments if receiver.kind == Is.INSTANCE and receiver.arguments != RECEIVER else ()
            known = known | self._type_arguments(receiver.symbol, given, owner)
        return self._substituted(result, receiver, known)

    @memoised(())
    def declared_result(self, path: str, number: int) -> Values:
        definition = self.facts(path).definitions[number]
        if definition.type is not None:
            declared = self.instances(path, definition.type)
            # `Any` may well hide other values than those that can be seen here, but a bare `Final` hides none.
            if declared != UNKNOWN or not re.search(r"\b(Final|ClassVar)\s*=", definition.signature):
                return declared
        values = self.evaluate(path, definition.value)
        if definition.kind == "attribute":
            if (not values or UNKNOWN[0] in values) and (inherited := self._inherited_type(Symbol(path, number))):
                return inherited
            if "instance" not in definition.modifiers:
                return union(self._described(Symbol(path, definition.parent), value) for value in values)
        return values if values or definition.kind != "method" else UNKNOWN

    def _inherited_type(self, attribute: Symbol) -> Values:
        definition = self.definition(attribute)
        inherited = self.class_member(Symbol(attribute.path, definition.parent), definition.name, True)
        typed = (value for value in inherited if value.kind == Is.SYMBOL and self.definition(value).type is not None)
        return union(map(self.content, typed))

    def _described(self, owner: Symbol, value: Value) -> Values:
        """What reading a class attribute gives, which for a descriptor or an enumeration is not what was assigned."""
        if value.kind == Is.INSTANCE and any(
            v.kind == Is.SYMBOL for v in self.class_member(value.symbol, "__get__", False)
        ):
            # It is usual to return the descriptor itself when it is read from the class.
            return tuple(got for got in self._special(value, "__get__") if got[:3] != value[:3]) or UNKNOWN
        if any(base.kind == Is.EXTERNAL and base.path.startswith("enum.") for base in self.lineage(owner)):
            return (Value(Is.INSTANCE, *owner),) if value.kind != Is.SYMBOL else (value,)
        return (value,)

    def _call_expression(self, path: str, callee: Expression, arguments: list[Expression]) -> Values:
        reference = self.facts(path).references[callee] if isinstance(callee, int) else None
        groups = []
        for value in self.evaluate(path, callee):
            if reference and value.kind == Is.EXTERNAL and not value.number and reference.receiver is not None:
                objects = [v for v in self.evaluate(path, reference.receiver) if library.is_object(v)]
                if objects:
                    groups += [self._library_method(path, found, reference.name, arguments) for found in objects]
                    continue
            groups.append(self.call(value, path, arguments, reference.arguments if reference else None))
        return union(groups)

    def _library_method(self, path: str, receiver: Value, name: str, arguments: list[Expression]) -> Values:
        if name in ("enter_context", "enter_async_context") and arguments:
            return union(map(self._entered, self.evaluate(path, arguments[0])))
        result = library.method_result(receiver, name)
        if name in ("get", "pop", "setdefault") and len(arguments) == 2:
            return union([result, self.evaluate(path, arguments[1])])
        return result

    def call(self, callee: Value, path: str, arguments: Sequence[Expression], shape: Arguments | None = None) -> Values:
        def argument(position: int) -> Values:
            return self.evaluate(path, arguments[position]) if position < len(arguments) else UNKNOWN

        if library.is_object(callee):
            return callee.arguments[0] if callee.path == "Callable" and callee.arguments else UNKNOWN
        if callee.kind == Is.EXTERNAL:
            if callee.path in ("typing.cast", "typing_extensions.cast") and arguments:
                return self.instances(path, arguments[0])
            if callee.path == "type" and len(arguments) == 1:
                return union(map(self._class_of, argument(0)))
            if callee.path == "functools.partial":
                return external_object("Callable", union(self.call(value, path, ()) for value in argument(0)))
            if callee.path.endswith(".__new__"):
                return union(self.instance(value, ()) for value in argument(0))
            return library.function_result(callee.path, argument, lambda n: union(map(self.element, argument(n))))
        if callee.kind == Is.SYMBOL and self.definition(callee).kind in FUNCTION_KINDS:
            result = self._overload_result(callee, shape) or self.declared_result(callee.path, callee.number)
            generic = any(value.arguments for value in result)
            return self._for_receiver(callee, result, self._passed_types(callee, path, arguments) if generic else {})
        return self._special(callee, "__call__") if callee.kind == Is.INSTANCE else self.instance(callee, ())

    def _overload_result(self, function: Value, shape: Arguments | None) -> Values:
        overloads = self.facts(function.path).extra.get(Extra.OVERLOADS, {}).get(function.number, ())
        results = []
        for required, positional, accepted, result in overloads:
            if shape and not shape.star and not shape.double_star:
                given = {*positional[: shape.positional], *shape.keywords}
                too_many = accepted is not None and (shape.positional > len(positional) or not given <= set(accepted))
                if too_many or not given >= set(required):
                    continue
            results.append(self.instances(function.path, result))
        return union(results)

    def _passed_types(self, function: Value, path: str, arguments: Sequence[Expression]) -> dict[str, Values]:
        """The type variables that the call settles, by parameters of the form `T` or `type[T]`."""
        definition = self.definition(function)
        parameters, known = definition.parameters, {}
        if definition.kind == "method" and "static" not in definition.modifiers and parameters and function.arguments:
            receiver = function.arguments[0][0]
            if own := re.search(r"(\w+)\W*$", parameters[0].annotation or ""):
                known[own[1]] = (receiver,) if receiver.kind == Is.INSTANCE else self.instance(receiver, ())
            parameters = parameters[1:]
        for parameter, argument in zip(parameters, arguments, strict=False):
            written = (parameter.annotation or "").strip("\"'").removesuffix(" | None")
            if found := re.fullmatch(r"(\w+)|(?:\w+\.)?[tT]ype\[(\w+)\]", written):
                values = self.evaluate(path, argument) if found[1] else self.instances(path, argument)
                if UNKNOWN[0] not in values:
                    known[found[1] or found[2]] = values
        return known

    # Members

    def member(self, receiver: Value, name: str) -> Values:
        if receiver.kind == TYPE_VARIABLE:
            return union(self.member(bound, name) for bound in receiver.arguments[0])
        if receiver.kind == TYPE:
            return UNKNOWN
        if receiver.kind == Is.EXTERNAL and library.is_interface(receiver) and self.members_named(name):
            return UNKNOWN
        if receiver.kind == Is.INSTANCE and name == "__class__":
            return self._class_of(receiver)
        if receiver.kind == Is.SYMBOL and self.definition(receiver).kind in FUNCTION_KINDS:
            if name.startswith("__"):
                return external(f"function.{name}")
            return union(self.member(value, name) for value in self._decorated(receiver.path, receiver.number))
        found = super().member(receiver, name)
        built_in = _OBJECT_MEMBERS if receiver.kind == Is.INSTANCE else _CLASS_MEMBERS
        if name in built_in and receiver.number and found and found[0].kind == Is.MISSING:
            return external(f"object.{name}")
        return found

    @memoised(())
    def class_member(self, symbol: Symbol, name: str, inherited_only: bool) -> Values:
        found = self.first_in_lineage(symbol, name, inherited_only)
        if len(found) == 1 and found[0].kind == Is.SYMBOL and "instance" in self.definition(found[0]).modifiers:
            # `self.size = 1` goes through an inherited property of that name.
            inherited = self.first_in_lineage(Symbol(found[0].path, self.definition(found[0]).parent), name, True)
            if inherited and all(v.kind == Is.SYMBOL and self.definition(v).kind == "property" for v in inherited):
                return inherited
        return found

    @memoised(())
    def _decorated(self, path: str, number: int) -> Values:
        """The object that the outermost decorator puts in the function's place."""
        for decorator in self.facts(path).extra.get(Extra.DECORATORS, {}).get(number, ())[:1]:
            # Where overloads serve both `@command` and `@command()`, the result of the other use is among these.
            decorators = self.evaluate(path, decorator)
            decorators = tuple(v for v in decorators if v.kind != Is.INSTANCE) or decorators
            made = union(self.call(value, path, (), Arguments(1)) for value in decorators)
            made = union(value.arguments[0] if value.kind == TYPE_VARIABLE else (value,) for value in made)
            if objects := tuple(value for value in made if value.kind == Is.INSTANCE):
                return objects
        return UNKNOWN

    @memoised(())
    def bases(self, symbol: Symbol) -> Values:
        found = super().bases(symbol)
        return tuple(v for v in found if v.kind != Is.EXTERNAL or library.short_name(v) not in library.EMPTY_BASES)

    def linearise(self, lines: list[Values]) -> Iterable[Value]:
        """C3, as Python does it. Where that has no answer, the leftmost goes first."""
        if len(lines) == 1:
            yield from lines[0]
            return
        waiting = [list(line) for line in lines if line]
        while waiting:
            heads = (line[0] for line in waiting if not any(line[0] in other[1:] for other in waiting))
            head = next(heads, waiting[0][0])
            yield head
            waiting = [rest for line in waiting if (rest := [value for value in line if value != head])]
