"""Calling a pure function in other processes, so that a crash or a hang costs only the call that caused it.

These are plain subprocesses: a Celery task may not start a `multiprocessing` pool, a threaded web server may not
fork, and a pool would lose every call in flight with the one that died.
"""

import contextlib
import gc
import os
import resource
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NamedTuple, TypeVar

import psutil

from patchdiff.errors import Unavailable
from patchdiff.limits import MIB

T = TypeVar("T")
CORES = min(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1, 8)
BATCH_BYTES = 128 * 1024
MEMORY_BYTES = 1536 * MIB
# A worker that has grown beyond this is not kept, since it may never give the memory back.
KEPT_BYTES = 200 * MIB


class Call(NamedTuple):
    key: Any
    content: bytes
    arguments: tuple[Any, ...]
    is_retry: bool = False


class Failure(NamedTuple):
    reason: str
    is_timeout: bool = False


def start_process(module: str, *descriptors: int, text: str = "") -> subprocess.Popen[bytes]:
    """Runs the module's `serve` on the descriptors, and on the text if there is one."""
    program = f"import sys; from {module} import serve; serve(*{descriptors}, *sys.argv[1:])"
    return subprocess.Popen(
        # Isolated, so that a user's own index.py cannot stand in for this package.
        [sys.executable, "-I", "-c", program, *([text] if text else [])],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        pass_fds=descriptors,
        process_group=0,
    )


class _Worker:
    def __init__(self) -> None:
        self.pipe, theirs = Pipe()
        with theirs:
            self.process = start_process(__name__, theirs.fileno())
        self.unanswered: deque[Call] = deque()

    def send(self, function: Callable[..., Any], calls: list[Call], seconds: float) -> None:
        self.unanswered.extend(calls)
        # If it is dead, reading its answer will say so.
        with contextlib.suppress(OSError):
            self.pipe.send((function, seconds, [(call.content, *call.arguments) for call in calls]))

    def is_large(self) -> bool:
        try:
            return psutil.Process(self.process.pid).memory_info().rss > KEPT_BYTES
        except psutil.Error:
            return True

    def stop(self) -> int:
        self.pipe.close()
        self.process.kill()
        return self.process.wait()


class _Pool:
    """Bounds the workers of all threads together, and keeps one alive so that a single file needs no new process."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.places = threading.Semaphore(CORES + 2)
        self.idle: list[_Worker] = []

    def take(self, *, wait: bool) -> _Worker | None:
        if not self.places.acquire(blocking=wait):
            return None
        try:
            return self.idle.pop()
        except IndexError:
            pass
        try:
            return _Worker()
        except OSError as error:
            self.places.release()
            raise _cannot_start(str(error)) from None

    def give_back(self, worker: _Worker) -> None:
        if self.idle or worker.unanswered or worker.pipe.closed or worker.is_large():
            worker.stop()
        else:
            self.idle.append(worker)
        self.places.release()


_pool = _Pool()
# Celery forks its children from a process that has workers of its own.
os.register_at_fork(after_in_child=_pool.reset)


def _cannot_start(reason: str) -> Unavailable:
    return Unavailable("index_unavailable", f"The index cannot start a process: {reason}.", "See the server's log.")


def warm_up(function: Callable[..., Any]) -> None:
    """Have a worker load `function` in the background, ahead of the first call."""
    if not _pool.idle and (worker := _pool.take(wait=False)):
        worker.send(function, [], 0)
        _pool.give_back(worker)


def call_each(
    function: Callable[..., T], calls: Iterable[Call], seconds: float
) -> Generator[tuple[Any, T | Failure], None, None]:
    """Each call's key with `function(content, *arguments)`, in no set order. `seconds` is processor time per call."""
    batches = _batches(calls)
    again: list[list[Call]] = []
    workers: dict[Any, _Worker] = {}
    batch: list[Call] | None = next(batches, None)
    try:
        while True:
            while batch and (worker := _free_worker(workers)):
                worker.send(function, batch, seconds)
                batch = (again.pop() if again else None) or next(batches, None)
            busy = [pipe for pipe, worker in workers.items() if worker.unanswered]
            if not busy:
                return
            for pipe in wait(busy):
                worker = workers[pipe]
                try:
                    answer = worker.pipe.recv()
                except (EOFError, OSError):
                    yield from _after_death(worker, again, seconds)
                    _pool.give_back(workers.pop(pipe))
                    batch = batch or (again.pop() if again else None)
                else:
                    yield worker.unanswered.popleft().key, answer
    finally:
        for worker in workers.values():
            _pool.give_back(worker)


def _free_worker(workers: dict[Any, _Worker]) -> _Worker | None:
    free = next((worker for worker in workers.values() if not worker.unanswered), None)
    if not free and len(workers) < CORES and (free := _pool.take(wait=not workers)):
        workers[free.pipe] = free
    return free


def _after_death(worker: _Worker, again: list[list[Call]], seconds: float) -> Iterator[tuple[Any, Failure]]:
    # Its end of the pipe closes a moment before it has an exit status.
    with contextlib.suppress(subprocess.TimeoutExpired):
        worker.process.wait(5)
    status = worker.stop()
    suspect, *innocent = worker.unanswered
    if innocent:
        again.append(innocent)
    if status == -signal.SIGPROF:
        yield suspect.key, Failure(f"it took more than {seconds:g} s", is_timeout=True)
    elif not suspect.is_retry:
        # Someone else may have ended the process, so a file is blamed only the second time.
        again.append([suspect._replace(is_retry=True)])
    elif status >= 0:
        raise _cannot_start(f"it ended with status {status}")
    else:
        yield suspect.key, Failure(f"it crashed the process that read it ({signal.strsignal(-status)})")


def _batches(calls: Iterable[Call]) -> Iterator[list[Call]]:
    batch: list[Call] = []
    size = 0
    for call in calls:
        batch.append(call)
        size += len(call.content) + 500
        if size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def serve(descriptor: int) -> None:
    """A worker's life. It ends when its parent closes the pipe, or dies."""
    pipe = Connection(descriptor)
    confine()
    with contextlib.suppress(EOFError, OSError):
        while True:
            function, seconds, calls = pipe.recv()
            for arguments in calls:
                pipe.send(call_within(seconds, function, *arguments))


def confine() -> None:
    """Prepares this process for `call_within`."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    # Facts are many small objects without cycles, and looking for cycles among them is a large part of the work.
    gc.set_threshold(200_000)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)


def call_within(seconds: float, function: Callable[..., T], *arguments: Any) -> T | Failure:
    # The kernel ends us when this runs out, even inside C. A busy machine does not use it up.
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        return function(*arguments)
    except Exception as error:
        return Failure(f"reading it failed with {type(error).__name__}")
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
