"""From a reference in TypeScript or JavaScript to its definition."""

from typing import Any

from index.languages.facts import Op, Reference
from index.languages.typescript.operations import TsOp, is_op
from index.resolve.generics import LOCAL, VARIABLE
from index.resolve.memo import memoised
from index.resolve.model import Reason, Resolution
from index.resolve.typescript.calls import CallResolver
from index.resolve.typescript.environment import LIBRARY
from index.resolve.typescript.exports import NO_MEMBER, is_found
from index.resolve.typescript.members import ALL
from index.resolve.values import UNKNOWN, Is, Value, Values, external, present, union

# One name may be a value, a type and a namespace at once. Lower is nearer to what each kind of reference means.
RANK_AS_TYPE = {"class": 0, "enum": 0, "interface": 1, "type": 1}
RANK_AS_VALUE = {"namespace": 3, "interface": 4, "type": 4}
ORDINARY_RANK = 2


class TypeScriptResolver(CallResolver):
    @memoised(())
    def named_by(self, path: str, number: int) -> Values:
        reference = self.facts(path).references[number]
        if reference.receiver is None:
            found = self.lookup(path, reference.scope, reference.name, reference.offset)
        elif reference.kind == "import":
            return self.denoted(path, reference.receiver)
        elif reference.name == "super" and is_op(reference.receiver, Op.SUPER):
            parents = self.evaluate(path, reference.receiver)
            return tuple(Value(Is.SYMBOL, *v.symbol) if v.kind == Is.INSTANCE else v for v in parents)
        else:
            found = self.on_receivers(self.evaluate(path, reference.receiver), reference)
        if len(found) < 2 or reference.kind == "import":
            return found
        if reference.kind in ("type", "inherit"):
            return self.nearest(found, RANK_AS_TYPE)
        # A namespace stays beside the function or class that it adds to, for the sake of its members.
        return tuple(value for value in found if self.kind_of(value) not in ("interface", "type")) or found

    def on_receivers(self, receivers: Values, reference: Reference) -> Values:
        found = union(self.member(receiver, reference.name) for receiver in receivers)
        if there := tuple(value for value in found if value.kind != Is.MISSING):
            return there
        if found == NO_MEMBER and not all(self.is_closed(value, reference) for value in self.concrete(receivers)):
            return UNKNOWN
        return found

    def is_closed(self, receiver: Value, reference: Reference) -> bool:
        """Whether a member that it does not declare is surely absent, rather than added or proven in another way."""
        if receiver.kind not in (Is.INSTANCE, Is.SYMBOL):
            return False
        facts, definition = self.facts(receiver.path), self.definition(receiver)
        if definition.kind in ("module", "namespace", "enum"):
            return reference.kind != "write"
        if definition.kind not in ("class", "interface") or definition.decorators or facts.has_errors:
            return False
        if facts.language == "javascript" and reference.kind != "call":
            return False
        owners = filter(None, map(self.owner, self.members_named(reference.name)))
        return not any(ancestor.symbol == receiver.symbol for owner in owners for ancestor in self.lineage(owner))

    def nearest(self, found: Values, ranks: dict[str, int]) -> Values:
        best = min(ranks.get(self.kind_of(value), ORDINARY_RANK) for value in found)
        return tuple(value for value in found if ranks.get(self.kind_of(value), ORDINARY_RANK) == best)

    def classify(self, path: str, reference: Reference, found: Values) -> Resolution:
        meant = self.nearest(found, RANK_AS_VALUE) if len(found) > 1 else found
        through = tuple(value.symbol for value in found if value not in meant and value.path != LIBRARY)
        meant = union(external(self.definition(v).qualified) if v[:2] == (Is.SYMBOL, LIBRARY) else (v,) for v in meant)
        kinds = {value.kind for value in meant}
        if kinds and kinds <= {LOCAL, VARIABLE}:
            return Resolution("dynamic", reason=Reason.LOCAL)
        resolution = super().classify(path, reference, meant)
        if reference.kind == "string" and resolution.kind != "external":
            return Resolution("dynamic", resolution.targets)
        if resolution.reason == Reason.LOCAL and LOCAL not in kinds and not self.is_local(path, reference):
            # It comes from a module that could not be read in full, or from a script that may be loaded beside this.
            named = resolution.targets or tuple(
                s for s in self.definitions_named(reference.name) if not self.definition(s).parent
            )
            return Resolution("ambiguous" if named else "unresolved", named, Reason.BY_NAME)
        return resolution._replace(through=through)

    def is_local(self, path: str, reference: Reference) -> bool:
        scopes, number = self.facts(path).scopes, reference.scope
        while number > 0 and reference.name not in scopes[number].bindings:
            number = scopes[number].parent
        return number > 0

    def operate(self, path: str, operation: str, operands: list[Any]) -> Values:
        match operation:
            case TsOp.VARIABLE | TsOp.SIGNATURE | TsOp.RECORD:
                return (Value(operation, path, operands[0]),)
            case Op.CALL:
                return self.call_result(path, operands[0])
            case TsOp.ARGUMENT:
                return self.expected(path, *operands)
            case TsOp.ALL:
                return (Value(ALL, arguments=tuple(self.evaluate(path, part) for part in operands)),)
            case Op.BUILTIN:
                return self.builtin(operands[0], *(self.evaluate(path, held) for held in operands[1:]))
            case Op.INSTANCE:
                arguments = tuple(self.evaluate(path, argument) for argument in operands[1:])
                named = self.denoted(path, operands[0])
                return union(self.typed(value, arguments) for value in named and self.nearest(named, RANK_AS_TYPE))
            case TsOp.LOCAL:
                return self.evaluate(path, operands[0])
            case Op.UNION | Op.NAME | Op.SELF | Op.DEFINITION | Op.IMPORT | Op.ITEM | Op.ELEMENT | Op.UNKNOWN:
                return super().operate(path, operation, operands)
        return self.derive(path, operation, self.evaluate(path, operands[0]), operands[1:])

    def derive(self, path: str, operation: str, values: Values, rest: list[Any]) -> Values:
        match operation:
            case Op.AWAIT:
                return union(map(self.awaited, values))
            case Op.SUPER:
                return union(map(self.super_of, values))
            case TsOp.MEMBER:
                found = union(self.member(value, rest[0]) for value in values)
                return self.contents(present(found))
            case TsOp.KEYED:
                found = union(self.member(value, f"[{rest[0]}]") for value in values)
                return self.contents(found) if is_found(found) else union(map(self.element, values))
            case TsOp.NARROWED:
                return self.narrowed(values, self.evaluate(path, rest[0]))
            case TsOp.GUARDED:
                return self.guarded(values, path, *rest)
        functions = [function for value in values for function in self.signatures(value)]
        if operation == TsOp.PARAMETER:
            return union(self.parameter(function, rest[0]) for function in functions) or UNKNOWN
        return union(map(self.returned, functions)) or UNKNOWN

    def typed(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        """A value of the type that is named, or that a constructor makes."""
        if named.kind == Is.EXTERNAL and arguments:
            if named.path in ("ReturnType", "InstanceType"):
                return union(self.made_by(value, named.path == "InstanceType") for value in arguments[0])
            if named.path == "Awaited":
                return union(map(self.awaited, arguments[0]))
            if named.path == "Parameters":
                functions = [function for value in arguments[0] for function in self.signatures(value)][:1]
                return (
                    union(self.builtin("tuple", *(self.parameter(f, n) for n in range(4))) for f in functions)
                    or UNKNOWN
                )
        if named.kind == Is.EXTERNAL or self.kind_of(named) in RANK_AS_TYPE:
            return self.instance(named, arguments)
        return union(self.made_by(value, constructs=True) for value in self.content(named))

    def made_by(self, function: Value, constructs: bool) -> Values:
        if constructs and (function.kind == Is.EXTERNAL or self.kind_of(function) in ("class", "function")):
            return self.instance(function, ())
        return union(map(self.returned, self.signatures(function, constructs))) or UNKNOWN
