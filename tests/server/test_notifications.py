"""Who waits is told by PostgreSQL. Here nobody looks without being told, so a lost notification fails the test."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import kombu
import pytest
from django.conf import settings
from django.db import connection, transaction

from patchdiff import broker
from review.changes import waiting
from tests.support.installation import eventually

NEVER = 600
NUMBER = 10**12


def listeners(channel):
    with connection.cursor() as cursor:
        cursor.execute("SELECT pid FROM pg_stat_activity WHERE query = %s", [f'LISTEN "{channel}"'])
        return {pid for (pid,) in cursor.fetchall()}


@pytest.fixture
def looks(server, monkeypatch):
    """Grows each time that a request which waits for change NUMBER looks."""
    monkeypatch.setattr(waiting, "UNTOLD_SECONDS", NEVER)
    monkeypatch.setattr(waiting, "CHANNEL", "changes_of_this_test")
    seen, over = [], []

    def happened():
        seen.append(True)
        return bool(over)

    with ThreadPoolExecutor() as pool:
        request = pool.submit(waiting.wait_until, NUMBER, happened, 60)
        # At once, and again when the listener is there.
        eventually(lambda: len(seen) == 2, 30)
        yield seen
        over.append(True)
        waiting._tell(None)
        request.result()
    cut(waiting.CHANNEL)


def cut(channel):
    with connection.cursor() as cursor:
        for pid in listeners(channel):
            cursor.execute("SELECT pg_terminate_backend(%s)", [pid])
    eventually(lambda: not any(thread.is_alive() for thread in waiting._listeners), 30)


def test_a_request_looks_again_only_for_its_own_change_and_after_the_commit(looks):
    waiting.wake(NUMBER + 1)
    with transaction.atomic():
        waiting.wake(NUMBER)
        transaction.set_rollback(True)
    waiting.wake(NUMBER)
    eventually(lambda: len(looks) > 2, 30)
    assert len(looks) == 3


def test_a_lost_listener_is_replaced(looks):
    cut(waiting.CHANNEL)
    # Stands for the second that passes.
    waiting._tell(None)
    eventually(lambda: len(looks) == 4, 30)
    waiting.wake(NUMBER)
    eventually(lambda: len(looks) == 5, 30)


def test_a_worker_is_told_of_a_message(server, monkeypatch):
    monkeypatch.setattr(broker, "UNTOLD_SECONDS", NEVER)
    monkeypatch.setattr(broker, "CHANNEL", "queue_of_this_test")
    options = {"transport": broker.Transport, "transport_options": settings.CELERY_BROKER_TRANSPORT_OPTIONS}
    with kombu.Connection(**options) as sender, kombu.Connection(**options) as worker, ThreadPoolExecutor() as pool:
        queue, got = kombu.Queue("told"), []
        with worker.Consumer(queue, callbacks=[lambda body, _: got.append(body)], no_ack=True):
            drained = pool.submit(worker.drain_events, timeout=60)
            eventually(lambda: listeners(broker.CHANNEL), 30)
            sender.Producer().publish("a job", routing_key="told")
            drained.result(30)
        assert got == ["a job"]
    assert eventually(lambda: not listeners(broker.CHANNEL), 30)


@pytest.mark.parametrize("is_orphan", [False, True])
def test_a_process_of_the_pool_leaves_if_its_parent_is_gone(is_orphan):
    parent = 0 if is_orphan else os.getpid()
    code = f"from patchdiff.server.worker import _leave_if_orphaned; _leave_if_orphaned({parent}); print('stays')"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert said == ("" if is_orphan else "stays\n")
