import base64
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from patchdiff.accounts.tokens import actor_of_token
from patchdiff.canonical import sha256_of
from patchdiff.ledger.blobs import store_blobs
from patchdiff.ledger.checkpoints import save_checkpoint
from patchdiff.ledger.compaction import compact
from patchdiff.ledger.models import Blob, Overlay
from patchdiff.ledger.overlays import changed_files, entry_of, file_of, target_at
from patchdiff.ledger.replay import first_replay_break, replay_target
from patchdiff.ledger.transactions import Proposal, commit
from tests.support.api import create, delete, match, modify, rename
from tests.support.installation import eventually

FILES = {"a": "one\ntwo\n", "b": b"one\r\ntwo", "d/c": "two\n"}
PATHS = st.sampled_from([*FILES, "d", "e/f"])
TEXTS = st.sampled_from(["one", "two\n", "one\ntwo\nthree\n", "", "é\n"])
OPERATIONS = st.one_of(
    st.builds(create, PATHS, TEXTS),
    st.builds(modify, PATHS, TEXTS, executable=st.booleans()),
    st.builds(match, PATHS, TEXTS, TEXTS),
    st.builds(delete, PATHS),
    st.builds(rename, PATHS, PATHS),
)
MOVES = st.tuples(
    st.sampled_from(["edit"] * 4 + ["reset", "undo", "compact"]), st.lists(OPERATIONS, min_size=1, max_size=2)
)


@pytest.fixture
def made(project):
    return project(FILES, tested=False)


def stored(text):
    return Blob.objects.filter(pk=sha256_of(text.encode())).exists()


def test_replay_equals_the_head_and_a_refusal_changes_nothing(made, agent):
    actor = actor_of_token(agent.token)

    @settings(max_examples=25)
    @given(st.lists(MOVES, min_size=5, max_size=12))
    def check(moves):
        overlay = Overlay.objects.create(repository=made.repository, base=made.repository.snapshot)
        seen, last = {}, None
        for move, operations in moves:
            before = changed_files(overlay)
            guarded = [op | {"expected_target_version": target_at(overlay, op["path"]).version} for op in operations]
            undo = last if move == "undo" else None
            logged = commit(actor, overlay, Proposal("Edit", guarded, reset=move == "reset", undo=undo))
            if logged.refusal:
                assert changed_files(overlay) == before
            else:
                last = logged.entry.pk
            seen |= {(head.path, head.version): file_of(entry_of(head), head.path) for head in logged.targets}
            if move == "compact":
                save_checkpoint(actor.account, overlay)
                compact(overlay)
        assert first_replay_break(overlay) is None
        for (path, version), file in seen.items():
            assert replay_target(target_at(overlay, path), version).file == file

    check()


@pytest.mark.parametrize(
    ("tampering", "complaint"),
    [
        ("UPDATE ledger_target SET blob = 'x' WHERE overlay_id = %(id)s", "does not give the current a"),
        ("UPDATE ledger_transaction SET intent = 'x' WHERE id = %(last)s", "not as the trail records it"),
        ("UPDATE ledger_targetversion SET blob = 'x' WHERE transaction_id = %(last)s", "not as the trail records it"),
        ("DELETE FROM ledger_transaction WHERE id = %(last)s", "missing from the log"),
        ("UPDATE ledger_blob SET content = '{}' WHERE sha256 = %(payload)s", "altered or missing"),
        ("DELETE FROM ledger_blob WHERE sha256 = %(payload)s", "altered or missing"),
        ("UPDATE ledger_blob SET content = 'x' WHERE sha256 = %(head)s", "stored content of a"),
        ("UPDATE ledger_blob SET content = 'one two' WHERE sha256 = %(base)s", "does not give the logged content"),
    ],
)
def test_tampering_breaks_replay(made, agent, tampering, complaint):
    change = agent.open(made.name)
    last = change.edit(match("a", "one", "1"))["pdcp_log_id"]
    entry = change.get(f"/transactions/{last}")
    hashes = {"payload": entry["payload_sha256"], "head": entry["files"][0]["sha256"], "base": sha256_of(b"one\ntwo\n")}
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")
        cursor.execute(tampering, {"id": change.id, "last": last, **hashes})
        assert complaint in first_replay_break(Overlay.objects.get(pk=change.id))
        transaction.set_rollback(True)


def test_compaction_drops_only_what_nothing_else_needs(made, agent, settings):
    change, other = agent.open(made.name), agent.open(made.name)
    texts = {name: f"{name} of {change.id}\n" for name in ("passing", "shared", "scanned", "submitted", "last")}
    other.edit(modify("a", texts["shared"]))
    for version, (name, text) in enumerate(texts.items()):
        change.edit(modify("a", text, version))
        if name == "submitted":
            change.post("/submit")
    store_blobs([texts["scanned"].encode()])
    for number in range(settings.PATCHDIFF_COMPACT_AFTER - 1):
        assert stored(texts["passing"])
        change.edit(create(f"new{number}", ""))
        change.post("/checkpoints")
    eventually(lambda: not stored(texts["passing"]))
    assert [name for name, text in texts.items() if not stored(text)] == ["passing"]
    replayed = change.get("/replay", path="a", version=1)
    assert (base64.b64decode(replayed["base64"]).decode(), replayed["verified"]) == (texts["passing"], True)
    second = change.get("/transactions", path="a")["results"][1]["pdcp_log_id"]
    change.edit(modify("a", texts["shared"], len(texts)))
    change.post(f"/transactions/{second}/undo")
    assert change.get("/raw", path="a") == texts["passing"].encode()
    assert first_replay_break(Overlay.objects.get(pk=change.id)) is None


def test_compaction_spares_a_blob_that_an_unfinished_writer_is_taking_up(made, agent):
    change, other = agent.open(made.name), agent.open(made.name)
    text = f"contested by {change.id}\n"
    change.edit(modify("a", text))
    change.edit(modify("a", "later\n", 1))
    change.post("/checkpoints")
    written, compacted = threading.Event(), threading.Event()

    def write_slowly():
        with transaction.atomic():
            commit(actor_of_token(agent.token), Overlay.objects.get(pk=other.id), Proposal("Edit", [modify("a", text)]))
            written.set()
            assert compacted.wait(30)
        connection.close()

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write_slowly)
        assert written.wait(30)
        compact(Overlay.objects.get(pk=change.id))
        compacted.set()
        writer.result()
    assert other.get("/raw", path="a") == text.encode()
