"""Counting, timing and logging requests. Each is named by its route, since a path can hold a sign-in secret."""

import logging
import time
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from prometheus_client import Counter, Histogram

from patchdiff.accounts.authentication import ACTOR_NAME

logger = logging.getLogger(__name__)
METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
POLLED = ("/healthz", "/metrics")
REQUESTS = Counter("patchdiff_requests", "Requests answered.", ["method", "route", "status"])
SECONDS = Histogram(
    "patchdiff_request_seconds",
    "Time to answer, with any wait that was asked for.",
    ["route"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
)


class Measured:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        response = self.get_response(request)
        seconds, match, status = time.perf_counter() - started, request.resolver_match, response.status_code
        # Both come from a closed list, so that no caller can make up new series.
        route = f"/{match.route}" if match else "other"
        method = request.method if request.method in METHODS else "other"
        REQUESTS.labels(method, route, status).inc()
        SECONDS.labels(route).observe(seconds)
        if logger.isEnabledFor(logging.INFO) and route not in POLLED:
            fields = {
                "method": method,
                "route": route,
                "parameters": {name: value for name, value in match.kwargs.items() if name != "secret"}
                if match
                else {},
                "status": status,
                "seconds": round(seconds, 4),
                "actor": request.META.get(ACTOR_NAME),
                "address": request.META.get("REMOTE_ADDR"),
            }
            logger.info("%s %s %s in %.0f ms", method, route, status, seconds * 1000, extra={"fields": fields})
        return response
