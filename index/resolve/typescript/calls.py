"""Signatures: choosing among overloads, inferring type arguments, and the types of a callback's parameters."""

from index.languages.facts import FUNCTION_KINDS, Op
from index.languages.typescript.operations import CALLED, CONSTRUCTED, WHOLE, Call, Signature, TsOp, is_op
from index.resolve.generics import (
    RECORD,
    SIGNATURE,
    VARIABLE,
    bind_all,
    bounds_of,
    infer,
    is_foreign,
    mentions_any,
    substitute,
)
from index.resolve.memo import memoised
from index.resolve.typescript.environment import LIBRARY
from index.resolve.typescript.exports import is_found
from index.resolve.typescript.members import ALL, TUPLE, MemberResolver
from index.resolve.values import UNKNOWN, Is, Value, Values, external_object, union

MOST_OVERLOADS = 4
MOST_MEMBERS = 6
DEEPEST_INFERENCE = 2


class CallResolver(MemberResolver):
    def signature(self, function: Value) -> Signature:
        return Signature(*self.facts(function.path).extra["signatures"][function.number])

    def call_site(self, path: str, number: int) -> Call:
        return Call(*self.facts(path).extra["calls"][number])

    def signatures(self, value: Value, constructs: bool = False, depth: int = 0) -> Values:
        kind = self.kind_of(value)
        if value.kind == SIGNATURE or depth > DEEPEST_INFERENCE:
            return (value,) if value.kind == SIGNATURE else ()
        if kind in FUNCTION_KINDS:
            inner = self.held(value)
        elif kind == "class":
            inner = self.contents(self.member(Value(Is.INSTANCE, value.path, value.number), "constructor"))
        elif kind == "module":
            inner = self.evaluate(value.path, (self.facts(value.path).exports or {}).get(WHOLE))
        elif value.kind == VARIABLE:
            inner = self.constraint(value)
        elif value.kind == ALL:
            inner = union(value.arguments)
        elif value.kind in (Is.INSTANCE, RECORD):
            inner = self.member(value, CONSTRUCTED if constructs else CALLED)
        else:
            return ()
        return tuple(found for held in inner for found in self.signatures(held, constructs, depth + 1))

    @memoised(())
    def declared_parameter(self, path: str, number: int, position: int) -> Values:
        signature = self.signature(Value(SIGNATURE, path, number))
        if signature.rest and position >= len(signature.parameters) - 1:
            rest = self.evaluate(path, signature.parameters[-1])
            return union(self.item(value, position - len(signature.parameters) + 1) for value in rest)
        return self.evaluate(path, signature.parameters[position]) if position < len(signature.parameters) else UNKNOWN

    @memoised(())
    def declared_return(self, path: str, number: int) -> Values:
        return self.evaluate(path, self.signature(Value(SIGNATURE, path, number)).result)

    def parameter(self, function: Value, position: int) -> Values:
        return substitute(self.declared_parameter(function.path, function.number, position), bounds_of(function))

    def returned(self, function: Value) -> Values:
        return substitute(self.declared_return(function.path, function.number), bounds_of(function))

    def overloads(self, callee: Value, call: Call) -> Values:
        functions = self.signatures(callee, call.constructs)
        if len(functions) < 2:
            return functions
        count = len(call.arguments)
        shapes = [(function, self.signature(function)) for function in functions]
        exact = [f for f, shape in shapes if shape.required <= count <= len(shape.parameters) and not shape.rest]
        fitting = exact or [f for f, shape in shapes if shape.required <= count and shape.rest] or list(functions)
        return tuple(fitting[:MOST_OVERLOADS])

    def inferred(self, callee: Value, function: Value | None, path: str, call: Call, before: int) -> Values:
        """The bounds of a call's type parameters. Callbacks count only up to the position `before`."""
        if self.kind_of(callee) == "class":
            variables = self.variables(callee)[1:]
        else:
            variables = (
                [Value(VARIABLE, function.path, n) for n in self.signature(function).variables] if function else []
            )
        found: dict[Value, Values] = dict.fromkeys(variables, ())
        for variable, written in zip(variables, call.type_arguments, strict=False):
            found[variable] = self.evaluate(path, written)
        arguments = enumerate(call.arguments) if variables and not call.type_arguments else ()
        for position, argument in sorted(arguments, key=lambda entry: is_op(entry[1], TsOp.SIGNATURE)):
            is_contextual = isinstance(argument, list) and argument[0] in (TsOp.SIGNATURE, TsOp.RECORD, Op.DEFINITION)
            if function and position != before and not (is_contextual and position > before):
                declared = self.parameter(function, position)
                if mentions_any(declared, variables):
                    self.learn(declared, self.evaluate(path, argument), found, 0)
        if function and call.expected is not None and not all(found.values()):
            self.learn(self.returned(function), self.evaluate(path, call.expected), found, 0)
        return bind_all(variables, (found[variable] or self.fallback(variable) for variable in variables))

    def learn(self, declared: Values, given: Values, found: dict[Value, Values], depth: int) -> None:
        rest = list(given)
        for pattern in declared if depth <= DEEPEST_INFERENCE else ():
            for value in given if pattern.kind != VARIABLE else ():
                if (pairs := self.corresponding(pattern, value)) and value in rest:
                    rest.remove(value)
                for inner_pattern, inner in pairs:
                    self.learn(inner_pattern, inner, found, depth + 1)
        infer(tuple(pattern for pattern in declared if pattern.kind == VARIABLE), tuple(rest), found)

    def corresponding(self, pattern: Value, value: Value) -> list[tuple[Values, Values]]:
        """The parts of a declared type, each with the same part of the value's type."""
        if pattern.kind == SIGNATURE and self.kind_of(value) == "class":
            return [(self.returned(pattern), self.instance(value, ()))]
        if pattern.kind == RECORD and pattern[:3] != value[:3]:
            names = list(self.facts(pattern.path).scopes[pattern.number].bindings)[:MOST_MEMBERS]
            pairs = [(self.member(pattern, name), self.member(value, name)) for name in names]
            return [(self.contents(wanted), self.contents(given)) for wanted, given in pairs if is_found(given)]
        if pattern.kind == SIGNATURE:
            return [(self.returned(pattern), self.returned(function)) for function in self.signatures(value)[:1]]
        if pattern.kind == ALL:
            return [(part, (value,)) for part in pattern.arguments]
        if pattern.kind == value.kind == TUPLE:
            return list(zip(pattern.arguments, value.arguments, strict=False))
        if pattern.kind not in (Is.INSTANCE, RECORD) or not bounds_of(pattern):
            return []
        for ancestor in self.ancestry(value):
            if ancestor[:3] == pattern[:3]:
                given = {entry[:3]: entry.arguments[0] for entry in bounds_of(ancestor)}
                return [(entry.arguments[0], given[entry[:3]]) for entry in bounds_of(pattern) if entry[:3] in given]
        if (
            pattern.path == LIBRARY
            and is_found(held := self.element(pattern))
            and is_found(given_held := self.element(value))
        ):
            return [(held, given_held)]
        return []

    @memoised(())
    def call_result(self, path: str, number: int) -> Values:
        call = self.call_site(path, number)
        return union(self.invoke(callee, path, call) for callee in self.evaluate(path, call.callee))

    def invoke(self, callee: Value, path: str, call: Call) -> Values:
        kind = self.kind_of(callee)
        if callee.kind == Is.EXTERNAL:
            return self.external_call(callee, path, call)
        if kind in ("namespace", "interface", "type"):
            # It only shares its name with what is called.
            return ()
        if kind == "class":
            constructor = next(iter(self.overloads(callee, call)), None) if self.variables(callee)[1:] else None
            bounds = self.inferred(callee, constructor, path, call, len(call.arguments))
            return (Value(Is.INSTANCE, callee.path, callee.number, (bounds,) if bounds else ()),)
        if call.constructs and kind in FUNCTION_KINDS:
            return self.instance(callee, ())
        results = [
            substitute(self.returned(function), self.inferred(callee, function, path, call, len(call.arguments)))
            for function in self.overloads(callee, call)
        ]
        return union(results) if results else UNKNOWN

    def external_call(self, callee: Value, path: str, call: Call) -> Values:
        if callee.path.startswith("Function.") and callee.arguments:
            if callee.path == "Function.bind":
                return callee.arguments[0]
            return union(self.invoke(f, path, Call(None, [], [], False)) for f in callee.arguments[0])
        if call.constructs:
            return external_object(callee.path, *(self.evaluate(path, written) for written in call.type_arguments))
        if callee.path.startswith(("String", "Number", "RegExp.", "Array.", "Math.", "JSON.", "Assertion.")):
            return external_object("Assertion" if callee.path.startswith("Assertion") else "String")
        # Another package only knows the repository's types from what it is given.
        given = (value for written in (*call.type_arguments, *call.arguments) for value in self.evaluate(path, written))
        return external_object("?") if all(map(is_foreign, given)) else UNKNOWN

    @memoised(())
    def expected(self, path: str, number: int, position: int) -> Values:
        call = self.call_site(path, number)
        found = [
            substitute(self.parameter(function, position), self.inferred(callee, function, path, call, position))
            for callee in self.evaluate(path, call.callee)
            for function in self.overloads(callee, call)
        ]
        return self.concrete(union(found)) or UNKNOWN

    def guarded(self, before: Values, path: str, number: int, position: int) -> Values:
        call = self.call_site(path, number)
        for callee in self.evaluate(path, call.callee):
            for function in self.overloads(callee, call):
                if (guard := self.signature(function).guard) and guard[0] == position:
                    proven = substitute(self.evaluate(function.path, guard[1]), bounds_of(function))
                    bounds = self.inferred(callee, function, path, call, len(call.arguments))
                    return self.narrowed(before, substitute(proven, bounds))
        return before
