"""Keeping the processes of one installation running."""

import logging
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass

from patchdiff.errors import Refusal
from patchdiff.server.children import remember_children, stop_child

logger = logging.getLogger(__name__)
MAX_PAUSE_SECONDS = 30
# A service that ran this long before it died is started again at once.
STEADY_SECONDS = 5


@dataclass
class Service:
    name: str
    start: Callable[[], subprocess.Popen[bytes]]
    stop_signal: int
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    pause: float = 0
    due_at: float = 0


class Supervisor:
    def __init__(self) -> None:
        self.services: list[Service] = []

    def add(self, service: Service) -> None:
        self.services.append(service)
        self._start(service)

    def _start(self, service: Service) -> None:
        service.started_at = time.monotonic()
        service.process = service.start()
        remember_children([service.process.pid for service in self.services if service.process])

    def revive(self) -> None:
        """Start again whatever has died, more slowly each time that it dies young."""
        for service in self.services:
            if service.process and service.process.poll() is not None:
                logger.warning("The %s stopped (exit %s); starting it again.", service.name, service.process.returncode)
                stop_child(service.process, service.stop_signal)
                service.process = None
                _postpone(service)
            if service.process is None and time.monotonic() >= service.due_at:
                try:
                    self._start(service)
                except Refusal as refusal:
                    logger.warning("%s", refusal.as_text())
                    _postpone(service)

    def stop(self) -> None:
        for service in reversed(self.services):
            if service.process:
                stop_child(service.process, service.stop_signal)
        remember_children([])


def _postpone(service: Service) -> None:
    was_steady = time.monotonic() - service.started_at > STEADY_SECONDS
    service.pause = 0 if was_steady else min(2 * service.pause + 0.25, MAX_PAUSE_SECONDS)
    service.due_at = time.monotonic() + service.pause
