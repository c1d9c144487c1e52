"""Requests that wait for something to happen to a change. One thread of the process listens for them all."""

import contextlib
import threading
import time
from collections.abc import Callable

import psycopg
from django.db import connection, transaction

from patchdiff.notify import NOTIFY, UNTOLD_SECONDS, listen

CHANNEL = "patchdiff_changes"
MAX_WAIT_SECONDS = 60

_lock = threading.Lock()
# Each request's own event, with the number of its change.
_waiting: dict[threading.Event, int] = {}
_listeners: list[threading.Thread] = []


def wake(change: int) -> None:
    """Have those who wait for the change look again, once the current database transaction has committed."""

    def notify() -> None:
        with connection.cursor() as cursor:
            cursor.execute(NOTIFY, [CHANNEL, str(change)])

    # Not within the transaction: PostgreSQL commits those that notify one at a time.
    transaction.on_commit(notify, robust=True)


def wait_until(change: int, happened: Callable[[], bool], seconds: float) -> None:
    """Whatever makes `happened` true should `wake` the change."""
    deadline, woken = time.monotonic() + min(seconds, MAX_WAIT_SECONDS), threading.Event()
    with _lock:
        _waiting[woken] = change
    try:
        while (left := deadline - time.monotonic()) > 0 and not happened():
            # Give the connection back, or a few dozen waiting agents would empty the pool.
            connection.close()
            _keep_listening()
            woken.wait(min(left, UNTOLD_SECONDS))
            woken.clear()
    finally:
        with _lock:
            del _waiting[woken]


def _keep_listening() -> None:
    with _lock:
        if not any(thread.is_alive() for thread in _listeners):
            _listeners[:] = [threading.Thread(target=_listen, name="listener", daemon=True)]
            _listeners[0].start()


def _listen() -> None:
    with contextlib.suppress(psycopg.Error), listen(CHANNEL) as listener:
        # For what happened while nobody listened.
        _tell(None)
        for notification in listener.notifies():
            _tell(notification.payload)


def _tell(change: str | None) -> None:
    with _lock:
        for woken, number in _waiting.items():
            if change in (None, str(number)):
                woken.set()
