"""Each altered definition against its uses. What is certain blocks; what is not waits for a person's answer."""

from typing import NamedTuple

from index.answers.keys import TARGET, Remembered
from patchdiff.canonical import digest_of
from patchdiff.wording import counted
from review.checks.finding import Found, Gap
from review.checks.rule import Kind, Results, rule
from review.checks.symbols.altered import altered, suspects
from review.checks.symbols.calls import unfit
from review.checks.symbols.concerns import DANGLING_REFERENCE, MISSING_SYNC, UNRESOLVED_IMPORT, Candidate, Concern
from review.checks.symbols.dangling import dangling
from review.checks.symbols.overrides import heirs
from review.checks.symbols.sites import RESOLVED
from review.checks.view import ChangeView, shared
from review.wording import named

MAX_BLOCKS = 200
MAX_QUEUED = 500
MAX_NAMED = 10
AMBIGUOUS_REFERENCE = Kind(
    "ambiguous_reference",
    "confirm",
    "References that may mean a definition whose contract changed, and would then break. One finding for all of them.",
    "Adapt those that mean it. A reviewer answers the rest under Ambiguities, or accepts them together.",
)
UNSEEN_MEMBER = Kind(
    "dangling_reference",
    "note",
    "New code uses a member that its class does not declare, and that it may get when the code runs.",
    "Check its spelling.",
)


class Queued(NamedTuple):
    concern: Concern
    key: str
    about: str
    # The answer that settles it.
    answer: Remembered | None

    @property
    def why(self) -> str:
        doubts = [found.problem.doubt for found in self.concern.candidates if found.problem]
        return self.concern.unsure or next(filter(None, doubts), "")


@shared
def concerns(change: ChangeView) -> list[Concern]:
    found = [dangling(change, site) or unfit(change, site) for site in change.in_time(suspects(change))]
    by_place = {(one.path, one.line, one.column): one for one in [*heirs(change), *filter(None, found)]}
    return [by_place[place] for place in sorted(by_place)]


def _is_certain(concern: Concern) -> bool:
    problem = concern.candidates[0].problem
    return not concern.unsure and problem is not None and not problem.doubt


@shared
def queued(change: ChangeView) -> list[Queued]:
    """The concerns that take a person, answered or not."""
    found = []
    for concern in change.in_time(one for one in concerns(change) if not _is_certain(one) and one.candidates[0].path):
        # Without lines, which move.
        about = digest_of(
            [[one.symbol, one.signature, one.problem.kind.code] for one in _troubled(concern) if one.problem]
        )
        answer = change.answers.get(key := concern.key())
        found.append(Queued(concern, key, about, answer if answer and _settles(answer, concern, about) else None))
    return found


def _troubled(concern: Concern) -> list[Candidate]:
    return [found for found in concern.candidates if found.problem]


def _settles(answer: Remembered, concern: Concern, about: str) -> bool:
    """What a place means holds for any change. Whether it must adapt was said of one contract only."""
    troubled = [found for found in _troubled(concern) if found.symbol not in answer.ruled_out]
    if answer.about == about or not troubled:
        return True
    picked = next((found for found in concern.candidates if found.symbol == answer.target), None)
    return picked is not None and not (picked.problem and picked.problem.doubt)


def _block(concern: Concern, cause: Candidate, answer: Remembered | None = None) -> Found:
    assert cause.problem
    message = cause.problem.message + (f" {answer.by} answered that this place means it." if answer else "")
    return cause.problem.kind.found(message, concern.path, concern.line, symbol=cause.symbol, column=concern.column)


def _blocks(change: ChangeView) -> list[Found]:
    found = [_block(concern, concern.candidates[0]) for concern in concerns(change) if _is_certain(concern)]
    for item in queued(change):
        if item.answer and item.answer.choice == TARGET:
            picked = (one for one in _troubled(item.concern) if one.symbol == item.answer.target)
            found += [_block(item.concern, one, item.answer) for one in picked][:1]
    return found


def _confirmation(waiting: list[Queued]) -> Found:
    first = waiting[0].concern
    names = list(dict.fromkeys(_troubled(item.concern)[0].symbol.rpartition(":")[2] for item in waiting))
    lines = [f"{counted(len(waiting), 'place')} may depend on {named(names, 3)}, and may no longer work."]
    lines += [f"{item.concern.path}:{item.concern.line}: {item.why}" for item in waiting[:MAX_NAMED]]
    places = [f"{item.concern.path}:{item.concern.line}" for item in waiting[:MAX_QUEUED]]
    return AMBIGUOUS_REFERENCE.found("\n".join(lines), first.path, first.line, subject="references", places=places)


@rule(
    "the uses of changed definitions",
    UNRESOLVED_IMPORT,
    DANGLING_REFERENCE,
    MISSING_SYNC,
    AMBIGUOUS_REFERENCE,
    UNSEEN_MEMBER,
)
def symbols(change: ChangeView) -> Results:
    blocks = _blocks(change)
    yield from blocks[:MAX_BLOCKS]
    if len(blocks) > MAX_BLOCKS:
        rest = blocks[MAX_BLOCKS:]
        yield MISSING_SYNC.found(f"{len(rest):,} more places are broken, from {rest[0].path} on.", subject="more")
    if waiting := [item for item in queued(change) if not item.answer]:
        yield _confirmation(waiting)
    # No definition is in question here, so there is nothing for a person to pick.
    unseen = [one for one in concerns(change) if not _is_certain(one) and not one.candidates[0].path]
    for concern in unseen[:MAX_NAMED]:
        yield UNSEEN_MEMBER.found(f"No `{concern.name}` is declared for this receiver.", concern.path, concern.line)
    contracts = altered(change)
    sources = (change.before.facts(symbol.path) for symbol in [*contracts.gone, *contracts.reshaped.values()])
    for language in sorted({facts.language for facts in sources if facts} - set(RESOLVED)):
        yield Gap(f"the uses of changed definitions in {language}", "References there are matched by name alone.")
