"""Every step of writing, undoing and finishing, cut short by SIGKILL, by a failing disk, or by a person's edit."""

import errno
import itertools
import os
import subprocess
import sys

import pytest

from patchdiff.errors import Refusal
from review.publish import renames, workspace
from tests.publish.kills import interrupted
from tests.publish.trees import OLD, lay, plan, read_blob, state
from tests.support.checkouts import contents, write
from tests.support.installation import PROJECT


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "read_blob", read_blob)
    # No test here cuts the power, and it is most of the time that these tests would take.
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    return tmp_path / "tree"


@pytest.fixture(params=["exchange", "plain renames"])
def any_file_system(request, monkeypatch):
    if request.param == "plain renames":
        monkeypatch.setattr(renames, "RENAME", None)


def run_program(module, folder, *wrapper):
    done = subprocess.run(
        [*wrapper, sys.executable, "-m", module, folder],
        cwd=PROJECT,
        env=os.environ | {"DJANGO_SETTINGS_MODULE": "patchdiff.settings"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_kill_at_any_step_leaves_all_or_nothing(tmp_path):
    """In writing, undoing and finishing, with exchanges and with plain renames."""
    assert [int(steps) > 20 for steps in run_program("tests.publish.kills", tmp_path / "tree")] == [True] * 6


def test_a_failing_disk_at_any_step_leaves_the_tree_as_it_was(root, any_file_system):
    def fail():
        raise OSError(errno.ENOSPC, "No space left on device")

    for step in itertools.count():
        old, work = lay(root, OLD), plan(root)
        try:
            assert not interrupted(lambda work=work: workspace.write(root, work), step, fail)
            break
        except Refusal as refusal:
            assert refusal.code == "write_failed"
        assert (workspace.undo(root, work), state(root)) == ([], old), step
    assert step > 20


def test_a_disk_that_is_really_full(tmp_path):
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", str(1024 * os.sysconf("SC_PAGESIZE")), "--tmpfs", tmp_path]
    *refusals, last = run_program("tests.publish.trees", tmp_path, *small_disk)
    assert last == "written"
    assert len(refusals) >= 6
    assert all("No space left" in refusal for refusal in refusals)


@pytest.mark.parametrize("path", ["a.txt", "old/only", "new/deep/c"])
@pytest.mark.parametrize("phase", ["write", "undo"])
def test_what_a_person_saves_at_any_step_is_kept(root, path, phase):
    for step in itertools.count():
        lay(root, OLD)
        work, saved = plan(root), []
        if phase == "undo":
            workspace.write(root, work)

        def save(saved=saved):
            write(root, {path: "mine\n"})
            saved.append(path)

        try:
            interrupted(lambda work=work: getattr(workspace, phase)(root, work), step, save)
        except Refusal as refusal:
            assert refusal.code in ("external_disk_drift", "write_failed")
            workspace.undo(root, work)
        else:
            if phase == "write":
                workspace.finish(root, work)
        if not saved:
            break
        assert [name for name, (content, _) in contents(root).items() if content == b"mine\n"], step
        assert not (root / work.stage).exists()


def test_a_folder_that_becomes_a_symlink_is_not_followed(root, tmp_path):
    outside = tmp_path / "outside"
    write(outside, {"b.txt": "b\n"})
    lay(root, OLD)
    work = plan(root)
    (root / "sub").rename(root / "moved")
    (root / "sub").symlink_to(outside)
    before = state(root)
    with pytest.raises(Refusal, match="has changed"):
        workspace.write(root, work)
    assert (workspace.undo(root, work), state(root), (outside / "b.txt").read_text()) == ([], before, "b\n")
