"""The first update, the watcher's idle time, rebuilding, and parsing inside the worker."""

import shutil
import uuid

import psutil
import pytest
from django.db import connection

from index import watch
from index.actions import REBUILD_LOCK, update
from index.languages.registry import extract
from index.models import BlobFacts
from index.store import rows
from index.store.head_start import head_start
from index.store.stored import compressed, encode_facts, read_facts
from index.workers import CORES
from patchdiff.canonical import sha256_of
from patchdiff.ledger.models import Repository
from patchdiff.ledger.repositories import register
from patchdiff.trail.chain import OPERATOR
from tests.support.api import create, refusal
from tests.support.checkouts import make_checkout, write
from tests.support.installation import eventually


def unseen():
    return f"def only_{uuid.uuid4().hex}(): ...\n"


def has_facts(text):
    return BlobFacts.objects.filter(blob=sha256_of(text.encode())).exists()


def test_stored_facts_read_as_the_lists_that_they_were():
    facts = extract("python", "def dig(a):\n    return dig('é', a.b.c, dig)\n".encode())

    def stored():
        return read_facts(compressed(encode_facts(facts)))

    assert (stored().references[-1], stored().scopes[1]) == (facts.references[-1], facts.scopes[1])
    assert (stored().references, list(stored().scopes)) == (facts.references, facts.scopes)
    assert stored().references[1:] + stored().references[:1] == facts.references[1:] + facts.references[:1]
    assert stored().references_named("dig") == facts.references_named("dig") == [0, 3]
    assert stored().references_named("a") == []

    facts = extract("python", "".join(f"def dig{n % 7}(a): dig3(dig3, a.b)\n" for n in range(37)).encode())
    assert [stored().references[n] for n in range(-111, 111)] == facts.references * 2
    assert (stored().definitions[1:], list(stored().scopes)) == (facts.definitions[1:], facts.scopes)
    for odd_name in ("dig", "two\nlines"):
        facts.definitions[2].name = facts.references[2].name = odd_name
        for name in ("dig3", "dig", "", "two\nlines", "dig3\ndig3"):
            assert stored().definitions_named(name) == facts.definitions_named(name)
            assert stored().references_named(name) == facts.references_named(name)


@pytest.mark.django_db
def test_a_head_start_serves_only_the_files_of_the_snapshot(tmp_path):
    kept, before, after, untracked = (unseen() for _ in range(4))
    root = make_checkout(tmp_path.resolve() / "early", {"kept.py": kept, "copy.py": kept, "edited.py": before})
    with head_start(root) as early:
        # As when the scan takes longer than parsing.
        assert [process.wait() for process in early._processes.values()] == [0] * CORES
        write(root, {"edited.py": after, "untracked.py": untracked})
        taken = []

        def take(keys):
            taken.extend(early.take(keys))
            return taken

        update(register(root, "early", {}, OPERATOR), ahead=take)
    assert [key for key, _ in taken] == [rows.Key(sha256_of(kept.encode()), "python")]
    assert [has_facts(text) for text in (kept, before, after, untracked)] == [True, False, True, True]


@pytest.mark.django_db
def test_nothing_is_lost_with_the_processes_of_a_head_start(tmp_path):
    text = unseen()
    root = make_checkout(tmp_path.resolve() / "crashed", {"a.py": text})
    with head_start(root) as early:
        for process in early._processes.values():
            process.kill()
        update(register(root, "crashed", {}, OPERATOR), ahead=early.take)
    assert has_facts(text)


@pytest.mark.django_db
def test_an_idle_watcher_scans_nothing_until_a_checkout_comes_back(tmp_path, monkeypatch):
    here, gone = (make_checkout(tmp_path.resolve() / name, {"a/b.py": ""}) for name in ("here", "gone"))
    ours = Repository.objects.filter(pk__in=[register(root, root.name, {}, OPERATOR).pk for root in (here, gone)])
    monkeypatch.setattr(Repository, "objects", ours)
    for name, value in {"TICK_MILLISECONDS": 10, "LOOK_SECONDS": 0, "POLL_SECONDS": 0}.items():
        monkeypatch.setattr(watch, name, value)
    scanned, rescan, watcher = [], watch.rescan, watch._Watcher()
    monkeypatch.setattr(watch, "rescan", lambda repository: scanned.append(repository.name) or rescan(repository))

    def scans():
        scanned.clear()
        for _ in range(3):
            watcher.step()
        return set(scanned)

    assert scans() == {"here", "gone"}
    shutil.move(gone, tmp_path / "away")
    eventually(lambda: scans() == {"gone"})
    assert scans() == set()
    shutil.move(tmp_path / "away", gone)
    assert scans() == {"gone"}
    write(gone, {"a/b.py": (text := unseen())})
    eventually(lambda: scans() and has_facts(text))
    watcher.events.close()


def test_one_rebuild_at_a_time(project, agent):
    made = project({"a.py": unseen()})
    route, lock = f"/repos/{made.name}/index/rebuild", [int.from_bytes(REBUILD_LOCK), made.repository.pk]
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s, %s)", lock)
        assert refusal(agent.post, route).code == "rebuild_running"
        cursor.execute("SELECT pg_advisory_unlock(%s, %s)", lock)
    assert agent.post(route)["digest"] == agent.post(route)["previous_digest"]


def test_a_celery_task_parses(server, project, agent):
    change = agent.open(project({"a.py": ""}, tested=False).name)
    change.verify(create("new.py", text := unseen()))
    assert has_facts(text)
    # A task's process keeps its parser for the next file.
    [worker] = [one for one in psutil.Process(server.process.pid).children() if one.cmdline()[-1].endswith(".worker")]
    assert any("index.workers" in " ".join(child.cmdline()) for task in worker.children() for child in task.children())
