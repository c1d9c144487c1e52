"""What the index's REST views share: the snapshot that is asked about, and what every answer says of itself."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from rest_framework.request import Request
from rest_framework.response import Response

from index.actions import overlay_index, repository_index
from index.answers.keys import Remembered
from index.queries.graph import called_through, namesakes_adrift
from index.queries.health import by_name_languages, partly_read, unread_endings
from index.queries.search import search
from index.queries.symbols import definition_of, label, last_name, near_names
from index.resolve.model import Symbol, Use
from index.store.view import Index
from patchdiff.accounts.authentication import actor_of
from patchdiff.errors import NotFound
from patchdiff.ledger.models import Repository
from patchdiff.ledger.repositories import repository_named, rescan
from patchdiff.web.rest import Shape, page_of, read

T = TypeVar("T")
MAX_LISTED = 20
MAX_PLACES = 5
MAX_TARGETS = 100


def asked(request: Request, name: str, shape: type[Shape]) -> tuple[Repository, Index, dict[str, Any]]:
    repository = repository_named(name, actor_of(request))
    query = read(shape, request.query_params)
    if "change" not in query:
        return repository, repository_index(repository, refresh=query["refresh"]), query
    overlay = repository.overlays.filter(pk=query["change"]).first()
    if overlay is None:
        advice = "Use the `id` that you got when the change was opened."
        raise NotFound("change_not_found", f"{repository.name} has no change {query['change']}.", advice)
    if query["refresh"]:
        rescan(repository)
    return repository, overlay_index(overlay), query


def scope_of(index: Index, notes: Sequence[str] = (), *, truncated: bool = False) -> dict[str, Any]:
    by_name, skipped = by_name_languages(index), index.catalogue.skipped
    notes = list(notes)
    if by_name:
        notes.append(f"References in {', '.join(by_name)} are matched by name alone.")
    if unread := unread_endings(index):
        notes.append(f"Files ending in {', '.join(unread)} are not indexed. `search` covers their text.")
    if broken := partly_read(index):
        notes.append(f"Source files with a syntax error, which may hide references: {len(broken):,}, as {broken[0]}.")
    if skipped:
        notes.append(f"Source files that could not be read, and are not covered: {len(skipped):,}. See `skipped`.")
    return {
        "snapshot": index.snapshot,
        "truncated": truncated,
        "by_name": by_name,
        "skipped": [{"path": path, "why": skipped[path]} for path in sorted(skipped)[:MAX_LISTED]],
        "notes": notes,
    }


def listed(
    request: Request,
    index: Index,
    rows: Sequence[T],
    describe: Callable[[T], Any],
    about: dict[str, Any] | None = None,
    cut: str = "",
) -> Response:
    """`about` holds further fields of the answer, among them its `notes`."""
    page, about = page_of(request, rows, describe), about or {}
    notes = [*about.get("notes", ()), *([cut] if cut else [])]
    return Response(page | about | scope_of(index, notes, truncated=bool(cut or page["next"])))


def about_symbol(index: Index, name: str, symbols: list[Symbol]) -> dict[str, Any]:
    """So that an empty list is never taken for "nothing uses it" when the name was not understood."""
    matched = [label(index, symbol) for symbol in symbols[:MAX_LISTED]]
    if len(symbols) > 1:
        note = f"{name} names {len(symbols):,} definitions, all covered here. Give one from `matched` to narrow it."
        return {"matched": matched, "notes": [note]}
    if symbols:
        return {"matched": matched}
    hits = search(index, last_name(name) or name, limit=MAX_LISTED).found
    return {
        "matched": [],
        "suggestions": {"names": near_names(index, name), "text_hits": [hit._asdict() for hit in hits]},
        "notes": [f"Nothing is defined as {name}. See `suggestions` for near names and lines that hold the text."],
    }


def notes_on_namesakes(index: Index, symbols: list[Symbol]) -> Iterator[str]:
    if adrift := namesakes_adrift(index, symbols[:MAX_LISTED]):
        places = ", ".join(f"{use.path}:{use.reference.line}" for use in adrift[:MAX_PLACES])
        more = f" and {len(adrift) - MAX_PLACES:,} more" if len(adrift) > MAX_PLACES else ""
        yield f"Not listed, though it may be meant: its name on a receiver that is unknown, at {places}{more}."


def notes_on_references(index: Index, symbols: list[Symbol], uses: list[Use], query: dict[str, Any]) -> Iterator[str]:
    """So that a short or empty list is never taken for all that can reach the symbols."""
    notes = list(notes_on_namesakes(index, symbols))
    if through := called_through(index, symbols[:MAX_LISTED]):
        names = ", ".join(label(index, above) for above in through[:MAX_LISTED])
        notes.append(f"Calls to {names} may end up here too: `impact` lists them.")
    yield from notes
    if symbols and not uses and not notes:
        yield (
            "No indexed code refers to it. The language itself, libraries, templates, settings and other repositories"
            " may: try `search`."
        )
    kinds = sorted({use.reference.kind for use in uses})
    if kinds and query.get("kind") not in (None, *kinds):
        yield f"None is of the kind {query['kind']}. Its references are of these kinds: {', '.join(kinds)}."


def target_json(index: Index, symbol: Symbol) -> dict[str, Any]:
    return {"symbol": label(index, symbol), "path": symbol.path, "line": definition_of(index, symbol).line}


def use_json(index: Index, answered: tuple[Use, Remembered | None]) -> dict[str, Any]:
    use, answer = answered
    reference, resolution = use.reference, use.resolution
    return {
        "path": use.path,
        "line": reference.line,
        "column": reference.column,
        "name": reference.name,
        "kind": reference.kind,
        "resolution": resolution.kind,
        "reason": resolution.reason,
        "within": label(index, Symbol(use.path, reference.within)),
        "targets": [target_json(index, target) for target in resolution.targets[:MAX_TARGETS]],
        "targets_total": len(resolution.targets),
        "external": resolution.external,
        "answer": answer and {"choice": answer.choice, "target": answer.target, "by": answer.by, "at": answer.at},
    }
