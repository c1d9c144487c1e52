import json
from pathlib import Path

import pytest

from patchdiff.client.wait import feedback_text
from patchdiff.edits.files import REGULAR, SYMLINK
from patchdiff.ledger.blobs import store_blobs
from patchdiff.ledger.models import Overlay
from patchdiff.ledger.overlays import ChangedFile
from patchdiff.ledger.replay import first_replay_break
from patchdiff.ledger.snapshots import EMPTY, Entry, derive
from review.publish.merge import Resolution, merge
from review.rounds.models import StoredSurvey
from tests.support.api import Change, create, delete, match, refusal, rename
from tests.support.checkouts import commit, contents, git, write
from tests.support.publishing import events, publish, settled

TEXT = "1\n2\n3\n4\n5\n6\n7\n"
FIRST, LAST, BOTH = TEXT.replace("1", "one"), TEXT.replace("7", "seven"), "one\n2\n3\n4\n5\n6\nseven\n"


def entry(content):
    return content and Entry(store_blobs([str(content).encode()])[0], SYMLINK if isinstance(content, Path) else REGULAR)


def crlf(text):
    return text.replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("old_path", "path", "text", "upstream", "expected"),
    [
        ("a", "a", FIRST, {"a": LAST}, {"a": BOTH}),
        ("a", "a", FIRST, {"a": FIRST}, {}),
        ("a", "a", FIRST, {"a": crlf(LAST)}, {"a": crlf(BOTH)}),
        ("a", "a", FIRST, {"a": None, "b": LAST}, {"b": BOTH}),
        ("a", "b", FIRST, {"a": LAST}, {"b": BOTH}),
        ("a", "b", FIRST, {"a": None, "b": LAST}, {"b": BOTH}),
        ("a", "a", None, {"a": None}, {}),
        ("a", "a", FIRST, {"a": TEXT.replace("1", "uno")}, "content"),
        ("a", "a", FIRST, {"a": None}, "deleted_in_base"),
        ("a", "a", FIRST, {"a": None, "b": TEXT, "c": TEXT}, "deleted_in_base"),
        ("a", "a", None, {"a": LAST}, "deleted_in_change"),
        ("a", "a", FIRST, {"a": "\0\1\2"}, "not_text"),
        ("a", "a", FIRST, {"a": Path("b")}, "not_text"),
        ("a", "b", FIRST, {"b": "other\n"}, "both_added"),
        ("n", "n", "x\n", {"n": "y\n"}, "both_added"),
        ("n", "n", "x\n", {"n/in": "y\n"}, "in_the_way"),
        ("n/in", "n/in", "x\n", {"n": "y\n"}, "in_the_way"),
    ],
)
def test_three_way_merges(db, old_path, path, text, upstream, expected):
    old = derive(EMPTY, {"a": entry(TEXT)})
    new = derive(old, {name: entry(content) for name, content in upstream.items()})
    files = [ChangedFile(path, old_path, entry(TEXT) if old_path == "a" else None, entry(text), 1)]
    edits, conflicts = merge(files, old, new, {})
    if isinstance(expected, str):
        assert [(conflict["path"], conflict["kind"]) for conflict in conflicts] == [(path, expected)]
        assert merge(files, old, new, {path: Resolution("base")}).conflicts == []
    else:
        assert ({edit.path: edit.after.content.decode() for edit in edits}, conflicts) == (expected, [])


def test_drift_is_merged_into_a_new_revision_that_needs_a_new_approval(project, approve, agent):
    made = project({"a.txt": TEXT}, tested=False)
    change = approve(made, match("a.txt", "1", "one"))
    write(made.root, {"other.txt": "The change's own file stays the same, so its approval and waiver carry.\n"})
    change.post("/rebase")
    assert settled(change) == "approved"
    assert "lead: approve (revision 1)" in feedback_text(change.id, change.by(agent).get("/feedback"))
    write(made.root, {"a.txt": LAST})
    assert change.post("/rebase")["revision"]["number"] == 3
    assert settled(change) == "in_review"
    assert StoredSurvey.objects.get(revision__change=change.id, revision__number=3).added == 1
    assert "approve (revision 1, no longer counts)" in feedback_text(change.id, change.by(agent).get("/feedback"))
    # The lead asked for the rebase, and is no author for that.
    change.accept()
    assert (publish(change), (made.root / "a.txt").read_text()) == (200, BOTH)
    assert first_replay_break(Overlay.objects.get(pk=change.id)) is None


def test_conflicts_come_as_data_and_resolving_them_is_writing(project, approve):
    made = project({"a.txt": crlf(TEXT)}, tested=False)
    change = approve(made, match("a.txt", "2", "two"))
    write(made.root, {"a.txt": crlf(TEXT.replace("2", "dos"))})
    refused = refusal(change.post, "/rebase")
    [conflict], onto = refused.details["conflicts"], refused.details["onto"]
    assert (refused.status, refused.code, change.state) == (409, "rebase_conflict", "approved")
    assert conflict["hunks"] == [{"line": 2, "change": "two\n", "old_base": "2\n", "new_base": "dos\n"}]
    marked, resolved = ([{"path": "a.txt", "text": text}] for text in (conflict["text"], "1\ntwo dos\n"))
    assert refusal(change.post, "/rebase", onto=onto, resolutions=marked).code == "conflict_unresolved"
    assert refusal(change.post, "/rebase", onto="stale", resolutions=resolved).code == "rebase_conflict"
    assert refusal(change.post, "/rebase", onto=onto, resolutions=[{"path": "a.txt"}]).status == 400
    change.post("/rebase", onto=onto, resolutions=resolved)
    assert change.get("/raw", path="a.txt") == b"1\r\ntwo dos\r\n"
    assert refusal(change.accept).code == "own_change"


def test_a_version_guard_notices_a_file_that_only_the_new_base_changed(project, agent):
    made = project({"a.txt": "a\n", "b.txt": "b\n", "same.txt": "s\n"}, tested=False)
    change = agent.open(made.name)
    write(made.root, {"b.txt": "upstream b\n"})
    change.edit(match("a.txt", "a", "A"), reset=True, base_commit=commit(made.root))
    assert refusal(change.edit, match("b.txt", "b", "B")).code == "target_version_mismatch"
    change.edit(match("b.txt", "b", "B", 1), match("same.txt", "s", "S"))
    assert first_replay_break(Overlay.objects.get(pk=change.id)) is None


def test_a_stacked_change_shows_its_own_diff_follows_and_is_published_after(project, approve, agent):
    made = project({"a.txt": TEXT}, tested=False, refuse_overlaps=True)
    assert refusal(agent.open, made.name, base_change=agent.open(made.name).id).code == "parent_unavailable"
    parent = approve(made, match("a.txt", "1", "one"))
    child = approve(made, create("b.txt", "b\n"), base_change=parent.id)
    top = approve(made, match("b.txt", "b", "B"), base_change=child.id)
    assert ([file["path"] for file in child.get()["files"]], child.get()["overlaps"]) == (["b.txt"], [])
    assert refusal(child.post, "/publish").code == "parent_unpublished"

    parent.by(agent).verify(match("a.txt", "7", "seven", 1))
    assert (top.get("/raw", path="a.txt").decode(), settled(child), settled(top)) == (BOTH, "approved", "approved")
    parent.accept()
    assert [publish(change) for change in (parent, child, top)] == [200] * 3
    assert [(made.root / name).read_text() for name in ("a.txt", "b.txt")] == [BOTH, "B\n"]
    assert first_replay_break(Overlay.objects.get(pk=top.id)) is None


def test_a_change_that_cannot_follow_or_loses_its_parent_is_told_to_rebase(project, approve, agent):
    made = project({"a.txt": TEXT}, tested=False)
    parent = approve(made, match("a.txt", "1", "one")).by(agent)
    child = approve(made, match("a.txt", "7", "seven"), base_change=parent.id).by(agent)
    parent.verify(match("a.txt", "7", "sieben", 1))
    assert (child.state, child.get()["blockers"][0]["code"]) == ("needs_work", "parent_moved")
    assert events(child, "follow_failed")[0]["paths"] == ["a.txt"]
    parent.post("/abandon")
    assert child.get()["blockers"][0]["code"] == "parent_closed"
    assert child.post("/rebase")["base_change"] is None
    assert child.get("/raw", path="a.txt").decode() == LAST


def test_a_revert_is_the_exact_inverse_and_keeps_later_edits(project, approve, lead):
    files = {"a.txt": crlf(TEXT), "gone.bin": b"\0\xff", "run.sh": "no newline", "from": "m\n", "empty": ""}
    made = project(files | {"link": Path("a.txt"), "later.txt": TEXT}, tested=False)
    before = contents(made.root)
    program = {"op": "modify_file", "path": "run.sh", "executable": True, "text": "x\n", "expected_target_version": 0}
    edits = [*map(delete, ["gone.bin", "link", "empty"]), rename("from", "sub/to"), create("new", "n"), program]
    change = approve(made, match("a.txt", "1", "one"), match("later.txt", "1", "one"), *edits)
    assert refusal(change.post, "/revert").code == "wrong_state"
    change.post("/publish")
    write(made.root, {"later.txt": BOTH})
    undoing = Change(lead, change.post("/revert")["id"])
    undoing.accept()
    assert (undoing.get()["reverts"], publish(undoing)) == (change.id, 200)
    assert contents(made.root) == before | {"later.txt": (LAST.encode(), 0o644)}
    assert refusal(change.post, "/revert").code == "already_reverted"


def test_the_command_line_copies_rebases_publishes_and_reverts(project, approve, server, lead, tmp_path):
    def run(*arguments):
        return server.cli(*arguments, env={"PATCHDIFF_URL": server.url, "PATCHDIFF_TOKEN": lead.token})

    made, copy = project({"a.txt": TEXT, "gone": "g\n", "link": Path("a.txt")}, tested=False), tmp_path / "copy"
    change = approve(made, match("a.txt", "1", "one"), delete("gone"), create("bin/run", "r\n", executable=True))
    assert run("checkout", change.id, copy).returncode == 0
    assert git(copy, "diff", "--name-status").decode().split() == ["M", "a.txt", "A", "bin/run", "D", "gone"]
    assert "folder_not_empty" in run("checkout", change.id, copy).stderr
    write(made.root, {"moved": "m\n"})
    assert "is published to the working tree" in run("publish", change.id).stdout
    assert contents(made.root) == contents(copy) | {"moved": (b"m\n", 0o644)}

    write(made.root, {"a.txt": TEXT.replace("1", "uno")})
    undoing = json.loads(run("revert", change.id, "--json").stdout)
    refused = run("rebase", undoing["id"])
    assert (undoing["state"], refused.returncode, "new base | uno" in refused.stdout) == ("draft", 5, True)
    onto = refused.stderr.partition("--onto ")[2][:64]
    assert run("rebase", undoing["id"], "--onto", onto, "--take", "a.txt", "change").returncode == 0
    assert Change(lead, undoing["id"]).get("/raw", path="a.txt").decode() == TEXT
