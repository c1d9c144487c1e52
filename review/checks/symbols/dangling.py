"""References to what is no longer there."""

import builtins
import enum

from index.languages.facts import CLASS_KINDS, Import
from index.languages.python.operations import Py
from index.resolve.model import DANGLING, Reason, Symbol
from index.resolve.values import Is
from review.checks.symbols.altered import altered, successor
from review.checks.symbols.concerns import (
    DANGLING_REFERENCE,
    UNRESOLVED_IMPORT,
    Candidate,
    Concern,
    Problem,
    at_site,
    candidate,
    why_unsure,
)
from review.checks.symbols.imports import broken_imports, expects_import_error, fate_of, is_built
from review.checks.symbols.sites import (
    RESOLVED,
    Site,
    is_written,
    label,
    must_be_sound,
    presently,
    sites_named,
    twin_of,
    version_of,
)
from review.checks.symbols.surroundings import expects_failure, is_guarded, is_silenced
from review.checks.view import ChangeView, shared

LOOKUP_ERRORS = "AttributeError|NameError|ImportError"
# The outside classes whose every member is known.
_KNOWN_BASES = {**vars(builtins), **vars(enum), "NamedTuple": tuple}


def dangling(change: ChangeView, site: Site) -> Concern | None:
    now = site.resolution
    if now.reason == Reason.LOCAL and not now.targets and site.reference.receiver is None:
        return None
    # Of a receiver with several types, the index names the members that are left.
    if now.kind == "static" and (site.reference.receiver is None or site.entry or not _gone_by_name(change, site)):
        return None
    is_missing = now.reason in DANGLING and now.kind == "unresolved"
    if not is_missing and not altered(change).gone and not broken_imports(change) and now.reason not in DANGLING:
        return None
    twin = twin_of(change, site)
    # A module that makes names when it runs may still have what is imported from it, so that is a doubt.
    if site.entry and now.reason != Reason.UNKNOWN_RECEIVER:
        return _in_import(change, site, twin) if now.reason == Reason.MISSING_MEMBER else None
    if twin and twin.resolution.reason in DANGLING:
        return None
    concern = _missing(change, site, twin) if is_missing else twin and _maybe_missing(change, site, twin)
    return _unless_expected(change, site, concern) if concern else None


def _fate(change: ChangeView, old: Symbol) -> str:
    """A sentence about a definition that a reference reached and no longer does."""
    name = change.before.resolver.definition(old).qualified or old.path
    if old not in altered(change).gone:
        now = presently(change, old)
        return f"`{name}` is no longer reached from here" + (f"; it is in {now.path}." if now else ".")
    if not (found := successor(change, old)):
        return f"`{name}` was removed from {old.path}."
    symbol, definition = found
    if definition.qualified == name:
        return f"`{name}` moved from {old.path} to {symbol.path}."
    return f"`{name}` in {old.path} was renamed to `{definition.name}`."


def _lost(change: ChangeView, old: Symbol, doubt: str = "") -> Candidate:
    return candidate(change.before, old, Problem(DANGLING_REFERENCE, _fate(change, old), doubt))


def _never_there(site: Site, problem: Problem) -> Candidate:
    return Candidate(site.reference.name, "", 0, "", problem)


@shared
def _gone_names(change: ChangeView) -> dict[str, Symbol]:
    return {change.before.resolver.definition(old).name: old for old in sorted(altered(change).gone, reverse=True)}


def _gone_by_name(change: ChangeView, site: Site) -> Symbol | None:
    return _gone_names(change).get(site.reference.name)


def _in_import(change: ChangeView, site: Site, twin: Site | None) -> Concern | None:
    entry = site.entry
    assert entry
    if twin and twin.entry and twin.entry.module != entry.module and not twin.resolution.targets:
        twin = None
    if (twin and twin.resolution.reason in DANGLING) or not must_be_sound(site.path, site.facts):
        return None
    old = twin.resolution.targets[0] if twin and twin.resolution.targets else _gone_by_name(change, site)
    if expects_import_error(change, site.path, entry) or (not old and _may_be_unseen_module(change, site, entry)):
        return None
    message = f"`{entry.module}` has no `{entry.name or site.reference.name}`."
    if old is None:
        return at_site(change, site, [_never_there(site, Problem(UNRESOLVED_IMPORT, message))])
    fate = _fate(change, old) if old.number else f"It is imported here, {fate_of(change, old.path)}."
    return at_site(change, site, [candidate(change.before, old, Problem(UNRESOLVED_IMPORT, f"{message} {fate}"))])


def _may_be_unseen_module(change: ChangeView, site: Site, entry: Import) -> bool:
    if site.facts.language != "python":
        return False
    paths = change.after.resolver.imported(site.path, site.facts.imports.index(entry)).paths
    if not paths and not entry.module.startswith("."):
        # A folder without `__init__.py` gives way to an installed package of its name.
        return True
    # As in `from . import _version`.
    module = f"{entry.module.removesuffix('.')}.{entry.name}"
    return all("__init__." in path for path in paths) and is_built(change, site.path, module)


def _is_imported(site: Site) -> bool:
    return site.reference.receiver is None and site.resolution.reason != Reason.UNDEFINED_NAME


def _missing(change: ChangeView, site: Site, twin: Site | None) -> Concern | None:
    """The index has seen every place that could supply the name."""
    gone, reference = altered(change).gone, site.reference
    targets = twin.resolution.targets if twin and twin.resolution.reason != Reason.UNKNOWN_RECEIVER else ()
    old = next((target for target in targets if target in gone), None)
    if _is_imported(site):
        # The import is reported, and where it was only excused its uses are too.
        imports = [entry for entry in site.facts.imports if entry.alias == reference.name]
        is_excused = any(expects_import_error(change, site.path, entry) for entry in imports)
        old = old or next(iter(targets), None)
        return at_site(change, site, [_lost(change, old)]) if old and not is_excused else None
    if reference.receiver is None:
        # Any other is an undefined name.
        old = old or (None if targets else _gone_by_name(change, site))
        in_sight = old and (targets or old.path == site.path or site.facts.language == "go")
        return at_site(change, site, [_lost(change, old)]) if old and in_sight else None
    if old := old or next(iter(targets), None) or _gone_by_name(change, site):
        return at_site(change, site, [_lost(change, old)])
    if not is_written(change, site.path, reference.line) or not must_be_sound(site.path, site.facts):
        return None
    receivers = change.after.resolver.receivers(site.path, reference)
    if not receivers or any(value.kind == Is.MISSING for value in receivers) or _was_missing(change, site):
        return None
    first = receivers[0]
    if first.kind == Is.PACKAGE and site.facts.language == "python":
        return None
    is_module = first.kind == Is.PACKAGE or (first.kind == Is.SYMBOL and not first.number)
    holder = first.path if is_module else label(change.after, first.symbol) if first.kind == Is.INSTANCE else "It"
    is_certain = site.facts.language == "go" or (is_module and reference.kind != "write" and "__init__" not in holder)
    doubt = "" if is_certain else "it may get the member when the code runs"
    problem = Problem(DANGLING_REFERENCE, f"{holder} has no `{reference.name}`.", doubt)
    return at_site(change, site, [_never_there(site, problem)])


def _was_missing(change: ChangeView, site: Site) -> bool:
    """Whether the base gets along with the same gap, as it does if a build or a plug-in fills it."""
    name = site.reference.name
    olds = (old for path in change.before.mentioning(name) for old in sites_named(change.before, path, name))
    return any(old.resolution.reason == site.resolution.reason for old in change.in_time(olds))


def _maybe_missing(change: ChangeView, site: Site, twin: Site) -> Concern | None:
    """It led, or may have led, to a definition that is gone, and the index cannot tell what it finds now."""
    now, was, reference = site.resolution, twin.resolution, site.reference
    lost = [old for old in was.targets if old in altered(change).gone and not _has_stand_in(change, site, old)]
    if was.kind == "static" and was.targets and now.kind == "external":
        broken = {found.former for found in broken_imports(change) if found.path == site.path}
        if was.targets[0].path in broken:
            return at_site(change, site, [_lost(change, was.targets[0])])
    if reference.kind == "string" and now.reason in DANGLING:
        lost = lost or list(was.targets)
        if lost and reference.receiver == [Py.THIS_MODULE]:
            return at_site(change, site, [_lost(change, lost[0])])
    if not lost or reference.kind == "write" or (now.reason == Reason.LOCAL and was.kind == "static"):
        return None
    owner = change.before.resolver.owner(lost[0])
    if was.kind == "ambiguous" and not was.reason and not owner:
        # One of several bindings went, such as the fallback for an old version.
        return None
    if was.kind != "static":
        others = [candidate(change.after, target) for target in now.targets]
        return at_site(change, site, [*(_lost(change, old) for old in lost), *others], why_unsure(twin))
    if is_written(change, site.path, reference.line) or now.kind == "static":
        return None
    if now.kind == "external" and not owner:
        return None
    outside = _outside_bases(change, owner) if now.kind == "external" and site.facts.language == "python" else []
    if outside and all(isinstance(base, type) for base in outside):
        is_inherited = any(hasattr(base, reference.name) for base in outside) or reference.name in ("name", "value")
        return None if is_inherited else at_site(change, site, [_lost(change, lost[0])])
    others = [candidate(change.after, target) for target in now.targets]
    doubt = "a base class or code out of sight may supply the name"
    return at_site(change, site, [_lost(change, lost[0], doubt), *others])


def _outside_bases(change: ChangeView, owner: Symbol | None) -> list[object]:
    now = owner and presently(change, owner)
    lineage = change.after.resolver.lineage(now) if now else []
    names = [base.path.removeprefix("enum.").removeprefix("typing.") for base in lineage if base.kind != Is.SYMBOL]
    return [_KNOWN_BASES.get(name) for name in names]


def _has_stand_in(change: ChangeView, site: Site, old: Symbol) -> bool:
    """Whether whatever led to it has nothing to miss."""
    before, after = change.before.resolver, change.after.resolver
    name = before.definition(old).name
    if (owner := before.owner(old)) and before.definition(owner).kind in CLASS_KINDS:
        # No object of a class that is gone can arrive there.
        now = presently(change, owner)
        if now is None or after.member(now, name):
            return True
    found = successor(change, old)
    if found and found[0] in site.resolution.targets:
        return True
    # A string or `getattr` that still finds something has found what took its place.
    is_found = site.resolution.kind != "external" and not site.resolution.reason and bool(site.resolution.targets)
    return is_found and not owner and site.reference.name == name and site.facts.language in RESOLVED


def _unless_expected(change: ChangeView, site: Site, concern: Concern) -> Concern | None:
    version = version_of(change, change.after, site.path)
    place = version, concern.line, concern.column, LOOKUP_ERRORS
    is_new = is_written(change, site.path, concern.line)
    if expects_failure(*place):
        return None
    if is_guarded(*place) or is_silenced(version, concern.line) or not must_be_sound(site.path, site.facts):
        return None if is_new else concern._replace(unsure=concern.unsure or "the code may not run, or may expect it")
    return concern
