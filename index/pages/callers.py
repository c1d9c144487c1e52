"""Who refers to a symbol and what it refers to, as lists and as a picture."""

from collections import Counter
from itertools import groupby
from typing import NamedTuple

from index.languages.facts import CLASS_KINDS, FUNCTION_KINDS
from index.pages.scope import Named, Scope
from index.pages.source import quoted_lines
from index.pictures.graph import Edge, Graph, Node, lay_out
from index.queries.graph import CERTAINTY, impact, namesakes_adrift, outgoing, references
from index.queries.symbols import PROVENANCE_ORDER, definition_of
from index.resolve.model import Reason, Symbol
from index.store.view import Index
from patchdiff.wording import counted

MAX_IN_A_COLUMN = 9
CALLS = ("call", "decorator")
MEANINGS = {
    "static": "These can mean nothing else.",
    "indirect": "These call its class, or a method that it overrides.",
    "dynamic": "These name it in a string.",
    "ambiguous": "These may mean it, or another definition of the same name.",
    "unresolved": "These have its name, on a receiver that is unknown.",
}


class Site(NamedTuple):
    within: Symbol
    kind: str
    line: int
    column: int


class Row(NamedTuple):
    caller: Named
    kind: str
    line: int
    link: str
    quote: str


class Group(NamedTuple):
    resolution: str
    meaning: str
    total: int
    rows: list[Row]


class Callee(NamedTuple):
    name: str
    resolution: str
    targets: tuple[Symbol, ...]
    # Of the first call.
    line: int
    column: int
    times: int


def sites_of(index: Index, symbol: Symbol) -> dict[str, list[Site]]:
    """By resolution, the surest first; within each, hand-written code before tests, and calls before imports."""
    sites: dict[str, list[Site]] = {resolution: [] for resolution in MEANINGS}
    direct = set()
    for path, _, reference, resolution in references(index, [symbol]):
        direct.add(within := Symbol(path, reference.within))
        sites.setdefault(resolution.kind, []).append(Site(within, reference.kind, reference.line, reference.column))
    if definition_of(index, symbol).kind in FUNCTION_KINDS:
        reached = [one for one in impact(index, [symbol], 1).affected if one.relation != "override"]
        sites["indirect"] = [Site(one.symbol, one.relation, one.line, 0) for one in reached if one.symbol not in direct]
    for path, _, reference, _ in namesakes_adrift(index, [symbol]):
        sites["unresolved"].append(
            Site(Symbol(path, reference.within), reference.kind, reference.line, reference.column)
        )
    paths = {site.within.path for found in sites.values() for site in found}
    origins = {path: PROVENANCE_ORDER[index.provenance(path)] for path in paths}
    return {
        resolution: sorted(
            found, key=lambda site: (site.kind == "import", origins[site.within.path], site.kind not in CALLS)
        )
        for resolution, found in sites.items()
        if found
    }


def groups_of(scope: Scope, sites: dict[str, list[Site]], most: int) -> list[Group]:
    shown = [(resolution, site) for resolution, found in sites.items() for site in found[:most]]
    quotes = iter(quoted_lines(scope.index, ((site.within.path, site.line, site.column) for _, site in shown)))

    def row(site: Site) -> Row:
        link = scope.file_url(site.within.path, site.line)
        return Row(scope.named(site.within), site.kind, site.line, link, next(quotes))

    return [
        Group(resolution, MEANINGS.get(resolution, ""), len(sites[resolution]), [row(site) for _, site in pairs])
        for resolution, pairs in groupby(shown, lambda pair: pair[0])
    ]


def callees_of(index: Index, symbol: Symbol) -> list[Callee]:
    """What its own lines call, the surest first. A class's methods have their own."""
    own = definition_of(index, symbol)
    holds_others = not symbol.number or own.kind in CLASS_KINDS
    first: dict[object, Callee] = {}
    times = Counter[object]()
    for _, _, reference, resolution in outgoing(index, symbol.path):
        is_inside = not holds_others and own.start_line <= reference.line <= own.end_line
        if reference.kind in CALLS and (is_inside or reference.within == symbol.number):
            name = resolution.external or reference.name
            kind = "unresolved" if resolution.reason == Reason.LOCAL and not resolution.targets else resolution.kind
            times[key := (name, kind, resolution.targets)] += 1
            first.setdefault(key, Callee(name, kind, resolution.targets, reference.line, reference.column, 0))
    found = [callee._replace(times=times[key]) for key, callee in first.items()]
    return sorted(found, key=lambda callee: CERTAINTY[callee.resolution])


def callee_link(scope: Scope, path: str, callee: Callee) -> str:
    if callee.resolution == "static" and callee.targets:
        return scope.symbol_url(callee.targets[0])
    return scope.url("name", path=path, line=callee.line, column=callee.column)


def call_graph(scope: Scope, symbol: Symbol, sites: dict[str, list[Site]], callees: list[Callee]) -> Graph | None:
    callers: dict[Symbol, str] = {}
    for resolution, found in sites.items():
        for site in found:
            if site.kind != "import" and site.within != symbol and resolution != "unresolved":
                callers.setdefault(site.within, resolution)
    callees = [callee for callee in callees if callee.targets and callee.targets != (symbol,)]
    if not callers and not callees:
        return None
    left = [_node(scope, caller, "caller", resolution) for caller, resolution in [*callers.items()][:MAX_IN_A_COLUMN]]
    right = [
        _node(scope, callee.targets[0], f"callee {callee.name}", "static")
        if callee.resolution == "static"
        else Node(callee, callee.name, _candidates(callee), callee_link(scope, symbol.path, callee), callee.resolution)
        for callee in callees[:MAX_IN_A_COLUMN]
    ]
    for column, total, name in ((left, len(callers), "callers"), (right, len(callees), "callees")):
        if total > len(column):
            column.append(Node(name, f"{total - len(column):,} more", f"see the list of {name}", f"#{name}", "more"))
    centre = _node(scope, symbol, "centre", "centre")
    edges = [Edge(node.key, centre.key, node.tone) for node in left]
    return lay_out([left, [centre], right], edges + [Edge(centre.key, node.key, node.tone) for node in right])


def _candidates(callee: Callee) -> str:
    return f"{callee.resolution}, {counted(len(callee.targets), 'candidate')}"


def _node(scope: Scope, symbol: Symbol, role: str, tone: str) -> Node:
    """`role` lets one symbol stand in a picture twice."""
    named = scope.named(symbol)
    return Node((role, symbol), named.title, named.path, named.link, tone)
