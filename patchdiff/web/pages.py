"""What page views share."""

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django_htmx.http import HttpResponseClientRedirect


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    """After a form has done its work, whether htmx or the browser sent it."""
    return HttpResponseClientRedirect(url) if request.headers.get("HX-Request") else HttpResponseRedirect(url)


def nothing_new() -> HttpResponse:
    """The answer to a poll that leaves the page, its focus and its half-written text alone."""
    return HttpResponse(status=204)
