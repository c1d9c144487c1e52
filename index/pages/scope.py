"""The snapshot that a page is about, and the addresses within it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, Concatenate, NamedTuple
from urllib.parse import quote, urlencode

from django.core.signing import BadSignature, Signer
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from index.actions import overlay_index, repository_index, status
from index.queries.health import by_name_languages
from index.queries.symbols import definition_of, label
from index.resolve.model import Symbol
from index.store.view import Index, index_of
from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import signed_in
from patchdiff.errors import NotFound
from patchdiff.ledger.models import Overlay, Repository
from patchdiff.ledger.repositories import repository_named
from patchdiff.ledger.snapshots import is_stored

LINES_ON_A_PAGE = 5000
MAX_CHANGES_OFFERED = 50
MAX_SKIPPED_NAMED = 50


class Named(NamedTuple):
    """A definition, as a list shows it."""

    name: str
    # With the scopes around it.
    title: str
    kind: str
    path: str
    line: int
    signature: str
    link: str


@dataclass
class Scope:
    repository: Repository
    index: Index
    overlay: Overlay | None = None
    # Whether links stay with this snapshot when the working tree or the change moves on.
    is_pinned: bool = False

    @cached_property
    def pin(self) -> str:
        return _signer(self.repository).sign(self.index.snapshot)

    @cached_property
    def kept(self) -> dict[str, Any]:
        """The query that every link carries."""
        return ({"change": self.overlay.pk} if self.overlay else {}) | ({"at": self.pin} if self.is_pinned else {})

    @property
    def home(self) -> str:
        return f"/explore/{self.repository.name}"

    def url(self, page: str, /, **query: Any) -> str:
        given = {name: value for name, value in (query | self.kept).items() if value}
        address = f"{self.home}/{quote(page, errors='surrogatepass')}".removesuffix("/")
        return f"{address}?{urlencode(given, errors='surrogatepass')}" if given else address

    def file_url(self, path: str, line: int = 0) -> str:
        page = (line - 1) // LINES_ON_A_PAGE + 1
        url = self.url(f"files/{path}" if path else "", page=page if page > 1 else 0)
        return f"{url}#L{line}" if line else url

    def symbol_url(self, symbol: Symbol, page: str = "symbol") -> str:
        # The line tells apart definitions of one name, such as overloads.
        return self.url(page, name=label(self.index, symbol), line=definition_of(self.index, symbol).line)

    def named(self, symbol: Symbol) -> Named:
        found = definition_of(self.index, symbol)
        title = found.qualified if symbol.number else symbol.path.rpartition("/")[2]
        link = self.symbol_url(symbol)
        return Named(found.name, title, found.kind, symbol.path, found.line, found.signature[:300], link)

    def crumbs(self, path: str, page: str = "") -> list[tuple[str, str]]:
        """The name and address of each step down to `path`, among the files or on another page."""
        parts = path.split("/") if path else []
        paths = ["/".join(parts[:count]) for count in range(len(parts) + 1)]
        links = [self.url(page, path=step) if page else self.file_url(step) for step in paths]
        return list(zip([self.repository.name, *parts], links, strict=True))

    @property
    def tabs(self) -> list[tuple[str, str]]:
        return [("Files", self.url("")), ("Dependencies", self.url("dependencies")), ("Health", self.url("health"))]

    @property
    def changes(self) -> list[int]:
        numbers = self.repository.overlays.filter(is_open=True).order_by("-pk").values_list("pk", flat=True)
        return sorted({*numbers[:MAX_CHANGES_OFFERED], *([self.overlay.pk] if self.overlay else [])}, reverse=True)

    @property
    def by_name(self) -> list[str]:
        return by_name_languages(self.index)

    @property
    def skipped(self) -> list[tuple[str, str, str]]:
        """The first few source files without facts, each with why and its address."""
        skipped = self.index.catalogue.skipped
        return [(path, skipped[path], self.file_url(path)) for path in sorted(skipped)[:MAX_SKIPPED_NAMED]]

    def render(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        return render(request, f"index/{template}.html", {"scope": self, **context})


def _signer(repository: Repository) -> Signer:
    # A snapshot does not record its repository, so a bare digest would open one that the visitor has no role in.
    return Signer(salt=f"snapshot of repository {repository.pk}", sep=".")


def number_in(request: HttpRequest, name: str, otherwise: int = 0) -> int:
    given = request.GET.get(name, "")
    return int(given) if given.isdecimal() and len(given) < 10 else otherwise


def _scope(request: HttpRequest, repository: Repository) -> Scope:
    is_asked = bool(request.GET.get("change"))
    overlay = repository.overlays.filter(pk=number_in(request, "change")).first() if is_asked else None
    if is_asked and not overlay:
        raise NotFound("change_not_found", f"{repository.name} has no such change.", "Choose one in the explorer.")
    if pin := request.GET.get("at"):
        try:
            snapshot = _signer(repository).unsign(pin)
        except BadSignature:
            advice = "Copy the whole link, or leave out `at` to see the files as they are now."
            raise NotFound("snapshot_absent", f"{repository.name} has no such snapshot.", advice) from None
        if not is_stored(snapshot):
            message = "This link shows files as they once were, and no change or run has kept them."
            raise NotFound("snapshot_absent", message, "Leave out `at` to see the files as they are now.")
        return Scope(repository, index_of(snapshot), overlay, bool(overlay) or snapshot != repository.snapshot)
    return Scope(repository, overlay_index(overlay) if overlay else repository_index(repository), overlay)


def exploring(view: Callable[Concatenate[HttpRequest, Scope, ...], HttpResponse]) -> Callable[..., HttpResponse]:
    """Hand a view its scope. While the index is being built, show how far it has come instead."""

    @signed_in
    @wraps(view)
    def page(request: HttpRequest, actor: Actor, /, name: str, **arguments: Any) -> HttpResponse:
        repository = repository_named(name, actor)
        if not request.headers.get("HX-Request") and (progress := status(repository))["state"] != "ready":
            return render(request, "index/indexing.html", {"repository": repository, "progress": progress})
        return view(request, _scope(request, repository), **arguments)

    return page
