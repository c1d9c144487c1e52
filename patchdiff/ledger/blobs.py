"""File bytes, stored once under their SHA-256."""

from collections.abc import Iterable, Iterator

from django.db import connection
from psycopg import Cursor

from patchdiff.canonical import sha256_of
from patchdiff.errors import TooLarge
from patchdiff.ledger.models import Blob
from patchdiff.limits import MAX_FILE_BYTES, MIB

BATCH_BYTES = 16 * MIB
# Rows go in by order of key, so that two writers of the same new blobs cannot wait on each other.
INSERT = """
INSERT INTO ledger_blob (sha256, size, content)
SELECT * FROM unnest(%b::text[], %b::bigint[], %b::bytea[]) ORDER BY 1 ON CONFLICT DO NOTHING
"""


def store_blobs(contents: Iterable[bytes]) -> list[str]:
    """The hashes of `contents`, in order. Memory stays bounded however many there are."""
    hashes: list[str] = []
    batch: dict[str, bytes] = {}
    size = 0
    for content in contents:
        hashes.append(sha256_of(content))
        batch[hashes[-1]] = content
        size += len(content)
        if size > BATCH_BYTES:
            _insert(batch)
            batch, size = {}, 0
    _insert(batch)
    return hashes


def _insert(batch: dict[str, bytes]) -> None:
    if batch:
        connection.ensure_connection()
        # psycopg's own cursor binds on the server, and so sends bytes as bytes instead of spelling them in hex.
        with connection.wrap_database_errors, Cursor(connection.connection) as cursor:
            cursor.execute(INSERT, [list(batch), [len(content) for content in batch.values()], list(batch.values())])


def note_oversized(sha256: str, size: int) -> None:
    Blob.objects.bulk_create([Blob(sha256=sha256, size=size, content=None)], ignore_conflicts=True)


def read_blobs(hashes: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
    """Each distinct blob once, in no set order. An oversized one has no content."""
    batch: list[str] = []
    size = 0
    for sha256, blob_size in Blob.objects.filter(pk__in=set(hashes)).values_list("sha256", "size"):
        batch.append(sha256)
        size += blob_size
        if size > BATCH_BYTES:
            yield from _select(batch)
            batch, size = [], 0
    yield from _select(batch)


def _select(hashes: list[str]) -> list[tuple[str, bytes | None]]:
    if not hashes:
        return []
    connection.ensure_connection()
    with connection.wrap_database_errors, Cursor(connection.connection) as cursor:
        query = "SELECT sha256, content FROM ledger_blob WHERE sha256 = ANY(%s)"
        return [(sha256, content) for sha256, content in cursor.execute(query, [hashes], binary=True)]


def read_blob(sha256: str, path: str) -> bytes:
    [(_, content)] = _select([sha256])
    if content is None:
        raise TooLarge(
            "file_too_large",
            f"{path} is larger than {MAX_FILE_BYTES // MIB} MiB, so the ledger holds only its hash.",
            "Leave the file out of the change.",
            path=path,
        )
    return content
