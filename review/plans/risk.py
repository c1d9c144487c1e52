"""How much can go wrong with a change: how far it reaches, whether it can be taken back, and where it lies. Pure."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from pathspec import GitIgnoreSpec

from patchdiff.wording import counted
from review.policy import Policy
from review.wording import some

Level = Literal["low", "medium", "high"]
LEVELS: tuple[Level, ...] = ("low", "medium", "high")
MAX_PATHS = 20
MANY_FOLDERS = 6
PROSE = re.compile(r"\.(md|mdx|rst|adoc|po|pot|png|jpe?g|gif|svg|ico)$|(^|/)docs?/", re.IGNORECASE)
CROSS_CUTTING = re.compile(
    r"(^|/)(settings|middlewares?)(/|\.\w+$)|(^|/)\.github/workflows/"
    r"|(^|/)(pyproject\.toml|setup\.(py|cfg)|requirements[^/]*\.txt|package\.json|tsconfig\.json|go\.mod|Cargo\.toml"
    r"|pom\.xml|build\.gradle(\.kts)?|Gemfile|composer\.json|Dockerfile|\.gitlab-ci\.yml)$"
)
# Reverting the code does not bring back what these remove.
LOSES_DATA = re.compile(
    r"\b(?:DROP\s+(?:TABLE|COLUMN|DATABASE|SCHEMA)|TRUNCATE\s+TABLE|drop\s+(?:table|column)\s+(?:if|\w+;)"
    r"|migrations\.(?:RemoveField|DeleteModel)|op\.drop_(?:table|column))"
)
UNDOING = re.compile(r"(^|\.)(down|downgrade|backwards|reverse\w*)$|[./_]down\.sql$")


class Reason(NamedTuple):
    # "blast_radius", "reversibility", "sensitive_area" or "unknown".
    kind: str
    level: Level
    text: str
    paths: tuple[str, ...] = ()


class Risk(NamedTuple):
    level: Level
    # The gravest first.
    reasons: tuple[Reason, ...]


class Touched(NamedTuple):
    """A file that a change edits, or plans to."""

    path: str
    provenance: str
    symbols: tuple[str, ...] = ()
    old_path: str = ""
    is_deleted: bool = False
    # The lines that the change wrote, each after its symbol.
    added: tuple[tuple[str, str], ...] = ()


class Reach(NamedTuple):
    # The other files, tests apart, that depend on the touched definitions.
    files: Sequence[str] = ()
    # Those of the definitions that are removed or get other parameters, and that such a file uses.
    contracts: Sequence[str] = ()
    # Why there may be more, or "".
    cut: str = ""


def risk_of(touched: Sequence[Touched], reach: Reach, policy: Policy) -> Risk:
    live = [file for file in touched if file.provenance != "test" and not PROSE.search(file.path)]
    reasons = [*_sensitive(live, policy), *_cross_cutting(live), *_radius(reach, policy), *_reversibility(live)]
    reasons.sort(key=lambda reason: -LEVELS.index(reason.level))
    return Risk(reasons[0].level, tuple(reason._replace(paths=reason.paths[:MAX_PATHS]) for reason in reasons))


def unknown_risk(why: str) -> Risk:
    return Risk("high", (Reason("unknown", "high", f"The risk could not be worked out: {why}."),))


def _words(text: str) -> set[str]:
    """`OAuthTokens` has "oauth", "tokens" and "token"; `author` does not have "auth"."""
    parts = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*", text)]
    words = {*parts, *re.findall(r"[a-z0-9]+", text.lower())}
    return words | {word.removesuffix("s") for word in words}


def _sensitive(files: list[Touched], policy: Policy) -> Iterator[Reason]:
    for area, entries in policy.sensitive_areas.items():
        patterns = [entry for entry in entries if re.search(r"[/*.]", entry)]
        phrases = [set(re.split(r"[\s_-]+", entry.strip().lower())) for entry in entries if entry not in patterns]
        spec = GitIgnoreSpec.from_lines(entry if entry.startswith("/") else f"**/{entry}" for entry in patterns)

        def fits(text: str, phrases: list[set[str]] = phrases) -> bool:
            words = _words(text)
            return any(phrase <= words for phrase in phrases)

        places = {}
        for file in files:
            if any(path and (spec.match_file(path) or fits(path)) for path in (file.path, file.old_path)):
                places[file.path] = file.path
            elif symbol := next(filter(fits, file.symbols), None):
                places[file.path] = f"{symbol} in {file.path}"
        if places:
            yield Reason("sensitive_area", "high", f"It touches {area}: {some(list(places.values()))}.", tuple(places))


def _cross_cutting(files: list[Touched]) -> Iterator[Reason]:
    if shared := tuple(file.path for file in files if CROSS_CUTTING.search(file.path)):
        text = f"It is cross-cutting: the whole project stands on {some(shared)}."
        yield Reason("sensitive_area", "medium", text, shared)
    if len(folders := {posixpath.dirname(file.path) for file in files}) >= MANY_FOLDERS:
        yield Reason("sensitive_area", "medium", f"It is cross-cutting: its code lies in {len(folders)} folders.")


def _radius(reach: Reach, policy: Policy) -> Iterator[Reason]:
    count = len(reach.files)
    level = LEVELS[2 if count >= policy.high_risk_files else count >= policy.medium_risk_files]
    if count:
        text = f"What it changes is used by {'at least ' * bool(reach.cut)}{counted(count, 'other file')}, tests apart."
        yield Reason("blast_radius", level, text, tuple(reach.files))
    elif not reach.cut:
        yield Reason("blast_radius", "low", "The index knows no other file, tests apart, that uses what it changes.")
    if reach.cut and level != "high":
        yield Reason("unknown", "medium", f"Its reach is not fully known: {reach.cut}.")
    if reach.contracts:
        text = f"It alters the contract of {some(reach.contracts)}, which other files use."
        yield Reason("blast_radius", "medium", text)


def _reversibility(files: list[Touched]) -> Iterator[Reason]:
    losing = tuple(
        file.path
        for file in files
        if not UNDOING.search(file.path)
        and any(LOSES_DATA.search(line) and not UNDOING.search(symbol) for symbol, line in file.added)
    )
    if losing:
        yield Reason("reversibility", "high", f"A revert would not bring back data dropped by {some(losing)}.", losing)
    if deleted := tuple(file.path for file in files if file.is_deleted):
        text = f"It deletes {some(deleted)}, which something outside the repository may use."
        yield Reason("reversibility", "medium", text, deleted)
    if not losing and not deleted:
        yield Reason("reversibility", "low", "It deletes no code file and drops no table or column.")
