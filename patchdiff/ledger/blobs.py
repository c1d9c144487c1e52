"""File bytes, stored once under their SHA-256."""

from collections.abc import Container, Iterable, Iterator
from typing import Any, Literal, cast

from django.db import connection, transaction
from psycopg import Cursor

from patchdiff.canonical import sha256_of
from patchdiff.errors import Refusal, TooLarge
from patchdiff.ledger.models import RENEWAL, Blob, Purged
from patchdiff.limits import MAX_FILE_BYTES, MIB

BATCH_BYTES = 16 * MIB
# PostgreSQL sorts a statement of this size in memory.
INSERT_BYTES = MIB
# Rows go in by order of key, so that two writers of the same new blobs cannot wait on each other.
# DO UPDATE locks a row that exists even where it changes nothing, and that lock is what keeps compaction off it.
INSERT = f"""
INSERT INTO ledger_blob AS blob (sha256, size, content, transient)
SELECT * FROM unnest(%b::text[], %b::bigint[], %b::bytea[], %b::boolean[]) ORDER BY 1
ON CONFLICT (sha256) DO UPDATE SET transient = blob.transient AND excluded.transient, stored_at = excluded.stored_at
WHERE (blob.transient AND NOT excluded.transient) OR blob.stored_at < excluded.stored_at - {RENEWAL}
"""


class Gone(Refusal):
    """The ledger knows the hash, but no longer has the bytes."""

    status = 410


def store_blobs(contents: Iterable[bytes], transient: Container[str] = ()) -> list[str]:
    """The hashes of `contents`, in order. Memory stays bounded however many there are.

    They are kept while anything names them, except those whose hashes are in `transient`.
    """
    hashes: list[str] = []
    batch: dict[str, bytes] = {}
    size = 0
    # A transaction keeps its locks from one statement to the next, so there the order must hold for as many as can be.
    most = BATCH_BYTES if connection.in_atomic_block else INSERT_BYTES
    for content in contents:
        hashes.append(sha256_of(content))
        batch[hashes[-1]] = content
        size += len(content)
        if size > most:
            _insert(batch, transient)
            batch, size = {}, 0
    _insert(batch, transient)
    return hashes


def _insert(batch: dict[str, bytes], transient: Container[str]) -> None:
    if batch:
        connection.ensure_connection()
        # psycopg's own cursor binds on the server, and so sends bytes as bytes instead of spelling them in hex.
        with connection.wrap_database_errors, Cursor(connection.connection) as cursor:
            sizes, flags = [len(content) for content in batch.values()], [sha256 in transient for sha256 in batch]
            cursor.execute(INSERT, [list(batch), sizes, list(batch.values()), flags])


@transaction.atomic
def keep_blobs(hashes: Iterable[str]) -> None:
    """Put stored blobs out of compaction's reach."""
    locked = Blob.objects.filter(pk__in=set(hashes), transient=True).order_by("pk").select_for_update()
    Blob.objects.filter(pk__in=list(locked.values_list("pk", flat=True))).update(transient=False)


def note_oversized(sha256: str, size: int) -> None:
    blob = Blob(sha256=sha256, size=size, content=None)
    Blob.objects.bulk_create([blob], update_conflicts=True, update_fields=["stored_at"], unique_fields=["sha256"])


def read_blobs(hashes: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
    """Each distinct blob once, in no set order. An oversized or purged one has no content."""
    wanted = set(hashes)
    batch: list[str] = []
    size = 0
    for sha256, blob_size in _select("size", list(wanted)):
        wanted.remove(sha256)
        batch.append(sha256)
        size += blob_size
        if size > BATCH_BYTES:
            yield from _select("content", batch)
            batch, size = [], 0
    yield from _select("content", batch)
    yield from dict.fromkeys(wanted).items()


def _select(column: Literal["size", "content"], hashes: list[str]) -> list[tuple[str, Any]]:
    """The hash and that column of each blob that is stored."""
    if not hashes:
        return []
    connection.ensure_connection()
    with connection.wrap_database_errors, Cursor(connection.connection) as cursor:
        query = f"SELECT sha256, {column} FROM ledger_blob WHERE sha256 = ANY(%s)"
        return cursor.execute(query, [hashes], binary=True).fetchall()


def read_blob(sha256: str, path: str) -> bytes:
    found = _select("content", [sha256])
    if not found:
        raise _gone(sha256, path)
    [(_, content)] = found
    if content is None:
        raise TooLarge(
            "file_too_large",
            f"{path} is larger than {MAX_FILE_BYTES // MIB} MiB, so the ledger holds only its hash.",
            "Leave the file out of the change.",
            path=path,
        )
    return cast(bytes, content)


def _gone(sha256: str, path: str) -> Gone:
    if Purged.objects.filter(pk=sha256).exists():
        message = f"This content of {path} held a secret, and a lead purged it."
        return Gone("content_purged", message, "Use a later version, or open a new change.", path=path, sha256=sha256)
    advice = "Read the file again. An earlier version can be had from replay."
    return Gone("content_absent", f"This content of {path} is not stored.", advice, path=path, sha256=sha256)
