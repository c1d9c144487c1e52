"""Lines of a file as HTML, in which names are links."""

import time
from bisect import bisect_right
from collections.abc import Iterable
from functools import cache
from html import escape
from itertools import accumulate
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

# A block that needs longer is shown with some names plain, and asks again.
SECONDS_TO_RESOLVE = 0.8
LINES_IN_A_BLOCK = 200
MANY_FILES = 500
MAX_QUOTED = 160


class Link(NamedTuple):
    start: int
    end: int
    # Of the anchor, as HTML.
    attributes: str


class Block(NamedTuple):
    html: str
    # Where to get it with its links, if some names are still plain.
    linked_at: str


def blocks_of(scope: Scope, path: str, text: str, first: int, last: int, *, is_excerpt: bool = False) -> list[Block]:
    """In a large repository one name can take seconds, so a page waits for none. Blocks ask as they come into view."""
    is_large = len(scope.index.catalogue.sources) > MANY_FILES
    deadline = time.monotonic() + (-1 if is_large else SECONDS_TO_RESOLVE)
    return [
        block_of(scope, path, text, range(start, min(start + LINES_IN_A_BLOCK, last + 1)), is_excerpt, deadline)
        for start in range(first, last + 1, LINES_IN_A_BLOCK)
    ]


def block_of(scope: Scope, path: str, text: str, shown: range, is_excerpt: bool, deadline: float) -> Block:
    rows, is_linked = rows_of(scope, path, text, shown, is_excerpt, deadline)
    place = {"first": shown.start, "last": shown[-1], "excerpt": int(is_excerpt)}
    blob = scope.index.catalogue.entries[path].blob
    return Block("".join(rows), "" if is_linked else scope.url(f"files/{path}", **place, blob=blob))


def rows_of(
    scope: Scope, path: str, text: str, shown: range, is_excerpt: bool = False, deadline: float | None = None
) -> tuple[list[str], bool]:
    """The HTML of each line, and whether there was time for every name.

    The line numbers of an excerpt lead to the file, and those of a file to themselves.
    """
    deadline = time.monotonic() + SECONDS_TO_RESOLVE if deadline is None else deadline
    links, is_linked = _links(scope.index, scope, path, text.split("\n"), shown, deadline)
    rows = []
    for number, pieces in zip(shown, highlight(path, text)[shown.start - 1 :], strict=False):
        anchor, link = ("", escape(scope.file_url(path, number))) if is_excerpt else (f' id="L{number}"', f"#L{number}")
        code = _line_html(pieces, sorted(links.get(number, {}).values()))
        rows.append(f'<div{anchor}><a href="{link}" tabindex="-1">{number}</a><span class="line">{code}</span></div>')
    return rows, is_linked


@query
def _links(
    index: Index, scope: Scope, path: str, lines: list[str], shown: range, deadline: float
) -> tuple[dict[int, dict[int, Link]], bool]:
    """By line and column. Only what is shown is resolved, so a minified file costs no more than its first screen."""
    facts = index.facts(path)
    links: dict[int, dict[int, Link]] = {}
    if facts is None:
        return links, True

    def is_shown(name: str, line: int, column: int) -> bool:
        fits = bool(name) and line <= len(lines) and column < MAX_SHOWN_CHARACTERS
        return fits and lines[line - 1].startswith(name, column)

    def add(name: str, line: int, column: int, attributes: str) -> None:
        links.setdefault(line, {}).setdefault(column, Link(column, column + len(name), attributes))

    @cache
    def definition_url(target: Symbol) -> str:
        return escape(scope.file_url(target.path, definition_of(index, target).line if target.number else 0))

    for number, found in enumerate(facts.definitions):
        if found.line in shown and is_shown(found.name, found.line, found.column):
            url = escape(scope.symbol_url(Symbol(path, number)))
            add(found.name, found.line, found.column, f'class="defined" href="{url}"')
    for number, reference in enumerate(facts.references):
        if reference.line in shown and is_shown(*(place := (reference.name, reference.line, reference.column))):
            if time.monotonic() > deadline:
                return links, False
            resolution = index.resolver.resolve(path, number)
            if resolution.kind == "static" and resolution.targets:
                add(*place, f'href="{definition_url(resolution.targets[0])}"')
            elif doubt := _doubt(scope, path, reference, resolution):
                add(*place, doubt)
    return links, True


def _doubt(scope: Scope, path: str, reference: Reference, resolution: Resolution) -> str:
    if resolution.kind in ("static", "external") or resolution.reason in (Reason.LOCAL, Reason.NOT_A_NAME):
        return ""
    url = escape(scope.url("name", path=path, line=reference.line, column=reference.column, name=reference.name))
    return f'class="{resolution.kind}" title="{resolution.kind.capitalize()}" href="{url}"'


def _line_html(pieces: list[Piece], links: list[Link]) -> str:
    text = "".join(piece.text for piece in pieces)
    ends = list(accumulate(len(piece.text) for piece in pieces))
    length = min(len(text), MAX_SHOWN_CHARACTERS)

    def coloured(start: int, end: int) -> str:
        parts = []
        while start < end:
            at = bisect_right(ends, start)
            style, part = pieces[at].style, text_html(text[start : min(ends[at], end)])
            parts.append(f'<span class="t-{style}">{part}</span>' if style else part)
            start = ends[at]
        return "".join(parts)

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
