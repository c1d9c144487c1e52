import base64
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from patchdiff.canonical import sha256_of
from tests.support.api import Refused, create, delete, match, modify, refusal, rename
from tests.support.checkouts import commit, contents, git, write

FILES = {"a.txt": "one\ntwo\ntwo\n", "crlf.txt": b"a\r\nb\r\n", "dir/b.txt": "b\n", "live": Path("a.txt")}


@pytest.fixture
def made(project):
    return project(FILES, tested=False)


@pytest.fixture
def change(made, agent):
    return agent.open(made.name)


def test_edits_stay_in_their_own_change(made, change, agent):
    before = contents(made.root, with_git=True)
    read = change.get("/file", path="a.txt")
    answer = change.edit(match("a.txt", "one", "1"), create("new.txt", "n\n"), rename("dir/b.txt", "c.txt"))
    assert answer["files"][0] == {
        "target_file_id": read["target_file_id"],
        "path": "a.txt",
        "version": 1,
        "sha256": sha256_of(b"1\ntwo\ntwo\n"),
    }
    statuses = {file["path"]: file["status"] for file in change.get()["files"]}
    assert statuses == {"a.txt": "modified", "c.txt": "renamed", "new.txt": "added"}
    assert agent.open(made.name).get("/raw", path="a.txt") == b"one\ntwo\ntwo\n"
    assert contents(made.root, with_git=True) == before


@pytest.mark.parametrize(
    ("operation", "status", "code"),
    [
        (match("a.txt", "one", "1", version=None), 422, "guard_missing"),
        (match("a.txt", "one", "1", version=3), 409, "target_version_mismatch"),
        (match("a.txt", "one", "1", expected_current_hash="0" * 64), 409, "target_hash_mismatch"),
        (match("a.txt", "three", "3"), 422, "match_absent"),
        (match("a.txt", "two", "2"), 422, "match_ambiguous"),
        (match("live", "one", "1"), 422, "path_invalid"),
        (create("a.txt", "x"), 422, "path_exists"),
        (create("dir", "x"), 422, "path_exists"),
        (create("../out.txt", "x"), 422, "path_invalid"),
        (create(".GIT/config", "x"), 422, "path_invalid"),
        (create("A.txt", "x"), 422, "path_invalid"),
        (delete("absent.txt"), 422, "path_absent"),
        ({"op": "shuffle"}, 400, "operation_malformed"),
        ({"op": "patch", "text": "hello"}, 422, "patch_malformed"),
    ],
)
def test_a_refusal_is_whole_and_logged(change, operation, status, code):
    refused = refusal(change.edit, create("first.txt", "x"), operation)
    assert (refused.status, refused.code) == (status, code)
    assert refused.next_action
    assert change.get()["files"] == []
    last = change.get("/trail")["results"][-1]
    assert (last["kind"], last["data"]["transaction"]) == ("transaction_rejected", refused.details["pdcp_log_id"])


def test_text_is_read_with_lf_and_written_in_the_files_own_form(change):
    read = change.get("/file", path="crlf.txt")
    assert (read["text"], read["eol"], read["truncated"]) == ("a\nb\n", "crlf", False)
    change.edit(modify("crlf.txt", "a\nb\nc\n"))
    assert change.get("/raw", path="crlf.txt") == b"a\r\nb\r\nc\r\n"
    assert change.get("/file", path="crlf.txt", start_line=2, end_line=2)["text"] == "b\n"


def test_a_git_diff_goes_in_and_comes_out(made, change):
    noise = bytes(range(256)) * 40
    write(made.root, {"a.txt": "one\ntwo", "new é.bin": noise, "empty": "", "dir/b.txt": None, "moved b.txt": "b\n"})
    (made.root / "crlf.txt").chmod(0o755)
    wanted = contents(made.root)
    commit(made.root)
    change.edit({"op": "patch", "base64": base64.b64encode(git(made.root, "diff", "--binary", "HEAD~")).decode()})
    git(made.root, "reset", "-q", "--hard", "HEAD~")
    git(made.root, "apply", stdin=change.get("/diff"))
    assert contents(made.root) == wanted


def test_reset_starts_again_from_the_base(change):
    change.edit(match("a.txt", "one", "1"), create("new.txt", "n"))
    change.edit(create("new.txt", "again"), reset=True)
    assert [(file["path"], file["version"]) for file in change.get()["files"]] == [("new.txt", 2)]
    assert change.get("/file", path="a.txt")["version"] == 2


def test_of_writers_with_one_guard_exactly_one_wins(change):
    def attempt(number):
        try:
            return change.edit(match("a.txt", "one", f"one {number}"))["files"][0]["version"]
        except Refused as refused:
            return refused.code

    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(attempt, range(8)))
    assert sorted(outcomes, key=str) == [1] + ["target_version_mismatch"] * 7
    assert change.get("/raw", path="a.txt").startswith(b"one %d\n" % outcomes.index(1))


@pytest.mark.parametrize("body", [b"{", b"[]", b"[" * 100_000, b'{"intent": "\\u0000", "operations": []}', b"\xff"])
def test_a_malformed_body_is_a_coded_refusal(change, body):
    response = change.api.http.post(f"{change.path}/transactions", content=body)
    assert (response.status_code, response.json()["error"]["code"]) == (400, "request_malformed")
