"""Every failure leaves as a refusal: JSON for programs, a page or a fragment for people."""

import logging
from typing import Any

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from rest_framework.exceptions import APIException, ValidationError

from patchdiff.errors import Forbidden, Malformed, NotFound, Refusal, TooFrequent, Unavailable

logger = logging.getLogger(__name__)


def respond(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    headers = {"Retry-After": str(refusal.details["retry_after"])} if isinstance(refusal, TooFrequent) else {}
    if request.path.startswith("/api/"):
        headers |= {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else {}
        return JsonResponse({"error": refusal.as_json()}, status=refusal.status, headers=headers)
    # Rendered without the request, whose session may be out of reach with the database.
    template = "refusal_notice.html" if request.headers.get("HX-Request") else "refusal.html"
    return HttpResponse(
        render_to_string(template, {"refusal": refusal}).encode(errors="replace"),
        status=refusal.status,
        headers=headers,
    )


def as_refusal(error: Exception) -> Refusal | None:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, OperationalError | InterfaceError):
        logger.warning("The database did not answer: %s", error)
        return Unavailable("database_unavailable", "The database is not answering.", "Try again in a few seconds.")
    if isinstance(error, ValidationError):
        problems = "; ".join(_problems(error.detail, ""))
        advice = "Correct the request; /api/v1/schema describes every field."
        return Malformed("request_malformed", f"The request is not valid. {problems}", advice, fields=error.detail)
    if isinstance(error, APIException):
        refusal = Refusal(error.default_code, str(error.detail), "See /api/v1/schema for the calls and their methods.")
        refusal.status = error.status_code
        return refusal
    return None


def _problems(detail: Any, place: str) -> list[str]:
    if isinstance(detail, dict):
        return [line for key, inner in detail.items() for line in _problems(inner, f"{place}.{key}".lstrip("."))]
    if isinstance(detail, list):
        return [line for inner in detail for line in _problems(inner, place)]
    return [f"{place.replace('non_field_errors', 'body')}: {detail}"]


def rest_failure(error: Exception, context: dict[str, Any]) -> HttpResponse | None:
    refusal = as_refusal(error)
    return respond(context["request"], refusal) if refusal else None


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    advice = "Check the address. To serve under another host name, add it to PATCHDIFF_ALLOWED_HOSTS."
    return respond(request, Malformed("request_malformed", "The request or its host name is not accepted.", advice))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    advice = "Check the address. Addresses have no trailing slash; /api/v1/schema lists the REST calls."
    return respond(request, NotFound("not_found", "There is nothing at this address.", advice))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return respond(request, Forbidden("form_expired", "This form has expired.", "Reload the page and try again."))


def server_error(request: HttpRequest) -> HttpResponse:
    refusal = Refusal("server_error", "The server failed on this request.", "Its log has the cause; try again later.")
    refusal.status = 500
    return respond(request, refusal)
