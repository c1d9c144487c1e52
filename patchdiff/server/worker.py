"""The worker process: Celery, with a heartbeat that also runs the sweeps."""

import contextlib
import logging
import os
import signal
import threading
import warnings
from typing import Any

import django
import psutil
from celery import bootsteps
from celery.exceptions import SecurityWarning
from django.conf import settings
from django.db import connection
from django.utils.module_loading import import_string

from patchdiff.celery import app

logger = logging.getLogger(__name__)


class Pulse(bootsteps.StartStopStep):
    """Runs only while the worker is connected to its queue, so a heartbeat vouches for both."""

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def start(self, parent: Any) -> None:
        # Here, because Celery sets its own handlers just before.
        signal.signal(signal.SIGTERM, _stop_now)
        self.stopped = threading.Event()
        threading.Thread(target=_pulse, args=[self.stopped], daemon=True).start()

    def stop(self, parent: Any) -> None:
        if hasattr(self, "stopped"):
            self.stopped.set()


def _stop_now(*_: object) -> None:
    """Celery's own shutdown waits for running tests and idle pools. A dropped job is taken up after the next start."""
    children = psutil.Process().children()
    for child in children:
        with contextlib.suppress(psutil.NoSuchProcess):
            child.terminate()
    psutil.wait_procs(children, timeout=1)
    os._exit(0)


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
    django.setup()
    app.steps["consumer"].add(Pulse)
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel=WARNING"]
    app.start(["--quiet", "worker", *quiet])


if __name__ == "__main__":
    main()
