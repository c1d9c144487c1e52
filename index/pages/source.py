"""Lines of a file as HTML, in which names are links."""

import time
from collections.abc import Iterable
from functools import cache
from html import escape
from typing import NamedTuple

from index.languages.facts import Reference
from index.pages.scope import Scope
from index.queries.symbols import definition_of
from index.resolve.model import Reason, Resolution, Symbol
from index.store.parse import MAX_SOURCE_BYTES
from index.store.view import Index, query
from patchdiff.credentials import redacted
from patchdiff.edits.text import text_view
from patchdiff.ledger.blobs import read_blobs
from patchdiff.syntax.highlight import Piece, highlight
from patchdiff.syntax.markup import MAX_SHOWN_CHARACTERS, remark, text_html

# A page that needs longer is shown with some names plain, and asks again.
SECONDS_TO_RESOLVE = 0.8
MAX_QUOTED = 160


class Link(NamedTuple):
    start: int
    end: int
    # Of the anchor, as HTML.
    attributes: str


class Source(NamedTuple):
    # The HTML of each line.
    rows: list[str]
    # The line from which names are plain for lack of time, or 0.
    unlinked_from: int

    @property
    def html(self) -> str:
        return "".join(self.rows)


def source_of(scope: Scope, path: str, text: str, first: int, last: int, *, is_excerpt: bool = False) -> Source:
    """The line numbers of an excerpt lead to the file, and those of a file to themselves."""
    links, unlinked_from = _links(scope.index, scope, path, text.split("\n"), range(first, last + 1))
    rows = []
    for number, pieces in enumerate(highlight(path, text)[first - 1 : last], first):
        anchor, link = ("", escape(scope.file_url(path, number))) if is_excerpt else (f' id="L{number}"', f"#L{number}")
        code = _line_html(pieces, sorted(links.get(number, {}).values()))
        rows.append(f'<div{anchor}><a href="{link}" tabindex="-1">{number}</a><span class="line">{code}</span></div>')
    return Source(rows, unlinked_from)


@query
def _links(
    index: Index, scope: Scope, path: str, lines: list[str], shown: range
) -> tuple[dict[int, dict[int, Link]], int]:
    """By line and column. Only what is shown is resolved, so a minified file costs no more than its first screen."""
    facts = index.facts(path)
    links: dict[int, dict[int, Link]] = {}
    if facts is None:
        return links, 0

    def is_shown(name: str, line: int, column: int) -> bool:
        fits = bool(name) and line in shown and line <= len(lines) and column < MAX_SHOWN_CHARACTERS
        return fits and lines[line - 1].startswith(name, column)

    def add(name: str, line: int, column: int, attributes: str) -> None:
        links.setdefault(line, {}).setdefault(column, Link(column, column + len(name), attributes))

    @cache
    def definition_url(target: Symbol) -> str:
        return escape(scope.file_url(target.path, definition_of(index, target).line if target.number else 0))

    for number, found in enumerate(facts.definitions):
        if is_shown(found.name, found.line, found.column):
            url = escape(scope.symbol_url(Symbol(path, number)))
            add(found.name, found.line, found.column, f'class="defined" href="{url}"')
    deadline = time.monotonic() + SECONDS_TO_RESOLVE
    for number, reference in sorted(enumerate(facts.references), key=lambda pair: pair[1].line):
        if is_shown(*(place := (reference.name, reference.line, reference.column))):
            if time.monotonic() > deadline:
                return links, reference.line
            resolution = index.resolver.resolve(path, number)
            if resolution.kind == "static" and resolution.targets:
                add(*place, f'href="{definition_url(resolution.targets[0])}"')
            elif doubt := _doubt(scope, path, reference, resolution):
                add(*place, doubt)
    return links, 0


def _doubt(scope: Scope, path: str, reference: Reference, resolution: Resolution) -> str:
    if resolution.kind in ("static", "external") or resolution.reason in (Reason.LOCAL, Reason.NOT_A_NAME):
        return ""
    url = escape(scope.url("name", path=path, line=reference.line, column=reference.column, name=reference.name))
    return f'class="{resolution.kind}" title="{resolution.kind.capitalize()}" href="{url}"'


def _line_html(pieces: list[Piece], links: list[Link]) -> str:
    text = "".join(piece.text for piece in pieces)
    styles = [style for style, part in pieces for _ in part[:MAX_SHOWN_CHARACTERS]]
    length = min(len(text), MAX_SHOWN_CHARACTERS)

    def coloured(start: int, end: int) -> str:
        cuts = [at for at in range(start, end) if at == start or styles[at] != styles[at - 1]]
        parts = ((styles[at], text_html(text[at:to])) for at, to in zip(cuts, [*cuts[1:], end], strict=False))
        return "".join(f'<span class="t-{style}">{part}</span>' if style else part for style, part in parts)

    html, done = [], 0
    for start, end, attributes in links:
        if done <= start and end <= length:
            html += [coloured(done, start), f"<a {attributes}>{coloured(start, end)}</a>"]
            done = end
    html.append(coloured(done, length))
    if len(text) > length:
        html.append(remark(f"line shortened: {len(text) - length:,} more characters"))
    return "".join(html)


def quoted_lines(index: Index, places: Iterable[tuple[str, int, int]]) -> list[str]:
    """The text around each path, line and column, in one round trip."""
    wanted = [(index.catalogue.entries[path].blob, line, column) for path, line, column in places]
    lines = {
        blob: view.text.split("\n")
        for blob, content in read_blobs({blob for blob, _, _ in wanted})
        if content and len(content) <= MAX_SOURCE_BYTES and (view := text_view(content))
    }
    return [_around("".join(lines.get(blob, [])[line - 1 : line]), column) for blob, line, column in wanted]


def _around(line: str, column: int) -> str:
    start = max(column - MAX_QUOTED // 2, 0) if len(line) > MAX_QUOTED else 0
    end = start + MAX_QUOTED
    # A credential that the cut runs through is recognised only with what surrounds it.
    before = max(start - MAX_SHOWN_CHARACTERS, 0)
    shown = redacted(line[before : end + MAX_SHOWN_CHARACTERS])[start - before : end - before]
    return ("…" if start else "") + shown.strip() + ("…" if end < len(line) else "")
