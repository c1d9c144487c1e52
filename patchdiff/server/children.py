"""Child processes that end with their parent, and what to do about those of a parent that was killed."""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

import psutil

from patchdiff import home

PR_SET_PDEATHSIG = 1
STOP_SECONDS = 10


def start_child(command: list[str], stop_signal: int | None, **options: Any) -> subprocess.Popen[bytes]:
    """Start `command` in a session of its own, so that Ctrl-C reaches only us and we choose the order of stopping.

    It gets `stop_signal` if we die. Pass None for a program that sees to that itself: it spares a copy of this process.
    """
    prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" and stop_signal else None
    return subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=(lambda: prctl(PR_SET_PDEATHSIG, stop_signal)) if prctl else None,
        **options,
    )


def python_command(module: str, *arguments: str) -> list[str]:
    # Isolated, so that a user's own index.py cannot stand in for our `index` package.
    return [sys.executable, "-I", "-m", module, *arguments]


def stop_child(child: subprocess.Popen[bytes], stop_signal: int) -> None:
    """Ask, wait, then kill whatever is left of the child's process group."""
    child.send_signal(stop_signal)
    with contextlib.suppress(subprocess.TimeoutExpired):
        child.wait(STOP_SECONDS)
    _kill_group(child.pid)
    child.wait()


def _kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def _register() -> Path:
    return home.folder("run") / "children.json"


def remember_children(pids: list[int]) -> None:
    started = []
    for pid in pids:
        with contextlib.suppress(psutil.NoSuchProcess):
            started.append([pid, psutil.Process(pid).create_time()])
    home.write_private(_register(), json.dumps(started).encode())


def stop_orphans() -> None:
    """End the children of an `up` that was killed. The start time tells them from strangers with a reused pid."""
    try:
        started = json.loads(_register().read_bytes())
    except (OSError, ValueError):
        return
    for pid, started_at in started:
        with contextlib.suppress(psutil.Error):
            if (orphan := psutil.Process(pid)).create_time() == started_at:
                _kill_group(pid)
                psutil.wait_procs([orphan], timeout=2)
