"""Uses that no longer fit what they use."""

import re

from index.languages.facts import CLASS_KINDS, FUNCTION_KINDS, Arguments, Definition
from index.languages.python.operations import NONE, Py
from index.resolve.model import Reason, Symbol
from index.resolve.values import Is
from review.checks.nodes import SCRIPTS
from review.checks.symbols.altered import altered, is_reshaped, result_count
from review.checks.symbols.concerns import MISSING_SYNC, Concern, Problem, at_site, candidate, why_unsure
from review.checks.symbols.shapes import Misfit, Shape, displaced, misfit, narrows, shape_of
from review.checks.symbols.sites import (
    RESOLVED,
    Site,
    formerly,
    is_written,
    must_be_sound,
    twin_of,
    version_of,
)
from review.checks.symbols.surroundings import expects_failure, holder_of_call, is_guarded, is_silenced, values_taken
from review.checks.view import ChangeView

_AWAITABLE = re.compile(r"Promise|Awaitable|Coroutine|Future|Task|Deferred")
_RUNS_COROUTINES = re.compile(rb"(run\w*|gather|\w*task|ensure_future|wait\w*|shield|all\w*|race|then|catch|finally)$")
_DISCARDING = ("expression_statement", "block", "module")
_NEEDS_VALUE = ("attribute", "subscript", "binary_operator", "comparison_operator", "not_operator", "if_statement")


def unfit(change: ChangeView, site: Site) -> Concern | None:
    reference = site.reference
    if reference.kind in ("import", "type", "inherit", "write", "fixture") or reference.receiver == [Py.THIS_MODULE]:
        return None
    resolution, reshaped = site.resolution, altered(change).reshaped
    # Every other call is judged only where the index is sure of its target.
    targets = [target for target in resolution.targets if resolution.kind == "static" or target in reshaped]
    problems = {target: problem for target in targets if (problem := _problem(change, site, target))}
    if not problems:
        return None
    version = version_of(change, change.after, site.path)
    place = version, reference.line, reference.column, "TypeError"
    is_new = is_written(change, site.path, reference.line)
    if (site.facts.language == "python" or is_new) and expects_failure(*place):
        return None
    unsure = "" if _is_settled(site, problems) else why_unsure(site)
    if is_guarded(*place) or is_silenced(version, reference.line) or not must_be_sound(site.path, site.facts):
        if is_new or reshaped.keys().isdisjoint(problems):
            return None
        unsure = unsure or "the code may not run, or may expect it"
    return at_site(change, site, [candidate(change.after, t, problems.get(t)) for t in resolution.targets], unsure)


def _is_settled(site: Site, problems: dict[Symbol, Problem]) -> bool:
    """Whether it does not matter which of its targets is meant."""
    resolution = site.resolution
    if site.reference.name == "cls" and len(resolution.targets) == 1:
        return not site.snapshot.resolver.subclasses(resolution.targets[0])
    return resolution.reason == Reason.OVERRIDDEN and all(
        target in problems and not problems[target].doubt for target in resolution.targets
    )


def _problem(change: ChangeView, site: Site, target: Symbol) -> Problem | None:
    definition = change.after.resolver.definition(target)
    is_altered = target in altered(change).reshaped
    if site.reference.arguments is None and not is_altered:
        return None
    wrong = _misfit_at(site, target)
    if not wrong and not is_altered and not altered(change).gone:
        return None
    twin = twin_of(change, site)
    old = _former_target(change, twin, target) if twin else None
    if twin and old:
        is_altered = is_altered or is_reshaped(change, old, target)
        before = _misfit_at(twin, old)
        # A call that was already wrong is not this change's fault. One that only seemed so may have become it.
        if before and (not before.doubt or before == wrong or not is_altered):
            return None
        wrong = wrong or (_other_misfit(change, site, twin, old, target) if is_altered else None)
    elif wrong and wrong.doubt and (site.reference.arguments or Arguments()).star:
        return None
    if not wrong or (not is_altered and (wrong.doubt or _an_override_fits(site, target))):
        return None
    doubt = (
        wrong.doubt or _language_doubt(site) or ("an override may take it" if _an_override_fits(site, target) else "")
    )
    if doubt and not is_altered:
        return None
    noun = "call to" if site.reference.kind in ("call", "decorator") else "use of"
    now = f"{target.path}:{definition.line} {'now ' * is_altered}has `{_signature(change, target)}`"
    return Problem(MISSING_SYNC, f"The {noun} `{definition.qualified}` {wrong.text}. {now}.", doubt)


def _signature(change: ChangeView, target: Symbol) -> str:
    definition, shape = change.after.resolver.definition(target), shape_of(change.after, target)
    if definition.kind != "class" or shape is None:
        return definition.signature
    marks = {"rest": "*", "keywords": "**"}
    names = (marks.get(p.kind, "") + p.name + ("" if p.default is None else "=…") for p in shape.parameters)
    return f"{definition.name}({', '.join(names)})"


def _former_target(change: ChangeView, twin: Site, target: Symbol) -> Symbol | None:
    targets = twin.resolution.targets
    if (same := formerly(change, target)) in targets:
        return same
    return targets[0] if twin.resolution.kind == "static" and targets else None


def _language_doubt(site: Site) -> str:
    if site.facts.language == "javascript":
        return "JavaScript lets a call pass any number of arguments"
    return "" if site.facts.language in RESOLVED else "it is matched by name alone"


def _an_override_fits(site: Site, target: Symbol) -> bool:
    """Python calls the method of the object's own class, whatever the base class declares."""
    resolver, arguments = site.snapshot.resolver, site.reference.arguments
    if site.facts.language != "python" or arguments is None or resolver.definition(target).kind != "method":
        return False
    name = resolver.definition(target).name
    classes = [value.symbol for value in resolver.receivers(site.path, site.reference) if value.kind == Is.INSTANCE]
    members = {member for own in classes for heir in resolver.subclasses(own) for member in resolver.member(heir, name)}
    shapes = (shape_of(site.snapshot, member) for member in members - {target})
    return any(shape is None or not misfit(shape.bound, arguments) for shape in shapes)


def _shapes_at(site: Site, target: Symbol) -> list[Shape]:
    """As the call sees it: with or without `self`, or both ways if that is not known."""
    resolver, reference = site.snapshot.resolver, site.reference
    shape = shape_of(site.snapshot, target)
    if shape is None:
        return []
    if site.resolution.through and site.facts.language == "python" and reference.receiver is not None:
        # A function that a class holds under another name is a method there.
        return [shape._replace(takes_self=True).bound, shape]
    if site.facts.language == "go" and resolver.definition(target).kind == "method" and _is_on_type(site):
        return []
    if not shape.takes_self:
        return [shape]
    if reference.receiver is None:
        return [shape.bound, shape]
    if _is_on_type(site):
        return [shape]
    may_be_class = any(value.kind == Is.SYMBOL for value in resolver.receivers(site.path, reference))
    return [shape.bound, shape] if may_be_class else [shape.bound]


def _is_on_type(site: Site) -> bool:
    """`Plot.dig(plot)` takes the receiver as its first argument."""
    receiver, resolver = site.reference.receiver, site.snapshot.resolver
    targets = resolver.resolve(site.path, receiver).targets if isinstance(receiver, int) else ()
    return bool(targets) and all(resolver.definition(target).kind in (*CLASS_KINDS, "type") for target in targets)


def _misfit_at(site: Site, target: Symbol) -> Misfit | None:
    arguments = site.reference.arguments
    if arguments is None and site.reference.kind == "decorator" and site.facts.language == "python":
        arguments = Arguments(1)
    if arguments is None:
        return None
    misfits = [misfit(shape, arguments) for shape in _shapes_at(site, target)]
    return misfits[0] if misfits and all(misfits) else None


def _other_misfit(change: ChangeView, site: Site, twin: Site, old: Symbol, new: Symbol) -> Misfit | None:
    """What counting the arguments does not show."""
    reference = site.reference
    was, now = change.before.resolver.definition(old), change.after.resolver.definition(new)
    if wrong := _wrong_results(change, site, old, new):
        return wrong
    if is_written(change, site.path, reference.line):
        return None
    if wrong := _wrong_kind(site, was, now) or _wrong_awaiting(change, site, twin, was, now):
        return wrong
    before, after = _shapes_at(twin, old), _shapes_at(site, new)
    if not before or not after:
        return None
    if arguments := reference.arguments:
        is_spread = arguments.star or arguments.double_star
        if is_spread and site.facts.language != "go" and narrows(before[0], after[0]):
            return Misfit("may pass what it no longer takes", "its arguments are only known when it runs")
        is_adapted = site.around.fingerprint != twin.around.fingerprint and site.around.kind in FUNCTION_KINDS
        return None if is_adapted else displaced(before[0], after[0], arguments)
    is_called_later = now.kind in FUNCTION_KINDS or reference.kind == "string"
    if is_called_later and not (reference.alias and not reference.scope) and narrows(before[0], after[0]):
        return Misfit("hands it to a caller that may not fit", "the call is made elsewhere")
    return None


def _wrong_kind(site: Site, was: Definition, now: Definition) -> Misfit | None:
    if was.kind == "method" and now.kind == "property" and site.reference.kind == "call":
        returns_function = re.search(r"Callable|=>", now.signature)
        return Misfit("calls what is now a property", "the property may hold a function" if returns_function else "")
    if was.kind in ("property", "attribute") and now.kind == "method" and site.reference.kind == "read":
        doubt = "it may have held a function" if was.kind == "attribute" or now.decorators else ""
        return Misfit("reads what is now a method, without calling it", doubt)
    return None


def _wrong_results(change: ChangeView, site: Site, old: Symbol, new: Symbol) -> Misfit | None:
    given = result_count(change.after, new)
    if given is None or given == result_count(change.before, old) or site.reference.kind != "call":
        return None
    holder = holder_of_call(version_of(change, change.after, site.path), site.reference.line, site.reference.column)
    if (taken := values_taken(holder)) is not None:
        return Misfit(f"takes {taken} of its results, and it gives {given}") if taken != given else None
    is_discarded = holder is None or holder.type in (*_DISCARDING, "statement_list", "go_statement", "defer_statement")
    if is_discarded or is_written(change, site.path, site.reference.line):
        return None
    return Misfit(f"may not expect {given} results", "only the compiler can tell")


def _wrong_awaiting(change: ChangeView, site: Site, twin: Site, was: Definition, now: Definition) -> Misfit | None:
    is_async = "async" in now.modifiers
    if is_async == ("async" in was.modifiers) or site.reference.kind != "call":
        return None
    if _AWAITABLE.search((was if is_async else now).signature):
        return None
    holder = holder_of_call(version_of(change, change.after, site.path), site.reference.line, site.reference.column)
    if holder is None:
        return None
    is_python = site.facts.language == "python"
    if holder.type in ("await", "await_expression"):
        if is_async or site.facts.language in SCRIPTS:
            return None
        is_plain = "->" in now.signature or now.value == NONE
        return Misfit("is awaited, but it is no longer async", "" if is_plain else "it may return an awaitable")
    outer = holder.parent.child_by_field_name("function") if holder.parent else None
    if not is_async or (outer and _RUNS_COROUTINES.search(outer.text or b"")) or holder.children[0].type == "async":
        return None
    is_untouched = site.around.fingerprint == twin.around.fingerprint and "async" not in site.around.modifiers
    is_lost = holder.type in (*_DISCARDING, *_NEEDS_VALUE) or (holder.type != "argument_list" and is_untouched)
    is_certain = is_python and is_lost and not now.decorators and holder.type not in ("lambda", "list", "tuple")
    return Misfit("is not awaited, and it is now async", "" if is_certain else "the result may be awaited later")
