"""The health page. A large repository is measured a little with each request, and the page fills as that goes."""

from collections import Counter
from typing import Any

from django.http import HttpRequest, HttpResponse

from index.actions import freshness
from index.pages.files import known_path
from index.pages.names import REASONS
from index.pages.scope import Scope, exploring
from index.pages.source import quoted_lines
from index.pictures.treemap import tiles
from index.queries.graph import outgoing
from index.queries.health import MAX_NAMED_FILES, health

SECONDS_WITH_PAGE = 0.3
SECONDS_OF_A_STEP = 2
CHARTED = ("unresolved", "ambiguous", "dynamic")
# The shares of a tile's references from which it takes a deeper shade.
SHADES = (0.02, 0.05, 0.1, 0.2)
MAX_TILES = 30
# Of the chart, on a wide screen.
CHARACTERS_ACROSS = 180
MAX_ROWS = 200


@exploring
def health_page(request: HttpRequest, scope: Scope) -> HttpResponse:
    path = known_path(scope, request.GET.get("path", ""))
    shown = request.GET["show"] if request.GET.get("show") in CHARTED else CHARTED[0]
    is_step = bool(request.headers.get("HX-Request"))
    figures = health(scope.index, path, SECONDS_OF_A_STEP if is_step else SECONDS_WITH_PAGE)
    children = [
        child
        | {
            "name": child["path"].rpartition("/")[2] + ("/" if child["is_folder"] else ""),
            "count": child["resolutions"][shown],
            "link": scope.url("health", path=child["path"], show=shown),
        }
        for child in figures["children"]
        if child["source_files"]
    ]
    children.sort(key=lambda child: (-child["count"], -child["references"]))
    context = {
        "tab": "Health",
        "figures": figures,
        "shown": shown,
        "count": figures["resolutions"][shown],
        "crumbs": scope.crumbs(path, "health"),
        "source": scope.file_url(path),
        "choices": [
            (kind, figures["resolutions"][kind], scope.url("health", path=path, show=kind)) for kind in CHARTED
        ],
        "tiles": _tiles([child for child in children if child["count"]]),
        "rows": children[:MAX_ROWS],
        "rows_left_out": len(children[MAX_ROWS:]),
        "places": _places(scope, path, shown) if path in scope.index.catalogue.sources else [],
        "most_referenced": [
            (found, scope.url("symbol", name=found["symbol"], line=found["line"]))
            for found in figures["most_referenced"]
        ],
        "has_more_errors": len(figures["syntax_errors"]) == MAX_NAMED_FILES,
        "syntax_errors": [(found, scope.file_url(found)) for found in figures["syntax_errors"]],
    }
    if not figures["truncated"]:
        follows_tree = not (scope.overlay or scope.is_pinned)
        context |= freshness(scope.repository, scope.index.snapshot if follows_tree else None, path)
    return scope.render(request, "health_figures" if is_step else "health", **context)


def _tiles(children: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if rest := children[MAX_TILES:]:
        sums = {key: sum(child[key] for child in rest) for key in ("count", "references")}
        children = [*children[:MAX_TILES], {"name": f"{len(rest):,} others", "link": "#parts", **sums}]
        children.sort(key=lambda child: -child["count"])
    return [
        child
        | {
            "tile": tile,
            "room": max(int(tile.width * CHARACTERS_ACROSS / 100) - 2, 1),
            "share": share,
            "shade": sum(share >= step for step in SHADES),
        }
        for child, tile in zip(children, tiles([child["count"] for child in children]), strict=True)
        for share in [child["count"] / child["references"]]
    ]


def _places(scope: Scope, path: str, shown: str) -> list[dict[str, Any]]:
    """One file's references of a resolution, those of the most frequent name first."""
    uses = [use for use in outgoing(scope.index, path) if use.resolution.kind == shown]
    times = Counter(use.reference.name for use in uses)
    uses = sorted(uses, key=lambda use: (-times[use.reference.name], use.reference.name))[:MAX_ROWS]
    quotes = quoted_lines(scope.index, ((path, use.reference.line, use.reference.column) for use in uses))
    return [
        {
            "reference": use.reference,
            "why": REASONS.get(use.resolution.reason, ""),
            "quote": quote,
            "link": scope.file_url(path, use.reference.line),
        }
        for use, quote in zip(uses, quotes, strict=True)
    ]
