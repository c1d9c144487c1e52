"""Getting a migrated database, for `up` and for the commands that may run without it."""

import contextlib
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from patchdiff.advisory import advisory_lock
from patchdiff.errors import Unavailable
from patchdiff.server import postgres
from patchdiff.server.children import stop_child
from patchdiff.server.locks import is_held, lock
from patchdiff.server.programs import postgres_installations, postgres_version

# Held by whoever runs the private PostgreSQL; and by `up` once it has migrated.
OWNER_LOCK = "database"
READY_LOCK = "ready"


def client_program(name: str) -> Path | None:
    """psql, pg_dump or pg_restore, for the installation's database. The newest, since each also serves older ones."""
    if not settings.DATABASE_URL:
        return postgres.programs_folder() / name
    # Not `find_program`, which follows links: Debian's is a link to a wrapper that goes by the name it is called with.
    places = [shutil.which(name), *(shutil.which(name, path=folder) for folder in postgres_installations().values())]
    return max((Path(place) for place in places if place), key=postgres_version, default=None)


def connect(patience: float = 0) -> None:
    deadline = time.monotonic() + patience
    while True:
        try:
            connection.ensure_connection()
            return
        except OperationalError as error:
            if time.monotonic() > deadline:
                advice = "Check DATABASE_URL." if settings.DATABASE_URL else f"See {postgres.log_file()}."
                raise Unavailable("database_unavailable", f"The database is not answering: {error}", advice) from None
            time.sleep(0.2)


def migrate() -> None:
    connect()
    # Several machines may start against one database at the same moment.
    with advisory_lock(b"migr"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False)


@contextlib.contextmanager
def database_for_command(prepare: Callable[[], None] = migrate) -> Iterator[None]:
    """Use the database of a running `up`, or else run it for as long as the command takes."""
    if settings.DATABASE_URL:
        prepare()
        yield
        return
    while not is_held(READY_LOCK):
        with lock(OWNER_LOCK, wait=False) as is_ours:
            if is_ours:
                server = postgres.start_postgres()
                try:
                    prepare()
                    yield
                finally:
                    connection.close()
                    stop_child(server, postgres.STOP_SIGNAL)
                return
        time.sleep(0.1)
    connect(patience=10)
    yield
