"""Reading the ambiguity queue."""

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery

from patchdiff.accounts.access import Actor, visible
from patchdiff.compiled import compiled
from patchdiff.errors import NotFound
from patchdiff.wording import counted
from review.ambiguities.models import REFERENCE, REFUSAL, Ambiguity
from review.changes.blockers import Blocker
from review.changes.models import CLOSED, Change, Revision, State
from review.checks.symbols.rules import AMBIGUOUS_REFERENCE
from review.decisions.models import Waiver

MAX_LISTED = 100


def still_open() -> QuerySet[Ambiguity]:
    """References wait while the change is being edited, and a reviewer may have accepted them together."""
    # A waiver holds for the revisions that carry its approval to a new base, up to the next one that was submitted.
    submitted = Revision.objects.filter(change=OuterRef("review__change"), carried_from=[])
    waivers = Waiver.objects.filter(review__change=OuterRef("change"), finding__code=AMBIGUOUS_REFERENCE.code)
    waivers = waivers.filter(~Exists(submitted.filter(pk__gt=OuterRef("review__revision"))))
    rows = Ambiguity.objects.filter(answered_at=None).exclude(change__state__in=CLOSED)
    return rows.filter(~Q(kind=REFERENCE) | (~Q(change__state=State.DRAFT) & ~Exists(waivers)))


def open_ambiguities(change: Change) -> QuerySet[Ambiguity]:
    return still_open().filter(change=change).order_by("pk")


_first_open = compiled(lambda change: open_ambiguities(change)[:MAX_LISTED])


def first_open(change: Change) -> list[Ambiguity]:
    return _first_open(change.pk)


def open_count() -> Subquery:
    """For `annotate` on changes. It is null where there are none."""
    return Subquery(still_open().filter(change=OuterRef("pk")).values("change").annotate(n=Count("pk")).values("n"))


def queue_of(actor: Actor, repository: str = "") -> QuerySet[Ambiguity]:
    rows = still_open().filter(visible(actor, "change__overlay__repository"))
    rows = rows.filter(change__overlay__repository__name=repository) if repository else rows
    return rows.select_related("change__overlay__repository").order_by("change", "pk")


def open_questions(change: Change) -> QuerySet[Ambiguity]:
    return Ambiguity.objects.filter(change=change, answered_at=None).exclude(kind=REFERENCE).order_by("pk")


_open_kinds = compiled(lambda change: open_questions(change).values_list("kind", flat=True))


def questions_blocking(change: Change) -> list[Blocker]:
    kinds = _open_kinds(change.pk)
    found = [Blocker("agent_refused", "The agent will not go on without an answer")] if REFUSAL in kinds else []
    if questions := len(kinds) - kinds.count(REFUSAL):
        found.append(Blocker("questions_open", counted(questions, "open question")))
    return found


def ambiguity_numbered(change: Change, number: int) -> Ambiguity:
    if found := change.ambiguities.filter(pk=number).first():
        return found
    advice = "List the change's ambiguities again. A reference leaves them once its code has changed."
    raise NotFound("ambiguity_not_found", f"The change has no ambiguity {number}.", advice)
