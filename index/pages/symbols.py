"""The symbol page. What may take a search of the repository comes after the page, in parts."""

from functools import cache, partial
from itertools import groupby
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse

from index.languages.facts import FUNCTION_KINDS
from index.pages.callers import call_graph, callee_link, callees_of, groups_of, sites_of
from index.pages.scope import Scope, exploring, number_in
from index.pages.search import MAX_QUERY, results
from index.pages.source import blocks_of
from index.queries.graph import impact, members
from index.queries.symbols import definition_of, definitions
from index.queries.tests import ReachingTest, Tests, tests_in, tests_of, with_coverage
from index.resolve.model import Symbol
from index.store.view import Index, query
from patchdiff.errors import NotFound

MAX_LINES = 120
LISTED_AT_FIRST = 15
MAX_LISTED = 2000
RELATIONS = {
    "base": "Extends",
    "overridden": "Overrides",
    "member": "Members",
    "unimplemented": "Abstract and not implemented",
    "implementation": "Extended or overridden by",
    "inherited": "Inherited",
}


def _matches(request: HttpRequest, scope: Scope) -> list[Symbol]:
    """Those of one file, the nearest to `line` first. None if the name means nothing, or things in several files."""
    found = definitions(scope.index, request.GET.get("name", ""))
    if len({symbol.path for symbol in found}) > 1:
        return []
    line = number_in(request, "line", 10**9)
    return sorted(found, key=lambda symbol: abs(definition_of(scope.index, symbol).line - line))


def _symbol(request: HttpRequest, scope: Scope) -> Symbol:
    if found := _matches(request, scope):
        return found[0]
    raise NotFound("symbol_not_found", "This snapshot has no such symbol.", "Reload the page.")


def _most(request: HttpRequest) -> int:
    return MAX_LISTED if "all" in request.GET else LISTED_AT_FIRST


def excerpt(scope: Scope, symbol: Symbol, most: int) -> dict[str, Any]:
    """A definition with the start of its source."""
    found = definition_of(scope.index, symbol)
    last = min(found.end_line, found.start_line + most - 1)
    text = scope.index.text(symbol.path) or ""
    return {
        "named": scope.named(symbol),
        "definition": found,
        "source": blocks_of(scope, symbol.path, text, found.start_line, last, is_excerpt=True),
        "lines_left_out": found.end_line - last,
        "in_file": scope.file_url(symbol.path, found.line),
        "rest": scope.file_url(symbol.path, last + 1),
    }


@exploring
def symbol_page(request: HttpRequest, scope: Scope) -> HttpResponse:
    found = _matches(request, scope)
    if not found:
        name = request.GET.get("name", "").rpartition(":")[2].replace("\0", "").strip()[:MAX_QUERY]
        return scope.render(request, "search", is_instead=True, **(results(scope, name) if name else {}))
    symbol, index = found[0], scope.index
    definition = definition_of(index, symbol)
    about = urlencode({"path": symbol.path, "qualified": definition.qualified}, errors="surrogatepass")
    # The parts must show the page's snapshot, even if the working tree moves before they load.
    parts = ("callers", "members", "tests")
    urls = {part: scope.url(part, name=request.GET["name"], line=definition.line, at=scope.pin) for part in parts}
    return scope.render(
        request,
        "symbol",
        **excerpt(scope, symbol, MAX_LINES),
        tab="Files",
        crumbs=scope.crumbs(symbol.path),
        summary=" ".join(definition.docstring.partition("\n\n")[0].split()),
        provenance=index.provenance(symbol.path),
        parent=scope.named(Symbol(symbol.path, definition.parent)) if definition.parent > 0 else None,
        namesakes=[scope.named(other) for other in sorted(found[1:LISTED_AT_FIRST])],
        parts=urls | {"changes": f"/repos/{scope.repository.name}/changes-touching?{about}"},
    )


@exploring
def callers(request: HttpRequest, scope: Scope) -> HttpResponse:
    symbol = _symbol(request, scope)
    sites, callees = sites_of(scope.index, symbol), callees_of(scope.index, symbol)
    rows = [
        (callee, callee_link(scope, symbol.path, callee), scope.named(callee.targets[0]) if callee.targets else None)
        for callee in callees[:MAX_LISTED]
        if callee.resolution != "external"
    ]
    return scope.render(
        request,
        "callers",
        graph=call_graph(scope, symbol, sites, callees),
        groups=groups_of(scope, sites, _most(request)),
        total=sum(map(len, sites.values())),
        is_cut=any(len(found) > _most(request) for found in sites.values()),
        callee_count=len(callees),
        callees=rows,
        callees_left_out=len(callees[MAX_LISTED:]),
        external=[callee.name for callee in callees[:MAX_LISTED] if callee.resolution == "external"],
        text_search=scope.url("search", q=definition_of(scope.index, symbol).name or symbol.path.rpartition("/")[2]),
    )


@query
def _family(index: Index, symbol: Symbol) -> list[tuple[str, Symbol]]:
    if definition_of(index, symbol).kind in FUNCTION_KINDS:
        above = [("overridden", other) for other in index.resolver.overridden(symbol)]
    else:
        above = [("base", other) for other in index.resolver.ancestors(symbol)] if symbol.number else []
    found = dict.fromkeys(above + [(member.relation, member.symbol) for member in members(index, symbol)])
    return sorted(found, key=lambda pair: list(RELATIONS).index(pair[0]))


@exploring
def family(request: HttpRequest, scope: Scope) -> HttpResponse:
    groups = []
    for relation, pairs in groupby(_family(scope.index, _symbol(request, scope)), lambda pair: pair[0]):
        found = [symbol for _, symbol in pairs]
        rows = [scope.named(symbol) for symbol in found[: _most(request)]]
        groups.append({"title": RELATIONS[relation], "is_own": relation == "member", "total": len(found), "rows": rows})
    return scope.render(request, "members", groups=groups)


def _enough_tests_nearby(index: Index, symbol: Symbol) -> tuple[list[ReachingTest], int]:
    """With their greatest distance, if they fill the list. The full search from a central symbol covers everything."""
    in_file = cache(partial(tests_in, index))
    for hops in (1, 2, 3):
        sure = [one for one in impact(index, [symbol], hops).affected if one.resolution == "static"]
        found = [
            ReachingTest(name, one.symbol, "calls", one.hops)
            for one in sure
            for name in in_file(one.symbol.path).get(one.symbol, ())
        ]
        if len(found) > LISTED_AT_FIRST:
            return found, hops
    return [], 0


@exploring
def reaching_tests(request: HttpRequest, scope: Scope) -> HttpResponse:
    symbol = _symbol(request, scope)
    near, hops = ([], 0) if "all" in request.GET else _enough_tests_nearby(scope.index, symbol)
    tests = Tests(near, truncated=False) if near else tests_of(scope.index, [symbol])
    tests = with_coverage(tests, scope.repository, scope.index, [symbol])
    calling = [test for test in tests.found if test.source != "imports"]
    return scope.render(
        request,
        "tests",
        rows=[(test, scope.named(test.symbol)) for test in calling[: _most(request)]],
        total=len(calling),
        within=hops,
        importing=len(tests.found) - len(calling),
        truncated=tests.truncated,
    )
