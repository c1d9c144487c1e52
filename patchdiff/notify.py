"""PostgreSQL's LISTEN and NOTIFY. A notification only says when to look, so one that is lost costs only time."""

import psycopg
from django.conf import settings
from psycopg import sql

NOTIFY = "SELECT pg_notify(%s, %s)"
# How long anyone waits for a notification before looking anyway.
UNTOLD_SECONDS = 1.0


def listen(channel: str) -> psycopg.Connection:
    """A connection of its own, whose `notifies` gives all that is sent from now on."""
    listener = psycopg.connect(settings.DATABASE_CONNINFO, autocommit=True)
    try:
        listener.execute(sql.SQL("LISTEN {}").format(sql.Identifier(channel)))
    except BaseException:
        listener.close()
        raise
    return listener
