"""Search as you type: definitions and paths at once, and lines of text a moment later."""

from itertools import groupby, islice
from typing import Any

from django.http import HttpRequest, HttpResponse

from index.pages.scope import Scope, exploring
from index.pages.source import quoted_lines
from index.queries.search import search
from index.queries.symbols import PROVENANCE_ORDER, definitions, last_name, names_matching, near_names
from index.resolve.model import Symbol
from index.store.view import Index

MAX_QUERY = 200
MAX_SYMBOLS = 20
MAX_PATHS = 10
MAX_LINES = 100
# Of a name that very many files define, only these are read.
MAX_FILES_READ = 40


def _asked(request: HttpRequest) -> str:
    return request.GET.get("q", "").replace("\0", "").strip()[:MAX_QUERY]


@exploring
def search_page(request: HttpRequest, scope: Scope) -> HttpResponse:
    text = _asked(request)
    found = results(scope, text) if text else {}
    return scope.render(request, "results" if request.headers.get("HX-Request") else "search", **found)


def results(scope: Scope, text: str) -> dict[str, Any]:
    index = scope.index
    symbols = _symbols(index, text)
    words = text.lower().split()
    candidates = index.catalogue.searchable_paths.holding(max(words, key=len, default=""))
    paths = [path for path in candidates if all(word in path.lower() for word in words)]
    paths.sort(key=lambda path: (words[-1] not in path.rpartition("/")[2].lower(), len(path), path))
    return {
        "q": text,
        "symbols": [scope.named(symbol) for symbol in symbols[:MAX_SYMBOLS]],
        "has_more_symbols": len(symbols) > MAX_SYMBOLS,
        "near": [] if symbols else [(name, scope.url("search", q=name)) for name in near_names(index, text)],
        "paths": [(path, scope.file_url(path)) for path in paths[:MAX_PATHS]],
        "path_count": len(paths),
        "lines": scope.url("lines", q=text),
    }


def _symbols(index: Index, text: str) -> list[Symbol]:
    """One more than is shown, if there are that many. What stands before a dot must be in the scope or the path."""
    if "/" in text and (exact := definitions(index, text)):
        return exact
    name = last_name(text)
    outer = text.removesuffix(name).lower().replace(":", ".").replace("/", ".").strip(".")
    defining = index.catalogue.defining
    names = names_matching(index, name, 2000 if outer else 60)
    holders = [(found, path) for found in names for path in defining[found]]
    if outer:
        around = {path for other in names_matching(index, last_name(outer), 50) for path in defining[other]}
        holders = [pair for pair in holders if pair[1] in around or outer in _dotted(pair[1])]
    rank = {found: (found.lower() != name.lower(), place) for place, found in enumerate(names)}
    holders.sort(key=lambda pair: (rank[pair[0]][0], PROVENANCE_ORDER[index.provenance(pair[1])], rank[pair[0]], pair))
    index.read_ahead(path for _, path in holders[:MAX_FILES_READ])
    found = (
        Symbol(path, number)
        for wanted, path in holders
        if (facts := index.facts(path))
        for number, definition in enumerate(facts.definitions)
        if definition.name == wanted and outer in f"{_dotted(path)}.{definition.qualified.removesuffix(wanted).lower()}"
    )
    return list(islice(found, MAX_SYMBOLS + 1)) or (definitions(index, text) if outer else [])


def _dotted(path: str) -> str:
    return path.rpartition(".")[0].replace("/", ".").lower()


@exploring
def lines(request: HttpRequest, scope: Scope) -> HttpResponse:
    text = _asked(request)
    options = {option: option in request.GET for option in ("regex", "ignore_case")}
    hits = search(scope.index, text, regex=options["regex"], ignore_case=options["ignore_case"], limit=MAX_LINES)
    quotes = quoted_lines(scope.index, ((hit.path, hit.line, hit.column) for hit in hits.found))
    rows = [(hit, quote, scope.file_url(hit.path, hit.line)) for hit, quote in zip(hits.found, quotes, strict=True)]
    files = [(path, list(found)) for path, found in groupby(rows, lambda row: row[0].path)]
    return scope.render(request, "lines", files=files, cut=hits.cut)
