"""Running a process tree under limits. Kernel limits hold for each process; the totals are watched here."""

import contextlib
import os
import select
import signal
import subprocess
import time
from typing import Any, NamedTuple

import psutil

from patchdiff.canonical import storable
from patchdiff.limits import MIB
from patchdiff.server.children import start_child
from review.policy import Policy
from review.verify.sandbox.workspace import Clock

LOOK_SECONDS = 0.25
KEPT_HEAD, KEPT_TAIL = MIB // 4, MIB
CANCELLED = "The run was cancelled."


class Ending(NamedTuple):
    exit_code: int
    log: str
    # Which limit stopped the run, as a sentence; empty if it ended by itself.
    stopped: str
    seconds: float


class Log:
    """The start and the end of an output of any length."""

    def __init__(self) -> None:
        self.kept = bytearray()
        self.size = 0

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self.kept += chunk
        if len(self.kept) > KEPT_HEAD + 2 * KEPT_TAIL:
            del self.kept[KEPT_HEAD:-KEPT_TAIL]

    def text(self) -> str:
        if left_out := self.size - len(self.kept):
            self.kept[KEPT_HEAD:KEPT_HEAD] = f"\n[{left_out:,} bytes left out]\n".encode()
        return storable(self.kept.decode(errors="replace"))


class Family:
    """Every process that the run was seen to start, including those that have since lost their parent."""

    def __init__(self, pid: int) -> None:
        self.leader = pid
        self.members = {psutil.Process(pid)}

    def refresh(self) -> None:
        self.members = {member for member in self.members if member.is_running()}
        with contextlib.suppress(psutil.Error):
            self.members.update(psutil.Process(self.leader).children(recursive=True))

    def total(self, measure: Any) -> float:
        amount = 0.0
        for member in self.members:
            with contextlib.suppress(psutil.Error):
                amount += measure(member)
        return amount

    def exceeded(self, policy: Policy) -> str:
        self.refresh()
        if len(self.members) > policy.processes:
            return f"The run was stopped at its limit of {policy.processes} processes."
        if self.total(lambda member: sum(member.cpu_times()[:4])) > policy.cpu_seconds:
            return f"The run was stopped at its limit of {policy.cpu_seconds} s of CPU time."
        # Resident sizes count shared pages once for each process, so they only tell when to look closer.
        if all(self.total(measure) > policy.memory_mb * MIB for measure in (_resident, _share_of_memory)):
            return f"The run was stopped at its limit of {policy.memory_mb} MiB of memory."
        return ""

    def kill(self) -> None:
        self.refresh()
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.leader, signal.SIGKILL)
        for member in self.members:
            with contextlib.suppress(psutil.Error):
                member.kill()


def _resident(process: psutil.Process) -> int:
    return int(process.memory_info().rss)


def _share_of_memory(process: psutil.Process) -> int:
    try:
        memory = process.memory_full_info()
    except psutil.AccessDenied:
        return _resident(process)
    return int(getattr(memory, "pss", memory.rss))


def watch(command: list[str], policy: Policy, clock: Clock, *, dies_with_us: bool = False, **options: Any) -> Ending:
    """Run `command`, whose standard error is the log, until it ends or meets a limit. Nothing of it survives."""
    process = start_child(command, None if dies_with_us else signal.SIGKILL, stderr=subprocess.PIPE, **options)
    assert process.stderr is not None
    pipe, log, family = process.stderr.fileno(), Log(), Family(process.pid)
    started = looked = time.monotonic()
    stopped = ""
    try:
        while not stopped and (_drain(pipe, log, 0.05) or process.poll() is None):
            now = time.monotonic()
            if clock.cancelled.is_set():
                stopped = CANCELLED
            elif now > clock.deadline:
                stopped = "The run was stopped at the end of its layer's time budget."
            elif now - started > policy.wall_seconds:
                stopped = f"The run was stopped at its time limit of {policy.wall_seconds} s."
            elif log.size > policy.output_mb * MIB:
                stopped = f"The run was stopped at its limit of {policy.output_mb} MiB of output."
            elif now - looked > LOOK_SECONDS:
                stopped, looked = family.exceeded(policy), now
    finally:
        family.kill()
        process.wait()
        process.stderr.close()
    return Ending(process.returncode, log.text(), stopped, time.monotonic() - started)


def _drain(pipe: int, log: Log, seconds: float) -> bool:
    if not select.select([pipe], [], [], seconds)[0]:
        return False
    chunk = os.read(pipe, MIB)
    if not chunk:
        # A closed pipe is always readable, so this wait is all that keeps the caller from spinning.
        time.sleep(0.002)
    log.add(chunk)
    return bool(chunk)
