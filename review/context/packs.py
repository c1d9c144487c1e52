"""A context pack: what a task needs of a snapshot, within a budget of tokens."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from index.queries.symbols import definition_of, label
from index.resolve.model import Symbol
from index.store.view import Index, query
from patchdiff.errors import NotFound
from patchdiff.ledger.models import Repository
from patchdiff.receipts import Part, check_budget, estimate_tokens
from patchdiff.wording import counted
from review.context import pruning
from review.context.anchors import kind_of_task
from review.context.foreign import Foreign
from review.context.history import commits_on, notes_on
from review.context.layers import Layers
from review.context.lexicon import lexicon_of
from review.context.payloads import Payload, fill, receipt_of, section, text_files
from review.context.seeds import Doubt, rank
from review.context.sheet import Piece, Sheet
from review.context.sources import Sources
from review.memory.lessons import lessons_of
from review.plans.drafting import symbols_named

DEFAULT_BUDGET = 12_000
LAYERS = ("definitions", "contracts", "call_sites", "tests", "signatures", "configuration", "history")
# Percent of what the task and the required files leave, in the order of LAYERS.
QUOTAS = {
    "fix": (64, 5, 7, 11, 5, 3, 5),
    "feature": (44, 12, 7, 20, 8, 4, 5),
    "refactor": (58, 7, 16, 9, 4, 1, 5),
    "interface": (30, 22, 28, 9, 4, 2, 5),
    "test": (40, 5, 4, 40, 4, 2, 5),
}
OUTLINE_QUOTAS = (0, 10, 0, 0, 80, 0, 10)
# Of the budget: an outline is meant to be cheap, and remarks must not crowd out code.
OUTLINE_SHARE, REMARKS_SHARE, FOREIGN_SHARE = 0.35, 0.05, 0.15
NO_CRITERIA = "None were given. The task above is done, a test shows it, and the existing tests still pass."
NEXT_STAGE = "This is an outline. Ask again with `symbols` (path:Name) or `paths` for the code that you need."


@dataclass(frozen=True)
class Order:
    requirement: str
    budget_tokens: int = DEFAULT_BUDGET
    kind: str = ""
    stage: str = "full"
    symbols: Sequence[str] = ()
    paths: Sequence[str] = ()
    acceptance: Sequence[str] = ()


class _Prose:
    """The sections that are not code. Each takes the lines that fit, and says how many did not."""

    def __init__(self, used: Counter[str]) -> None:
        self.used, self.texts = used, dict[str, str]()

    def add(self, title: str, layer: str, lines: Iterable[str], room: float) -> None:
        every = [f"- {line}" for line in lines]
        for count in range(min(len(every), 40), -1, -1):
            rest = [f"[{len(every) - count} more left out]"] if count < len(every) else []
            text = section(title, [*every[:count], *rest])
            if (cost := estimate_tokens(text)) <= room:
                self.texts[title] = text
                self.used[layer] += cost
                return


@query
def build_pack(
    index: Index,
    repository: Repository,
    commit: str,
    order: Order,
    questions: Sequence[Doubt] = (),
    foreign: Sequence[Foreign] = (),
) -> Payload:
    """`foreign` may take FOREIGN_SHARE of the budget, and `commit` is where the history is read from."""
    sheet, budget = Sheet(Sources(index)), order.budget_tokens
    used, is_outline = sheet.used, order.stage == "outline"
    opening = section("Task", [order.requirement, *([NEXT_STAGE] if is_outline else [])]).lstrip("\n")
    closing = section("Acceptance criteria", [f"- {line}" for line in order.acceptance] or [NO_CRITERIA])
    used["task"] = estimate_tokens(opening + closing)
    asked = [(name, _asked_symbols(index, name)) for name in dict.fromkeys(order.symbols)]
    ranking = rank(sheet.sources, order.requirement, [symbols[-1] for _, symbols in asked])
    layers, prose = Layers(repository, sheet, ranking), _Prose(used)
    parts = list(_add_required(layers, asked, order.paths))
    for other in foreign:
        used["contracts"] += (cost := estimate_tokens(other.text))
        parts.append(Part(f"contracts_from {other.about['repository']}", cost))
    check_budget(used.total(), budget, parts)

    def left() -> int:
        return budget - used.total()

    def remark(title: str, lines: Iterable[str]) -> None:
        prose.add(title, "remarks", lines, min(left(), max(budget * REMARKS_SHARE, 60)))

    doubts = [*questions, *ranking.doubts, *layers.doubts()]
    remark("Where to start", _starts(layers))
    remark("Lessons of this repository", (lesson.text for lesson in lessons_of(repository)))
    remark("Ambiguities", (" ".join([one.message, ", ".join(one.candidates[:4])]).strip() for one in doubts))
    kind = order.kind or kind_of_task(order.requirement)
    # What is said last, of what was not shown, needs room too.
    reserved = min(left() // 20, 200)
    room = min(left() - reserved, budget * OUTLINE_SHARE if is_outline else budget)
    shares = OUTLINE_QUOTAS if is_outline else QUOTAS[kind]
    quotas = {layer: int(room * share / 100) for layer, share in zip(LAYERS, shares, strict=True)}
    _add_history(prose, layers, commit, quotas["history"])
    for layer in LAYERS[:-1]:
        if quotas[layer]:
            fill(sheet, getattr(layers, layer)(), quotas[layer])
    # What one layer leaves goes to the others.
    for layer in () if is_outline else ("definitions", "tests", "call_sites"):
        fill(sheet, getattr(layers, layer)(), left() - reserved)
    remark("Not shown", [*_gaps_in_knowledge(layers), *layers.remarks()])
    before = [prose.texts.pop(title, "") for title in ("Where to start", "Lessons of this repository")]
    after = [*(other.text for other in foreign), *(text for _, text in sorted(prose.texts.items(), reverse=True))]
    text = "".join([opening, *before, sheet.text(), *after, closing])
    files = [*sheet.files_json(), *(file for other in foreign for file in other.files)]
    about = {"task_kind": kind, "stage": order.stage, "contracts_from": [other.about for other in foreign]}
    return Payload(text, receipt_of(text, budget, files, used, quotas=quotas, **about), doubts)


def _asked_symbols(index: Index, name: str) -> list[Symbol]:
    if found := symbols_named(index, name):
        return found
    advice = "Leave it out, or give the file in `paths`."
    raise NotFound("symbol_not_found", f"There is no symbol {name}.", advice, near=[])


def _add_required(layers: Layers, asked: list[tuple[str, list[Symbol]]], paths: Sequence[str]) -> Iterator[Part]:
    sheet = layers.sheet
    for name in dict.fromkeys(paths):
        before = sheet.used.total()
        for path in text_files(sheet.sources, name):
            sheet.add(Piece(path, range(1, len(sheet.sources.lines(path)) + 1), "required", "whole", "Asked for"))
        yield Part(name, sheet.used.total() - before)
    for name, symbols in asked:
        before = sheet.used.total()
        for symbol in symbols:
            text_files(sheet.sources, symbol.path)
            lines = pruning.whole(definition_of(layers.index, symbol))
            sheet.add(layers.piece(symbol, lines, "required", "whole", "Asked for"))
        yield Part(name, sheet.used.total() - before)


def _starts(layers: Layers) -> Iterator[str]:
    if not layers.ranking.seeds:
        yield "Nothing in the repository matches the task. Name symbols or paths, or use the words of the code."
    elif not layers.ranking.is_anchored:
        yield "Nothing that the task names was found exactly. These come from a text search, and may be wrong."
    for seed in layers.focus:
        yield f"{label(layers.index, seed.symbol)}, lines {seed.unit.start}-{seed.unit.end}. {seed.why}."


def _add_history(prose: _Prose, layers: Layers, commit: str, room: int) -> None:
    names = [(seed.unit.path, definition_of(layers.index, seed.symbol).qualified) for seed in layers.focus]
    prose.add("Earlier delivery notes", "history", notes_on(layers.repository, names) if names else (), room)
    commits = commits_on(layers.repository, commit, {path for path, _ in names})
    prose.add("Recent commits", "history", commits, room - prose.used["history"])


def _gaps_in_knowledge(layers: Layers) -> Iterator[str]:
    index = layers.index
    if skipped := len(index.catalogue.skipped):
        yield f"The index could not read {counted(skipped, 'source file')}."
    if left_out := lexicon_of(index).left_out:
        yield f"The text search left out {counted(left_out, 'file')}."
    unshown = [seed for seed in layers.code if not layers.sheet.shows(seed.unit.path, [seed.unit.start])]
    if unshown:
        yield f"Weaker matches that did not fit: {len(unshown)}."
