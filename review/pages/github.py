"""A pull request on the change page, and a repository's list of them."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from patchdiff.accounts.access import Actor, may
from patchdiff.accounts.authentication import signed_in
from patchdiff.accounts.models import Role
from patchdiff.ledger.repositories import repository_named
from patchdiff.web.pages import go_to, read_form
from review.api.github import FollowPullRequest, pull_request_json
from review.changes.queries import change_numbered
from review.github import actions
from review.github.api import is_configured
from review.github.models import Poll, PullRequest
from review.github.queries import pull_request_of
from review.pages.shown import Shown
from review.policy import policy_from

MAX_LISTED = 100


def standing(shown: Shown) -> dict[str, Any]:
    """For the header."""
    repository = shown.change.repository
    if "github_repository" not in repository.policy:
        return {}
    row, is_on = pull_request_of(shown.change), is_configured() and repository.policy["github_repository"]
    return {
        "pull": row and pull_request_json(row),
        "may_use_github": is_on and may(shown.actor, Role.REVIEWER, repository.pk),
    }


@require_POST
@signed_in
def open_pull_request(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    return go_to(request, actions.open_pull_request(actor, change_numbered(actor, number)).change.get_absolute_url())


@require_POST
@signed_in
def refresh(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    return go_to(request, actions.refresh(actor, change_numbered(actor, number)).change.get_absolute_url())


@signed_in
def pull_requests_page(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    repository = repository_named(name, actor)
    rows = PullRequest.objects.filter(repository=repository).select_related("change").order_by("-is_watched", "-pk")
    context = {
        "repository": repository,
        "place": policy_from(repository.policy).github_repository,
        "is_configured": is_configured(),
        "may_follow": may(actor, Role.REVIEWER, repository.pk),
        "poll": Poll.objects.filter(repository=repository).first(),
        "pulls": [(row.change, pull_request_json(row)) for row in rows[:MAX_LISTED]],
        "most": MAX_LISTED,
    }
    return render(request, "review/pull_requests.html", context)


@require_POST
@signed_in
def follow(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    repository, asked = repository_named(name, actor), read_form(FollowPullRequest, request)
    return go_to(request, actions.follow_pull_request(actor, repository, **asked).change.get_absolute_url())
