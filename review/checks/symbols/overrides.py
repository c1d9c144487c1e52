"""Subclasses and implementations that no longer fit their base."""

import re
from collections.abc import Iterator

from index.languages.facts import CLASS_KINDS, CONSTRUCTORS, Arguments, Op
from index.resolve.model import Symbol
from index.resolve.values import Is
from review.checks.nodes import SCRIPTS
from review.checks.symbols.altered import altered, is_legible, result_count, successor
from review.checks.symbols.concerns import DANGLING_REFERENCE, MISSING_SYNC, Concern, Problem, at_definition, candidate
from review.checks.symbols.shapes import Misfit, misfit, shape_of
from review.checks.symbols.sites import RESOLVED, formerly, language_at, must_be_sound, presently, version_of
from review.checks.symbols.surroundings import expects_failure, is_silenced
from review.checks.view import ChangeView, Snapshot
from review.wording import named

_ENFORCED = re.compile(r"\b(ABC|ABCMeta|Protocol)\b")
_MEANT_AS_BASE = re.compile(r"class _?(Base|Abstract)|(Base|Mixin)\b(\(|$)|\b(ABC|ABCMeta|Protocol)\b")


def heirs(change: ChangeView) -> Iterator[Concern]:
    for concern in [*_unfit_overrides(change), *_orphans(change), *_unimplemented(change), *_go_interfaces(change)]:
        facts = change.after.facts(concern.path)
        version = version_of(change, change.after, concern.path)
        if facts and must_be_sound(concern.path, facts) and not is_silenced(version, concern.line):
            yield concern


def _unfit_overrides(change: ChangeView) -> Iterator[Concern]:
    after = change.after.resolver
    for changed in change.in_time(change.definitions):
        symbol, old, new = changed.new_symbol, changed.old, changed.new
        if not symbol or not old or not new or new.kind not in ("method", "property") or new.name in CONSTRUCTORS:
            continue
        if changed.file.new.language in ("go", "javascript") or changed.file.new.language not in RESOLVED:
            continue
        if (old.signature, old.kind) == (new.signature, new.kind) or not is_legible(changed.file):
            continue
        pairs = [(symbol, override) for override in after.overrides(symbol)]
        for base, override in [*pairs, *((base, symbol) for base in after.overridden(symbol)[:1])]:
            wrong = _override_misfit(change.after, base, override) or _unfit_for_callers(change, base, override)
            former_base, former = formerly(change, base), formerly(change, override)
            if not wrong or not former_base or not former or _override_misfit(change.before, former_base, former):
                continue
            declared = after.definition(base)
            is_called = declared.abstract or any(use.resolution.kind == "static" for use in after.references(base))
            if base != symbol and not is_called:
                continue
            # A subclass may narrow a method that is never called on it through its base.
            is_narrowing = base != symbol and not declared.abstract and not _is_called_on_self(change, base)
            is_narrowing = is_narrowing and changed.file.new.language == "python"
            doubt = wrong.doubt or ("no caller of the base may get this class" if is_narrowing else "")
            message = (
                f"`{after.definition(override).qualified}` does not fit `{declared.qualified}`, which it overrides: "
                f"{wrong.text}. {base.path}:{declared.line} has `{declared.signature}`."
            )
            yield at_definition(change, override, candidate(change.after, base, Problem(MISSING_SYNC, message, doubt)))


def _is_called_on_self(change: ChangeView, method: Symbol) -> bool:
    receivers = (use.reference.receiver for use in change.after.resolver.references(method) if use.path == method.path)
    return [Op.SELF, change.after.resolver.definition(method).parent] in list(receivers)


def _override_misfit(snapshot: Snapshot, base: Symbol, override: Symbol) -> Misfit | None:
    declared, own = (snapshot.resolver.definition(symbol) for symbol in (base, override))
    language = language_at(snapshot, override.path)
    if {declared.kind, own.kind} == {"method", "property"} and language == "python":
        method = own if own.kind == "method" else declared
        return Misfit(
            f"it is a {own.kind}, not a {declared.kind}", "a decorator may make it one" if method.decorators else ""
        )
    wanted, taken = shape_of(snapshot, base), shape_of(snapshot, override)
    if wanted is None or taken is None or language == "javascript":
        return None
    if language in SCRIPTS:
        # TypeScript lets it ignore arguments, but not ask for more than the base has.
        is_open = any(parameter.kind == "rest" for parameter in wanted.parameters)
        wrong = None if is_open else misfit(taken, Arguments(len(wanted.parameters)))
        return Misfit(f"a call of the base {wrong.text}", wrong.doubt) if wrong and "lacks" in wrong.text else None
    if ("async" in declared.modifiers) != ("async" in own.modifiers):
        return Misfit("only one of them is async", "the other may return an awaitable")
    if any(parameter.kind in ("rest", "keywords") for parameter in wanted.parameters):
        return None
    wrong = misfit(taken.bound, wanted.bound.least_call)
    return wrong and Misfit(f"a call of the base {wrong.text}", wrong.doubt or wanted.doubt)


def _unfit_for_callers(change: ChangeView, base: Symbol, override: Symbol) -> Misfit | None:
    """An optional parameter is fine until a call passes it and may reach an override that lacks it."""
    taken, former = shape_of(change.after, override), formerly(change, base)
    was = former and shape_of(change.before, former)
    if taken is None or was is None or language_at(change.after, base.path) != "python":
        return None
    resolver = change.after.resolver
    owner = resolver.owner(override)
    ancestors = resolver.ancestors(owner) if owner else []
    for use in change.in_time(resolver.references(base)):
        arguments = use.reference.arguments
        if arguments and misfit(was.bound, arguments) and (wrong := misfit(taken.bound, arguments)) and not wrong.doubt:
            receivers = resolver.receivers(use.path, use.reference)
            if any(value.kind == Is.INSTANCE and value.symbol in ancestors for value in receivers):
                where = f"{use.path}:{use.reference.line}"
                return Misfit(f"the call at {where} {wrong.text}", "that call may never get this class")
    return None


def _orphans(change: ChangeView) -> Iterator[Concern]:
    """Overrides that keep a name which their base has given up."""
    before, after = change.before.resolver, change.after.resolver
    for gone in change.in_time(sorted(altered(change).gone)):
        was, language = before.definition(gone), language_at(change.before, gone.path)
        if was.kind not in ("method", "property") or was.name in CONSTRUCTORS or language not in ("python", *SCRIPTS):
            continue
        renamed = successor(change, gone)
        for override in filter(None, (presently(change, former) for former in before.overrides(gone))):
            own, owner = after.definition(override), after.owner(override)
            if not owner or after.overridden(override) or any(base.kind != Is.SYMBOL for base in after.lineage(owner)):
                continue
            if "override" in own.modifiers or any(name.endswith("override") for name in own.decorators):
                message = f"`{own.qualified}` is marked as an override, but `{was.qualified}` is gone."
                problem = Problem(DANGLING_REFERENCE, message)
            elif renamed and renamed[0] in after.member(owner, renamed[1].name) and not renamed[1].abstract:
                is_used = any(use.resolution.kind == "static" for use in after.references(override))
                message = f"`{own.qualified}` overrode `{was.qualified}`, which is now `{renamed[1].name}`."
                problem = Problem(MISSING_SYNC, message, "it is also called by its own name" if is_used else "")
            else:
                continue
            yield at_definition(change, override, candidate(change.before, gone, problem))


def _changed_classes(change: ChangeView, *languages: str) -> Iterator[Symbol]:
    """Those whose head or list of members changed."""
    seen = set()
    for changed in change.definitions:
        if changed.file.new.language not in languages or not is_legible(changed.file):
            continue
        old, new = changed.old, changed.new
        if old and new and (old.signature, old.abstract) == (new.signature, new.abstract):
            continue
        if new and changed.new_symbol:
            symbol = changed.new_symbol if new.kind in CLASS_KINDS else change.after.resolver.owner(changed.new_symbol)
        else:
            owner = changed.old_symbol and change.before.resolver.owner(changed.old_symbol)
            symbol = owner and presently(change, owner)
        if symbol and symbol not in seen:
            seen.add(symbol)
            yield symbol


def _owed(snapshot: Snapshot, symbol: Symbol | None) -> dict[str, Symbol]:
    resolver = snapshot.resolver
    return {resolver.definition(member).name: member for member in resolver.unimplemented(symbol)} if symbol else {}


def _unimplemented(change: ChangeView) -> Iterator[Concern]:
    after = change.after.resolver
    classes: dict[Symbol, None] = {}
    for symbol in change.in_time(_changed_classes(change, "python", "typescript", "tsx")):
        if any(after.definition(holder).abstract for holder in [symbol, *after.ancestors(symbol)]):
            classes |= dict.fromkeys([symbol, *after.subclasses(symbol)])
    for symbol in change.in_time(classes):
        definition, former = after.definition(symbol), formerly(change, symbol)
        if definition.kind != "class" or definition.abstract or not (owed := _owed(change.after, symbol)):
            continue
        language, owed_before = language_at(change.after, symbol.path), _owed(change.before, former)
        if language == "javascript" or not (names := [name for name in owed if name not in owed_before]):
            continue
        member = owed[names[0]]
        if language == "python":
            doubt = None if owed_before else _python_doubt(change, symbol, member, is_new=former is None)
        else:
            doubt = _script_doubt(change, symbol, names[0])
        if doubt is not None:
            lacking = named([after.definition(owed[name]).qualified for name in names])
            problem = Problem(MISSING_SYNC, f"`{definition.qualified}` does not implement {lacking}.", doubt)
            yield at_definition(change, symbol, candidate(change.after, member, problem))


def _python_doubt(change: ChangeView, symbol: Symbol, member: Symbol, is_new: bool) -> str | None:
    """None if the class is not meant to have objects."""
    after = change.after.resolver
    calls = [
        use for use in after.references(symbol) if use.reference.kind == "call" and use.resolution.kind == "static"
    ]
    places = [(version_of(change, change.after, use.path), use.reference.line, use.reference.column) for use in calls]
    is_made = any(not expects_failure(*place, "TypeError") for place in places)
    if not is_made and (
        is_new or calls or after.subclasses(symbol) or _MEANT_AS_BASE.search(after.definition(symbol).signature)
    ):
        return None
    lineage = after.lineage(symbol)
    own = [after.definition(base.symbol) for base in lineage if base.kind == Is.SYMBOL]
    if len(own) < len(lineage) or (own[0].decorators and not own[0].decorators[0].startswith("dataclass")):
        return None if is_new else "code out of sight may supply it"
    is_marked = any("abstract" in name for name in after.definition(member).decorators)
    if is_marked and any(_ENFORCED.search(base.signature) for base in own):
        return ""
    return None if is_new else "Python does not enforce it here"


def _script_doubt(change: ChangeView, symbol: Symbol, name: str) -> str | None:
    after = change.after.resolver
    lineage = after.lineage(symbol)
    own = [base.symbol for base in lineage if base.kind == Is.SYMBOL]
    for base in own[1:]:
        found = after.definition(base)
        # An interface of the class's own name declares members, and a parent that owes it is reported itself.
        if found.name == after.definition(symbol).name or (
            found.kind == "class" and not found.abstract and name in _owed(change.after, base)
        ):
            return None
        if any(not after.definition(member).abstract for member in after.member(base, name)):
            return None
    if symbol.path.endswith(".d.ts") or "declare " in after.definition(symbol).signature:
        return None
    if len(own) < len(lineage):
        return "a base class out of sight may supply it" if formerly(change, symbol) else None
    return ""


def _go_interfaces(change: ChangeView) -> Iterator[Concern]:
    """Go's types implement an interface without saying so, and may do so by chance."""
    before, after = change.before.resolver, change.after.resolver
    pairs = set()
    for changed in change.in_time(_changed_classes(change, "go")):
        if not (former := formerly(change, changed)):
            continue
        if before.definition(former).kind == "interface":
            pairs |= {(former, heir) for heir in before.subclasses(former)}
        else:
            pairs |= {
                (base, former) for base in before.ancestors(former) if before.definition(base).kind == "interface"
            }
    for former_interface, former in change.in_time(sorted(pairs)):
        interface, symbol = presently(change, former_interface), presently(change, former)
        if not interface or not symbol or after.definition(symbol).kind == "interface":
            continue
        if any(base.kind != Is.SYMBOL for base in after.lineage(symbol)):
            continue
        wanted = [m for base in after.lineage(interface) if base.kind == Is.SYMBOL for m in after.members(base.symbol)]
        if lacking := [member for member in wanted if not _has_go_method(change.after, symbol, member)]:
            own, name, method = (
                after.definition(symbol).name,
                after.definition(interface).name,
                after.definition(lacking[0]),
            )
            message = f"`{own}` no longer implements `{name}`, which asks for `{method.signature}`."
            doubt = "" if _is_used_as(change, symbol, interface) else "it may never be used as that interface"
            yield at_definition(
                change, symbol, candidate(change.after, lacking[0], Problem(MISSING_SYNC, message, doubt))
            )


def _has_go_method(snapshot: Snapshot, symbol: Symbol, wanted: Symbol) -> bool:
    def counts(method: Symbol) -> tuple[int, int | None]:
        return len(snapshot.resolver.definition(method).parameters), result_count(snapshot, method)

    own = snapshot.resolver.member(symbol, snapshot.resolver.definition(wanted).name)
    return any(counts(method) == counts(wanted) for method in own)


def _is_used_as(change: ChangeView, symbol: Symbol, interface: Symbol) -> bool:
    """As in `var _ Tool = (*Spade)(nil)`, or `return &Spade{}` in a function that gives a `Tool`."""
    after = change.after.resolver
    own, name = (re.escape(after.definition(found).name) for found in (symbol, interface))
    value = rf"(\(\*(\w+\.)?{own}\)\(nil\)|new\((\w+\.)?{own}\)|&?(\w+\.)?{own}\{{[^{{}}]*\}}?)\s*(,|$)"
    for use in change.in_time(after.references(symbol)):
        line = version_of(change, change.after, use.path).lines[use.reference.line - 1].strip()
        around = after.definition(Symbol(use.path, use.reference.within))
        gives_it = re.search(rf"\) \(?(\w+\.)?{name}(, error\))?$", around.signature.strip())
        if re.search(rf"\b{name}\s*=\s*{value}", line) or (gives_it and re.match(rf"return {value}", line)):
            return True
    return False
