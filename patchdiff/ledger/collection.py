"""Collection: removing the blobs and folders that nothing names.

No table has to declare what it needs. A hash in any column of any table keeps that blob, or that snapshot with all
that is in it. What a process holds only in memory is covered by `Blob.stored_at` and by leases.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from django.db import connection, transaction
from psycopg import Cursor

from patchdiff.edits.files import FOLDER
from patchdiff.ledger.models import Blob, Folder, Lease
from patchdiff.ledger.snapshots import read_folders

OWN_TABLES = [model._meta.db_table for model in (Blob, Folder, Lease)]
# PostgreSQL's own list, so that it has the tables that no model describes too.
TEXT_COLUMNS = """
SELECT class.oid::regclass::text, string_agg(quote_ident(attname), ', ')
FROM pg_class class JOIN pg_attribute ON attrelid = class.oid JOIN pg_type type ON type.oid = atttypid
WHERE relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'ledger_blob'::regclass)
    AND relkind = 'r' AND relname <> ALL(%s) AND attnum > 0 AND NOT attisdropped
    AND typcategory NOT IN ('B', 'D', 'N') AND typname <> 'bytea' AND has_table_privilege(class.oid, 'SELECT')
GROUP BY 1
"""
HEX_RUN = re.compile(rb"[0-9a-f]{64,}")
FOLDERS_AT_ONCE = 500
# Neither waits. What a writer has locked is about to be named, and stays.
LOCK_FOLDERS = "SELECT digest FROM ledger_folder WHERE digest = ANY(string_to_array(%s, ' ')) FOR UPDATE SKIP LOCKED"
LOCK_BLOBS = """
SELECT sha256, CASE WHEN content IS NULL THEN 0 ELSE size END FROM ledger_blob
WHERE sha256 = ANY(string_to_array(%s, ' ')) AND stored_at < %s FOR UPDATE SKIP LOCKED
"""


class Unused(NamedTuple):
    folders: set[str]
    blobs: set[str]
    # Those that were spared. A folder in neither set was made after the search, and may hold some that are in one.
    walked: set[str]

    def spare(self, hashes: Iterable[str]) -> None:
        """Take out those blobs and folders, and all that is in the folders."""
        level = set(hashes)
        while level:
            self.blobs.difference_update(level)
            found = level - self.walked
            self.walked.update(found)
            self.folders.difference_update(found)
            level, waiting = set(), iter(found)
            while batch := list(islice(waiting, FOLDERS_AT_ONCE)):
                for _, entries in read_folders(batch):
                    for digest, mode in json.loads(entries).values():
                        (level.add if mode == FOLDER else self.blobs.discard)(digest)


class Removed(NamedTuple):
    folders: int
    # Each one's size, by its hash.
    blobs: dict[str, int]


def find_unused(before: datetime, passed_over: Collection[str] = ()) -> Unused:
    """What no row names, and no one has stored since `before`. The tables in `passed_over` keep nothing.

    Call it outside a database transaction. It holds up no writer.
    """
    with transaction.atomic(), connection.cursor() as cursor:
        # One moment, or a hash could move from a table not yet read to one already read.
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        folders = set(Folder.objects.values_list("pk", flat=True).iterator())
        blobs = set(Blob.objects.filter(stored_at__lt=before).values_list("pk", flat=True).iterator())
        cursor.execute(TEXT_COLUMNS, [[*OWN_TABLES, *passed_over]])
        named = {
            word
            for table, columns in cursor.fetchall()
            for word in _hashes_in(table, columns)
            if word in folders or word in blobs
        }
        unused = Unused(folders, blobs, set())
        unused.spare(named | _leased(before))
    return unused


def _hashes_in(table: str, columns: str) -> Iterator[str]:
    copy = f"COPY {table} ({columns}) TO STDOUT"
    with connection.wrap_database_errors, Cursor(connection.connection) as cursor, cursor.copy(copy) as rows:
        for row in rows:
            for run in HEX_RUN.findall(row):
                # A run is longer where a hash touches an escape such as \u00e9, or a word.
                yield run[:64].decode()
                if len(run) > 64:
                    yield run[-64:].decode()


def _leased(since: datetime) -> set[str]:
    return set(Lease.objects.filter(at__gte=since).values_list("snapshot", flat=True))


def remove_unused(unused: Unused, before: datetime) -> Removed:
    """Remove those that no one has taken up since they were found. Call it within a database transaction.

    A writer who comes after the locks waits for the commit, and then stores the blob or folder anew.
    """
    with connection.cursor() as cursor:
        cursor.execute(LOCK_FOLDERS, [" ".join(unused.folders)])
        in_use = unused.folders - {digest for (digest,) in cursor.fetchall()}
        # After the locks, so that every writer either still holds its folders or has its lease seen here.
        unused.spare(in_use | _leased(before))
        cursor.execute(LOCK_BLOBS, [" ".join(unused.blobs), before])
        sizes = dict(cursor.fetchall())
        cursor.execute("DELETE FROM ledger_blob WHERE sha256 = ANY(string_to_array(%s, ' '))", [" ".join(sizes)])
        cursor.execute(
            "DELETE FROM ledger_folder WHERE digest = ANY(string_to_array(%s, ' '))", [" ".join(unused.folders)]
        )
    Lease.objects.filter(at__lt=before).delete()
    return Removed(len(unused.folders), sizes)
