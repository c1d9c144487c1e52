"""What another repository may add to a pack: its contracts, and nothing of how it keeps them."""

from typing import Any, NamedTuple

from django.utils import timezone
from django.utils.timesince import timesince

from index.languages.facts import CLASS_KINDS, Definition, Facts
from index.store.view import Index, query
from patchdiff.ledger.models import Repository
from patchdiff.receipts import estimate_tokens
from review.context import pruning
from review.context.lexicon import is_function
from review.context.seeds import rank
from review.context.sheet import Piece, Sheet, heading
from review.context.sources import Sources

MAX_SEEDS = 30
LEAST_SHARE = 0.2
SCHEMAS = (".proto", ".graphql", ".thrift", ".avsc", ".schema.json", "openapi.yaml", "openapi.yml", "openapi.json")


class Foreign(NamedTuple):
    text: str
    files: list[dict[str, Any]]
    about: dict[str, Any]


@query
def contracts_in(index: Index, repository: Repository, requirement: str, room: int) -> Foreign:
    """In at most `room` tokens, unless its label alone takes more."""
    sheet = Sheet(Sources(index), repository.name)
    age = timesince(repository.scanned_at).replace("\N{NO-BREAK SPACE}", " ")
    text = heading(f"Contracts of the repository {repository.name}")
    text += (
        f"From its snapshot {index.snapshot[:12]}, taken {age} ago. Declarations only; they cannot be edited here.\n"
    )
    room -= estimate_tokens(text)
    seeds = rank(sheet.sources, requirement, ()).seeds[:MAX_SEEDS]
    for seed in seeds:
        path, number, start, end = seed.unit
        facts, left = index.facts(path), room - sheet.used.total()
        if seed.score < LEAST_SHARE * seeds[0].score or index.provenance(path) == "test":
            continue
        if path.endswith(SCHEMAS):
            sheet.add(Piece(path, range(start, end + 1), "contracts", "fragment", seed.why), left)
        elif facts and number and (lines := _declaration(sheet.sources.lines(path), facts, number)):
            name = facts.definitions[number].qualified
            sheet.add(Piece(path, lines, "contracts", "signature", seed.why, name), left)
    seconds = round((timezone.now() - repository.scanned_at).total_seconds())
    about = {"repository": repository.name, "snapshot": index.snapshot, "age_seconds": seconds}
    return Foreign(text + sheet.text(), sheet.files_json(), about)


def _declaration(lines: list[str], facts: Facts, number: int) -> set[int]:
    own = facts.definitions[number]
    owner = facts.definitions[own.parent]
    if not (_is_public(own) and _is_public(owner)) or is_function(owner):
        return set()
    if own.kind in ("interface", "struct", "type"):
        return pruning.whole(own)
    if not (is_function(own) or own.kind in CLASS_KINDS):
        return set()
    members = [member for member in facts.definitions if member.parent == number and own.kind in CLASS_KINDS]
    # An attribute that a method assigns is part of that method's body.
    bodies = {at for member in members if is_function(member) for at in pruning.whole(member)}
    declared = [one for one in members if _is_public(one) and (is_function(one) or one.line not in bodies)]
    return {at for one in [own, *declared] for at in pruning.signature(lines, one)} | (
        {owner.line} if own.parent else set()
    )


def _is_public(definition: Definition) -> bool:
    return definition.exported or definition.name in ("", "__init__", "__call__")
