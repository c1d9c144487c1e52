"""What a name at one place means: its definition and callers, or its candidates, or why it has none."""

from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse

from index.pages.callers import groups_of, sites_of
from index.pages.files import known_path
from index.pages.scope import Scope, exploring, number_in
from index.pages.source import quoted_lines
from index.pages.symbols import excerpt
from index.resolve.model import Reason, Resolution, Symbol
from index.store.view import Index, query

MAX_CANDIDATES = 100
MAX_NAMES_OF_A_LINE = 40
MAX_LINES = 16
MAX_CALLERS = 8
REASONS = {
    Reason.MISSING_MEMBER: "What stands before the dot has no such member.",
    Reason.MISSING_MODULE: "The module that it comes from is not in the repository.",
    Reason.UNDEFINED_NAME: "Nothing defines or imports this name.",
    Reason.UNKNOWN_RECEIVER: "The type of what stands before the dot is not known.",
    Reason.BY_NAME: "In this language, references are matched by name alone.",
    Reason.OVERRIDDEN: "The first is the declared member, and the others override it.",
    Reason.LOCAL: "It is a parameter or a local variable.",
    Reason.TOO_DEEP: "Its value is made in too many steps to follow.",
}


class Name(NamedTuple):
    column: int
    text: str
    resolution: Resolution


@query
def names_on(index: Index, path: str, line: int, column: int) -> list[Name]:
    """The definitions and references of a line that are nearest to a column, nearest first."""
    facts = index.facts(path)
    if facts is None:
        return []
    names = {
        found.column: Name(found.column, found.name, Resolution("static", (Symbol(path, number),)))
        for number, found in enumerate(facts.definitions)
        if number and found.line == line
    }
    near = sorted((abs(use.column - column), number) for number, use in enumerate(facts.references) if use.line == line)
    for _, number in near[:MAX_NAMES_OF_A_LINE]:
        reference, resolution = facts.references[number], index.resolver.resolve(path, number)
        if resolution.reason != Reason.NOT_A_NAME:
            names.setdefault(reference.column, Name(reference.column, reference.name, resolution))
    return sorted(names.values(), key=lambda name: abs(name.column - column))[:MAX_NAMES_OF_A_LINE]


def meaning(request: HttpRequest, scope: Scope, path: str) -> dict[str, Any]:
    """For index/meaning.html. The query has `line`, and may have `column` and `name`."""
    line, wanted = number_in(request, "line", 1), request.GET.get("name", "")[:200]
    names = names_on(scope.index, path, line, number_in(request, "column"))
    name = next((name for name in names if wanted in ("", name.text)), None)
    context = {"scope": scope, "path": path, "line": line, "names": sorted(names), "name": name}
    context |= {"text": name.text if name else wanted, "place": scope.file_url(path, line)}
    context["text_search"] = scope.url("search", q=context["text"])
    if name is None:
        return context | {
            "is_indexed": bool(scope.index.facts(path)),
            "skipped": scope.index.catalogue.skipped.get(path),
        }
    targets = name.resolution.targets
    context["reason"] = REASONS.get(name.resolution.reason, "")
    if name.resolution.kind == "static" and targets:
        groups = groups_of(scope, sites_of(scope.index, targets[0]), MAX_CALLERS)
        return context | excerpt(scope, targets[0], MAX_LINES) | {"groups": groups}
    scope.index.read_ahead(target.path for target in targets[:MAX_CANDIDATES])
    return context | {"candidates": [scope.named(target) for target in targets[:MAX_CANDIDATES]]}


@exploring
def name_page(request: HttpRequest, scope: Scope) -> HttpResponse:
    path = known_path(scope, request.GET.get("path", ""))
    context = meaning(request, scope, path)
    quotes = quoted_lines(scope.index, [(path, context["line"], context["name"].column)] if context["name"] else [])
    return scope.render(request, "name", **context, quotes=quotes, crumbs=scope.crumbs(path), tab="Files")
