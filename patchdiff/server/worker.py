"""The worker process: Celery, with a heartbeat that also runs the sweeps."""

import contextlib
import logging
import os
import signal
import sys
import threading
import time
import warnings
from functools import partial
from typing import Any

import django
import psutil
from celery import bootsteps, signals
from celery.exceptions import SecurityWarning
from celery.worker import state
from django.conf import settings
from django.db import connection
from django.utils.module_loading import import_string

from patchdiff.celery import app
from patchdiff.loading import loading
from patchdiff.server.children import python_command

logger = logging.getLogger(__name__)
STUCK_SECONDS = 4


class Pulse(bootsteps.StartStopStep):
    """Runs only while the worker is connected to its queue, so a heartbeat vouches for both."""

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def start(self, parent: Any) -> None:
        # Here, because Celery sets its own handlers just before.
        signal.signal(signal.SIGTERM, _stop_now)
        signal.signal(signal.SIGUSR2, _start_again)
        self.stopped = threading.Event()
        threading.Thread(target=_pulse, args=[self.stopped], daemon=True).start()
        if not hasattr(self, "guard"):
            self.guard = threading.Thread(target=_guard, args=[parent.pool], daemon=True)
            self.guard.start()

    def stop(self, parent: Any) -> None:
        if hasattr(self, "stopped"):
            self.stopped.set()


def _stop_now(*_: object) -> None:
    """Celery's own shutdown waits for running tests and idle pools. A dropped job is taken up after the next start."""
    _stop_children()
    os._exit(0)


def _start_again(*_: object) -> None:
    """In place, so that it needs no supervisor."""
    _stop_children()
    command = python_command("patchdiff.server.worker")
    os.execv(command[0], command)


def _stop_children() -> None:
    children = psutil.Process().children()
    for child in children:
        with contextlib.suppress(psutil.NoSuchProcess):
            child.terminate()
    for stubborn in psutil.wait_procs(children, timeout=1)[1]:
        with contextlib.suppress(psutil.NoSuchProcess):
            stubborn.kill()


def _leave_if_orphaned(parent: int, **_: object) -> None:
    """Celery has a process of the pool killed with its parent, but not one that was forked just as the parent died."""
    if os.getppid() != parent:
        os._exit(0)


def _guard(pool: Any) -> None:
    """The pool's processes share a lock on their queue. If one is killed while it has that, no task starts again."""
    first, seen, fine_at = set(pool.info["processes"]), 0, time.monotonic()
    while time.monotonic() < fine_at + STUCK_SECONDS:
        time.sleep(1)
        running = len(state.active_requests)
        is_held_up = running < min(len(state.reserved_requests), settings.CELERY_WORKER_CONCURRENCY)
        if not is_held_up or state.all_total_count[0] != seen or set(pool.info["processes"]) == first:
            seen, fine_at = state.all_total_count[0], time.monotonic()
    logger.warning("No task has started since a process of the pool died; starting the worker again.")
    os.kill(os.getpid(), signal.SIGUSR2)


def _pulse(stopped: threading.Event) -> None:
    sweeps = [import_string(name) for name in settings.PATCHDIFF_SWEEPS]
    while not stopped.is_set():
        for sweep in sweeps:
            try:
                sweep()
            except Exception as error:
                logger.warning("%s failed: %s", sweep.__name__, error)
                connection.close()
        stopped.wait(settings.PATCHDIFF_SWEEP_SECONDS)
    connection.close()


def main() -> None:
    # Celery warns root about tasks that run foreign code. Ours run it in the sandbox, under another account.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    signals.worker_process_init.connect(partial(_leave_if_orphaned, os.getpid()), weak=False)
    app.steps["consumer"].add(Pulse)
    with loading():
        django.setup()
        # It concerns late acknowledgements, which no task of ours uses. Unset, each lost connection brings a warning.
        app.conf.worker_cancel_long_running_tasks_on_connection_loss = True
        # Not through Celery's command line, which loads an interactive shell too.
        worker = app.Worker(
            quiet=True, loglevel="WARNING", without_gossip=True, without_mingle=True, without_heartbeat=True
        )
    worker.start()
    sys.exit(worker.exitcode)


if __name__ == "__main__":
    main()
