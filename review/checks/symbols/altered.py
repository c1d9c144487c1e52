"""Which contracts a change alters, and so which references are worth a look."""

import posixpath
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from index.languages.facts import CLASS_KINDS, CONSTRUCTORS, FUNCTION_KINDS, Definition, Facts, Op, Reference
from index.languages.registry import indexed_language
from index.languages.typescript.operations import WHOLE
from index.resolve.model import DANGLING, Symbol
from index.resolve.python.modules import module_name
from review.checks.nodes import SCRIPTS
from review.checks.symbols.shapes import narrows, shape_of
from review.checks.symbols.sites import Site, formerly, namesake, sites_named
from review.checks.view import ChangedDefinition, ChangeView, FileChange, Snapshot, shared


@dataclass
class Altered:
    # Definitions of the base that their file no longer has.
    gone: set[Symbol] = field(default_factory=set)
    # Definitions that some former uses no longer fit, each with what it was.
    reshaped: dict[Symbol, Symbol] = field(default_factory=dict)
    # Names that may mean something else now, or nothing. Each has the one file to look in, or None for all.
    names: set[tuple[str, str | None]] = field(default_factory=set)


def is_legible(file: FileChange) -> bool:
    """After a new syntax error, definitions only seem to be gone."""
    old, new = file.old.facts, file.new.facts
    return not file.new.exists or bool(new and (not new.has_errors or (old and old.has_errors)))


def result_count(snapshot: Snapshot, symbol: Symbol) -> int | None:
    """Of a Go function."""
    facts = snapshot.facts(symbol.path)
    if facts and facts.language == "go" and (definition := facts.definitions[symbol.number]).kind in FUNCTION_KINDS:
        match definition.value:
            case [_, int(number)]:
                return len(facts.extra["signatures"][number][3])
    return None


def is_reshaped(change: ChangeView, old: Symbol, new: Symbol) -> bool:
    was, now = change.before.resolver.definition(old), change.after.resolver.definition(new)
    if (was.kind in FUNCTION_KINDS) != (now.kind in FUNCTION_KINDS):
        return True
    if ("async" in was.modifiers) != ("async" in now.modifiers):
        return True
    if result_count(change.before, old) != result_count(change.after, new):
        return True
    before, after = shape_of(change.before, old), shape_of(change.after, new)
    if before is None or after is None:
        return False
    if before.takes_self != after.takes_self:
        return True
    return before.outline != after.outline and (narrows(before.bound, after.bound) or before.doubt != after.doubt)


@shared
def altered(change: ChangeView) -> Altered:
    found = Altered()
    for file in change.in_time(change.files):
        if file.old.facts and is_legible(file):
            found.names |= {(name, None) for name in _lost_names(change, file, file.old.facts)}
            for changed in file.definitions:
                _note(change, changed, found)
    return found


def _note(change: ChangeView, changed: ChangedDefinition, found: Altered) -> None:
    old, new = changed.old_symbol, changed.new_symbol
    if not changed.old or not old:
        return
    name, path = changed.old.name, changed.file.path
    is_local = changed.file.old.definitions[changed.old.parent].kind in FUNCTION_KINDS
    if not new:
        if not namesake(change.after, path, changed.old.qualified):
            found.gone.add(old)
            owner = changed.file.old.definitions[changed.old.parent]
            # The members of a class that is gone are only reached through it.
            if name not in CONSTRUCTORS and (not changed.old.parent or namesake(change.after, path, owner.qualified)):
                found.names |= {(name, path if is_local else None), ("getattr", path)}
        return
    if changed.old.kind in CLASS_KINDS:
        _note_class(change, old, new, found)
    elif is_reshaped(change, old, new):
        found.reshaped[new] = old
        if name not in CONSTRUCTORS:
            found.names |= {(name, path if is_local else None), ("getattr", path)}


def _note_class(change: ChangeView, old: Symbol, new: Symbol, found: Altered) -> None:
    before, after = change.before.resolver, change.after.resolver
    if before.definition(old).signature != after.definition(new).signature:
        inherited = {before.definition(m).name for ancestor in before.ancestors(old) for m in before.members(ancestor)}
        found.names |= {(name, None) for name in inherited if name not in CONSTRUCTORS and not after.member(new, name)}
    if not is_reshaped(change, old, new):
        return
    for heir in change.in_time([new, *after.subclasses(new)]):
        found.names |= {(name, heir.path) for name in ("__init__", "super", "cls")}
        if (former := formerly(change, heir)) and is_reshaped(change, former, heir):
            found.reshaped[heir] = former
            found.names.add((after.definition(heir).name, None))


def _lost_names(change: ChangeView, file: FileChange, old: Facts) -> set[str]:
    """What the file passed on from other files, and all that it offered if it is no longer at its path."""
    new = file.new.facts
    if new is None or file.status == "renamed":
        own = (
            posixpath.basename(posixpath.dirname(file.old.path)) if old.language == "go" else module_name(file.old.path)
        )
        return {own, *_offered(change.before, file.old.path, set())}
    entries = [{(entry.module, entry.name, entry.alias) for entry in facts.imports} for facts in (old, new)]
    lost = {alias or posixpath.basename(module) for module, _, alias in entries[0] - entries[1]}
    lost |= set(old.exports or ()) - set(new.exports or ())
    if any(name == "*" for _, name, _ in entries[0] - entries[1]) or (old.exports is None) != (new.exports is None):
        lost |= _offered(change.before, file.old.path, set()) - set(new.exports or new.scopes[0].bindings)
    return lost


def _offered(snapshot: Snapshot, path: str, seen: set[str]) -> set[str]:
    facts = snapshot.facts(path)
    if facts is None or path in seen:
        return set()
    seen.add(path)
    names = {*facts.scopes[0].bindings, *(facts.exports or ())}
    for number, entry in enumerate(facts.imports):
        for source in snapshot.resolver.imported(path, number).paths if entry.name == "*" else ():
            names |= _offered(snapshot, source, seen)
    return names


def files_in(snapshot: Snapshot, *languages: str) -> list[str]:
    return sorted(path for path in snapshot.paths() if indexed_language(path) in languages)


def _nameless_importers(change: ChangeView) -> Iterator[Site]:
    """A default or whole export goes by whatever name its importer likes, so no name leads to those."""
    contracts = altered(change)
    touched = {symbol.path for symbol in [*contracts.gone, *contracts.reshaped.values()]}
    sources = {
        path
        for path, file in change.by_old_path.items()
        if (old := file.old.facts) and old.language in SCRIPTS and old.exports
        for nameless in [{"default", WHOLE} & old.exports.keys()]
        if file.status != "modified"
        or (nameless and (path in touched or not file.new.facts or nameless - set(file.new.facts.exports or ())))
    }
    for path in change.in_time(files_in(change.after, *SCRIPTS) if sources else ()):
        facts = change.after.facts(path)
        if facts and (path in change.by_path or _imports_any(change.before, path, sources)):
            for number, reference in enumerate(facts.references):
                if reference.kind == "import":
                    yield Site(change.after, path, facts, number)


def _imports_any(snapshot: Snapshot, path: str, sources: set[str]) -> bool:
    facts = snapshot.facts(path)
    numbers = range(len(facts.imports) if facts else 0)
    return any(not sources.isdisjoint(snapshot.resolver.imported(path, number).paths) for number in numbers)


def _form(facts: Facts, reference: Reference) -> tuple[object, ...]:
    match reference.receiver:
        case [Op.IMPORT, int(number)]:
            return reference.name, facts.imports[number].module
    return reference.name, reference.arguments, facts.definitions[reference.within].qualified


def _written(change: ChangeView) -> Iterator[Site]:
    """An import's name may stand on another line than its module, and a call's than its arguments."""
    for file in change.files:
        if (facts := file.new.facts) and is_legible(file) and file.is_written_by_hand:
            old = file.old.facts if file.status == "modified" else None
            known = {_form(old, one) for one in old.references if one.arguments or one.kind == "import"} if old else ()
            for number, reference in enumerate(facts.references):
                is_split = reference.arguments or reference.kind == "import"
                if reference.line in file.added or (is_split and _form(facts, reference) not in known):
                    yield Site(change.after, file.path, facts, number)


@shared
def suspects(change: ChangeView) -> list[Site]:
    """The references that the change wrote, and those that go by an altered name or by an alias of one."""
    contracts = altered(change)
    searched = set(contracts.names)
    waiting = deque(sorted(searched, key=str))
    found: dict[tuple[str, int], Site] = {}

    def take(site: Site) -> None:
        reference = site.reference
        if found.setdefault((site.path, site.number), site) is not site:
            return
        if reference.alias or reference.kind == "import":
            resolution = site.resolution
            is_broken = resolution.reason in DANGLING or any(t in contracts.reshaped for t in resolution.targets)
            if is_broken and resolution.kind != "ambiguous":
                is_shared = reference.alias and not reference.scope
                search = (reference.alias or reference.name, None if is_shared else site.path)
                if search not in searched:
                    searched.add(search)
                    waiting.append(search)

    for site in change.in_time([*_written(change), *_nameless_importers(change)]):
        take(site)
    while waiting:
        name, only = waiting.popleft()
        for path in change.in_time([only] if only else change.after.mentioning(name)):
            if path not in change.by_path or is_legible(change.by_path[path]):
                for site in sites_named(change.after, path, name):
                    take(site)
    return [found[place] for place in sorted(found)]


def successor(change: ChangeView, gone: Symbol) -> tuple[Symbol, Definition] | None:
    """The added definition that takes its place: one of its name in another file, or one like it beside it."""
    was = change.before.resolver.definition(gone)
    added = [
        (one.new_symbol, one.new, one.file) for one in change.definitions if one.new_symbol and one.new and not one.old
    ]
    added = [(symbol, now, file) for symbol, now, file in added if now.kind == was.kind]
    if moved := [(symbol, now) for symbol, now, _ in added if now.qualified == was.qualified]:
        return moved[0]
    alike = [
        (symbol, now)
        for symbol, now, file in added
        if file.old.path == gone.path
        and now.qualified.rpartition(".")[0] == was.qualified.rpartition(".")[0]
        and now.signature.replace(now.name, was.name, 1) == was.signature
        and file.new.lines[now.line : now.end_line] == file.old.lines[was.line : was.end_line]
    ]
    return alike[0] if len(alike) == 1 else None
