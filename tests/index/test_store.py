import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from hypothesis import given, settings
from hypothesis import strategies as st

from index.actions import repository_index
from index.models import BlobFacts
from index.queries.graph import outgoing, references
from index.queries.symbols import definitions
from index.store import view
from index.store.view import forget_indexes, index_of
from index.workers import Call, Failure, call_each
from patchdiff.ledger.blobs import store_blobs
from patchdiff.ledger.snapshots import EMPTY, Entry, derive
from tests.support.checkouts import CALCULATOR, write

PATHS = ["a.py", "b.py", "p/__init__.py", "p/a.py", "a.ts"]
TEXTS = [
    "def f(): ...\n",
    "def g():\n    f()\n",
    "from a import f as g\ng()\n",
    "from p import *\nclass C:\n    def f(self): g()\nC().f()\n",
    "from .a import *\n",
    "export function f() { f() }\n",
    "\0",
    None,
]


def everything(index):
    return index.catalogue.digest, index.catalogue.skipped, {path: outgoing(index, path) for path in PATHS}


@pytest.mark.django_db
@settings(max_examples=25)
@given(st.lists(st.dictionaries(st.sampled_from(PATHS), st.sampled_from(TEXTS)), min_size=1, max_size=5))
def test_any_updates_lead_to_what_a_rebuild_gives(updates):
    snapshot, blobs = EMPTY, set()
    for update in updates:
        changes = {path: text and Entry(store_blobs([text.encode()])[0], "100644") for path, text in update.items()}
        blobs |= {entry.blob for entry in changes.values() if entry}
        snapshot = derive(snapshot, changes)
        updated = everything(index_of(snapshot))
    BlobFacts.objects.filter(blob__in=blobs).delete()
    forget_indexes()
    assert everything(index_of(snapshot)) == updated


def test_a_crash_or_a_hang_costs_one_call():
    crash = f"__import__('os').kill(__import__('os').getpid(), {signal.SIGSEGV.value})"
    programs = {
        "before": "1",
        "crash": crash,
        "between": "2",
        "hang": "sum(range(10**15))",
        "error": "1/0",
        "last": "3",
    }
    answers = dict(call_each(eval, [Call(key, text.encode(), ()) for key, text in programs.items()], 0.3))
    assert [answers[key] for key in ("before", "between", "last")] == [1, 2, 3]
    assert "crashed" in answers["crash"].reason
    assert answers["hang"].is_timeout
    assert isinstance(answers["error"], Failure)


def test_a_worker_that_was_ended_while_idle_is_replaced():
    [(_, pid)] = call_each(eval, [Call(0, b"__import__('os').getpid()", ())], 5)
    os.kill(pid, signal.SIGKILL)
    assert list(call_each(len, [Call(0, b"abc", ())], 5)) == [(0, 3)]


def test_a_file_that_cannot_be_read_is_named(project, agent):
    files = {"deep.tsx": "const a = " + "<a>{[(" * 5000, "sound.tsx": "export function sound() {}\n", "b.py": b"\0"}
    answer = agent.get(f"/repos/{project(files).name}/index/definitions", symbol="sound")
    assert answer["total"] == 1
    assert {"path": "b.py", "why": "it is binary"} in answer["skipped"]


def test_only_changed_blobs_are_parsed(project):
    made = project(CALCULATOR)
    repository_index(made.repository)
    forget_indexes()
    [blob] = store_blobs([f"def only_in_{made.name.replace('-', '_')}(): ...\n".encode()])
    snapshot = derive(made.repository.snapshot, {"new.py": Entry(blob, "100644"), "copy.py": Entry(blob, "100644")})
    seen = []
    index_of(snapshot, lambda done, total: seen.append((done, total)))
    assert seen == [(0, 1), (1, 1)]


def test_threads_agree_while_memory_is_short(project, monkeypatch):
    made = project(CALCULATOR)
    write(made.root, {f"use_{n}.py": f"from calc import add\nadd({n}, 1)\n" for n in range(20)})
    snapshot = repository_index(made.repository, refresh=True).snapshot
    forget_indexes()
    monkeypatch.setattr(view, "MAX_FACT_BYTES", 1)

    def count(_):
        try:
            index = index_of(snapshot)
            return len(references(index, definitions(index, "add")))
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(count, range(12))) == {42}
    assert index_of(snapshot).fact_bytes == 0
