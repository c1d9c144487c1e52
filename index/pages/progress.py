"""The way into the explorer, and how far each repository's index has come."""

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from index.actions import status, update
from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import signed_in
from patchdiff.ledger.repositories import repository_named, visible_repositories
from patchdiff.web.pages import nothing_new


@signed_in
def repositories(request: HttpRequest, actor: Actor) -> HttpResponse:
    found = list(visible_repositories(actor))
    if len(found) == 1:
        return HttpResponseRedirect(f"/explore/{found[0].name}")
    return render(request, "index/repositories.html", {"repositories": found})


@signed_in
def progress(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    """With `awaited`, the page that asks is loaded again once the index is ready."""
    repository = repository_named(name, actor)
    found, is_awaited = status(repository), "awaited" in request.GET
    if is_awaited and found["state"] == "ready":
        return HttpResponseClientRefresh()
    return render(request, "index/progress.html", {"repository": repository, "progress": found, "awaited": is_awaited})


@require_POST
@signed_in
def build(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    """For a repository whose first indexing never ended. Beside one that is running, it only waits."""
    update(repository_named(name, actor))
    return nothing_new()
