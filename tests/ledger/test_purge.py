import base64
import json

from tests.support.api import Api, create, match, modify, refusal
from tests.support.checkouts import commit, git, make_checkout, write

SECRET = 'tok"en-5f2a9c81d7e4'
IN_BASE = "base-secret-77aa01"


def encoded(content):
    return base64.b64encode(content).decode()


def test_a_purge_leaves_no_byte_and_everything_holds(fresh, tmp_path):
    fresh.environment["PATCHDIFF_COMPACT_AFTER"] = "1"
    root = make_checkout(tmp_path / "leaky", {"a.txt": "one\n", "env.txt": f"{IN_BASE}\n", "b.txt": "b\n"})
    fresh.start(root)
    agent = Api(fresh.url, fresh.local_token)
    lead = Api(fresh.url, fresh.token("boss", "lead"))
    leaky, closed, hidden, clean = (agent.open("leaky") for _ in range(4))

    leak = [match("a.txt", "one", f"one\nkey = {SECRET}"), modify("b.txt", "innocent\n")]
    first = leaky.edit(*leak, client_request_id="leak")
    leaky.edit(match("a.txt", "one", "two", 1), modify("b.txt", "later\n", 1))
    quoting = refusal(leaky.edit, match("a.txt", f"key = {SECRET[:-1]}X", "", 2)).details["pdcp_log_id"]
    indexed = first["files"][0]["sha256"]
    fresh.sql(f"INSERT INTO index_blobfacts VALUES ('{indexed}', 'text', 1, '', '')")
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

    assert fresh.sql(f"SELECT count(*) FROM index_blobfacts WHERE blob = '{indexed}'") == 0
    # This empties the files that the purge replaced. The write-ahead log is beyond it.
    fresh.sql("CHECKPOINT")
    files = [path for path in fresh.home.rglob("*") if path.is_file() and "pg_wal" not in path.parts]
    assert [path for path in files if SECRET[6:].encode() in path.read_bytes()] == []

    command = ("audit", "purge", "--reason=Committed", "--json")
    assert "secret_in_working_tree" in fresh.cli(*command, stdin=IN_BASE.encode()).stdout
    write(root, {"env.txt": "\n"})
    assert clean.id in json.loads(fresh.cli(*command, stdin=IN_BASE.encode()).stdout)["stale_bases"]
    assert fresh.cli("audit", "verify").returncode == 0
    fresh.sql("INSERT INTO ledger_purged VALUES ('forged', now())")
    assert "no purge of blob forged" in fresh.cli("audit", "verify").stdout
