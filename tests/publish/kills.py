"""Cutting a write short at each of its steps.

As a program, it does so by SIGKILL. That takes a fork for each step, which costs more in pytest's large process.
"""

import contextlib
import itertools
import os
import signal
import sys
from pathlib import Path
from unittest import mock

from tests.publish.trees import NEW, OLD, lay, plan, read_blob, state

# isort: split
from review.publish import renames, workspace

EFFECTS = ("fsync", "mkdir", "rename", "rmdir", "symlink", "unlink", "fchmod")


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

    with contextlib.ExitStack() as patches:
        for module, name in [*((os, name) for name in EFFECTS), (renames, "RENAME")]:
            if effect := getattr(module, name):
                patches.enter_context(mock.patch.object(module, name, watched(effect)))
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


def steps_survived(root, phase):
    new = lay(root, NEW)
    for step in itertools.count():
        old, work = lay(root, OLD), plan(root)
        if phase != "write":
            workspace.write(root, work)
        was_killed = killed(lambda work=work: getattr(workspace, phase)(root, work), step)
        settle, expected = (workspace.finish, new) if phase == "finish" else (workspace.undo, old)
        settled = settle(root, work), state(root)
        assert settled == ([], expected), (phase, step, settled)
        if not was_killed:
            return step
    return None


if __name__ == "__main__":
    workspace.read_blob = read_blob
    # What a killed process wrote is there without it.
    os.fsync = lambda descriptor: None
    for rename in (renames.RENAME, None):
        renames.RENAME = rename
        for phase in ("write", "undo", "finish"):
            print(steps_survived(Path(sys.argv[1]), phase), flush=True)
