"""`patchdiff audit`, which looks at all that an installation has stored."""

import base64
import json

import pytest

from tests.support.api import Api, create, match, modify, refusal
from tests.support.checkouts import commit, git, make_checkout, write
from tests.support.installation import SMALL_POOL, Installation

SECRET = 'tok"en-5f2a9c81d7e4'
IN_BASE = "base-secret-77aa01"
UNGUARDED = "SET session_replication_role = replica;"


def encoded(content):
    return base64.b64encode(content).decode()


@pytest.fixture(scope="module")
def own(tmp_path_factory, blank_database):
    """No other test has broken its trail, and each of these mends what it breaks."""
    folder = tmp_path_factory.mktemp("audit").resolve()
    running = Installation(folder / "home")
    running.environment |= SMALL_POOL | {"PATCHDIFF_COMPACT_AFTER": "1"}
    running.root = make_checkout(folder / "leaky", {"a.txt": "one\n", "env.txt": f"{IN_BASE}\n", "b.txt": "b\n"})
    try:
        yield running.start(running.root)
    finally:
        running.stop()


def test_a_purge_leaves_no_byte_and_everything_holds(own, tmp_path):
    agent = Api(own.url, own.local_token)
    lead = Api(own.url, own.token("boss", "lead"))
    leaky, closed, hidden, clean = (agent.open("leaky") for _ in range(4))

    leak = [match("a.txt", "one", f"one\nkey = {SECRET}"), modify("b.txt", "innocent\n")]
    first = leaky.edit(*leak, client_request_id="leak")
    leaky.edit(match("a.txt", "one", "two", 1), modify("b.txt", "later\n", 1))
    quoting = refusal(leaky.edit, match("a.txt", f"key = {SECRET[:-1]}X", "", 2)).details["pdcp_log_id"]
    indexed = first["files"][0]["sha256"]
    own.sql(f"INSERT INTO index_blobfacts VALUES ('{indexed}', 'text', 1, '', '')")
    leaky.verify()
    closed.edit({"op": "create_file", "path": "wide.txt", "base64": encoded(SECRET.encode("utf-16"))})
    closed.post("/abandon")
    other = make_checkout(tmp_path / "other", {})
    write(other, {"key.bin": b"\0" + SECRET.encode() * 9})
    commit(other)
    packed = hidden.edit({"op": "patch", "base64": encoded(git(other, "diff", "--binary", "HEAD~"))})["pdcp_log_id"]
    hidden.edit(reset=True)
    hidden.post("/checkpoints")
    clean.edit(create("fine.txt", "fine\n"))

    body = {"secret": SECRET, "reason": "Leaked"}
    assert refusal(agent.post, "/purges", **body).status == 403
    assert refusal(lead.post, "/purges", **body | {"secret": "key"}).code == "secret_invalid"
    assert lead.post("/purges", **body, preview=True)["remaining"]["ledger_blob.content"]
    done = lead.post("/purges", **body)
    assert (done["changes"], done["remaining"]) == ([leaky.id, closed.id, hidden.id], {})

    assert (leaky.state, leaky.get("/raw", path="a.txt")) == ("draft", b"two\nkey = PURGED\n")
    assert leaky.get(f"/transactions/{quoting}")["outcome"] is None
    assert hidden.get(f"/transactions/{packed}")["payload"] is None
    assert leaky.edit(*leak, client_request_id="leak")["files"] == first["files"]
    assert refusal(leaky.get, "/replay", path="a.txt", version=1).code == "content_purged"
    assert refusal(closed.get, "/raw", path="wide.txt").status == 410
    replayed = leaky.get("/replay", path="b.txt", version=1)
    assert (replayed["text"], replayed["verified"], replayed["purged"]) == ("innocent\n", False, [first["pdcp_log_id"]])
    assert clean.get("/replay", path="fine.txt")["verified"]
    leaky.edit(match("a.txt", "PURGED", "None", 3))

    assert own.sql(f"SELECT count(*) FROM index_blobfacts WHERE blob = '{indexed}'") == 0
    # This empties the files that the purge replaced. The write-ahead log is beyond it.
    own.sql("CHECKPOINT")
    files = [path for path in own.home.rglob("*") if path.is_file() and "pg_wal" not in path.parts]
    assert [path for path in files if SECRET[6:].encode() in path.read_bytes()] == []

    command = ("audit", "purge", "--reason=Committed", "--json")
    assert "secret_in_working_tree" in own.cli(*command, stdin=IN_BASE.encode()).stdout
    write(own.root, {"env.txt": "\n"})
    assert clean.id in json.loads(own.cli(*command, stdin=IN_BASE.encode()).stdout)["stale_bases"]
    assert own.cli("audit", "verify").returncode == 0
    own.sql("INSERT INTO ledger_purged VALUES ('forged', now())")
    assert "no purge of blob forged" in own.cli("audit", "verify").stdout
    own.sql(f"{UNGUARDED} DELETE FROM ledger_purged WHERE sha256 = 'forged'")


def test_the_trail_is_checked_against_the_key_and_the_copies(own, tmp_path):
    (copy := tmp_path / "copy.json").write_text(own.cli("audit", "checkpoint", "--json").stdout)
    assert (own.home / "keys/trail_key").stat().st_mode & 0o077 == 0
    assert own.cli("audit", "verify", "--against", copy).returncode == 0
    own.sql(f"{UNGUARDED} CREATE TABLE taken AS TABLE trail_signedcheckpoint; DELETE FROM trail_signedcheckpoint")
    done = own.cli("audit", "verify")
    assert (done.returncode, "copy outside the database" in done.stdout) == (1, True)
    (own.home / "trail/latest.json").unlink()
    assert "copy outside the database" in own.cli("audit", "verify", "--against", copy).stdout
    own.sql("INSERT INTO trail_signedcheckpoint TABLE taken; DROP TABLE taken")
