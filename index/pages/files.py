"""Folders, the file tree and the source view."""

import time
from collections import Counter
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from index.languages.facts import FUNCTION_KINDS
from index.pages.scope import LINES_ON_A_PAGE, Scope, exploring, number_in
from index.pages.source import LINES_IN_A_BLOCK, SECONDS_TO_RESOLVE, block_of, blocks_of
from index.queries.symbols import paths_under
from index.resolve.model import Symbol
from index.store.parse import MAX_SOURCE_BYTES
from patchdiff.credentials import redacted
from patchdiff.edits.files import FOLDER
from patchdiff.edits.text import text_view
from patchdiff.errors import NotFound
from patchdiff.ledger.snapshots import difference, folder_listing
from patchdiff.web.pages import nothing_new

MAX_IN_TREE = 300
ENTRIES_ON_A_PAGE = 500
MAX_IN_OUTLINE = 600


class Branch(NamedTuple):
    name: str
    link: str
    # Where a folder's own branches come from; "" for a file.
    source: str
    is_current: bool
    # Set for the folders on the way to the current path.
    inside: "Tree | None"


class Tree(NamedTuple):
    branches: list[Branch]
    left_out: int
    link: str


def _entries(scope: Scope, folder: str) -> list[tuple[str, str, bool]]:
    """Each with its name, its path and whether it is a folder. Folders come first."""
    listing = folder_listing(scope.index.snapshot, folder)
    found = [(name, f"{folder}/{name}" if folder else name, entry.mode == FOLDER) for name, entry in listing.items()]
    return sorted(found, key=lambda entry: (not entry[2], entry[0].lower()))


def _tree(scope: Scope, folder: str, current: str) -> Tree:
    entries, branches = _entries(scope, folder), []
    for position, (name, path, is_folder) in enumerate(entries):
        is_on_the_way = f"{current}/".startswith(f"{path}/")
        if position < MAX_IN_TREE or is_on_the_way:
            inside = _tree(scope, path, current) if is_folder and is_on_the_way else None
            source = scope.url("tree", path=path) if is_folder else ""
            branches.append(Branch(name, scope.file_url(path), source, path == current, inside))
    return Tree(branches, len(entries) - len(branches), scope.file_url(folder))


@exploring
def tree(request: HttpRequest, scope: Scope) -> HttpResponse:
    return scope.render(request, "tree", tree=_tree(scope, request.GET.get("path", ""), ""))


def known_path(scope: Scope, path: str) -> str:
    path = path.strip("/")
    if path and path not in scope.index.paths() and not folder_listing(scope.index.snapshot, path):
        advice = "It may have been moved or deleted. Search for its name in the explorer."
        raise NotFound("path_absent", f"This snapshot has no file or folder {path[:200]}.", advice)
    return path


@exploring
def browse(request: HttpRequest, scope: Scope, path: str = "") -> HttpResponse:
    if "blob" in request.GET:
        return _linked_block(request, scope, path)
    path = known_path(scope, path)
    template, context = ("file", _file) if path in scope.index.paths() else ("folder", _folder)
    frame = {"path": path, "crumbs": scope.crumbs(path), "tree": _tree(scope, "", path), "tab": "Files"}
    health = scope.url("health", path=path)
    return scope.render(request, template, **frame, health=health, **context(scope, path, request.GET.get("page")))


def _linked_block(request: HttpRequest, scope: Scope, path: str) -> HttpResponse:
    """Some lines of a page, again with their links. If the file has changed since, the page keeps what it has."""
    entry, first = scope.index.catalogue.entries.get(path), number_in(request, "first")
    shown = range(first, number_in(request, "last") + 1)[:LINES_IN_A_BLOCK]
    if not (first and shown and entry and entry.blob == request.GET["blob"] and (text := scope.index.text(path))):
        return nothing_new()
    block = block_of(scope, path, text, shown, "excerpt" in request.GET, time.monotonic() + SECONDS_TO_RESOLVE)
    return scope.render(request, "source_block", lines=block)


def _folder(scope: Scope, folder: str, number: str | None) -> dict[str, Any]:
    catalogue, start = scope.index.catalogue, len(folder) + bool(folder)
    files, definitions = Counter[str](), Counter[str]()
    for path in paths_under(scope.index, folder):
        files[name := path[start:].partition("/")[0]] += 1
        definitions[name] += catalogue.sources[path].summary.definitions if path in catalogue.sources else 0
    changed = difference(scope.overlay.base, catalogue.snapshot) if scope.overlay else {}
    touched = {path[start:].partition("/")[0] for path in changed if not folder or path.startswith(f"{folder}/")}
    page = Paginator(_entries(scope, folder), ENTRIES_ON_A_PAGE).get_page(number)
    rows = [
        {
            "name": name,
            "link": scope.file_url(path),
            "files": files[name] if is_folder else 0,
            "definitions": definitions[name],
            "is_changed": name in touched,
            "skipped": catalogue.skipped.get(path),
            "provenance": scope.index.provenance(path) if path in catalogue.sources else "",
        }
        for name, path, is_folder in page
    ]
    return {"rows": rows, "page": page, "dependencies": scope.url("dependencies", path=folder)}


def _file(scope: Scope, path: str, number: str | None) -> dict[str, Any]:
    index = scope.index
    content, facts = index.content(path), index.facts(path)
    context: dict[str, Any] = {"facts": facts, "skipped": index.catalogue.skipped.get(path)}
    if content is None:
        return context | {"unshown": "This is a link or a submodule, or its content is not stored."}
    context |= {"size": len(content), "raw": scope.url("raw", path=path), "provenance": index.provenance(path)}
    if len(content) > MAX_SOURCE_BYTES:
        return context | {"unshown": "This file is too large to show."}
    if not content or (view := text_view(content)) is None:
        return context | {"unshown": "This file is binary." if content else "This file is empty."}
    page = Paginator(range(view.text.removesuffix("\n").count("\n") + 1), LINES_ON_A_PAGE).get_page(number)
    definitions = facts.definitions if facts else []
    outline = [
        found
        for found in definitions[1:]
        if definitions[found.parent].kind not in FUNCTION_KINDS and found.kind != "attribute"
    ]
    return context | {
        "page": page,
        "source": blocks_of(scope, path, view.text, page.start_index(), page.end_index()),
        "permalink": scope.url(f"files/{path}", at=scope.pin, page=page.number if page.number > 1 else 0),
        "blame": scope.url("blame", path=path, page=page.number, at=scope.pin),
        "module": facts and scope.symbol_url(Symbol(path, 0)),
        "outline": [(found, _line_link(scope, path, found.line, page.number)) for found in outline[:MAX_IN_OUTLINE]],
        "outline_left_out": len(outline[MAX_IN_OUTLINE:]),
    }


def _line_link(scope: Scope, path: str, line: int, page: int) -> str:
    return f"#L{line}" if (line - 1) // LINES_ON_A_PAGE + 1 == page else scope.file_url(path, line)


@exploring
def raw(request: HttpRequest, scope: Scope) -> HttpResponse:
    content = scope.index.content(request.GET.get("path", ""))
    if content is None:
        raise NotFound("path_absent", "This snapshot has no content at that path.", "Choose a file in the explorer.")
    view = text_view(content)
    headers = {"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox; default-src 'none'"}
    if view is None:
        return HttpResponse(content, content_type="application/octet-stream", headers=headers)
    text = redacted(view.stored).encode(errors="replace")
    return HttpResponse(text, content_type="text/plain; charset=utf-8", headers=headers)
