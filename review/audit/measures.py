"""What the lead's charts show. It is counted from changes and reviews, of which there are far fewer than events."""

from collections import Counter, defaultdict
from datetime import UTC, date, datetime, time, timedelta
from statistics import median
from typing import Any, NamedTuple

from django.db.models import Count, Min, Q, QuerySet
from django.db.models.functions import TruncDate
from django.utils import timezone

from patchdiff.ledger.models import Repository
from review.changes.models import CLOSED, Change, Revision, State
from review.decisions.models import Review, Verdict, Waiver
from review.verify.models import Finding, Status, Verification

MAX_DAYS_SHOWN_SINGLY = 45
MAX_WORST = 5


class Case(NamedTuple):
    value: float
    change: int


class Spread(NamedTuple):
    median: float
    # The worst first.
    worst: list[Case]
    cases: int


class Agent(NamedTuple):
    name: str
    closed: int
    published: int
    first_pass: float
    rework: Spread | None
    seconds_to_publish: Spread | None
    reverted: list[int]


class Window(NamedTuple):
    repositories: list[Repository]
    days: int

    @property
    def step(self) -> int:
        return 1 if self.days <= MAX_DAYS_SHOWN_SINGLY else 7

    @property
    def start(self) -> datetime:
        return datetime.combine(timezone.now().date() - timedelta(self.days - 1), time.min, UTC)

    @property
    def periods(self) -> list[date]:
        return [self.start.date() + timedelta(days) for days in range(0, self.days, self.step)]

    def holds(self, change: str, moment: str) -> Q:
        """A filter for rows, given the lookups of their change and their time."""
        return Q(**{f"{change}overlay__repository__in": self.repositories, f"{moment}__gte": self.start})


def spread(cases: list[Case]) -> Spread | None:
    if not cases:
        return None
    return Spread(median(case.value for case in cases), sorted(cases, reverse=True)[:MAX_WORST], len(cases))


def throughput(window: Window) -> dict[str, list[int]]:
    """Changes in each of the window's periods."""

    def counted(changes: QuerySet[Change], moment: str) -> list[int]:
        days = changes.filter(window.holds("", moment)).annotate(day=TruncDate(moment)).values_list("day")
        counts, first = Counter[int](), window.start.date()
        for day, count in days.annotate(Count("pk")):
            counts[(day - first).days // window.step] += count
        return [counts[period] for period in range(len(window.periods))]

    return {
        "opened": counted(Change.objects.all(), "created_at"),
        "published": counted(Change.objects.filter(state=State.PUBLISHED), "updated_at"),
        "dropped": counted(Change.objects.filter(state__in=(State.REJECTED, State.ABANDONED)), "updated_at"),
    }


def review_times(window: Window) -> tuple[Spread | None, list[Spread | None]]:
    """Seconds from a revision's verdict to the first decision on it: over the whole window, and in each period."""
    decisions = Review.objects.filter(revision__isnull=False).exclude(verdict=Verdict.COMMENT)
    revisions = decisions.filter(window.holds("change__", "created_at")).values("revision")
    verdicts = Verification.objects.filter(revision__in=revisions).exclude(status=Status.CANCELLED)
    ready = dict(verdicts.values_list("revision").annotate(Min("finished_at")))
    firsts = decisions.filter(revision__in=revisions).values_list("revision", "change").annotate(Min("created_at"))
    periods: dict[int, list[Case]] = defaultdict(list)
    start = window.start
    for revision, change, decided in firsts:
        if decided >= start and ready.get(revision) and ready[revision] <= decided:
            seconds = (decided - ready[revision]).total_seconds()
            periods[(decided - start).days // window.step].append(Case(seconds, change))
    whole = spread([case for cases in periods.values() for case in cases])
    return whole, [spread(periods[period]) for period in range(len(window.periods))]


def findings_by_kind(window: Window) -> list[tuple[Any, ...]]:
    """Code, severity and how many changes had it, so that one noisy change does not lead the chart."""
    findings = Finding.objects.filter(window.holds("verification__revision__change__", "verification__created_at"))
    changes = Count("verification__revision__change", distinct=True)
    return list(findings.values_list("code", "severity").annotate(count=changes).order_by("-count", "code"))


def waivers_by(window: Window, field: str) -> list[tuple[Any, ...]]:
    """The field's value, the severity, and how many findings were accepted."""
    waivers = Waiver.objects.filter(window.holds("review__change__", "review__created_at"))
    return list(waivers.values_list(field, "finding__severity").annotate(count=Count("pk")).order_by("-count", field))


def agents(window: Window) -> list[Agent]:
    """Of the changes that were submitted, and closed within the window. A revert is the server's work."""
    closed = Change.objects.filter(window.holds("", "updated_at"), state__in=CLOSED, reverts=None)
    closed = closed.filter(revision__isnull=False)
    # The same files on a new base are no new attempt.
    attempts = Revision.objects.filter(change__in=closed, carried_from=[]).values_list("change").annotate(Count("pk"))
    rework = {change: count - 1 for change, count in attempts}
    reverts = Change.objects.filter(reverts__isnull=False, state=State.PUBLISHED)
    undone = set(reverts.values_list("reverts", flat=True))
    changes: dict[str, list[int]] = defaultdict(list)
    took: dict[int, float] = {}
    for name, pk, state, opened, ended in closed.values_list("author__name", "pk", "state", "created_at", "updated_at"):
        # It may have closed between the two queries.
        if pk in rework:
            changes[name].append(pk)
            if state == State.PUBLISHED:
                took[pk] = (ended - opened).total_seconds()
    found = []
    for name, numbers in changes.items():
        published = sorted((number for number in numbers if number in took), reverse=True)
        found.append(
            Agent(
                name,
                len(numbers),
                len(published),
                sum(not rework[number] for number in published) / len(numbers),
                spread([Case(rework[number], number) for number in numbers]),
                spread([Case(took[number], number) for number in published]),
                [number for number in published if number in undone],
            )
        )
    return sorted(found, key=lambda agent: (-agent.closed, agent.name))
