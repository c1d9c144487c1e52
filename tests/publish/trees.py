"""A small tree with every kind of write, and no database. As a program, it fills the disk that its argument is on."""

import os
import shutil
import sys
from pathlib import Path

import django

django.setup()

from patchdiff.canonical import sha256_of  # noqa: E402
from patchdiff.errors import Refusal  # noqa: E402
from patchdiff.ledger.snapshots import Entry  # noqa: E402
from review.publish import workspace  # noqa: E402
from review.publish.drift import Step  # noqa: E402
from tests.support.checkouts import contents, write  # noqa: E402

OLD = {
    "a.txt": "a\n",
    "sub/b.txt": "b\n",
    "old/only": "o\n",
    "was_file": "f\n",
    "was_dir/x": "x\n",
    "link": Path("a.txt"),
}
NEW = {"a.txt": "A\n" * 5000, "sub/b.txt": "B\n", "new/deep/c": "c\n", "was_file/in": "i\n", "was_dir": "d\n"}
NEW["link"] = Path("was_dir")
BLOBS = {sha256_of(str(content).encode()): str(content).encode() for content in (*OLD.values(), *NEW.values())}


def read_blob(blob, path):
    return BLOBS[blob]


def entry(content):
    return content and Entry(sha256_of(str(content).encode()), "120000" if isinstance(content, Path) else "100644")


def lay(root, files):
    shutil.rmtree(root, ignore_errors=True)
    write(root, files)
    return state(root)


def state(root):
    return contents(root), sorted(str(path.relative_to(root)) for path in root.rglob("*"))


def plan(root):
    return workspace.plan_work(root, {path: Step(entry(OLD.get(path)), entry(NEW.get(path))) for path in OLD | NEW})


def with_ever_more_room(disk):
    root, workspace.read_blob = disk / "tree", read_blob
    new = lay(root, NEW)
    for pages in range(40):
        (disk / "ballast").write_bytes(b"")
        old, room = lay(root, OLD), os.statvfs(disk)
        (disk / "ballast").write_bytes(bytes((room.f_bavail - pages) * room.f_frsize))
        work = plan(root)
        try:
            workspace.write(root, work)
        except Refusal as refusal:
            print(refusal.message)
            assert (workspace.undo(root, work), state(root)) == ([], old)
        else:
            assert (workspace.finish(root, work), state(root)) == ([], new)
            return print("written")
    return None


if __name__ == "__main__":
    with_ever_more_room(Path(sys.argv[1]))
