"""/metrics, for Prometheus. What workers do is read from the database, so one address covers the installation."""

import secrets
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import Count, F, Min, Sum
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_GET
from prometheus_client import REGISTRY, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, SummaryMetricFamily
from prometheus_client.registry import Collector

from patchdiff.accounts.access import require
from patchdiff.accounts.authentication import bearer_actor, bearer_secret
from patchdiff.accounts.models import Role
from patchdiff.server.health import SILENCE
from patchdiff.server.models import Heartbeat
from patchdiff.trail.models import Chain
from review.changes.models import Change
from review.remotes.models import Remote
from review.verify.models import Status, Verification

TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


def _gauge(name: str, meaning: str, labels: list[str], rows: Any) -> Metric:
    """Each row is its labels, and then its value."""
    family = GaugeMetricFamily(f"patchdiff_{name}", meaning, labels=labels)
    for *values, number in rows:
        family.add_metric(values, number)
    return family


class Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        changes = Change.objects.values_list("overlay__repository__name", "state").annotate(Count("pk"))
        yield _gauge("changes", "Changes in each state.", ["repository", "state"], changes)
        counts = dict(Verification.objects.values_list("status").annotate(Count("pk")))
        by_status = [(status, counts.get(status, 0)) for status in Status.values]
        yield _gauge("verifications", "Verifications with each status.", ["status"], by_status)
        ended = Verification.objects.filter(finished_at__isnull=False).exclude(status=Status.CANCELLED)
        took = ended.aggregate(count=Count("pk"), sum=Sum(F("finished_at") - F("created_at")))
        seconds = took["sum"].total_seconds() if took["sum"] else 0
        yield SummaryMetricFamily("patchdiff_verification_seconds", "From submit to verdict.", took["count"], seconds)
        oldest = Verification.objects.filter(status=Status.QUEUED).aggregate(at=Min("created_at"))["at"]
        waited = (timezone.now() - oldest).total_seconds() if oldest else 0
        yield GaugeMetricFamily("patchdiff_queue_wait_seconds", "The age of the oldest queued verification.", waited)
        workers = Heartbeat.objects.filter(at__gt=Now() - SILENCE).count()
        yield GaugeMetricFamily("patchdiff_workers", "Workers that are connected to the queue.", workers)
        events = Chain.objects.aggregate(events=Sum("length"))["events"] or 0
        yield CounterMetricFamily("patchdiff_trail_events", "Events in the trail.", events)
        fetches = Remote.objects.values_list("repository__name", "fetched_at")
        ages = [(name, (timezone.now() - at).total_seconds()) for name, at in fetches]
        yield _gauge("remote_age_seconds", "Since a followed remote was last caught up with.", ["repository"], ages)
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_database_size(current_database())")
            yield GaugeMetricFamily("patchdiff_database_bytes", "The size of the database.", cursor.fetchone()[0])


@require_GET
def metrics(request: HttpRequest) -> HttpResponse:
    """They name every repository. A scraper has a secret of its own, which opens nothing else."""
    expected, given = settings.PATCHDIFF_METRICS_TOKEN, bearer_secret(request)
    if not expected or not secrets.compare_digest(expected.encode(errors="replace"), given.encode(errors="replace")):
        require(bearer_actor(request), Role.LEAD, None, "read the metrics, with a token for every repository")
    return HttpResponse(generate_latest(REGISTRY) + generate_latest(Installation()), content_type=TEXT_FORMAT)


urlpatterns = [path("metrics", metrics)]
