"""The change page's forms."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import signed_in
from patchdiff.web.pages import go_to
from patchdiff.web.rest import read
from review.api.decisions import NewReview, Publish
from review.changes.queries import change_numbered
from review.decisions.actions import review_change
from review.publish.actions import publish


@require_POST
@signed_in
def review(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    change = change_numbered(actor, number)
    review_change(actor, change, **read(NewReview, request.POST))
    return go_to(request, change.get_absolute_url())


@require_POST
@signed_in
def publish_change(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    change = change_numbered(actor, number)
    publish(actor, change, **read(Publish, request.POST))
    return go_to(request, change.get_absolute_url())
