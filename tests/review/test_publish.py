import errno
from pathlib import Path

import pytest

from patchdiff.errors import Refusal
from patchdiff.ledger.snapshots import difference
from review.changes.models import Revision
from review.publish import workspace
from review.publish.drift import Step
from tests.support.api import create, delete, match, refusal, rename
from tests.support.checkouts import contents, git, write

FILES = {"run.sh": "echo 1\n", "a.txt": "a\n", "old/only.txt": "o\n", "was_file": "f\n", "was_dir/x": "x\n"}
EDITS = [
    match("run.sh", "1", "2"),
    match("a.txt", "a", "A"),
    rename("old/only.txt", "new/deep/only.txt"),
    delete("was_file"),
    create("was_file/inside.txt", "i\n"),
    delete("was_dir/x"),
    create("was_dir", "d\n"),
]


@pytest.fixture
def made(project):
    made = project(FILES, tested=False)
    (made.root / "run.sh").chmod(0o750)
    return made


@pytest.fixture
def approved(made, agent, lead):
    change = agent.open(made.name)
    change.verify(*EDITS)
    change.by(lead).accept()
    return change.by(lead)


def test_the_approved_bytes_are_written_and_nothing_else(made, approved):
    write(made.root, {"unrelated.txt": "mine\n"})
    git_files = contents(made.root / ".git", with_git=True)
    assert approved.post("/publish")["state"] == "published"
    assert contents(made.root) == {
        "run.sh": (b"echo 2\n", 0o750),
        "a.txt": (b"A\n", 0o644),
        "new/deep/only.txt": (b"o\n", 0o644),
        "was_file/inside.txt": (b"i\n", 0o644),
        "was_dir": (b"d\n", 0o644),
        "unrelated.txt": (b"mine\n", 0o644),
    }
    assert not (made.root / "old").exists()
    assert contents(made.root / ".git", with_git=True) == git_files
    assert refusal(approved.post, "/publish").code == "change_closed"


@pytest.mark.parametrize(
    "drift",
    [{"run.sh": "mine\n"}, {"a.txt": None}, {"new/deep/only.txt": "mine\n"}, {"new": Path("old")}, {"was_dir/y": "y"}],
)
def test_drift_refuses_the_whole_publication(made, approved, drift):
    write(made.root, drift)
    before = contents(made.root)
    refused = refusal(approved.post, "/publish")
    assert (refused.status, refused.code) == (409, "external_disk_drift")
    assert (contents(made.root), approved.state) == (before, "approved")
    assert approved.get("/trail")["results"][-1]["kind"] == "publication_refused"


def test_a_file_that_holds_the_approved_bytes_is_not_drift(made, approved):
    write(made.root, {"a.txt": "A\n", "old/only.txt": None})
    assert approved.post("/publish")["state"] == "published"
    assert (made.root / "run.sh").read_text() == "echo 2\n"


def test_another_branch_refuses(made, approved):
    git(made.root, "switch", "-qc", "other")
    assert refusal(approved.post, "/publish").code == "branch_mismatch"
    git(made.root, "switch", "-q", "main")
    assert approved.post("/publish")["state"] == "published"


def test_a_failing_disk_at_any_file_leaves_the_tree_as_it_was(made, approved, monkeypatch):
    revision = Revision.objects.get(change=approved.id)
    steps = {path: Step(*sides) for path, sides in difference(revision.base, revision.snapshot).items()}
    before, names = contents(made.root), sorted(made.root.rglob("*"))
    for room in range(5):
        syncs = iter(range(room))

        def fsync(descriptor, syncs=syncs):
            if next(syncs, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(workspace.os, "fsync", fsync)
        with pytest.raises(Refusal, match="No space left"):
            workspace.write_workspace(made.root, steps)
        assert (contents(made.root), sorted(made.root.rglob("*"))) == (before, names)
