"""The trail as a file, streamed."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from patchdiff.canonical import canonical_json
from patchdiff.trail.models import Event
from review.audit.events import batches

FIELDS = (
    "id",
    "at",
    "repository",
    "change",
    "actor",
    "kind",
    "snapshot",
    "data",
    "chain",
    "number",
    "previous",
    "hash",
)
CONTENT_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/x-ndjson"}
FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def event_json(event: Event) -> dict[str, Any]:
    """With the time spelt as it was hashed, so that a chain can be checked from an export."""
    return {field: getattr(event, field) for field in FIELDS} | {"at": event.at.isoformat(timespec="microseconds")}


def cell(value: Any) -> str:
    """Text that no spreadsheet takes for a formula."""
    text = canonical_json(value) if isinstance(value, dict) else "" if value is None else str(value)
    return f"'{text}" if text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(FORMULA_STARTS) else text


def _csv(rows: Iterable[Iterable[Any]]) -> str:
    # Quoted throughout, so that a spreadsheet which splits at semicolons finds no cell inside one.
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(map(cell, row) for row in rows)
    return text.getvalue()


def _pieces(events: QuerySet[Event], form: str) -> Iterator[str]:
    if form == "csv":
        yield _csv([FIELDS])
    for batch in batches(events):
        rows = map(event_json, batch)
        yield _csv(row.values() for row in rows) if form == "csv" else "".join(f"{json.dumps(row)}\n" for row in rows)


def export(events: QuerySet[Event], form: str) -> StreamingHttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="trail.{form}"'}
    return StreamingHttpResponse(_pieces(events, form), CONTENT_TYPES[form], headers=headers)
