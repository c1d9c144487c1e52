"""The text layer: lines that match, in every text file of a snapshot."""

import contextlib
import re
import time
import warnings
from collections.abc import Generator
from typing import NamedTuple

from django.db import connection

from index.queries.symbols import paths_under
from index.store.matching import matching_lines
from index.store.view import Index
from index.workers import Call, Failure, call_each
from patchdiff.edits.files import EXECUTABLE, REGULAR
from patchdiff.errors import Malformed, Refusal
from patchdiff.ledger.blobs import read_blobs

MAX_HITS = 10_000
SECONDS_PER_FILE = 2
SECONDS_IN_ALL = 20
FILES_AT_ONCE = 2000
# UTF-16 and UTF-32 spell even ASCII differently, so a file with one of their marks always passes.
HOLDING = r"""
SELECT sha256 FROM ledger_blob WHERE sha256 = ANY(%s) AND (
    position(%s IN content) > 0 OR substring(content FOR 2) IN ('\xfffe', '\xfeff', '\x0000')
)
"""


class Hit(NamedTuple):
    path: str
    line: int
    column: int
    text: str


class Hits(NamedTuple):
    found: list[Hit]
    # Why there may be more, or "".
    cut: str


def search(
    index: Index, text: str, *, regex: bool = False, ignore_case: bool = False, path: str = "", limit: int = MAX_HITS
) -> Hits:
    """By path and line, one hit a line. `path` narrows the search to a file or folder."""
    pattern = _compile(text if regex else re.escape(text), ignore_case)
    entries = index.catalogue.entries
    paths = [path for path in paths_under(index, path) if entries[path].mode in (REGULAR, EXECUTABLE)]
    plain_part = "" if regex or ignore_case else max(re.findall("[ -~]+", text), key=len, default="")
    deadline = time.monotonic() + SECONDS_IN_ALL
    found: list[Hit] = []
    for start in range(0, len(paths), FILES_AT_ONCE):
        holders: dict[str, list[str]] = {}
        for path in paths[start : start + FILES_AT_ONCE]:
            holders.setdefault(entries[path].blob, []).append(path)
        hits: list[Hit] = []
        blobs = _holding(list(holders), plain_part) if plain_part else list(holders)
        with contextlib.closing(_match(blobs, pattern, limit + 1, isolated=not plain_part)) as answers:
            for blob, lines in answers:
                if isinstance(lines, Failure):
                    raise _too_slow(holders[blob][0], lines)
                hits += [Hit(path, *line) for path in holders[blob] for line in lines]
                if len(hits) > 4 * limit:
                    hits = sorted(hits)[: limit + 1]
                if time.monotonic() > deadline:
                    return Hits((found + sorted(hits))[:limit], f"The search stopped after {SECONDS_IN_ALL} s.")
        found += sorted(hits)
        if len(found) > limit:
            return Hits(found[:limit], f"The search stopped at {limit:,} lines.")
    return Hits(found, "")


def _compile(expression: str, ignore_case: bool) -> re.Pattern[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(expression, re.MULTILINE | (re.IGNORECASE if ignore_case else 0))
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        advice = "Use Python's syntax, or leave out `regex` to search for the text as it is."
        raise Malformed("regex_invalid", f"The regular expression is not valid: {error}.", advice) from None


def _too_slow(path: str, failure: Failure) -> Refusal:
    advice = "Avoid repetitions inside repetitions, such as (a+)+, or narrow the search with `path`."
    return Refusal("regex_too_slow", f"The search gave up on {path}: {failure.reason}.", advice, path=path)


def _holding(blobs: list[str], text: str) -> list[str]:
    """PostgreSQL sorts out most files faster than it could send them."""
    with connection.cursor() as cursor:
        cursor.execute(HOLDING, [blobs, text.encode()])
        return [blob for (blob,) in cursor.fetchall()]


def _match(
    blobs: list[str], pattern: re.Pattern[str], limit: int, *, isolated: bool
) -> Generator[tuple[str, list[tuple[int, int, str]] | Failure], None, None]:
    calls = (Call(blob, content, (pattern, limit)) for blob, content in read_blobs(blobs) if content)
    if isolated:
        yield from call_each(matching_lines, calls, SECONDS_PER_FILE)
    else:
        yield from ((call.key, matching_lines(call.content, pattern, limit)) for call in calls)
