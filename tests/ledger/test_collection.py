import fcntl
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.apps import apps
from django.db import connection, models, transaction
from django.utils import timezone

from index.coverage import store_coverage
from index.models import BlobFacts, Covered
from patchdiff import home
from patchdiff.canonical import sha256_of
from patchdiff.edits.files import REGULAR
from patchdiff.ledger.blobs import read_blobs, store_blobs
from patchdiff.ledger.collection import find_unused, remove_unused
from patchdiff.ledger.models import Blob, Lease
from patchdiff.ledger.snapshots import EMPTY, Entry, derive, is_stored, read_folders
from patchdiff.trail.models import Event
from review.audit.verify import find_break
from review.collection.caches import collect_caches
from tests.support.api import create, match, refusal
from tests.support.checkouts import write
from tests.support.installation import eventually

LONG_AGO = timezone.now() - timedelta(days=30)


@pytest.fixture
def age(server):
    """Make all that the test has stored so far a month old."""
    started = timezone.now()

    def age():
        Blob.objects.filter(stored_at__gte=started).update(stored_at=LONG_AGO)
        Lease.objects.filter(at__gte=started).update(at=LONG_AGO)
        Covered.objects.filter(recorded_at__gte=started).update(recorded_at=LONG_AGO)

    return age


def stored(*texts):
    return [Blob.objects.filter(pk=sha256_of(text.encode())).exists() for text in texts]


def snapshot_of(files, base=EMPTY):
    blobs = store_blobs(text.encode() for text in files.values())
    return derive(base, {path: Entry(blob, REGULAR) for path, blob in zip(files, blobs, strict=True)})


def is_whole(digest):
    """By the database alone, since a process remembers folders."""
    rows = read_folders([digest])
    return bool(rows) and all(
        dict(read_blobs([inner]))[inner] is not None if mode == REGULAR else is_whole(inner)
        for inner, mode in json.loads(rows[0][1]).values()
    )


def in_thread(action):
    def run():
        try:
            return action()
        finally:
            connection.close()

    return ThreadPoolExecutor(1).submit(run)


def test_saves_go_and_all_that_a_change_needs_stays(server, project, agent, reviewer, age):
    first, saved, based, covered, last = (f"def collected():\n    return {n}\n" for n in range(7101, 7106))
    shop = project({"pkg/a.py": first, "b.txt": "one\n", "gone.py": "gone = 7106\n"}, tested=False)

    def save(text):
        write(shop.root, {"pkg/a.py": text})
        agent.get(f"/repos/{shop.name}/index/definitions", symbol="collected", refresh=True)
        shop.repository.refresh_from_db()
        return shop.repository.snapshot

    dropped = save(saved)
    store_coverage(shop.repository, "", save(covered), {"test": {"pkg/a.py": [2], "gone.py": [1]}})
    (shop.root / "gone.py").unlink()
    save(based)
    published, draft = agent.open(shop.name), agent.open(shop.name)
    published.edit(match("b.txt", "one", "two"))
    refusal(published.edit, match("b.txt", "absent", "", 1))
    published.verify(match("b.txt", "two", "three", 1))
    published.by(reviewer).accept()
    published.by(reviewer).post("/publish")
    draft.edit(match("pkg/a.py", "7103", "7107"), create("new.txt", "7108"))
    draft.post("/checkpoints")
    draft.edit(match("pkg/a.py", "7107", "7109", 1))
    now = save(last)
    eventually(lambda: agent.get(f"/repos/{shop.name}/index/status")["state"] == "ready")
    undeclared = snapshot_of({"deep/er/file.txt": "named by a table that no model describes"})
    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE forgotten AS SELECT json_build_array(%s::text) AS names", [f"\b{undeclared}"])
    age()
    recent = snapshot_of({"recent.txt": "held only in memory"}, snapshot_of({"old/file.txt": "under it"}))

    preview = json.loads(server.cli("collect", "--preview", "--json").stdout)
    assert stored(saved) == [True]
    assert is_whole(dropped)
    done = json.loads(server.cli("collect", "--json").stdout)
    assert done == preview | {"preview": False}
    assert (done["blobs"], done["blob_bytes"], done["coverage"]) == (1, len(saved), 1)
    assert Event.objects.filter(kind="collected").latest("pk").data["blobs"] == 1

    assert stored(first, saved, based, covered, last) == [True, False, True, True, True]
    assert not is_stored(dropped)
    assert all(map(is_whole, (now, undeclared, recent)))
    assert not BlobFacts.objects.filter(blob=sha256_of(saved.encode())).exists()
    assert BlobFacts.objects.filter(blob=sha256_of(based.encode())).exists()
    assert list(Covered.objects.filter(repository=shop.repository).values_list("path", flat=True)) == ["pkg/a.py"]
    # The audit replays every transaction.
    assert [find_break(published.id), find_break(draft.id)] == [None, None]
    assert b"+    return 7109" in draft.get("/diff")
    revert = published.by(reviewer).post("/revert")
    assert agent.get(f"/changes/{revert['id']}/raw", path="b.txt") == b"one\n"
    # The server's processes still remember the snapshot that went.
    save(saved)
    assert agent.open(shop.name).get("/raw", path="pkg/a.py") == saved.encode()
    with connection.cursor() as cursor:
        cursor.execute("DROP TABLE forgotten")


def test_what_is_stored_again_during_a_collection_stays(age):
    names = ("between", "uncommitted", "built on", "after", "unused")
    files = {name: {f"{name}/inner/file.txt": f"raced: {name}"} for name in names}
    snapshots = {name: snapshot_of(files[name]) for name in names}
    age()
    before = timezone.now() - timedelta(days=1)
    unused = find_unused(before)
    assert set(snapshots.values()) <= unused.folders

    def sweep():
        with transaction.atomic():
            remove_unused(unused, before)
            late = in_thread(lambda: snapshot_of(files["after"]))
            with connection.cursor() as cursor:
                waits = (
                    "SELECT count(*) FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
                )
                eventually(lambda: cursor.execute(waits).fetchone()[0], 20)
        return late.result(20)

    snapshot_of(files["between"])
    with transaction.atomic():
        snapshot_of(files["uncommitted"])
        newer = snapshot_of({"more.txt": "raced: more"}, snapshots["built on"])
        assert in_thread(sweep).result(40) == snapshots["after"]
    assert {name for name in names if not is_whole(snapshots[name])} == {"unused"}
    assert is_whole(newer)
    assert stored("raced: unused") == [False]


def test_no_table_hides_a_hash_in_bytes():
    """Collection reads every column but these. A new one that can name a blob or a snapshot must be text."""
    fields = (field for model in apps.get_models() for field in model._meta.local_concrete_fields)
    assert {str(field) for field in fields if isinstance(field, models.BinaryField)} == {
        "ledger.Blob.content",
        "index.BlobFacts.summary",
        "index.BlobFacts.facts",
        "index.Covered.lines",
    }


def test_idle_caches_go_unless_they_are_in_use(tmp_path, monkeypatch):
    monkeypatch.setenv("PATCHDIFF_HOME", str(tmp_path))
    cache, idle, held, recent = home.folder("cache"), *(f"trees/shop/{digit * 64}" for digit in "012")
    going = [f"{idle}/a.py", "trees/shop/tmpdraft/a.py", "tmpleft/index", "imports/old", "go/old/object"]
    staying = [f"{held}/a.py", f"{recent}/a.py", "imports/new", "go/new/object", "go/busy/object"]
    markers = [f"go/{name}.{kind}" for name in ("old", "new", "busy") for kind in ("lock", "ready")]
    write(cache, dict.fromkeys(going + staying + markers, "12345"))
    for path in cache.rglob("*"):
        if str(path.relative_to(cache)) not in (recent, "imports/new", "go/new.ready"):
            os.utime(path, (0, time.time() - 15 * 86_400))
    descriptors = [os.open(cache / name, os.O_RDONLY) for name in (held, "go/busy.lock")]
    for descriptor in descriptors:
        fcntl.flock(descriptor, fcntl.LOCK_SH)
    assert collect_caches(preview=True) == collect_caches(preview=False) == (5, 25)
    assert {str(path.relative_to(cache)) for path in cache.rglob("*") if path.is_file()} == {*staying, *markers}
    for descriptor in descriptors:
        os.close(descriptor)


def test_the_worker_collects_once_a_day(age):
    snapshot_of({"daily.txt": "left for the worker"})
    age()
    rung = home.folder("run") / "collected"
    eventually(rung.exists)
    os.utime(rung, (0, time.time() - 25 * 3600))
    eventually(lambda: stored("left for the worker") == [False], 60)
