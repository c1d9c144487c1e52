"""The button on a finding that the server can mend."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import signed_in
from patchdiff.web.pages import go_to
from review.changes.queries import change_numbered
from review.fixes.actions import apply_fix


@require_POST
@signed_in
def fix(request: HttpRequest, actor: Actor, number: int, finding: int) -> HttpResponse:
    change = change_numbered(actor, number)
    apply_fix(actor, change, finding=finding)
    return go_to(request, change.get_absolute_url())
