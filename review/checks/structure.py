"""Modules that are imported and not there, and names that nothing defines. Only what the change adds counts."""

import ast
import re
from collections.abc import Iterator

from pyflakes import checker, messages

from index.languages.facts import Facts
from index.languages.python.operations import Extra
from index.resolve.model import Reason
from review.checks.nodes import SCRIPTS
from review.checks.rule import Kind, Results, file_rule, rule
from review.checks.symbols.altered import altered, is_legible
from review.checks.symbols.concerns import UNRESOLVED_IMPORT
from review.checks.symbols.imports import broken_imports, fate_of
from review.checks.symbols.rules import concerns
from review.checks.symbols.sites import RESOLVED, Site, must_be_sound, sites_named
from review.checks.symbols.surroundings import expects_failure, is_guarded, is_silenced
from review.checks.view import ChangeView, FileChange, Version

MAX_PER_FILE = 20
# pyflakes takes some 50 ms for a thousand lines. A longer file gets it only if the index suspects a name.
ALWAYS_READ_LINES = 300
_WRITES_GLOBALS = re.compile(r"\bexec\(|globals\(\)(?!\[(?!.*\]\s*=[^=])|\.get\()")
UNDEFINED_NAME = Kind(
    "undefined_name",
    "block",
    "Code uses a name that nothing defines or imports.",
    "Define it, import it, or mend its spelling.",
)
MAYBE_GLOBAL = Kind(
    "undefined_name",
    "note",
    "A name that nothing in the repository defines, but that the environment or a tool may supply.",
    "If it is not a global, define it or import it.",
)

# A name with its line and column.
Place = tuple[str, int, int]


@rule("the imports", UNRESOLVED_IMPORT)
def imports(change: ChangeView) -> Results:
    seen = set()
    for path, entry, former in broken_imports(change):
        if (path, entry.module) not in seen:
            seen.add((path, entry.module))
            message = f"It imports `{entry.module}`, {fate_of(change, former)}."
            yield UNRESOLVED_IMPORT.found(message, path, entry.line, module=entry.module)


@file_rule("the names", UNDEFINED_NAME, MAYBE_GLOBAL)
def names(change: ChangeView, file: FileChange) -> Results:
    facts = file.new.facts
    if not facts or facts.language not in RESOLVED or not is_legible(file) or not must_be_sound(file.path, facts):
        return
    places = _suspected(change, file, facts)
    is_open = Extra.OPEN_MODULE in facts.extra
    if facts.language == "python" and (places or is_open or len(file.new.lines) <= ALWAYS_READ_LINES):
        places = _flaked(file.new, places)
    if not places or (is_open and _WRITES_GLOBALS.search(file.new.text)):
        return
    settled = {concern.name for concern in concerns(change) if concern.path == file.path} | _undefined_before(file)
    first = {name: place for name, *place in reversed(places) if not _is_excused(file.new, *place)}
    for name, (line, column) in sorted(first.items(), key=lambda item: item[1])[:MAX_PER_FILE]:
        if name not in settled:
            kind = MAYBE_GLOBAL if _may_be_global(change, file, name, line, column) else UNDEFINED_NAME
            yield kind.found(f"`{name}` is not defined{_hint(change, file, name)}.", file.path, line, name=name)


def _undefined(version: Version, numbers: Iterator[int]) -> list[Place]:
    facts, places = version.facts, []
    assert facts
    for number in numbers:
        found = facts.references[number]
        # Resolving a bound name would follow its value through the repository, only to say that it is defined.
        is_bound = found.name in facts.scopes[0].bindings or found.name in facts.scopes[found.scope].bindings
        if found.receiver is not None or is_bound:
            continue
        if _is_undefined(Site(version.snapshot, version.path, facts, number)):
            places.append((found.name, found.line, found.column))
    return places


def _is_undefined(site: Site) -> bool:
    return site.resolution.reason == Reason.UNDEFINED_NAME


def _suspected(change: ChangeView, file: FileChange, facts: Facts) -> list[Place]:
    """By the index: on lines that the change wrote, or of a name on lines that it removed."""
    words = set(re.findall(r"[\w$]+", " ".join(file.removed.values()))) | {name for name, _ in altered(change).names}
    numbers = (n for n, found in enumerate(facts.references) if found.line in file.added or found.name in words)
    return _undefined(file.new, numbers)


def _flaked(version: Version, suspected: list[Place]) -> list[Place]:
    """pyflakes knows Python's scopes best. The index knows what a star import brings, and newer syntax."""
    try:
        reported = checker.Checker(ast.parse(version.text), version.path, withDoctest=False).messages
    except (SyntaxError, ValueError, RecursionError):
        return suspected
    unknown = {name for name, _, _ in suspected}
    return sorted(
        (
            (message.message_args[0], message.lineno, message.col)
            for message in reported
            if isinstance(message, messages.UndefinedName | messages.UndefinedLocal)
            or (isinstance(message, messages.ImportStarUsage) and message.message_args[0] in unknown)
        ),
        key=lambda place: place[1:],
    )


def _undefined_before(file: FileChange) -> set[str]:
    if not (facts := file.old.facts):
        return set()
    places = _undefined(file.old, iter(range(len(facts.references))))
    return {name for name, _, _ in (_flaked(file.old, places) if facts.language == "python" else places)}


def _is_excused(version: Version, line: int, column: int) -> bool:
    place = version, line, column, "NameError|UnboundLocalError"
    is_tested = version.lines[line - 1][:column].endswith(("typeof ", "typeof("))
    return is_tested or is_silenced(version, line) or expects_failure(*place) or is_guarded(*place)


def _defined_in(change: ChangeView, name: str) -> list[str]:
    found = ((path, change.after.facts(path)) for path in sorted(change.after.defining(name)))
    return [path for path, facts in found if facts and any(own.qualified == name for own in facts.definitions)]


def _was_bound(file: FileChange, name: str) -> bool:
    return bool(file.old.facts and any(name in scope.bindings for scope in file.old.facts.scopes))


def _may_be_global(change: ChangeView, file: FileChange, name: str, line: int, column: int) -> bool:
    facts = file.new.facts
    assert facts
    if facts.language == "go":
        # An imported package may be called otherwise than its path suggests.
        is_qualifier = file.new.lines[line - 1][column + len(name) :].startswith(".")
        return is_qualifier and any(name in entry.module.replace("-", "") for entry in facts.imports)
    if _was_bound(file, name):
        return False
    elsewhere = [
        path
        for path in change.in_time(change.before.mentioning(name))
        if any(
            site.reference.receiver is None and _is_undefined(site) for site in sites_named(change.before, path, name)
        )
    ]
    if facts.language not in SCRIPTS:
        # Quoted annotations are never evaluated, and some libraries put their own notation there.
        is_quoted = file.new.lines[line - 1][column : column + 1] in ("'", '"')
        is_injected = name in ("_", "get_ipython") or name.startswith("__") or not file.path.endswith((".py", ".pyi"))
        return len(elsewhere) > 1 or is_injected or (is_quoted and not _defined_in(change, name))
    if (
        elsewhere
        or facts.exports is None
        or re.search(rf"(/\*\s*globals?\b[^*]*|typeof )\b{re.escape(name)}\b", file.new.text)
    ):
        return True
    return not _defined_in(change, name) and not name[0].islower()


def _hint(change: ChangeView, file: FileChange, name: str) -> str:
    if _was_bound(file, name):
        return " here any more"
    others = [path for path in _defined_in(change, name) if path != file.path]
    return f" here; {others[0]} has one" if others else ""
