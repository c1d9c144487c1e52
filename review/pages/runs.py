"""The page of one run of the tests."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import signed_in
from review.verify.queries import run_numbered


@signed_in
def run_page(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    return render(request, "review/run.html", {"run": run_numbered(actor, number)})
