"""REST: the index's queries."""

from collections import Counter
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from index import actions
from index.answers.memory import with_answers
from index.api import shapes
from index.api.answers import (
    MAX_TARGETS,
    about_symbol,
    asked,
    listed,
    notes_on_namesakes,
    notes_on_references,
    scope_of,
    target_json,
    use_json,
)
from index.queries import graph
from index.queries.health import health
from index.queries.search import search
from index.queries.selfcheck import selfcheck
from index.queries.symbols import definitions, describe, label, paths_under, tidy_path
from index.queries.tests import tests_of, with_coverage
from index.resolve.model import Symbol
from index.store.view import Index
from patchdiff.accounts.authentication import actor_of
from patchdiff.errors import Malformed
from patchdiff.ledger.repositories import repository_named

WALK_CUT = f"The search stopped at {graph.MAX_IMPACT:,} symbols or after {graph.WALK_SECONDS} s. The nearest are here."


def _file(index: Index, path: str) -> tuple[str, dict[str, Any]]:
    """The path as the snapshot spells it, and a note if the file has no facts."""
    found, *others = paths_under(index, path) or [""]
    if others or not found or not path.endswith(found.rpartition("/")[2]):
        raise Malformed("path_invalid", f"{path} is a folder.", "Give the path of one file.", path=path)
    if index.facts(found):
        return found, {}
    why = index.catalogue.skipped.get(found, "it is not in a language that the index reads")
    return found, {"notes": [f"Nothing is known of {found}: {why}. `search` covers its text."]}


@extend_schema(parameters=[shapes.SymbolQuery], responses=shapes.answer_of(shapes.IndexDefinition))
@api_view(["GET"])
def list_definitions(request: Request, name: str) -> Response:
    """Where a symbol is defined."""
    _, index, query = asked(request, name, shapes.SymbolQuery)
    symbols = definitions(index, query["symbol"])
    about = None if symbols else about_symbol(index, query["symbol"], symbols)
    return listed(request, index, symbols, partial(describe, index), about)


REFERENCES = shapes.answer_of(shapes.IndexReference)


@extend_schema(parameters=[shapes.ReferencesQuery], responses=REFERENCES)
@api_view(["GET"])
def list_references(request: Request, name: str) -> Response:
    """The references that do or may name a symbol, the static ones first."""
    repository, index, query = asked(request, name, shapes.ReferencesQuery)
    symbols = definitions(index, query["symbol"])
    every = with_answers(repository, index, graph.references(index, symbols))
    uses = [
        (use, answer)
        for use, answer in every
        if not answer or not set(symbols).isdisjoint(use.resolution.targets)
        if query.get("resolution") in (None, use.resolution.kind) and query.get("kind") in (None, use.reference.kind)
    ]
    about = about_symbol(index, query["symbol"], symbols)
    about["notes"] = [*about.get("notes", ()), *notes_on_references(index, symbols, [use for use, _ in every], query)]
    return listed(request, index, uses, partial(use_json, index), about)


@extend_schema(parameters=[shapes.FileQuery], responses=REFERENCES)
@api_view(["GET"])
def list_outgoing(request: Request, name: str) -> Response:
    """Every reference that a file makes."""
    repository, index, query = asked(request, name, shapes.FileQuery)
    path, about = _file(index, query["path"])
    uses = graph.outgoing(index, path)
    if any(len(use.resolution.targets) > MAX_TARGETS for use in uses):
        about = {"notes": [f"A reference lists at most {MAX_TARGETS} candidates. See `targets_total`."]}
    return listed(request, index, with_answers(repository, index, uses), partial(use_json, index), about)


@extend_schema(parameters=[shapes.ImpactQuery], responses=shapes.answer_of(shapes.IndexAffected))
@api_view(["GET"])
def list_impact(request: Request, name: str) -> Response:
    """What depends on a symbol, nearest first."""
    _, index, query = asked(request, name, shapes.ImpactQuery)
    symbols = definitions(index, query["symbol"])
    reach = graph.impact(index, symbols, query["depth"], graph.WALK_SECONDS)

    def row(one: graph.Affected) -> dict[str, Any]:
        way = {"hops": one.hops, "layer": one.layer, "relation": one.relation, "resolution": one.resolution}
        return describe(index, one.symbol) | way | {"via": label(index, one.via), "reference_line": one.line}

    about = about_symbol(index, query["symbol"], symbols)
    about["notes"] = [*about.get("notes", ()), *notes_on_namesakes(index, symbols)]
    if reach.guesses:
        note = (
            f"Callers that only share a name are listed at the first hop alone, and not followed further: "
            f"{reach.guesses:,}. Ask for the `impact` of one that is real."
        )
        about["notes"].append(note)
    return listed(request, index, reach.affected, row, about, WALK_CUT if reach.truncated else "")


@extend_schema(parameters=[shapes.SymbolQuery], responses=shapes.answer_of(shapes.IndexMember))
@api_view(["GET"])
def list_members(request: Request, name: str) -> Response:
    """A symbol's members, its implementations, and the abstract members that are left unimplemented."""
    _, index, query = asked(request, name, shapes.SymbolQuery)
    symbols = definitions(index, query["symbol"])

    def row(member: graph.Member) -> dict[str, Any]:
        return describe(index, member.symbol) | {"relation": member.relation, "of": label(index, member.of)}

    members = [member for symbol in symbols for member in graph.members(index, symbol)]
    return listed(request, index, members, row, about_symbol(index, query["symbol"], symbols))


@extend_schema(parameters=[shapes.TestsQuery], responses=shapes.answer_of(shapes.IndexTest))
@api_view(["GET"])
def list_tests(request: Request, name: str) -> Response:
    """The tests that reach a symbol or a file."""
    repository, index, query = asked(request, name, shapes.TestsQuery)
    if "symbol" in query:
        wanted = f"{query['path']}:{query['symbol']}" if "path" in query else query["symbol"]
        symbols = definitions(index, wanted)
        about = about_symbol(index, wanted, symbols)
    elif "path" in query:
        path, about = _file(index, query["path"])
        symbols = [Symbol(path, 0)]
    else:
        raise Malformed("request_malformed", "The query names nothing.", "Give `symbol` or `path`.")
    tests = tests_of(index, symbols)
    return listed(
        request,
        index,
        with_coverage(tests, repository, index, symbols).found,
        lambda test: {"id": test.id, "source": test.source, "hops": test.hops} | target_json(index, test.symbol),
        about,
        WALK_CUT if tests.truncated else "",
    )


@extend_schema(parameters=[shapes.SearchQuery], responses=shapes.answer_of(shapes.IndexHit))
@api_view(["GET"])
def search_text(request: Request, name: str) -> Response:
    """The lines that hold a text or match a regular expression, in all text files."""
    _, index, query = asked(request, name, shapes.SearchQuery)
    hits = search(index, query["q"], regex=query["regex"], ignore_case=query["ignore_case"], path=query["path"])
    return listed(request, index, hits.found, lambda hit: hit._asdict(), cut=hits.cut)


@extend_schema(parameters=[shapes.FilesQuery], responses=shapes.answer_of(shapes.IndexFile))
@api_view(["GET"])
def list_files(request: Request, name: str) -> Response:
    """What is directly inside a folder; with `q`, the files at any depth whose paths fit it."""
    _, index, query = asked(request, name, shapes.FilesQuery)
    paths, wanted = paths_under(index, query["path"]), query["q"].lower().replace("**/", "*")
    if wanted:
        pattern = f"*{wanted}" if "*" in wanted or "?" in wanted else ""
        paths = [path for path in paths if wanted in path.lower() or fnmatchcase(path.lower(), pattern)]
    else:
        folder = tidy_path(query["path"])
        inside = len(folder) + bool(folder)
        paths = [path[: path.find("/", inside) + 1] or path for path in paths]
    return listed(request, index, list(Counter(paths).items()), lambda row: {"path": row[0], "files": row[1]})


@extend_schema(parameters=[shapes.FolderQuery], responses=shapes.IndexHealth)
@api_view(["GET"])
def show_health(request: Request, name: str) -> Response:
    """How well the index understands the repository, a folder or a file."""
    repository, index, query = asked(request, name, shapes.FolderQuery)
    figures = health(index, query["path"])
    notes = ["Not every file is resolved yet. Ask again to go on."] if figures["truncated"] else []
    freshness = actions.freshness(repository, None if "change" in query else index.snapshot, figures["path"])
    scope = scope_of(index, notes, truncated=figures["truncated"])
    return Response(figures | freshness | scope | {"digest": index.catalogue.digest})


@extend_schema(responses=shapes.IndexStatus)
@api_view(["GET"])
def show_status(request: Request, name: str) -> Response:
    """How far indexing has come. This answers at once."""
    return Response(actions.status(repository_named(name, actor_of(request))))


@extend_schema(request=None, responses=shapes.IndexRebuild)
@api_view(["POST"])
def rebuild_index(request: Request, name: str) -> Response:
    """Parse every file again. `digest` equals `previous_digest` unless an update went wrong."""
    return Response(actions.rebuild(repository_named(name, actor_of(request))))


@extend_schema(parameters=[shapes.FolderQuery], responses=shapes.IndexSelfcheck)
@api_view(["GET"])
def run_selfcheck(request: Request, name: str) -> Response:
    """Edit some files in memory, and see whether the edges hold or follow."""
    _, index, query = asked(request, name, shapes.FolderQuery)
    return Response(selfcheck(index, query["path"]))
