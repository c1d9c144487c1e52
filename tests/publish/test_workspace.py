import os
import runpy
from functools import partial
from pathlib import Path

import pytest

from review.publish.models import Journal
from tests.support.api import create, delete, match, refusal, rename
from tests.support.checkouts import contents, git, write
from tests.support.forked import run_forked
from tests.support.installation import eventually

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
    git_files = contents(made.root / ".git", with_git=True)
    assert approved.post("/publish")["state"] == "published"
    assert contents(made.root) == {
        "run.sh": (b"echo 2\n", 0o750),
        "a.txt": (b"A\n", 0o644),
        "new/deep/only.txt": (b"o\n", 0o644),
        "was_file/inside.txt": (b"i\n", 0o644),
        "was_dir": (b"d\n", 0o644),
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
    assert "undo them" in refused.next_action
    assert (contents(made.root), approved.state) == (before, "approved")
    assert approved.get("/trail")["results"][-1]["kind"] == "publication_refused"


def test_a_file_that_holds_the_approved_bytes_is_not_drift(made, approved, approve):
    rival = approve(made, match("run.sh", "1", "3"))
    write(made.root, {"a.txt": "A\n", "old/only.txt": None})
    assert approved.post("/publish")["state"] == "published"
    assert (made.root / "run.sh").read_text() == "echo 2\n"
    advice = refusal(rival.post, "/publish").next_action
    assert advice.startswith(f"Change {approved.id} was published there. Rebase") and "undo" not in advice


def test_another_branch_refuses(made, approved):
    git(made.root, "switch", "-qc", "other")
    assert refusal(approved.post, "/publish").code == "branch_mismatch"
    git(made.root, "switch", "-q", "main")
    assert approved.post("/publish")["state"] == "published"


def test_only_a_reviewer_publishes_and_only_as_policy_allows(made, approved, agent, lead):
    assert refusal(approved.by(agent).post, "/publish").status == 403
    assert refusal(approved.post, "/publish", digest="0" * 64).code == "revision_outdated"
    assert refusal(approved.post, "/publish", push=True).code == "mode_mismatch"
    made.repository.policy |= {"publish_to": "branch"}
    made.repository.save()
    assert refusal(approved.post, "/publish", mode="workspace").code == "mode_forbidden"


@pytest.mark.parametrize(
    ("mode", "dies_in", "outcome"),
    [
        ("workspace", "workspace.exchange", "undone"),
        ("workspace", "turns._record", "undone"),
        ("workspace", "workspace.finish", "finished"),
        ("branch", "turns._record", "undone"),
    ],
)
def test_a_running_server_settles_a_publication_whose_process_was_killed(
    made, approved, server, mode, dies_in, outcome
):
    git(made.root, "commit", "-qam", "Make it a program")
    before = contents(made.root)
    command, dying = ["dying", approved.id, mode, dies_in], partial(runpy.run_module, "tests.publish.dying")
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "patchdiff.settings"}
    assert run_forked(command, env=environment, main=dying).returncode == -9
    eventually(lambda: not Journal.objects.filter(repository=made.repository).exists())
    assert approved.get("/trail")["results"][-1]["data"] == {"outcome": outcome}
    if outcome == "undone":
        assert (contents(made.root), git(made.root, "branch"), approved.state) == (before, b"* main\n", "approved")
        approved.post("/publish")
    assert (approved.state, (made.root / "a.txt").read_text()) == ("published", "A\n")
    assert not list(made.root.glob(".patchdiff*"))
