"""Repositories: the trial run of their tests, and their policy."""

from pathlib import Path

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from patchdiff.accounts.access import Actor, may
from patchdiff.accounts.authentication import signed_in
from patchdiff.accounts.models import Role
from patchdiff.git import current_branch
from patchdiff.ledger.repositories import repository_named, visible_repositories
from patchdiff.web.pages import go_to
from review.policy import SETTINGS, policy_json
from review.repositories import edit_policy, repeat_trial
from review.verify.queries import latest_trial


@signed_in
def repository_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows = [(repository, latest_trial(repository)) for repository in visible_repositories(actor)]
    return render(request, "review/repositories.html", {"rows": rows})


@signed_in
def repository_page(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    repository = repository_named(name, actor)
    policy = policy_json(repository.policy)
    context = {
        "repository": repository,
        "branch": current_branch(Path(repository.path)),
        "trial": latest_trial(repository),
        "policy": policy,
        "settings": [
            {"name": name, "value": value, "kind": type(value).__name__, **SETTINGS[name].metadata}
            for name, value in policy.items()
        ],
        "is_lead": may(actor, Role.LEAD, repository.pk),
    }
    return render(request, "review/repository.html", context)


@require_POST
@signed_in
def trial(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    repeat_trial(actor, repository_named(name, actor))
    return go_to(request, reverse("repository", args=[name]))


@require_POST
@signed_in
def save_policy(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    given = {setting: request.POST[setting] for setting in SETTINGS if setting in request.POST}
    edit_policy(actor, repository_named(name, actor), given)
    return go_to(request, reverse("repository", args=[name]))
