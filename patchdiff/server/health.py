"""Whether the web server, the database and the worker beside the checkouts all work."""

import socket
from datetime import timedelta

from django.db import DatabaseError
from django.db.models.functions import Now
from django.http import HttpRequest, JsonResponse

from patchdiff import home
from patchdiff.canonical import digest_of
from patchdiff.server.models import Heartbeat

SILENCE = timedelta(seconds=10)


def local_worker() -> str:
    return f"{digest_of(str(home.home()))[:8]}@{socket.gethostname()}"


def beat() -> None:
    fresh = Heartbeat(worker=local_worker(), at=Now(), has_checkouts=home.has_checkouts())
    Heartbeat.objects.bulk_create(
        [fresh], update_conflicts=True, update_fields=["at", "has_checkouts"], unique_fields=["worker"]
    )


def forget_local_worker() -> None:
    Heartbeat.objects.filter(worker=local_worker()).delete()


def healthz(request: HttpRequest) -> JsonResponse:
    try:
        publishers = Heartbeat.objects.filter(has_checkouts=True, at__gt=Now() - SILENCE)
        parts = {"database": True, "worker": publishers.exists()}
    except DatabaseError:
        parts = {"database": False, "worker": False}
    return JsonResponse({"web": True, **parts}, status=200 if all(parts.values()) else 503)
