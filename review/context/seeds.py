"""From a requirement to ranked definitions: exact matches first, then text search, then their neighbours."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from index.languages.facts import CLASS_KINDS
from index.queries.symbols import definition_of, definitions, label
from index.resolve.model import Symbol
from index.store.view import Index
from review.context.anchors import CODE_LIKE, Anchor, anchors_in, points_in, weighted_terms
from review.context.lexicon import Lexicon, Unit, is_function, lexicon_of, origin_of
from review.context.neighbours import helpers_of, is_guess, uses_of
from review.context.sources import Sources

MAX_MATCHES = 300
MAX_DEFINING_FILES = 30
MAX_NAMESAKES = 12
MAX_FILES_FOR_TEXT = 8
EXPANDED = 6
# What each kind of evidence adds to a score. The best match of the text search has 1.
NAMED, QUOTED, IN_NAMED_CLASS, IN_NAMED_FILE, ASKED = 1.0, 0.5, 0.3, 0.3, 3.0
HELPER, CALLER, SAME_FILE = 0.25, 0.1, 0.2
ONE_POINT = 0.9
# What a score is multiplied by, for other things than functions.
NO_FUNCTION, NO_CODE, ASIDE = 0.7, 0.5, 0.5
ASIDE_FOLDERS = ("docs/", "doc/", "examples/", "example/", "benchmarks/")


class Seed(NamedTuple):
    unit: Unit
    score: float
    why: str

    @property
    def symbol(self) -> Symbol:
        return Symbol(self.unit.path, self.unit.number)


class Doubt(NamedTuple):
    """An ambiguity, as a pack lists it."""

    # "several_definitions", "not_found", "reference" or "question".
    kind: str
    subject: str
    message: str
    candidates: Sequence[str] = ()


@dataclass
class Ranking:
    weights: dict[str, float]
    seeds: list[Seed] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    # Whether anything was matched exactly.
    is_anchored: bool = False
    # The keys, options and messages that were matched exactly, each with the units that have it.
    quoted: dict[str, list[Unit]] = field(default_factory=dict)


class _Scores:
    def __init__(self, index: Index, lexicon: Lexicon) -> None:
        self.index, self.lexicon = index, lexicon
        self.totals = defaultdict[Unit, float](float)
        self.reasons: dict[Unit, tuple[float, str]] = {}

    def add(self, unit: Unit, score: float, why: str, telling: float = 2) -> None:
        """Of a unit's reasons, the one with the highest score times `telling` is given."""
        self.totals[unit] += score
        self.reasons[unit] = max(self.reasons.get(unit, (0, "")), (score * telling, why))

    def unit_of(self, symbol: Symbol) -> Unit:
        found = definition_of(self.index, symbol)
        return Unit(*symbol, found.start_line, found.end_line)

    def ranked(self) -> list[Seed]:
        facts = self.index.read_ahead({unit.path for unit in self.totals})
        seeds = []
        for unit, score in self.totals.items():
            if unit.number and unit.path in facts:
                score *= 1 if is_function(facts[unit.path].definitions[unit.number]) else NO_FUNCTION
            elif unit.number:
                continue
            else:
                score *= NO_CODE
            seeds.append(
                Seed(unit, score * (ASIDE if unit.path.startswith(ASIDE_FOLDERS) else 1), self.reasons[unit][1])
            )
        return sorted(seeds, key=lambda seed: (-seed.score, seed.unit))


def rank(sources: Sources, requirement: str, asked: Iterable[Symbol]) -> Ranking:
    index, anchors = sources.index, anchors_in(requirement)
    ranking, scores = Ranking(weighted_terms(requirement, anchors)), _Scores(index, lexicon_of(index))
    for symbol in asked:
        scores.add(scores.unit_of(symbol), ASKED, "Asked for")
    paths = {anchor.text for anchor in anchors if anchor.kind == "path" and _match_path(scores, anchor, ranking)}
    for anchor in anchors:
        if anchor.kind == "name" and anchor.text not in paths:
            _match_name(scores, sources, anchor.text, ranking)
        elif anchor.kind == "text":
            _match_text(scores, sources, anchor.text, ranking)
    ranking.is_anchored = bool(scores.totals)
    matches: dict[Unit, float] = {}
    points = [(weighted_terms(point, anchors), ONE_POINT) for point in points_in(requirement)]
    for weights, share in [(ranking.weights, 1.0), *points]:
        found = scores.lexicon.search(weights, MAX_MATCHES)
        best = max(found.values(), default=1)
        matches |= {unit: max(share * score / best, matches.get(unit, 0)) for unit, score in found.items()}
    for unit, score in matches.items():
        scores.add(unit, score, "Has words of the task", telling=0.5)
    _expand(scores)
    ranking.seeds = scores.ranked()
    return ranking


def _match_path(scores: _Scores, anchor: Anchor, ranking: Ranking) -> bool:
    """By its end, since a traceback gives more of a path than the repository has, and people give less."""
    index, given = scores.index, "/" + anchor.text.removeprefix("./").strip("/")
    name = given.rpartition("/")[2]
    named = [path for path in index.paths() if path.endswith(name)]
    paths = sorted(path for path in named if f"/{path}".endswith(given))
    paths = paths or sorted((path for path in named if given.endswith(f"/{path}")), key=len)[-1:]
    paths = [given[1:]] if given[1:] in paths else paths
    if len(paths) > 1:
        message = f"{anchor.text} may be any of {len(paths)} files."
        ranking.doubts.append(Doubt("several_definitions", anchor.text, message, paths[:MAX_NAMESAKES]))
    for path in paths if len(paths) <= MAX_NAMESAKES else ():
        units, share = scores.lexicon.units_in(path), len(paths) ** -0.5
        if not units and (facts := index.facts(path)):
            numbers = [number for number, found in enumerate(facts.definitions) if is_function(found)]
            units = [scores.unit_of(Symbol(path, number)) for number in numbers]
        for unit in units or [Unit(path, 0, max(anchor.line - 15, 1), anchor.line + 30)]:
            scores.add(unit, share * IN_NAMED_FILE * (1 if len(units) > 3 else 3), f"The task names {anchor.text}")
        if around := [unit for unit in units if unit.start <= anchor.line <= unit.end]:
            inner = max(around, key=lambda unit: unit.start)
            scores.add(inner, share * NAMED, f"The task names line {anchor.line}")
        for symbol in definitions(index, f"{path}:{anchor.name}") if anchor.name else ():
            scores.add(scores.unit_of(symbol), share * NAMED, f"The task names {anchor.name}")
    return bool(paths)


def _defined_as(index: Index, name: str) -> list[Symbol]:
    """Prose puts an instance, a module's alias or a package before a name, so leading parts may be dropped."""
    parts = name.replace("::", ".").split(".")[-6:]
    is_common = len(index.catalogue.defining.get(parts[-1], ())) > MAX_DEFINING_FILES
    for start in range(len(parts)):
        if not is_common:
            found = definitions(index, ".".join(parts[start:]))
        elif parts[start:-1] and len(index.catalogue.defining.get(parts[-2], ())) <= MAX_DEFINING_FILES:
            owners = [one for one in definitions(index, ".".join(parts[start:-1])) if _is_class(index, one)]
            found = [member for owner in owners for member in index.resolver.member(owner, parts[-1])]
            found = found or definitions(index, ".".join(parts[start:])) if not owners else found
        else:
            found = []
        if found:
            written = [symbol for symbol in found if index.provenance(symbol.path) == "hand-written"]
            return written or (found if parts[-1].lower().startswith("test") or len(found) == 1 else [])
    return []


def _is_class(index: Index, symbol: Symbol) -> bool:
    return definition_of(index, symbol).kind in CLASS_KINDS


def _match_name(scores: _Scores, sources: Sources, name: str, ranking: Ranking) -> None:
    index = scores.index
    symbols, last = _defined_as(index, name), name.replace("::", ".").rpartition(".")[2]
    labels = list(dict.fromkeys(label(index, symbol) for symbol in symbols))
    if len(labels) > 1:
        message = f"{name} has {len(labels)} definitions."
        ranking.doubts.append(Doubt("several_definitions", name, message, labels[:MAX_NAMESAKES]))
    elif not labels and (files := len(index.catalogue.defining.get(last, ()))) > MAX_DEFINING_FILES:
        ranking.doubts.append(Doubt("several_definitions", name, f"{last} is defined in {files} files."))
    for symbol in symbols if len(labels) <= MAX_NAMESAKES else ():
        share, unit = len(labels) ** -0.5, scores.unit_of(symbol)
        if symbol.number:
            scores.add(unit, share * NAMED, f"The task names {name}")
        if not symbol.number or _is_class(index, symbol):
            for inner in scores.lexicon.units_in(symbol.path):
                if inner != unit and unit.start <= inner.start <= unit.end:
                    scores.add(inner, share * IN_NAMED_CLASS, f"Part of {name}, which the task names")
    # A key or a parameter is defined nowhere, and what is no function matters where it is used.
    if not any(is_function(definition_of(index, symbol)) or _is_class(index, symbol) for symbol in symbols):
        is_known = _match_text(scores, sources, name, ranking) or last in index.catalogue.mentioning or symbols
        if not is_known and CODE_LIKE.search(name) and not scores.lexicon.holding(last):
            ranking.doubts.append(Doubt("not_found", name, f"No hand-written code has {name}: it is new, or misspelt."))


def _match_text(scores: _Scores, sources: Sources, text: str, ranking: Ranking) -> bool:
    units = scores.lexicon.holding(text)
    if len(paths := {unit.path for unit in units}) > MAX_FILES_FOR_TEXT:
        return False
    sources.read_ahead(paths)
    units = [unit for unit in units if text in "\n".join(sources.lines(unit.path)[unit.start - 1 : unit.end])]
    for unit in units:
        share = len(units) ** -0.5
        scores.add(unit, QUOTED * (2 if " " in text else 1) * share, f'Has "{text[:60]}"', telling=1.9 / share)
        ranking.quoted.setdefault(text, []).append(unit)
    return bool(units)


def _expand(scores: _Scores) -> None:
    index, seeds = scores.index, scores.ranked()
    best = [seed for seed in seeds if seed.unit.number and not _is_class(index, seed.symbol)][:EXPANDED]
    near: dict[Unit, tuple[float, str]] = {}
    for seed in best:
        name, score = definition_of(index, seed.symbol).qualified, min(seed.score, 2 * NAMED)
        found = [(helper, HELPER, f"{name} uses it") for helper in helpers_of(index, seed.symbol)]
        for use in uses_of(index, seed.symbol, in_tests=False).found:
            if use.reference.within and not is_guess(use):
                found.append((Symbol(use.path, use.reference.within), CALLER, f"It uses {name}"))
        for symbol, share, why in found:
            if origin_of(symbol.path) == "hand-written":
                unit = scores.unit_of(symbol)
                near[unit] = max(near.get(unit, (0, "")), (share * score, why))
    for unit, (score, why) in near.items():
        scores.add(unit, score, why)
    # A fix tends to stay in the file that has the best matches.
    by_file = defaultdict[str, float](float)
    for place, seed in enumerate(seeds[:20]):
        by_file[seed.unit.path] += seed.score / (place + 2)
    most = max(by_file.values(), default=1)
    for unit in list(scores.totals):
        scores.add(unit, SAME_FILE * by_file[unit.path] / most, "Beside the best matches", telling=0)
