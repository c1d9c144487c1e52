"""The symbols that open changes plan or touch, and where two of them meet.

Claims are worked out from plans and targets when someone asks, so they are never stale and cost an edit nothing.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, Min, Q, QuerySet

from patchdiff.compiled import compiled_first
from patchdiff.edits.apply import Outcome
from patchdiff.edits.lines import differences
from patchdiff.edits.text import text_view
from patchdiff.errors import Conflict
from patchdiff.ledger.blobs import read_blobs
from patchdiff.ledger.heads import Heads
from patchdiff.ledger.models import Repository, Target
from patchdiff.ledger.overlays import SnapshotTree
from patchdiff.ledger.snapshots import entry_at
from patchdiff.syntax.grammars import ParseTimeout, format_of
from patchdiff.syntax.scopes import scopes_of
from review.changes.models import Change
from review.checks.plan import Action, Plan
from review.plans.versions import declared_plan
from review.policy import policy_from
from review.publish.stacks import stack_of

WHOLE_FILE = ""
# Two changes that edit more of the same files than this are compared by file: symbols take two parses of each.
MAX_FILES_COMPARED = 20


class Claim(NamedTuple):
    path: str
    symbol: str
    # "planned" or "touched".
    how: str

    @property
    def label(self) -> str:
        return f"{self.path}:{self.symbol}" if self.symbol else self.path

    def includes(self, other: "Claim") -> bool:
        """A plan that names a class claims its members. An edit to a class's own lines does not."""
        if self.path != other.path:
            return False
        if self.how == "planned":
            return Action(self.path, self.symbol).covers_symbol(other.symbol)
        return self.symbol in (WHOLE_FILE, other.symbol)

    def meets(self, other: "Claim") -> bool:
        return self.includes(other) or other.includes(self)


class Overlap(NamedTuple):
    other: Change
    ours: Claim
    theirs: Claim
    # Where the two are compared by file, this one stands for all that they share.
    shared_files: int = 0

    @property
    def label(self) -> str:
        """The narrower of the two."""
        return max(self.ours.label, self.theirs.label, key=len)


def planned_claims(plan: Plan | None) -> list[Claim]:
    """Folders and patterns meet no file. Nor is a file of tests claimed whole, since everyone adds to those."""
    actions = (action for action in (plan.actions if plan else ()) if action.symbol or action.reason != "test")
    return [Claim(action.path.removeprefix("./"), action.symbol, "planned") for action in actions]


def touched_symbols(path: str, before: bytes | None, after: bytes | None) -> frozenset[str]:
    """The innermost ones around the changed lines. Making or deleting a file claims all of it."""
    if before is None or after is None:
        return frozenset() if before is after else frozenset({WHOLE_FILE})
    language, old, new = format_of(path), text_view(before), text_view(after)
    if not (language and old and new):
        return frozenset()
    spans = differences(old.text.split("\n"), new.text.split("\n"))
    try:
        removed = _symbols_on(language, old.text, [range(span.old_start, span.old_end) for span in spans])
        return removed | _symbols_on(language, new.text, [range(span.new_start, span.new_end) for span in spans])
    except ParseTimeout:
        return frozenset({WHOLE_FILE})


def _symbols_on(language: str, text: str, spans: list[range]) -> frozenset[str]:
    lines = text.split("\n")
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    places = [starts[at + 1] - 1 - len(lines[at].lstrip()) for span in spans for at in span if lines[at].strip()]
    owners: dict[int, str] = {}
    for scope in scopes_of(language, text) if places else ():
        inside = places[bisect_left(places, scope.lead) : bisect_left(places, scope.end)]
        owners |= dict.fromkeys(inside, scope.symbol)
    return frozenset(owners.values())


@lru_cache(maxsize=4096)
def _between_blobs(path: str, before: str | None, after: str | None) -> frozenset[str]:
    contents = dict(read_blobs(blob for blob in (before, after) if blob))
    return touched_symbols(path, *((contents[blob] or b"") if blob else None for blob in (before, after)))


def _touched_claims(base: str, targets: Iterable[tuple[str, str | None]]) -> Iterator[Claim]:
    for path, after in targets:
        entry = entry_at(base, path)
        if (before := entry.blob if entry else None) != after:
            yield from (Claim(path, symbol, "touched") for symbol in sorted(_between_blobs(path, before, after)))


def claims_of(change: Change, paths: set[str] | None = None) -> list[Claim]:
    """With `paths`, only those in these files."""
    targets = change.overlay.targets.order_by("path").values_list("path", "blob")
    planned = [claim for claim in planned_claims(declared_plan(change)) if paths is None or claim.path in paths]
    return [
        *planned,
        *_touched_claims(change.overlay.base, targets if paths is None else targets.filter(path__in=paths)),
    ]


def overlaps_of(change: Change) -> list[Overlap]:
    if not change.is_open or not _another_open(change.overlay.repository_id, change.pk):
        return []
    own = change.overlay.targets.values_list("path", flat=True)
    planned = {claim.path for claim in planned_claims(declared_plan(change))}
    if not (paths := planned.union(own)):
        return []
    others = _others(change)
    shared = Target.objects.filter(overlay__in=others.values("pk"), path__in=own).values("overlay")
    counted = shared.annotate(count=Count("pk"), first=Min("path")).filter(count__gt=MAX_FILES_COMPARED)
    crowded = {row["overlay"]: (Claim(row["first"], WHOLE_FILE, "touched"), row["count"]) for row in counted}
    by_file = [
        Overlap(other, claim, claim, count)
        for other in others.filter(pk__in=crowded).order_by("pk")
        for claim, count in [crowded[other.pk]]
    ]
    among = Q(path__in=own) | Q(path__in=planned)
    theirs = _claims_of_others(change, others.exclude(pk__in=crowded), paths, among)
    contested = {claim.path for claims in theirs.values() for claim in claims}
    return by_file + (_meetings(claims_of(change, contested), theirs) if contested else [])


def _open_beside(repository: int, change: int) -> QuerySet[Change]:
    return Change.objects.filter(overlay__repository=repository, overlay__is_open=True).exclude(pk=change)


_another_open = compiled_first(lambda repository, change: _open_beside(repository, change).values_list("pk"))


def _others(change: Change) -> QuerySet[Change]:
    return _open_beside(change.overlay.repository_id, change.pk).exclude(pk__in=stack_of(change))


def _claims_of_others(change: Change, others: QuerySet[Change], paths: set[str], among: Q) -> dict[Change, list[Claim]]:
    """`among` picks the targets at `paths`."""
    edited: dict[int, list[tuple[str, str | None]]] = {}
    targets = Target.objects.filter(among, overlay__in=others.values("pk")).order_by("path")
    for number, path, blob in targets.values_list("overlay", "path", "blob"):
        # What this change stands on is not in its way.
        if not ((entry := entry_at(change.overlay.base, path)) and entry.blob == blob):
            edited.setdefault(number, []).append((path, blob))
    rivals = others.filter(Q(plan__isnull=False) | Q(pk__in=edited)).select_related("overlay", "plan", "author")
    return {
        other: [
            *(claim for claim in planned_claims(declared_plan(other)) if claim.path in paths),
            *_touched_claims(other.overlay.base, edited.get(other.pk, ())),
        ]
        for other in rivals.order_by("pk")
    }


def _meetings(ours: list[Claim], theirs: Mapping[Change, list[Claim]]) -> list[Overlap]:
    """One for each other change and symbol. Where a symbol is both planned and touched, that it is touched counts."""
    by_path: dict[str, list[Claim]] = {}
    for claim in ours:
        by_path.setdefault(claim.path, []).append(claim)
    met = (
        Overlap(other, own, claim)
        for other, claims in theirs.items()
        for claim in claims
        for own in by_path.get(claim.path, ())
        if own.meets(claim)
    )
    return list({(overlap.other.pk, overlap.label): overlap for overlap in met}.values())


def veto_claimed(tree: Heads, outcome: Outcome) -> None:
    """The ledger asks this of every transaction."""
    if refuses_overlaps(tree.overlay.repository):
        base, wanted = SnapshotTree(tree.base), []
        for path, file in outcome.files.items():
            before, after = (side.content if side else None for side in (base.file(path), file))
            wanted += [Claim(path, symbol, "touched") for symbol in sorted(touched_symbols(path, before, after))]
        require_unclaimed(Change.objects.select_related("overlay__repository", "plan").get(pk=tree.overlay.pk), wanted)


def refuses_overlaps(repository: Repository) -> bool:
    return policy_from(repository.policy).refuse_overlaps


@transaction.atomic
def require_unclaimed(change: Change, wanted: list[Claim]) -> None:
    """Refuse whoever comes second: what the change holds already is its own."""
    if not wanted or not refuses_overlaps(change.repository):
        return
    # Otherwise two changes could take one symbol at the same moment.
    Repository.objects.select_for_update(no_key=True).get(pk=change.repository.pk)
    paths = {claim.path for claim in wanted}
    held = claims_of(change, paths)
    new = [claim for claim in wanted if not any(own.includes(claim) for own in held)]
    if overlaps := _meetings(new, _claims_of_others(change, _others(change), paths, Q(path__in=paths))):
        other = overlaps[0].other
        raise Conflict(
            "symbol_claimed",
            f"Change {other.pk}, {other.title!r}, has {overlaps[0].theirs.how} {overlaps[0].label}.",
            f"Leave it out, do the work in change {other.pk}, or wait until that is closed.",
            overlaps=[{"change": overlap.other.pk, "symbol": overlap.label} for overlap in overlaps[:50]],
        )
