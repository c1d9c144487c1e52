"""Facts in PostgreSQL: one row for each blob, language and version of its extractor."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator

from django.db import connection, transaction
from psycopg import Cursor

from index.languages.facts import Facts
from index.languages.registry import extractor_version
from index.store.parse import (
    MAX_SOURCE_BYTES,
    SECONDS_PER_FILE,
    Key,
    Parsed,
    Summary,
    parse_blob,
    read_summary,
    skipped,
)
from index.store.stored import read_facts
from index.workers import Call, Failure, call_each
from patchdiff.ledger.blobs import read_blobs
from patchdiff.limits import MIB

COPY_BYTES = MIB
# From this many files on, a second process waits for the first one's rows instead of parsing them too.
LONG_RUN_FILES = 200
LONG_RUN_LOCK_KEY = 0x696E6478

# Called with the files parsed so far, and the files to parse.
Progress = Callable[[int, int], None]
# Gives those of the keys that it has parsed already, or is about to.
Ahead = Callable[[Collection[Key]], Iterable[tuple[Key, Parsed]]]


def summaries(
    keys: Collection[Key], progress: Progress | None = None, ahead: Ahead | None = None
) -> dict[Key, Summary]:
    """Parses those that have no row yet."""
    found = _stored_summaries(keys)
    missing = set(keys) - found.keys()
    if len(missing) < LONG_RUN_FILES:
        return found | parse_and_store(missing, progress, ahead)
    with _turn_for_long_run():
        found |= _stored_summaries(missing)
        return found | parse_and_store(missing - found.keys(), progress, ahead)


def stored_facts(keys: Collection[Key]) -> dict[Key, Facts]:
    stored = dict(_select("facts", keys))
    if lost := set(keys) - stored.keys():
        # The transaction that wrote them was rolled back, or someone emptied the table.
        parse_and_store(lost)
        stored.update(_select("facts", lost))
    return {key: read_facts(facts) for key, facts in stored.items() if facts}


def parse_and_store(
    keys: Collection[Key], progress: Progress | None = None, ahead: Ahead | None = None
) -> dict[Key, Summary]:
    """Replaces any rows that are there."""
    found = {}
    rows: list[tuple[str, str, int, bytes, bytes]] = []
    size = 0
    if keys and progress:
        progress(0, len(keys))
    for key, (summary, facts) in _parse(keys, ahead):
        found[key] = read_summary(summary)
        rows.append((*key, extractor_version(), summary, facts))
        size += len(summary) + len(facts)
        if size > COPY_BYTES:
            _copy(rows)
            rows, size = [], 0
        if progress:
            progress(len(found), len(keys))
    if rows:
        _copy(rows)
    return found


def _parse_each(contents: Iterable[tuple[Key, bytes]]) -> Iterator[tuple[Key, Parsed]]:
    calls = (Call(key, content, (key.language,)) for key, content in contents)
    for key, answer in call_each(parse_blob, calls, SECONDS_PER_FILE):
        yield key, skipped(answer.reason) if isinstance(answer, Failure) else answer


def _parse(keys: Collection[Key], ahead: Ahead | None) -> Iterator[tuple[Key, Parsed]]:
    left = set(keys)
    for key, parsed in ahead(keys) if ahead else ():
        left.remove(key)
        yield key, parsed
    languages: dict[str, list[str]] = {}
    for blob, language in left:
        languages.setdefault(blob, []).append(language)
    too_large: list[Key] = []

    def contents() -> Iterator[tuple[Key, bytes]]:
        for blob, content in read_blobs(languages):
            for language in languages[blob]:
                if content is None or len(content) > MAX_SOURCE_BYTES:
                    too_large.append(Key(blob, language))
                else:
                    yield Key(blob, language), content

    yield from _parse_each(contents())
    for key in too_large:
        yield key, skipped(f"it is larger than {MAX_SOURCE_BYTES // MIB} MiB, or was purged")


def _copy(rows: list[tuple[str, str, int, bytes, bytes]]) -> None:
    # COPY cannot pass over a row that another process has just written, so it goes through a table of our own.
    with transaction.atomic(), connection.wrap_database_errors, Cursor(connection.connection) as cursor:
        cursor.execute("CREATE TEMPORARY TABLE IF NOT EXISTS new_facts (LIKE index_blobfacts INCLUDING STORAGE)")
        columns = "blob, language, version, summary, facts"
        with cursor.copy(f"COPY new_facts ({columns}) FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(["text", "text", "int4", "bytea", "bytea"])
            for row in rows:
                copy.write_row(row)
        # By order of key, so that two writers cannot wait on each other.
        cursor.execute(
            f"INSERT INTO index_blobfacts ({columns}) SELECT {columns} FROM new_facts ORDER BY 1, 2"
            " ON CONFLICT (blob, language, version) DO UPDATE SET summary = excluded.summary, facts = excluded.facts"
            " WHERE index_blobfacts.summary <> excluded.summary;"
            "TRUNCATE new_facts"
        )


def _stored_summaries(keys: Collection[Key]) -> dict[Key, Summary]:
    return {key: read_summary(summary) for key, summary in _select("summary", keys)}


def _select(column: str, keys: Collection[Key]) -> list[tuple[Key, bytes]]:
    if not keys:
        return []
    query = (
        f"SELECT blob, language, {column} FROM index_blobfacts"
        " WHERE blob = ANY(string_to_array(%s, ' ')) AND version = %s"
    )
    wanted = [" ".join(key.blob for key in keys), extractor_version()]
    connection.ensure_connection()
    with connection.wrap_database_errors, Cursor(connection.connection) as cursor:
        rows = cursor.execute(query, wanted, binary=True).fetchall()
    return [(key, value) for blob, language, value in rows if (key := Key(blob, language)) in keys]


@contextlib.contextmanager
def _turn_for_long_run() -> Iterator[None]:
    with connection.cursor() as cursor:
        if connection.in_atomic_block:
            # Our rows cannot be seen before the commit, so the lock must last until then.
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [LONG_RUN_LOCK_KEY])
            yield
            return
        cursor.execute("SELECT pg_advisory_lock(%s)", [LONG_RUN_LOCK_KEY])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [LONG_RUN_LOCK_KEY])
