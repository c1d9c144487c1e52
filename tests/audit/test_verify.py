import threading

import pytest
from django.db import connection, transaction

from patchdiff.canonical import sha256_of
from patchdiff.ledger.compaction import compact
from patchdiff.ledger.models import Overlay
from patchdiff.trail.chain import _body_digest, events_of_change
from patchdiff.trail.checkpoints import sign_checkpoint
from patchdiff.trail.models import Chain, Event
from review.audit.purge import purge
from review.audit.verify import find_break
from tests.support.api import create, delete, match, modify, refusal
from tests.support.installation import eventually

EVENT = "trail_event WHERE change = {id} AND number"
REVISIONS = "(SELECT id FROM changes_revision WHERE change_id = {id})"
REVIEWS = "(SELECT id FROM decisions_review WHERE change_id = {id})"
OTHER = "(SELECT id FROM accounts_account WHERE name = 'reviewer')"
LAST = "(SELECT length FROM trail_chain WHERE name = 'change/{id}')"
NEW_HEAD = """UPDATE trail_chain SET (length, head) = (
    SELECT number, hash FROM trail_event WHERE change = {id} ORDER BY number DESC LIMIT 1) WHERE name = 'change/{id}'"""
REMOVE_CHANGE = "DELETE FROM changes_change WHERE overlay_id = {id}; DELETE FROM ledger_overlay WHERE id = {id}"
REMOVE_CHAIN = "DELETE FROM trail_event WHERE change = {id}; DELETE FROM trail_chain WHERE name = 'change/{id}'"
TAMPERINGS = {
    "UPDATE trail_event SET actor = 'other' WHERE change = {id} AND number = 2": "event 2 was altered",
    "UPDATE trail_event SET snapshot = 'x' WHERE change = {id} AND number = 2": "event 2 was altered",
    "UPDATE trail_event SET data = 'not JSON' WHERE change = {id} AND number = 1": "cannot be read",
    f"DELETE FROM {EVENT} = 2": "event 2 is missing",
    "UPDATE trail_event SET number = -number WHERE change = {id} AND number IN (2, 3);"
    "UPDATE trail_event SET number = 5 + number WHERE change = {id} AND number < 0": "out of order",
    f"DELETE FROM {EVENT} = {LAST}": "are missing",
    f"DELETE FROM {EVENT} = {LAST}; {NEW_HEAD}": "is missing, as signed checkpoint",
    "DELETE FROM trail_chain WHERE name = 'change/{id}'": "head was removed",
    REMOVE_CHANGE: "the change was removed",
    f"{REMOVE_CHANGE}; {REMOVE_CHAIN}": "is missing, as signed checkpoint",
    "UPDATE trail_signedcheckpoint SET statement = statement || ' ' WHERE number = 1": "number 1 was altered",
    "DELETE FROM trail_signedcheckpoint": "copy outside the database",
    "UPDATE ledger_blob SET content = 'altered\n' WHERE content = 'audited\n'": "was altered",
    "UPDATE ledger_blob SET content = NULL WHERE content = 'audited\n'": "was altered",
    "DELETE FROM ledger_blob WHERE content = 'audited\n'": "has lost blob",
    "UPDATE ledger_folder SET entries = '{{}}' WHERE digest IN"
    " (SELECT snapshot FROM changes_revision WHERE change_id = {id})": "folder",
    "UPDATE changes_change SET state = 'rejected' WHERE overlay_id = {id}": "about the state",
    "UPDATE changes_change SET title = 'PURGED, or not' WHERE overlay_id = {id}": "about the title",
    f"UPDATE decisions_review SET reviewer_id = {OTHER} WHERE id IN {REVIEWS}": "about the reviewer",
    f"UPDATE decisions_review SET verdict = 'comment' WHERE id IN {REVIEWS}": "about the verdict",
    f"UPDATE decisions_review SET message = 'Other' WHERE id IN {REVIEWS}": "about the message",
    f"UPDATE decisions_review SET created_at = '2001-01-01' WHERE id IN {REVIEWS}": "about the time",
    f"DELETE FROM decisions_review WHERE id IN {REVIEWS}": "was removed",
    "INSERT INTO decisions_review (change_id, revision_id, reviewer_id, verdict, message, created_at)"
    f" VALUES ({{id}}, {REVISIONS}, {OTHER}, 'approve', '', now())": "has no event",
    f"DELETE FROM decisions_waiver WHERE review_id IN {REVIEWS}": "about the waivers",
    "INSERT INTO decisions_waiver (review_id, finding_id)"
    f" SELECT review_id, finding_id FROM decisions_waiver WHERE review_id IN {REVIEWS}": "about the waivers",
    f"UPDATE verify_verification SET status = 'passed' WHERE revision_id IN {REVISIONS}": "about the status",
    f"UPDATE publish_publication SET published_by_id = {OTHER} WHERE revision_id IN {REVISIONS}": "the publisher",
    f"UPDATE publish_publication SET mode = 'branch' WHERE revision_id IN {REVISIONS}": "about the mode",
    f"DELETE FROM publish_publication WHERE revision_id IN {REVISIONS}": "the publication was removed",
    "UPDATE changes_revision SET digest = 'x' WHERE change_id = {id}": "about the digest",
    "UPDATE changes_revision SET files = '[]' WHERE change_id = {id}": "files and plan of its digest",
    "UPDATE changes_revision SET files = '7' WHERE change_id = {id}": "cannot be read",
    "UPDATE changes_revision SET snapshot = base WHERE change_id = {id}": "snapshots that disagree",
    "UPDATE changes_revision SET carried_from = '[1]' WHERE change_id = {id}": "carries approvals",
    f"UPDATE changes_revision SET submitted_by_id = {OTHER} WHERE change_id = {{id}}": "about the submitter",
    "UPDATE ledger_transaction SET intent = 'Other' WHERE overlay_id = {id}": "not as the trail records it",
}


def found_after(tamper, change):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")
        tamper(cursor)
        broken = find_break(change.id)
        transaction.set_rollback(True)
    return broken or "nothing"


@pytest.fixture
def published(project, agent, lead, reviewer):
    made = project({"a.txt": "one\n", "test_a.py": "def test_a():\n    assert 1 + 1 == 2\n"}, tested=False)
    change = agent.open(made.name)
    refusal(change.edit, match("a.txt", "absent", "x"))
    change.verify(modify("a.txt", "audited\n"), delete("test_a.py"))
    # Once for the block, and once for what the second verification finds.
    change.by(lead).accept()
    change.by(lead).accept()
    change.by(lead).post("/publish")
    sign_checkpoint()
    return change


def test_each_tampering_is_found(published):
    assert find_break(published.id) is None
    missed = {}
    for statements, complaint in TAMPERINGS.items():
        broken = found_after(lambda cursor: cursor.execute(statements.format(id=published.id)), published)  # noqa: B023
        if complaint not in broken:
            missed[statements] = broken
    assert missed == {}

    def rewrite_with_new_hashes(cursor):
        previous = ""
        for event in events_of_change(published.id):
            event.actor, event.previous = event.actor.replace("lead", "reviewer"), previous
            event.hash = previous = sha256_of((previous + _body_digest(event)).encode())
            event.save()
        Chain.objects.filter(name=f"change/{published.id}").update(head=previous)

    assert "were rewritten, as signed checkpoint" in found_after(rewrite_with_new_hashes, published)


def test_every_action_has_its_actor_time_and_snapshot(project, agent, lead):
    made = project({"a.txt": "one\n"}, tested=False)
    lead.send("PATCH", f"/repos/{made.name}/policy", {"flaky_reruns": 2})
    change = agent.open(made.name)
    refusal(change.edit, match("a.txt", "absent", "x"))
    change.verify(modify("a.txt", "two\n"))
    change.by(lead).accept()
    change.by(lead).post("/publish")
    base, after = made.repository.snapshot, Overlay.objects.get(pk=change.id).checkpoints.get().snapshot
    assert set(Event.objects.filter(repository=made.name).values_list("kind", "actor", "snapshot")) >= {
        ("repository_added", "(operator)", base),
        ("policy_edited", "lead", base),
        ("change_opened", "agent", base),
        ("transaction_rejected", "agent", base),
        ("transaction_accepted", "agent", base),
        ("revision_submitted", "agent", after),
        ("verification_finished", "(server)", after),
        ("reviewed", "lead", after),
        ("published", "lead", after),
    }
    assert not Event.objects.filter(repository=made.name, snapshot="").exists()
    eventually(lambda: Chain.objects.get(name=f"change/{change.id}").is_signed)


def test_it_holds_while_others_write_and_after_compaction_and_a_purge(project, agent, lead):
    secret = "audit-secret-73914"
    plan = {"capabilities": [{"id": "c", "claim": f"Has {secret}"}], "actions": []}
    change = agent.open(project({"a.txt": "one\n"}, tested=False).name, title=f"Use {secret} here", plan=plan)

    def write():
        for version in range(12):
            change.edit(modify("a.txt", f"compacted {version}\n", version))
        change.verify(create("key.txt", f"{secret}\n"))
        change.by(lead).review("request_changes", message=f"Remove {secret}.")

    (writer := threading.Thread(target=write)).start()
    while writer.is_alive():
        assert find_break(change.id) is None
    assert compact(Overlay.objects.get(pk=change.id)) > 0
    assert find_break(change.id) is None
    purge(secret, "lead", "Leaked")
    assert change.get()["title"] == "Use PURGED here"
    assert find_break(change.id) is None
