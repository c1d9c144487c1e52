import json

from patchdiff import home
from patchdiff.server.health import beat, healthz
from patchdiff.server.models import Heartbeat


def test_a_further_worker_does_not_vouch_for_the_one_that_publishes(db, monkeypatch, tmp_path):
    Heartbeat.objects.all().delete()
    monkeypatch.setenv("PATCHDIFF_HOME", str(tmp_path))
    beat()
    alone = healthz(None)
    assert (alone.status_code, json.loads(alone.content)["worker"]) == (503, False)
    home.claim_checkouts()
    beat()
    assert healthz(None).status_code == 200
