"""Blame, for the explorer."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from index.pages.scope import LINES_ON_A_PAGE, Scope, exploring
from index.pages.source import rows_of
from review.audit.blame import blame


@exploring
def blame_fragment(request: HttpRequest, scope: Scope) -> HttpResponse:
    path = request.GET.get("path", "")
    found = blame(scope.repository, scope.index.snapshot, path)
    page = Paginator(range(found.stretches[-1].end if found.stretches else 0), LINES_ON_A_PAGE)
    shown = page.get_page(request.GET.get("page"))
    first, last = shown.start_index(), shown.end_index()
    rows = rows_of(scope, path, found.text, range(first, last + 1))[0] if last else []
    stretches = [
        (origin, "".join(rows[max(start - first, 0) : end - first + 1]))
        for start, end, origin in found.stretches
        if start <= last and first <= end
    ]
    return render(request, "review/audit/blame.html", {"stretches": stretches, "gaps": found.gaps, "path": path})
