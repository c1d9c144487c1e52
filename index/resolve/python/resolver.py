"""How sure each Python reference is of its target."""

import re
from collections.abc import Iterator

from index.languages.facts import FUNCTION_KINDS, Definition, Expression, Op, Reference
from index.languages.python.operations import NONE, Extra, Py
from index.resolve.memo import TooDeep, memoised
from index.resolve.model import Reason, Resolution, Symbol
from index.resolve.python.callers import PythonCallers
from index.resolve.python.flow import TYPE_VARIABLE
from index.resolve.python.modules import module_name
from index.resolve.values import UNKNOWN, Is, Value, Values, external, present, symbol_value, union

_OF_CLASSES = (Is.SYMBOL, Is.INSTANCE, Is.SUPER)
_ACCESSORS = ("getter", "setter", "deleter")
_CALLS = ("call", "decorator")
_PLAIN_CLASS_DECORATOR = re.compile(r"(\w+\.)*(dataclass|final|total_ordering|runtime_checkable|define|frozen)\b")


def _is_left_open(method: Definition) -> bool:
    return method.abstract or "unimplemented" in method.modifiers


class PythonResolver(PythonCallers):
    def search_names(self, symbol: Symbol) -> Iterator[tuple[str, str | None]]:
        definition = self.definition(symbol)
        if not symbol.number:
            yield module_name(symbol.path), None
            return
        yield definition.name, None
        if offered := self.facts(symbol.path).extra.get(Extra.FIXTURES, {}).get(symbol.number):
            yield offered, None
        if definition.kind in ("class", "method"):
            yield "cls" if definition.kind == "class" else "getattr", symbol.path

    def passes_on(self, symbol: Symbol, path: str, reference: Reference) -> bool:
        in_class = self.facts(path).scopes[reference.scope].kind == "class"
        return reference.kind == "import" or self._is_aliased(symbol, in_class)

    def rules_out(self, symbol: Symbol, path: str, number: int) -> bool:
        """It names other functions. The candidates for an abstract one would take a search through all its heirs."""
        try:
            found = self.named_by(path, number)
            if not found or not all(self._is_function(value) and value.symbol != symbol for value in found):
                return False
            if not any(_is_left_open(self.definition(value)) for value in found):
                return True
            if (owner := self.owner(symbol)) is None:
                return False
            above = {base.symbol for heir in [owner, *self.subclasses(owner)] for base in self.lineage(heir)}
            return all((declaring := self.owner(value.symbol)) and declaring not in above for value in found)
        except (TooDeep, RecursionError):
            return False

    def _is_function(self, value: Value) -> bool:
        return value.kind == Is.SYMBOL and self.definition(value).kind in FUNCTION_KINDS

    def _is_aliased(self, symbol: Symbol, in_class: bool) -> bool:
        """Whether `name = it` only gives it another name. `model = Order` in a class is a setting of its own."""
        kind = self.definition(symbol).kind
        return kind in FUNCTION_KINDS or (kind in ("class", "module") and not in_class)

    def named_by(self, path: str, number: int) -> Values:
        reference = self.facts(path).references[number]
        if reference.kind == "fixture":
            return self.fixture(path, reference)
        if isinstance(reference.receiver, list):
            if reference.receiver[0] == Py.COMPUTED:
                return external("getattr")
            if reference.receiver[0] == Py.DOTTED:
                return self.dotted(path, f"{reference.receiver[1]}.{reference.name}")
            if reference.receiver[0] == Py.THIS_MODULE:
                return self.module_member(Value(Is.SYMBOL, path), reference.name)
        return super().named_by(path, number)

    def resolve(self, path: str, number: int) -> Resolution:
        reference = self.facts(path).references[number]
        match reference.receiver:
            case [Py.COMPUTED, receiver, start]:
                return Resolution("dynamic", self._starting_with(path, receiver, start) if start else ())
        if reference.name == "__class__" or (reference.kind == "decorator" and reference.name in _ACCESSORS):
            return Resolution("external")
        try:
            found = present(self.named_by(path, number))
        except TooDeep:
            if reference.receiver is None or reference.kind == "import":
                raise
            found = UNKNOWN
        through: list[Symbol] = []
        if reference.kind != "write":
            found = self._without_aliases(found, reference, through)
        resolution = self.classify(path, reference, found)
        if through:
            resolution = resolution._replace(through=tuple(sorted(set(through))))
        if resolution.reason == Reason.MISSING_MEMBER and reference.kind != "import" and reference.receiver is not None:
            resolution = self._not_in_sight(path, reference, resolution)
        if reference.kind == "string":
            return self._in_string(reference, resolution)
        if reference.receiver is None and reference.kind != "fixture":
            resolution = self._of_local(path, reference, resolution)
        if resolution.kind == "static" and resolution.targets and reference.kind in _CALLS:
            return self._of_call(found[0], resolution)
        if resolution.kind == "external" and reference.kind in _CALLS and reference.receiver is not None:
            return self._of_inherited(path, reference, resolution)
        return resolution

    def _of_inherited(self, path: str, reference: Reference, resolution: Resolution) -> Resolution:
        """A method that a class of ours has from a foreign base may be one that our own subclass puts in its place."""
        try:
            receivers = self.receivers(path, reference)
            ours = {Value(Is.SYMBOL, value.path, value.number) for value in receivers if value.kind == Is.INSTANCE}
            overrides = tuple(
                member
                for member in (self.members_named(reference.name) if ours else ())
                if (owner := self.owner(member)) and not ours.isdisjoint(self.lineage(owner))
            )
        except TooDeep:
            return resolution
        return Resolution("ambiguous", overrides) if overrides else resolution

    def _without_aliases(self, found: Values, reference: Reference, through: list[Symbol]) -> Values:
        """Variables that only give another name to a function, class or module give way to it."""
        groups: list[Values] = []
        for value in found:
            if value.kind != Is.SYMBOL or self.definition(value).kind not in ("variable", "attribute"):
                groups.append((value,))
            elif len(found) > 1 and self.definition(value).value == NONE and self.definition(value).type is None:
                # The `dig = None` that stands in for a failed import.
                through.append(value.symbol)
            elif meant := self._aliased(value.path, value.number):
                through += [step.symbol for step in meant if self._is_variable(step)]
                groups.append(tuple(step for step in meant if not self._is_variable(step)))
            elif reference.kind in _CALLS and (held := self._namesakes(self.content(value), reference.name)):
                through.append(value.symbol)
                groups.append(held)
            else:
                groups.append((value,))
        return union(groups) or found

    def _is_variable(self, value: Value) -> bool:
        return value.kind == Is.SYMBOL and self.definition(value).kind in ("variable", "attribute")

    def _namesakes(self, held: Values, name: str) -> Values:
        """For `self.write = stream.write`."""
        same = all(v.kind == Is.EXTERNAL or (v.kind == Is.SYMBOL and self.definition(v).name == name) for v in held)
        return held if same and not any(v.kind == Is.EXTERNAL and v.number for v in held) else ()

    @memoised(())
    def _aliased(self, path: str, number: int) -> Values:
        """What the variable is another name for, with the variables on the way. Nothing if it is more than that."""
        facts = self.facts(path)
        variable = facts.definitions[number]
        assigned = variable.value
        groups = [symbol_value(path, number)]
        for source in assigned[1:] if isinstance(assigned, list) and assigned[0] == Op.UNION else [assigned]:
            if source == NONE:
                continue
            if not isinstance(source, int) or facts.references[source].alias != variable.name:
                return ()
            if facts.scopes[facts.references[source].scope].kind == "function":
                return ()
            for value in self.named_by(path, source):
                meant = self._aliased(value.path, value.number) if self._is_variable(value) else (value,)
                ends = [end for end in meant if not self._is_variable(end)]
                if not ends or not all(
                    end.kind == Is.SYMBOL and self._is_aliased(end.symbol, bool(variable.parent)) for end in ends
                ):
                    return ()
                groups.append(meant)
        return union(groups) if len(groups) > 1 else ()

    def _of_local(self, path: str, reference: Reference, resolution: Resolution) -> Resolution:
        """A local variable names what it holds only if a plain assignment or an import gave it that."""
        scopes, number = self.facts(path).scopes, reference.scope
        while number > 0 and (reference.name not in scopes[number].bindings or scopes[number].kind == "class"):
            number = scopes[number].parent
        if number <= 0 or not resolution.targets:
            return resolution
        if all(self._is_plain(binding.value) for binding in scopes[number].bindings[reference.name]):
            imported = all(not isinstance(binding.value, int) for binding in scopes[number].bindings[reference.name])
            if imported or all(self._is_aliased(target, False) for target in resolution.targets):
                return resolution
        elif all(self.definition(target).name == reference.name for target in resolution.targets):
            return resolution
        return Resolution("dynamic", resolution.targets, Reason.LOCAL)

    def _is_plain(self, value: Expression) -> bool:
        if isinstance(value, list):
            return value[0] in (Op.DEFINITION, Op.IMPORT) or (
                value[0] == Op.UNION and all(map(self._is_plain, value[1:]))
            )
        return value is not None

    def _of_call(self, callee: Value, resolution: Resolution) -> Resolution:
        [target] = resolution.targets
        definition = self.definition(target)
        if definition.kind in ("variable", "attribute", "property"):
            held = self.content(callee)
            known = held and all(value.kind in (Is.INSTANCE, Is.SYMBOL, Is.EXTERNAL) for value in held)
            is_callback = any(value.path == "Callable" for value in held)
            return resolution if known and not is_callback else resolution._replace(kind="dynamic")
        receiver = callee.arguments[0][0] if callee.arguments else None
        # The declared method is not what runs, unless the call goes out of its way to name it.
        if receiver and _is_left_open(definition):
            of_class = "static" in definition.modifiers or "classmethod" in definition.modifiers
            if receiver.kind == Is.SUPER or (receiver.kind == Is.SYMBOL and not of_class):
                return resolution
            others = [found for found in self._in_subclasses(receiver.symbol, definition.name) if found != target]
            if others:
                return Resolution("ambiguous", (target, *others), Reason.OVERRIDDEN, resolution.through)
        return resolution

    def _in_subclasses(self, symbol: Symbol, name: str) -> list[Symbol]:
        found = (value for heir in self.subclasses(symbol) for value in self.class_member(heir, name, False))
        return sorted({value.symbol for value in found if value.kind == Is.SYMBOL})

    def _not_in_sight(self, path: str, reference: Reference, resolution: Resolution) -> Resolution:
        """A member that the receiver's class lacks dangles only if nothing else could supply it."""
        name = reference.name
        receivers = self.receivers(path, reference)
        receivers = union(value.arguments[0] if value.kind == TYPE_VARIABLE else (value,) for value in receivers)
        classes = [value.symbol for value in receivers if value.kind in _OF_CLASSES and value.number]
        if reference.kind == "write":
            return Resolution("dynamic")
        # The search for subclasses resolves these itself.
        may_be_base = reference.alias and self.facts(path).scopes[reference.scope].kind != "function"
        if reference.kind != "inherit" and not may_be_base:
            if supplied := sorted({found for symbol in classes for found in self._in_subclasses(symbol, name)}):
                return Resolution("ambiguous", tuple(supplied))
            classes += [heir for symbol in classes for heir in self.subclasses(symbol)]
        if (
            any(self._is_open(symbol) for symbol in classes)
            or self._is_set_from_outside(name)
            or self._is_optional(path, name)
        ):
            guesses = self.classify(path, reference, UNKNOWN) if classes else Resolution("dynamic")
            return guesses if guesses.targets else Resolution("dynamic")
        return resolution

    def receivers(self, path: str, reference: Reference) -> Values:
        """A function's members are those of what its decorator made of it."""
        return union(
            self._decorated(value.path, value.number) if self._is_function(value) else (value,)
            for value in super().receivers(path, reference)
        )

    @memoised(True)
    def _is_open(self, symbol: Symbol) -> bool:
        """Whether its objects may have members that no source shows."""
        for ancestor in self.lineage(symbol):
            if ancestor.kind != Is.SYMBOL:
                return True
            facts, definition = self.facts(ancestor.path), self.definition(ancestor)
            members = facts.scopes[definition.scope].bindings
            if "metaclass" in definition.modifiers or "__getattr__" in members or "__getattribute__" in members:
                return True
            if facts.has_errors or not all(map(_PLAIN_CLASS_DECORATOR.match, definition.decorators)):
                return True
            # An empty class, or one that a function makes, is filled in from elsewhere in its file.
            filled = not (members or definition.bases) or facts.definitions[definition.parent].kind == "function"
            names = ("setattr", "__dict__", "__class__") if filled else ("setattr", "__dict__")
            uses = (facts.references[number] for name in names for number in self.mentions(ancestor.path, name))
            if any(filled or definition.start_line <= use.line <= definition.end_line for use in uses):
                return True
        return False

    @memoised(True)
    def _is_set_from_outside(self, name: str) -> bool:
        for other in self.source.mentioning(name):
            for number in self.mentions(other, name):
                reference = self.facts(other).references[number]
                operation = reference.receiver[0] if isinstance(reference.receiver, list) else None
                if reference.kind == "write" and operation not in (Op.SELF, Py.THIS_MODULE):
                    return True
        return False

    def _is_optional(self, path: str, name: str) -> bool:
        """`hasattr(order, "total")` shows that the file expects some objects to lack it."""
        references = self.facts(path).references
        tests = {references[number].line for test in ("hasattr", "setattr") for number in self.mentions(path, test)}
        return any(references[n].kind == "string" and references[n].line in tests for n in self.mentions(path, name))

    def _in_string(self, reference: Reference, resolution: Resolution) -> Resolution:
        match reference.receiver:
            case [Py.DOTTED, _, False] if resolution.reason or not resolution.targets:
                return Resolution("external", reason=Reason.NOT_A_NAME)
        return resolution._replace(kind="dynamic")

    def _starting_with(self, path: str, receiver: Expression, start: str) -> tuple[Symbol, ...]:
        found = set()
        for value in self.evaluate(path, receiver):
            if value.kind in (Is.SYMBOL, Is.INSTANCE):
                owners = [ancestor.symbol for ancestor in self.lineage(value.symbol) if ancestor.kind == Is.SYMBOL]
                members = (member for owner in owners for member in self.members(owner))
                found |= {member for member in members if self.definition(member).name.startswith(start)}
        return tuple(sorted(found))
