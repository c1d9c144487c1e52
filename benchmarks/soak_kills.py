"""Killing the processes that the soak's own `up` has started. `up` starts them again."""

import contextlib
import os
import time
from collections.abc import Callable
from random import Random
from typing import NamedTuple

import httpx
import psutil

from benchmarks.soak_callers import PATIENCE_SECONDS, Site, Soak


class Kill(NamedTuple):
    # A word of the service's command line.
    service: str
    # Whom it takes, of the service and then its children.
    victims: Callable[[list[psutil.Process], Random], list[psutil.Process]]


def _one_child(family: list[psutil.Process], random: Random) -> list[psutil.Process]:
    return random.sample(family[1:], min(len(family) - 1, 1))


OUTAGE = "PostgreSQL"
KILLS = {
    "web server": Kill("uvicorn", lambda family, _: family[:1]),
    "worker": Kill("patchdiff.server.worker", lambda family, _: family),
    "worker's child": Kill("patchdiff.server.worker", _one_child),
    "worker's children": Kill("patchdiff.server.worker", lambda family, _: family[1:]),
    OUTAGE: Kill("postgres", lambda family, _: family),
    "PostgreSQL's child": Kill("postgres", _one_child),
}


def kill_at_random(soak: Soak, random: Random, seconds: float, calm: float) -> None:
    """Each kind comes once in every round, and the first round is finished however long that takes."""
    deadline = time.monotonic() + seconds
    while True:
        for name in random.sample(list(KILLS), len(KILLS)):
            time.sleep(random.uniform(0, calm))
            if time.monotonic() > deadline and len(soak.kills) >= len(KILLS):
                return
            victims = KILLS[name].victims(_service(soak, KILLS[name].service), Random(random.random()))
            _await_publication(soak, random.uniform(0, 2 * calm))
            if name == OUTAGE:
                _outage(soak, victims, random.uniform(0, calm))
            else:
                _kill(victims)
            soak.kills.append(name)
            _await_health(soak)


def is_being_written(site: Site) -> bool:
    return any(name.startswith(".patchdiff-") for name in os.listdir(site.root))  # noqa: PTH208


def _await_publication(soak: Soak, seconds: float) -> None:
    """Files are written within some milliseconds, which chance alone would hardly ever hit."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if any(is_being_written(site) for site in soak.sites):
            return
        time.sleep(0.005)


def _await_health(soak: Soak) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        time.sleep(0.3)
        with contextlib.suppress(httpx.TransportError):
            if soak.lead.http.get(f"{soak.server.url}/healthz").is_success:
                return
    soak.surprises.append(f"The installation did not recover from the kill of the {soak.kills[-1]}")


def _children(process: psutil.Process) -> list[psutil.Process]:
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.children()
    return []


def _service(soak: Soak, word: str) -> list[psutil.Process]:
    """It, and then its children."""
    while True:
        for child in psutil.Process(soak.server.process.pid).children():
            with contextlib.suppress(psutil.NoSuchProcess):
                if any(part.rpartition("/")[2] == word for part in child.cmdline()):
                    return [child, *_children(child)]
        time.sleep(0.1)


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def _outage(soak: Soak, victims: list[psutil.Process], seconds: float) -> None:
    """`up` is paused, as it would bring the database back before anyone had called."""
    up = psutil.Process(soak.server.process.pid)
    up.suspend()
    try:
        victims[0].suspend()
        # With those that it has started since the list was made.
        _kill([*victims, *_children(victims[0])])
        time.sleep(0.2)
        started = time.monotonic()
        soak.lead.once("GET", "/changes")
        time.sleep(seconds)
        soak.outages.append((started, time.monotonic()))
    finally:
        up.resume()
