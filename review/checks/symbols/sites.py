"""Places in the code after a change, and what stood there before it."""

import re
from dataclasses import dataclass
from functools import cached_property

from index.languages.facts import Definition, Facts, Import, Op, Reference
from index.languages.provenance import provenance
from index.resolve.model import Resolution, Symbol
from patchdiff.edits.files import REGULAR
from review.checks.nodes import SCRIPTS
from review.checks.view import ChangeView, Snapshot, Version, shared

RESOLVED = ("python", "go", *SCRIPTS)
_SAMPLES = re.compile(r"(^|/)(testdata|__fixtures__|_*tests?_*/(.+/)?(\w*fixtures?|\w*data|cases|samples|resources))/")


@dataclass(eq=False)
class Site:
    """One reference."""

    snapshot: Snapshot
    path: str
    facts: Facts
    number: int

    @property
    def reference(self) -> Reference:
        return self.facts.references[self.number]

    @property
    def around(self) -> Definition:
        return self.facts.definitions[self.reference.within]

    @cached_property
    def resolution(self) -> Resolution:
        return self.snapshot.resolver.resolve(self.path, self.number)

    @property
    def entry(self) -> Import | None:
        """The import that it is part of."""
        match self.reference.receiver:
            case [Op.IMPORT, int(number)] if self.reference.kind == "import":
                return self.facts.imports[number]
        return None


def sites_named(snapshot: Snapshot, path: str, name: str) -> list[Site]:
    facts = snapshot.facts(path)
    if facts is None:
        return []
    return [Site(snapshot, path, facts, number) for number in facts.references_named(name)]


def former_path(change: ChangeView, path: str) -> str:
    return change.by_path[path].old.path if path in change.by_path else path


def present_path(change: ChangeView, path: str) -> str:
    return change.by_old_path[path].path if path in change.by_old_path else path


def is_written(change: ChangeView, path: str, line: int) -> bool:
    return path in change.by_path and line in change.by_path[path].added


def twin_of(change: ChangeView, site: Site) -> Site | None:
    """The same reference in the base. On a line that was rewritten, one of the same form in the same definition."""
    file, reference = change.by_path.get(site.path), site.reference
    if file is None:
        facts = change.before.facts(site.path)
        return Site(change.before, site.path, facts, site.number) if facts else None
    alike = [
        old
        for old in sites_named(change.before, file.old.path, reference.name)
        if (old.reference.kind, old.reference.arguments) == (reference.kind, reference.arguments)
        and (old.reference.receiver is None) == (reference.receiver is None)
    ]
    if reference.line not in file.added:
        alike = [old for old in alike if file.new_line(old.reference.line) == reference.line]
        return next((old for old in alike if old.reference.column == reference.column), None)
    alike = [old for old in alike if old.around.qualified == site.around.qualified]
    return min(alike, key=lambda old: abs(file.new_line(old.reference.line) - reference.line), default=None)


@shared
def _versions(change: ChangeView) -> dict[tuple[Snapshot, str], Version]:
    return {(side.snapshot, side.path): side for file in change.files for side in (file.old, file.new)}


def version_of(change: ChangeView, snapshot: Snapshot, path: str) -> Version:
    """Of any file, touched or not."""
    return _versions(change).setdefault((snapshot, path), Version(snapshot, path, REGULAR))


def label(snapshot: Snapshot, symbol: Symbol) -> str:
    return f"{symbol.path}:{snapshot.resolver.definition(symbol).qualified}" if symbol.number else symbol.path


def namesake(snapshot: Snapshot, path: str, qualified: str) -> Symbol | None:
    facts = snapshot.facts(path)
    numbers = [n for n, found in enumerate(facts.definitions if facts else ()) if found.qualified == qualified]
    return Symbol(path, numbers[-1]) if numbers else None


def formerly(change: ChangeView, symbol: Symbol) -> Symbol | None:
    if symbol.path not in change.by_path:
        return symbol if change.before.facts(symbol.path) else None
    qualified = change.after.resolver.definition(symbol).qualified
    return namesake(change.before, former_path(change, symbol.path), qualified)


def presently(change: ChangeView, symbol: Symbol) -> Symbol | None:
    if symbol.path not in change.by_old_path:
        return symbol if change.after.facts(symbol.path) else None
    qualified = change.before.resolver.definition(symbol).qualified
    return namesake(change.after, present_path(change, symbol.path), qualified)


def language_at(snapshot: Snapshot, path: str) -> str:
    facts = snapshot.facts(path)
    return facts.language if facts else ""


def must_be_sound(path: str, facts: Facts) -> bool:
    """Bundles and vendored code lean on things out of sight, and samples for tests are often broken on purpose."""
    return provenance(path, facts.generated) in ("hand-written", "test") and not _SAMPLES.search(path)
