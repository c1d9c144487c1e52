"""The server's draft of a plan, from the symbols that an agent means to change."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from index.languages.facts import CLASS_KINDS, CONSTRUCTORS, FUNCTION_KINDS
from index.languages.registry import indexed_language
from index.queries.graph import references
from index.queries.symbols import definition_of, definitions, label, near_names
from index.queries.tests import tests_in
from index.resolve.model import Symbol, Use
from index.store.view import Index, query
from patchdiff.edits.paths import check_spelling
from patchdiff.errors import NotFound, Refusal
from patchdiff.wording import counted
from review.checks.plan import Action, Capability, Omission, Plan
from review.checks.symbols.shapes import Shape, narrows, shape_of
from review.plans.mirrors import STUB_ENDINGS, mirrors_of
from review.plans.reading import MAX_ITEMS
from review.plans.signatures import Adapting, Confidence, Signature, must_adapt, read_signature, result_of
from review.wording import some

RANKS = {"high": 0, "medium": 1, "low": 2}
PASSING_ON = ("read", "decorator")
MAX_GUESSES = 20
MAX_TESTS = 20
TEST_NAMES = {".py": "test_{}.py", ".go": "{}_test.go", ".rb": "{}_spec.rb", ".java": "{}Test.java"}


class Seed(NamedTuple):
    # As the index takes it. `path:Name` may name what does not exist yet.
    symbol: str
    # What it shall be; "" if only its body changes.
    signature: str = ""
    claim: str = ""
    # Seeds with one id share a capability. By default each has its own.
    capability: str = ""


class Draft(NamedTuple):
    plan: Plan
    # What was left out of it.
    notes: list[str]


class _Found(NamedTuple):
    actions: list[Action]
    tests: list[str]
    not_doing: list[Omission]


@query
def draft_plan(index: Index, seeds: Sequence[Seed]) -> Draft:
    capabilities: dict[str, Capability] = {}
    actions: dict[tuple[str, str, str], Action] = {}
    not_doing: list[Omission] = []
    taken = {seed.capability for seed in seeds}
    free_ids = (name for number in range(1, 2 * len(seeds) + 1) if (name := f"C{number}") not in taken)
    for seed in seeds:
        found, name = _for_seed(index, seed), seed.capability or next(free_ids)
        claim = f"{seed.symbol} becomes {seed.signature}" if seed.signature else f"{seed.symbol} does what was asked"
        known = capabilities.get(name, Capability(name, claim))
        tests = tuple(dict.fromkeys([*known.tests, *found.tests]))[:MAX_TESTS]
        capabilities[name] = replace(known, claim=seed.claim or known.claim, tests=tests)
        not_doing += found.not_doing
        for action in sorted(found.actions, key=lambda action: RANKS[action.confidence]):
            key = (action.path, action.symbol, name)
            if key not in actions or action.reason == "required":
                actions[key] = replace(action, capability=name)
    kept, notes = _within_limits(list(actions.values()))
    return Draft(Plan(tuple(capabilities.values()), tuple(kept), tuple(not_doing)), notes)


def _within_limits(actions: list[Action]) -> tuple[list[Action], list[str]]:
    guesses = [action for action in actions if action.confidence == "low"]
    sure = sorted((a for a in actions if a.confidence != "low"), key=lambda action: action.reason != "required")
    kept = [*sure, *guesses[:MAX_GUESSES]][:MAX_ITEMS]
    left_out = len(actions) - len(kept)
    advice = "The index's `references` lists every use."
    return kept, [f"{counted(left_out, 'further action')} of lower rank did not fit. {advice}"] if left_out else []


def _for_seed(index: Index, seed: Seed) -> _Found:
    symbols = symbols_named(index, seed.symbol)
    if not symbols:
        path, _, name = seed.symbol.rpartition(":")
        why = f"Add {seed.signature or name}."
        return _Found([Action(path, name, why=why), _test_to_add(index, path, name, [])], [], [])
    # Of overloads, the last is the one with the body.
    symbol = symbols[-1]
    own = definition_of(index, symbol)
    why = f"It becomes {seed.signature}." if seed.signature else "It is a seed."
    actions = [Action(symbol.path, own.qualified, why=why)]
    not_doing: list[Omission] = []
    uses = references(index, [*symbols, *_constructed_by(index, symbol)])
    if seed.signature:
        adapting, not_doing = _contract(index, symbol, uses, seed.signature)
        actions += adapting
    for mirror, confidence, why in mirrors_of(index, symbol):
        actions.append(Action(mirror.path, definition_of(index, mirror).qualified, "", "mirror", confidence, why))
    in_tests = [use for use in uses if use.resolution.kind == "static" and index.provenance(use.path) == "test"]
    actions.append(_test_to_add(index, symbol.path, own.qualified, in_tests))
    tests = {path: tests_in(index, path) for path in {use.path for use in in_tests}}
    ids = [name for use in in_tests for name in tests[use.path].get(Symbol(use.path, use.reference.within), ())]
    return _Found(actions, ids, not_doing)


def symbols_named(index: Index, name: str) -> list[Symbol]:
    """One definition with its overloads, or none for one that is to be added."""
    found = [symbol for symbol in definitions(index, name) if symbol.number]
    written = [s for s in found if index.provenance(s.path) == "hand-written" and not s.path.endswith(STUB_ENDINGS)]
    found = written or found
    found = [symbol for symbol in found if definition_of(index, symbol).qualified == name.rpartition(":")[2]] or found
    if len(labels := list(dict.fromkeys(label(index, symbol) for symbol in found))) > 1:
        advice = "Give one of the candidates, as `path:Qualified.name`."
        raise Refusal("symbol_ambiguous", f"{name} may be {some(labels)}.", advice, candidates=labels[:50])
    path, _, new = name.rpartition(":")
    if not found and not (new and indexed_language(path)):
        advice = "Check the name. For something new, give `path:Name`."
        raise NotFound("symbol_not_found", f"The change has no symbol {name}.", advice, near=near_names(index, name))
    if not found:
        check_spelling(path)
    return found


def _constructed_by(index: Index, symbol: Symbol) -> list[Symbol]:
    """The classes whose calls end in this constructor, or in this class's."""
    resolver = index.resolver
    is_class = definition_of(index, symbol).kind in CLASS_KINDS
    owner = symbol if is_class else resolver.owner(symbol)
    constructors = resolver.constructor(owner) if owner else []
    if owner is None or not (is_class or symbol in constructors):
        return []
    heirs = [heir for heir in resolver.subclasses(owner) if resolver.constructor(heir) == constructors]
    return [owner, *heirs, *constructors]


def _contract(index: Index, symbol: Symbol, uses: list[Use], text: str) -> tuple[list[Action], list[Omission]]:
    own = definition_of(index, symbol)
    intended = read_signature(indexed_language(symbol.path) or "", text)
    actions, fitting = [], []
    for use in uses:
        found = _adapting(index, symbol, use, intended)
        if found is None:
            fitting += [f"{use.path}:{use.reference.line}"] if use.reference.kind == "call" else []
            continue
        confidence: Confidence = found.confidence
        why = f"Line {use.reference.line} uses {own.qualified}, and {found.why}."
        if use.resolution.kind != "static":
            confidence = "medium" if len(use.resolution.targets) == 1 and found.confidence == "high" else "low"
            why = f"Line {use.reference.line} may use {own.qualified}, and {found.why}."
        within = definition_of(index, Symbol(use.path, use.reference.within)).qualified
        actions.append(Action(use.path, within, "", "contract_sync", confidence, why))
    actions += _relatives(index, symbol, intended)
    # A file whose definitions are planned needs no action of its own for its imports.
    named = {action.path for action in actions if action.symbol and action.confidence == "high"}
    actions = [action for action in actions if action.symbol or action.path not in named]
    why = f"They fit the new signature as they are: {some(fitting)}."
    return actions, [Omission(f"Editing {counted(len(fitting), 'call')} of {own.qualified}", why)] if fitting else []


def _shape(index: Index, symbol: Symbol) -> Shape | None:
    shape = shape_of(index, symbol)
    return shape and shape.bound


def _adapting(index: Index, symbol: Symbol, use: Use, intended: Signature) -> Adapting | None:
    own, reference = definition_of(index, symbol), use.reference
    is_constructor = own.name in CONSTRUCTORS
    if intended.name not in ("", own.name) and reference.name == own.name and not is_constructor:
        return Adapting("high", f"must follow its new name, {intended.name}")
    # A class is named in many places where none is made.
    if reference.kind != "call" and (is_constructor or own.kind in CLASS_KINDS or reference.kind not in PASSING_ON):
        return None
    has_other_result = len({intended.result, result_of(own.signature)} - {""}) > 1
    found = must_adapt(reference.arguments, _shape(index, symbol), intended.parameters)
    return found or (Adapting("medium", "gets another result") if has_other_result else None)


def _relatives(index: Index, symbol: Symbol, intended: Signature) -> Iterator[Action]:
    """An override must take every call that the method above it takes."""
    own = definition_of(index, symbol)
    if own.kind not in FUNCTION_KINDS or own.name in CONSTRUCTORS:
        return
    is_renamed = intended.name not in ("", own.name)
    new = None if intended.parameters is None else Shape(intended.parameters)
    below = index.resolver.overrides(symbol)
    for other in [*below, *index.resolver.overridden(symbol)]:
        theirs = _shape(index, other)
        if is_renamed or not (new and theirs) or (narrows(new, theirs) if other in below else narrows(theirs, new)):
            name = definition_of(index, other).qualified
            why = f"It overrides {own.qualified}." if other in below else f"{own.qualified} overrides it."
            yield Action(other.path, name, "", "contract_sync", "high" if other in below else "medium", why)


def _test_to_add(index: Index, path: str, name: str, uses: list[Use]) -> Action:
    if uses:
        [(file, _)] = Counter(use.path for use in uses).most_common(1)
        return Action(file, "", "", "test", "high", f"Add a test of the new behaviour beside those of {name}.")
    stem, extension = posixpath.splitext(posixpath.basename(path))
    usual = TEST_NAMES.get(extension, f"{{}}.test{extension}").format(stem)
    tests = sorted(other for other in index.catalogue.sources if other.endswith(extension))
    tests = [other for other in tests if index.provenance(other) == "test"]
    why = f"No test uses {name} directly. Add one."
    if named := next((other for other in tests if posixpath.basename(other) in (usual, f"{stem}.spec{extension}")), ""):
        return Action(named, "", "", "test", "medium", why)
    # Beside the code if tests are kept there, or else where most of them are.
    folders, beside = Counter(map(posixpath.dirname, tests)), posixpath.dirname(path)
    is_beside = beside in folders or extension == ".go" or (not folders and extension != ".py")
    folder = beside if is_beside else next((name for name, _ in folders.most_common(1)), "tests")
    return Action(posixpath.join(folder, usual), "", "", "test", "medium", why)
