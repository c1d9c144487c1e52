"""A place that a change breaks, or may."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from index.answers.keys import definition_key, reference_key
from index.resolve.model import Symbol
from review.checks.rule import Kind
from review.checks.symbols.sites import Site, label, version_of
from review.checks.view import ChangeView, Snapshot

UNRESOLVED_IMPORT = Kind(
    "unresolved_import",
    "block",
    "An import from within the repository names a module or a member that is not there, in any file.",
    "Import it from where it is now, or restore it.",
)
DANGLING_REFERENCE = Kind(
    "dangling_reference",
    "block",
    "Code uses a definition that the change removed, renamed or moved, or a member that its module lacks.",
    "Update or remove the use, or keep the old name.",
)
MISSING_SYNC = Kind(
    "missing_sync",
    "block",
    "A call, an override or an implementation does not fit the definition that it depends on.",
    "Adapt this place, or keep the definition compatible.",
)


class Problem(NamedTuple):
    """What is wrong if the place means a certain symbol."""

    kind: Kind
    message: str
    # Why even then it may be fine, or "".
    doubt: str = ""


class Candidate(NamedTuple):
    symbol: str
    path: str
    line: int
    signature: str
    problem: Problem | None


class Concern(NamedTuple):
    path: str
    line: int
    column: int
    name: str
    # Those with a problem come first.
    candidates: list[Candidate]
    # Why the place may mean something else than its first candidate, or "".
    unsure: str
    # Reads the file, so it waits until it is needed.
    key: Callable[[], str]


def candidate(snapshot: Snapshot, symbol: Symbol, problem: Problem | None = None) -> Candidate:
    definition = snapshot.resolver.definition(symbol)
    return Candidate(label(snapshot, symbol), symbol.path, definition.line, definition.signature, problem)


def at_site(change: ChangeView, site: Site, candidates: Iterable[Candidate], unsure: str = "") -> Concern:
    def key() -> str:
        return reference_key(site.path, site.facts, version_of(change, change.after, site.path).lines, site.number)

    reference, ordered = site.reference, sorted(candidates, key=lambda found: found.problem is None)
    return Concern(site.path, reference.line, reference.column, reference.name, ordered, unsure, key)


def at_definition(change: ChangeView, symbol: Symbol, cause: Candidate) -> Concern:
    found = change.after.resolver.definition(symbol)
    return Concern(
        symbol.path, found.line, found.column, found.name, [cause], "", lambda: definition_key(symbol.path, found)
    )


def why_unsure(site: Site) -> str:
    if site.resolution.kind == "static":
        return ""
    if site.reference.kind == "string":
        return "the name stands in a string"
    if site.resolution.kind == "dynamic":
        return "its target is chosen when the code runs"
    reasons = {
        "unknown_receiver": "the type of the receiver is not known",
        "by_name": "it is matched by name alone",
        "overridden": "the method has several implementations",
    }
    return reasons.get(site.resolution.reason, "several definitions can reach this place")
