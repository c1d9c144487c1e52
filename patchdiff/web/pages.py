"""What page views share."""

from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django_htmx.http import HttpResponseClientRedirect

from patchdiff.web.rest import Shape, read


def read_form(shape: type[Shape], request: HttpRequest) -> dict[str, Any]:
    """A form as one of REST's strict bodies: only the shape's own fields count, and an empty one is left out."""
    return read(shape, {name: request.POST.get(name) or None for name in shape().get_fields()})


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    """After a form has done its work, whether htmx or the browser sent it."""
    return HttpResponseClientRedirect(url) if request.headers.get("HX-Request") else HttpResponseRedirect(url)


def nothing_new() -> HttpResponse:
    """The answer to a poll that leaves the page, its focus and its half-written text alone."""
    return HttpResponse(status=204)
