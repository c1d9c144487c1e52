"""Locks that span database transactions, and end with the process that holds them."""

import contextlib
from collections.abc import Iterator

from django.db import connection


@contextlib.contextmanager
def advisory_lock(kind: bytes, number: int = 0, *, wait: bool = True) -> Iterator[bool]:
    """Yields whether it is ours. `kind` is four ASCII letters."""
    key = [int.from_bytes(kind), number]
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg{'' if wait else '_try'}_advisory_lock(%s::int, %s::int)", key)
        is_ours = wait or cursor.fetchone()[0]
    try:
        yield is_ours
    finally:
        if is_ours:
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_unlock(%s::int, %s::int)", key)
