"""Real workers that are busy, killed, told twice or not told at all."""

from datetime import timedelta
from urllib.parse import quote

import psutil
from django.db.models.functions import Now

from patchdiff.celery import ring
from review.changes.models import Change
from review.verify.jobs import MAX_ATTEMPTS, WAITING
from review.verify.models import Verification
from tests.support.api import Api, create, modify
from tests.support.checkouts import make_checkout
from tests.support.installation import eventually
from tests.verify.tools import layers


def test_a_lost_message_is_sent_again_and_a_repeated_one_does_nothing(project, agent):
    change = agent.open(project({"a.txt": "a"}, test_command="true").name)
    change.verify(create("b.txt", "b"))
    Change.objects.filter(pk=change.id).update(state="verifying")
    revision = Change.objects.get(pk=change.id).revision
    unsent = Verification.objects.create(revision=revision, heard_at=Now() - timedelta(minutes=1))
    eventually(lambda: Verification.objects.get(pk=unsent.pk).attempt)
    for _ in range(3):
        ring(Verification.task, unsent.pk)
    assert change.verdict()["status"] == "passed"
    assert agent.open(revision.change.repository.name).verify(create("c.txt", "c"))["status"] == "passed"
    assert Verification.objects.get(pk=unsent.pk).attempt == 1


def test_an_attempt_that_a_restart_cut_short_does_not_count(project, agent):
    change = agent.open(project({"a.txt": "a"}, test_command="true").name)
    change.verify(create("b.txt", "b"))
    Change.objects.filter(pk=change.id).update(state="verifying")
    before_the_start = {"status": "running", "attempt": MAX_ATTEMPTS, "heard_at": Now() - timedelta(days=1)}
    last = Verification.objects.create(revision=Change.objects.get(pk=change.id).revision, **before_the_start)
    assert change.verdict()["status"] == "passed"
    last.refresh_from_db()
    assert (last.attempt, last.outages) == (MAX_ATTEMPTS + 1, 1)


def sleepers(seconds):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", seconds]]


def test_two_workers_share_the_runs(started, fresh, tmp_path):
    fresh.start()
    root = make_checkout(tmp_path / "slow", {"pause": "0"})
    policy = ("--test-command", "sleep $(cat pause)", "--proof", "off")
    assert fresh.cli("repo", "add", root, "--name", "slow", *policy).returncode == 0
    agent = Api(fresh.url, fresh.local_token)
    long, short = (f"{seconds}.{fresh.process.pid}" for seconds in (300, 2))

    def submitted(operation):
        change = agent.open("slow")
        change.edit(operation)
        change.post("/submit")
        return change

    endless = submitted(modify("pause", long))
    eventually(lambda: sleepers(long))
    assert layers(endless.get("/verification"))["tests"] == "running"
    waiting = submitted(modify("pause", short))
    eventually(lambda: waiting.get("/verification")["step"] == WAITING)
    assert submitted(create("broken.py", "def (")).verdict()["status"] == "failed"
    assert waiting.get("/verification")["status"] == "queued"

    folder = quote(str(fresh.socket_folder), safe="")
    elsewhere = {
        "PATCHDIFF_HOME": str(tmp_path / "second"),
        "DATABASE_URL": f"postgresql://patchdiff@{folder}/patchdiff",
    }
    # A worker needs no checkout.
    root.rename(tmp_path / "away")
    second = started(fresh.program, "worker", env=fresh.environment | elsewhere)
    eventually(lambda: sleepers(short))
    assert (tmp_path / "second/cache/trees/slow").is_dir()
    for process in [second, *second.children()]:
        process.kill()
    eventually(lambda: not sleepers(short))

    endless.edit(modify("pause", "0.1", version=1))
    assert endless.get("/verification")["status"] == "cancelled"
    eventually(lambda: not sleepers(long))
    assert (endless.verify()["status"], waiting.verdict()["status"]) == ("passed", "passed")
