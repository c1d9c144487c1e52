"""Code that says the same as a definition, and so may have to change with it."""

import re
from collections.abc import Iterator

from rapidfuzz import fuzz

from index.languages.facts import FUNCTION_KINDS, Definition
from index.queries.symbols import definition_of
from index.resolve.model import Symbol
from index.store.view import Index
from review.plans.signatures import Confidence

STUB_ENDINGS = (".pyi", ".d.ts", ".d.mts", ".d.cts")
# Shorter bodies are alike by chance.
MIN_TOKENS = 20
LIKENESS = 85
MAX_CANDIDATE_FILES = 40


def mirrors_of(index: Index, symbol: Symbol) -> Iterator[tuple[Symbol, Confidence, str]]:
    """Each with its confidence and why it is one."""
    own = definition_of(index, symbol)
    yield from _namesakes(index, symbol, own)
    if own.kind in FUNCTION_KINDS:
        yield from _copies(index, symbol, own)


def _spellings(name: str) -> set[str]:
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*", name)]
    pascal = "".join(word.capitalize() for word in words)
    return {name, "_".join(words), "_".join(words).upper(), pascal, pascal[:1].lower() + pascal[1:]}


def _language(index: Index, path: str) -> str:
    facts = index.facts(path)
    return {"tsx": "javascript", "typescript": "javascript"}.get(facts.language, facts.language) if facts else ""


def _namesakes(index: Index, symbol: Symbol, own: Definition) -> Iterator[tuple[Symbol, Confidence, str]]:
    names = _spellings(own.name)
    for path in sorted({path for name in names for path in index.defining(name)} - {symbol.path}):
        facts, provenance = index.facts(path), index.provenance(path)
        if facts is None or provenance in ("test", "third-party"):
            continue
        for number, other in enumerate(facts.definitions):
            if not number or other.name not in names or other.qualified.count(".") != own.qualified.count("."):
                continue
            found, is_same = Symbol(path, number), other.qualified == own.qualified
            if is_same and path.endswith(STUB_ENDINGS) and _stem(path) == _stem(symbol.path):
                yield found, "high", f"It declares {own.qualified}."
            elif is_same and provenance == "generated":
                yield found, "medium", f"It is generated code with the name {own.qualified}: generate it again."
            elif _language(index, path) != _language(index, symbol.path) and _same_owner(own, other):
                # One word, such as `load`, is in every language by chance.
                confidence: Confidence = "medium" if len(names) > 3 else "low"
                yield found, confidence, f"It has the name of {own.qualified} in another language."


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def _same_owner(own: Definition, other: Definition) -> bool:
    return own.qualified.rpartition(".")[0].lower() == other.qualified.rpartition(".")[0].lower()


def _copies(index: Index, symbol: Symbol, own: Definition) -> Iterator[tuple[Symbol, Confidence, str]]:
    """A copy has the same name, or uses the rarest of the names that the original uses."""
    facts, tokens = index.facts(symbol.path), _tokens(_lines(index, symbol.path), own)
    if facts is None or len(tokens) < MIN_TOKENS:
        return
    used = sorted({reference.name for reference in facts.references if reference.within == symbol.number})
    holders = [paths for name in used if len(paths := index.catalogue.mentioning.get(name, ())) > 1]
    rarest = [path for paths in sorted(holders, key=len)[:2] for path in paths]
    candidates = dict.fromkeys([symbol.path, *index.catalogue.defining.get(own.name, ()), *rarest])
    for path in [path for path in candidates if index.provenance(path) == "hand-written"][:MAX_CANDIDATE_FILES]:
        other_facts, lines = index.facts(path), _lines(index, path)
        for number, other in enumerate(other_facts.definitions if other_facts else ()):
            is_nested = path == symbol.path and other.start_line <= own.end_line and own.start_line <= other.end_line
            if other.kind not in FUNCTION_KINDS or is_nested:
                continue
            if likeness := fuzz.ratio(tokens, _tokens(lines, other), score_cutoff=LIKENESS):
                yield Symbol(path, number), "medium", f"Its code is {likeness:.0f}% like that of {own.qualified}."


def _lines(index: Index, path: str) -> list[str]:
    return (index.text(path) or "").split("\n")


def _tokens(lines: list[str], definition: Definition) -> list[str]:
    return re.findall(r"\w+|[^\w\s]", "\n".join(lines[definition.line - 1 : definition.end_line]))
