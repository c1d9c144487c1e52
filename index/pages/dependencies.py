"""Which packages import which: a picture of the layers, and a table with every count."""

import posixpath
from collections import Counter
from typing import Any

from django.http import HttpRequest, HttpResponse

from index.pages.files import known_path
from index.pages.scope import Scope, exploring
from index.pictures.graph import Edge, Node, lay_out
from index.pictures.layers import Pair, in_layers
from index.queries.symbols import paths_under
from index.store.view import Index, query
from patchdiff.wording import counted

MAX_PACKAGES = 24
MAX_IMPORTS_LISTED = 200
# Imports for types and inside functions are how code gets round a cycle, so they hardly count for the layers.
AT_LOAD = 20


@exploring
def dependencies_page(request: HttpRequest, scope: Scope) -> HttpResponse:
    folder = known_path(scope, request.GET.get("path", ""))
    if not request.headers.get("HX-Request"):
        crumbs = scope.crumbs(folder, "dependencies")
        return scope.render(request, "dependencies", tab="Dependencies", crumbs=crumbs, path=folder)
    index, with_tests = scope.index, "tests" in request.GET
    origins = ("hand-written", "generated", "test") if with_tests else ("hand-written", "generated")
    paths = [path for path in paths_under(index, folder) if path in index.catalogue.sources]
    package_of = packages_of([path for path in paths if index.provenance(path) in origins], folder)
    imports: dict[Pair, dict[str, int]] = {}
    index.read_ahead(package_of)
    for path, package in package_of.items():
        for imported, weight in _imports(index, path):
            if package_of.get(imported, package) != package:
                importers = imports.setdefault((package, package_of[imported]), {})
                importers[path] = max(importers.get(path, 0), weight)
    pair = (request.GET.get("from", ""), request.GET.get("to", ""))
    # One of the two may be the top folder, whose name is empty.
    if any(pair):
        found = sorted(imports.get(pair, ()))
        rows = [(path, scope.file_url(path)) for path in found[:MAX_IMPORTS_LISTED]]
        return scope.render(request, "importers", pair=pair, rows=rows, total=len(found))
    return scope.render(request, "dependency_picture", **_picture(scope, folder, package_of, imports, with_tests))


@query
def _imports(index: Index, path: str) -> list[tuple[str, int]]:
    facts = index.facts(path)
    return [
        (other, 1 if entry.type_only or entry.scope else AT_LOAD)
        for number, entry in enumerate(facts.imports if facts else ())
        for other in index.resolver.imported(path, number).paths
    ]


def packages_of(paths: list[str], folder: str) -> dict[str, str]:
    """Each file's package: what is directly in the folder, with any part that holds most of the files opened up."""

    def part(path: str, inside: str) -> str:
        end = path.find("/", len(inside) + 1)
        if end > 0:
            return path[:end]
        # Go imports folders, never files.
        return inside if path.endswith(".go") else path

    found = {path: part(path, folder) for path in paths}
    while found:
        [(largest, size)] = Counter(found.values()).most_common(1)
        opened = {path: part(path, largest) if package == largest else package for path, package in found.items()}
        if largest in found or size < 0.7 * len(found) or opened == found:
            break
        found = opened
    return found


def _picture(
    scope: Scope, folder: str, package_of: dict[str, str], imports: dict[Pair, dict[str, int]], with_tests: bool
) -> dict[str, Any]:
    weights = {pair: sum(importers.values()) for pair, importers in imports.items()}
    sizes, busy = Counter(package_of.values()), Counter[str]()
    for pair, weight in sorted(weights.items()):
        busy.update(dict.fromkeys(pair, weight))
    kept = dict(busy.most_common(MAX_PACKAGES))
    weights = {pair: weight for pair, weight in weights.items() if pair[0] in kept and pair[1] in kept}
    layers, direct, upward = in_layers(weights)
    order = [package for layer in layers for package in layer]
    common = posixpath.commonpath([posixpath.dirname(package) for package in order]) if order else ""

    def node(package: str) -> Node:
        name = package.removeprefix(f"{common}/")
        if package in package_of:
            definitions = scope.index.catalogue.sources[package].summary.definitions
            return Node(package, name, counted(definitions, "definition"), scope.file_url(package))
        note = counted(sizes[package], "file")
        inside = scope.url("dependencies", path=package, tests=with_tests)
        link = scope.file_url(package) if package == folder else inside
        return Node(package, f"{name or '.'}/", note, link, "folder")

    def cell(start: str, end: str) -> dict[str, Any]:
        link = scope.url("dependencies", path=folder, tests=with_tests, to=end, **{"from": start})
        return {
            "count": len(imports.get((start, end), ())),
            "link": link,
            "is_upward": (start, end) in upward,
            "end": end,
        }

    boxes = [[node(package) for package in layer] for layer in layers]
    return {
        "graph": lay_out(boxes, [Edge(*pair) for pair in direct], downward=True),
        "common": common,
        "matrix": [(node(start), [cell(start, end) for end in order]) for start in order],
        "upward": len(upward),
        "left_out": len(busy) - len(order),
        "unconnected": len(sizes) - len(busy),
    }
