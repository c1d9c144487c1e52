"""Every step of writing, undoing and finishing, cut short by SIGKILL, by a failing disk, or by a person's edit."""

import errno
import itertools
import os
import signal
import subprocess
import sys

import pytest

from patchdiff.errors import Refusal
from review.publish import renames, workspace
from tests.publish.trees import NEW, OLD, lay, plan, read_blob, state
from tests.support.checkouts import contents, write
from tests.support.installation import PROJECT

EFFECTS = ("fsync", "mkdir", "rename", "rmdir", "symlink", "unlink", "fchmod")


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "read_blob", read_blob)
    # What a killed process wrote is there without it, and it is most of the time that these tests would take.
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    return tmp_path / "tree"


@pytest.fixture(params=["exchange", "plain renames"])
def any_file_system(request, monkeypatch):
    if request.param == "plain renames":
        monkeypatch.setattr(renames, "RENAME", None)


def interrupted(action, step, interruption):
    """Run `action`, with `interruption` just before its effect of that number. Returns whether it came to that."""
    count, came = itertools.count(), []

    def watched(effect):
        def call(*arguments, **options):
            if next(count) == step:
                came.append(step)
                interruption()
            return effect(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in EFFECTS:
            patch.setattr(os, name, watched(getattr(os, name)))
        if renames.RENAME:
            patch.setattr(renames, "RENAME", watched(renames.RENAME))
        action()
    return bool(came)


def killed(action, step):
    if (child := os.fork()) == 0:
        try:
            interrupted(action, step, lambda: os.kill(os.getpid(), signal.SIGKILL))
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


@pytest.mark.parametrize("phase", ["write", "undo", "finish"])
def test_a_kill_at_any_step_leaves_all_or_nothing(root, any_file_system, phase):
    new = lay(root, NEW)
    for step in itertools.count():
        old, work = lay(root, OLD), plan(root)
        if phase != "write":
            workspace.write(root, work)
        was_killed = killed(lambda work=work: getattr(workspace, phase)(root, work), step)
        settle, expected = (workspace.finish, new) if phase == "finish" else (workspace.undo, old)
        assert (settle(root, work), state(root)) == ([], expected), step
        if not was_killed:
            break
    assert step > 20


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
    done = subprocess.run(
        [*small_disk, sys.executable, "-m", "tests.publish.trees", tmp_path],
        cwd=PROJECT,
        env=os.environ | {"DJANGO_SETTINGS_MODULE": "patchdiff.settings"},
        capture_output=True,
        text=True,
    )
    *refusals, last = done.stdout.splitlines() or [""]
    assert (done.returncode, last) == (0, "written"), done.stderr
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
