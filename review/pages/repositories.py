"""Repositories: the trial run of their tests, and their policy."""

from dataclasses import Field
from pathlib import Path
from typing import Any, get_args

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
from review.memory.lessons import lessons_of, offers_for
from review.policy import SECTIONS, SETTINGS, policy_json
from review.policy.setting import as_text, kind_of
from review.remotes.following import remote_of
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
        "remote": remote_of(repository),
        "branch": current_branch(Path(repository.path)),
        "trial": latest_trial(repository),
        "lessons": len(lessons_of(repository)),
        "offers": len(offers_for(repository)),
        "policy": policy,
        "sections": [
            (title, [_control(setting, policy[setting.name]) for setting in section])
            for title, section in SECTIONS.items()
        ],
        "is_lead": may(actor, Role.LEAD, repository.pk),
    }
    return render(request, "review/repository.html", context)


def _control(setting: Field[Any], stored: Any) -> dict[str, Any]:
    kind, value = kind_of(setting), as_text(setting, stored)
    choices = {"switch": ("on", "off"), "choice": get_args(setting.type)}.get(kind)
    # A browser drops the line breaks of a one-line input.
    rows = min(value.count("\n") + 2, 10) if kind in ("lines", "document") or "\n" in value else 0
    return {"name": setting.name, "value": value, "kind": kind, "choices": choices, "rows": rows, **setting.metadata}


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
