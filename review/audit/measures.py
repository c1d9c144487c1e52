"""What the lead's charts show. PostgreSQL adds it up, from changes and reviews: they are far fewer than events."""

from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NamedTuple

from django.db import connection
from django.utils import timezone

from patchdiff.ledger.models import Repository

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


class Bar(NamedTuple):
    name: str
    severity: str
    number: int


class Agent(NamedTuple):
    name: str
    closed: int
    published: int
    first_pass: float
    rework: Spread | None
    seconds_to_publish: Spread | None
    reverted: list[int]


class Window:
    """The last so many days, today included, in periods of a day or a week."""

    def __init__(self, repositories: list[Repository], days: int) -> None:
        self.days, self._keys = days, [repository.pk for repository in repositories]
        self._leaves_some_out = Repository.objects.exclude(pk__in=self._keys).exists()
        self.step = 1 if days <= MAX_DAYS_SHOWN_SINGLY else 7
        first = timezone.now().date() - timedelta(days - 1)
        self.periods: list[date] = [first + timedelta(later) for later in range(0, days, self.step)]

    def holds(self, change: str, moment: str) -> str:
        """SQL for whether a row is in the window, given the columns of its change and its time."""
        own = f" AND {change} IN (SELECT id FROM ledger_overlay WHERE repository_id = ANY(%(repositories)s))"
        return f"{moment} >= %(start)s{own if self._leaves_some_out else ''}"

    def period_of(self, moment: str) -> str:
        return f"floor(date_part('epoch', {moment} - %(start)s) / {self.step * 86_400})::int"

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        start = datetime.combine(self.periods[0], time.min, UTC)
        with connection.cursor() as cursor:
            cursor.execute(query, {"start": start, "repositories": self._keys})
            return list(cursor.fetchall())


def _spread_of(value: str) -> str:
    """The columns that `_spread` reads. Null is no case."""
    worst = f"ORDER BY {value} DESC, change DESC) FILTER (WHERE {value} IS NOT NULL))[:{MAX_WORST}]"
    median = f"percentile_cont(0.5) WITHIN GROUP (ORDER BY {value})"
    return f"{median}, (array_agg({value} {worst}, (array_agg(change {worst}, count({value})"


def _spread(median: float, values: list[float], changes: list[int], cases: int) -> Spread | None:
    return Spread(median, list(map(Case, values, changes)), cases) if cases else None


def throughput(window: Window) -> dict[str, list[int]]:
    """Changes in each of the window's periods."""
    query = f"""
        SELECT 'opened', {window.period_of("created_at")}, count(*) FROM changes_change
        WHERE {window.holds("overlay_id", "created_at")} GROUP BY 2
        UNION ALL
        SELECT CASE state WHEN 'published' THEN 'published' ELSE 'dropped' END,
            {window.period_of("updated_at")}, count(*)
        FROM changes_change
        WHERE state IN ('published', 'rejected', 'abandoned') AND {window.holds("overlay_id", "updated_at")}
        GROUP BY 1, 2
    """
    counts = Counter({(name, period): count for name, period, count in window.rows(query)})
    periods = range(len(window.periods))
    return {name: [counts[name, period] for period in periods] for name in ("opened", "published", "dropped")}


def review_times(window: Window) -> tuple[Spread | None, list[Spread | None]]:
    """Seconds from a revision's verdict to the first decision on it: over the whole window, and in each period."""
    query = f"""
        WITH waits AS MATERIALIZED (
            SELECT change_id AS change, {window.period_of("created_at")} AS period, date_part('epoch', created_at - (
                SELECT min(finished_at) FROM verify_verification
                WHERE revision_id = decision.revision_id AND status <> 'cancelled'
            )) AS seconds
            FROM decisions_review decision
            WHERE {window.holds("change_id", "created_at")} AND id = (
                SELECT id FROM decisions_review WHERE revision_id = decision.revision_id AND verdict <> 'comment'
                ORDER BY created_at, id LIMIT 1
            )
        )
        SELECT period, {_spread_of("seconds")} FROM waits WHERE seconds >= 0 GROUP BY ROLLUP (period)
    """
    spreads = {period: _spread(*columns) for period, *columns in window.rows(query)}
    return spreads[None], [spreads.get(period) for period in range(len(window.periods))]


def findings_by_kind(window: Window) -> list[Bar]:
    """How many changes had each, so that one noisy change does not lead the chart."""
    query = f"""
        SELECT code, severity, count(DISTINCT change_id) FROM verify_verification verification
        -- As plain joins, these would read the revisions and findings of all time.
        CROSS JOIN LATERAL (SELECT change_id FROM changes_revision WHERE id = revision_id OFFSET 0) revision
        CROSS JOIN LATERAL (
            SELECT code, severity FROM verify_finding WHERE verification_id = verification.id OFFSET 0
        ) finding
        WHERE {window.holds("change_id", "verification.created_at")} GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2
    """
    return [Bar(*row) for row in window.rows(query)]


def waivers(window: Window) -> tuple[list[Bar], list[Bar]]:
    """How many findings were accepted: by their code, and by the person who accepted them."""
    query = f"""
        SELECT code, name, severity, count(*) FROM decisions_waiver
        JOIN decisions_review review ON review.id = review_id
        JOIN accounts_account reviewer ON reviewer.id = reviewer_id
        JOIN verify_finding finding ON finding.id = finding_id
        WHERE {window.holds("change_id", "review.created_at")}
        GROUP BY severity, GROUPING SETS (code, name) ORDER BY 4 DESC, 1, 2, 3
    """
    rows = window.rows(query)
    by_code = [Bar(code, severity, number) for code, _, severity, number in rows if code is not None]
    return by_code, [Bar(name, severity, number) for _, name, severity, number in rows if name is not None]


def agents(window: Window) -> list[Agent]:
    """Of the changes that were submitted, and closed within the window. A revert is the server's work."""
    query = f"""
        WITH closed AS MATERIALIZED (
            SELECT overlay_id AS change, author_id,
                CASE state WHEN 'published' THEN date_part('epoch', updated_at - created_at) END AS seconds,
                -- The same files on a new base are no new attempt.
                (SELECT count(*) FROM changes_revision WHERE change_id = overlay_id AND carried_from = '[]') - 1
                AS rework
            FROM changes_change
            WHERE state IN ('published', 'rejected', 'abandoned') AND revision_id IS NOT NULL AND reverts_id IS NULL
            AND {window.holds("overlay_id", "updated_at")}
        )
        SELECT name, count(*), count(seconds), count(seconds) FILTER (WHERE rework = 0),
            array_agg(change ORDER BY change DESC) FILTER (WHERE seconds IS NOT NULL AND change IN (
                SELECT reverts_id FROM changes_change WHERE reverts_id IS NOT NULL AND state = 'published'
            )),
            {_spread_of("rework")}, {_spread_of("seconds")}
        FROM closed JOIN accounts_account ON id = author_id GROUP BY name
    """
    found = [
        Agent(name, closed, published, at_once / closed, _spread(*spreads[:4]), _spread(*spreads[4:]), reverted or [])
        for name, closed, published, at_once, reverted, *spreads in window.rows(query)
    ]
    return sorted(found, key=lambda agent: (-agent.closed, agent.name))
