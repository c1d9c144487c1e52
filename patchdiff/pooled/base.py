"""The web process's database backend: a pool that is waited for while it is busy, but not while PostgreSQL is down."""

import time
from typing import Any

from django.db.backends.postgresql import base
from psycopg import OperationalError
from psycopg_pool import PoolTimeout

BUSY_SECONDS = 10
LOOK_SECONDS = 0.25


class Failure:
    """When the pool last failed to connect."""

    at = 0.0

    @classmethod
    def note(cls, _: object) -> None:
        cls.at = time.monotonic()


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, settings_dict: dict[str, Any], *arguments: Any) -> None:
        # The pool's own retries back off for minutes. Without them, each request that finds it empty tries at once.
        eager = {"timeout": LOOK_SECONDS, "reconnect_timeout": 0, "reconnect_failed": Failure.note}
        options = settings_dict["OPTIONS"]
        super().__init__(settings_dict | {"OPTIONS": options | {"pool": options["pool"] | eager}}, *arguments)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        started = time.monotonic()
        while True:
            try:
                return super().get_new_connection(conn_params)
            except PoolTimeout:
                if Failure.at > started:
                    raise OperationalError("it takes no connections") from None
                if time.monotonic() > started + BUSY_SECONDS:
                    raise OperationalError(f"no connection came free in {BUSY_SECONDS} s") from None
                # After a restart of PostgreSQL every idle connection is dead, and one look would clear only two.
                self.pool.check()  # type: ignore[attr-defined]
