import random

import pytest

from patchdiff import limits
from patchdiff.edits import lines
from patchdiff.edits.files import SYMLINK, File
from patchdiff.edits.patches import budget
from patchdiff.edits.patches.write import write_file_diff
from tests.support.api import create, rename
from tests.support.patching import block, check, diff, envelope, patched, refused, update

TREE = {"src/app.py": "a\n", "link": File(b"src", SYMLINK), "live": File(b"src/app.py", SYMLINK), "caf\xe9": ""}
WAYS_TO_MAKE = [
    lambda path: create(path, "x"),
    lambda path: rename("src/app.py", path),
    lambda path: write_file_diff(path, None, path, File(b"x\n")),
    lambda path: f"--- /dev/null\n+++ {path}\n@@ -0,0 +1 @@\n+x\n",
    lambda path: f"diff --git a/src/app.py b/{path}\ncopy from src/app.py\ncopy to {path}\n",
    lambda path: envelope(f"*** Add File: {path}\n+x\n"),
    lambda path: update(f"*** Move to: {path}\n", "src/app.py"),
    lambda path: block("", "x\n", f"{path}\n"),
]


@pytest.mark.parametrize(
    "path",
    [
        "/tmp/x",
        "C:\\x",
        "../x",
        "src/../../x",
        "src\\..\\x",
        ".git/hooks/x",
        "src/.GiT/x",
        "GIT~1/x",
        ".g\u200cit/x",
        "link/x",
        "caf\xe9/x",
        "CAF\xc9",
        "cafe\u0301",
        "Link",
        "x" * 256,
        "d/" * 200 + "x",
        "x\0y",
    ],
    ids=lambda path: ascii(path[:20]),
)
def test_no_format_makes_a_forbidden_path(path):
    for way in WAYS_TO_MAKE:
        check(TREE, way(path), "path_invalid")


def test_folders_collide_by_case_too_but_a_rename_may_change_case():
    check(TREE, create("SRC/other.py", ""), "path_invalid")
    assert "src/App.py" in patched(TREE, rename("src/app.py", "src/App.py"))


@pytest.mark.parametrize("edit", [diff("@@\n-a\n", "live"), update("-a\n", "live"), block("a\n", "", "live\n")])
def test_editing_a_symlink_names_the_real_file(edit):
    assert refused(TREE, edit).details["real_path"] == "src/app.py"


@pytest.mark.parametrize("destination", [b"/tmp", b"../x", b"link/../..", b".GIT/config", b"new", b"x/" * 9000])
def test_a_new_symlink_stays_inside(destination):
    check(TREE, write_file_diff("new", None, "new", File(destination, SYMLINK)), "path_invalid")


def test_a_patch_cannot_write_through_a_link_that_it_makes():
    patch = write_file_diff("d", None, "d", File(b"src", SYMLINK)) + write_file_diff("d/x", None, "d/x", File(b""))
    check(TREE, patch, "path_invalid")


def test_many_parts_cost_their_own_size_and_not_the_files(monkeypatch):
    monkeypatch.setattr(budget, "MAX_STEPS", 200_000)
    numbers = range(3_000)
    before, after = ({"f": "".join(f"def f{n}():\n    {word}\n" for n in numbers)} for word in ("old", "new"))
    check(before, diff("".join(f"@@\n def f{n}():\n-    old\n+    new\n" for n in numbers)), after)
    check(before, update("".join(f"@@ def f{n}():\n-    old\n+    new\n" for n in numbers)), after)
    check(before, "".join(block(f"def f{n}():\n    old\n", f"def f{n}():\n    new\n") for n in numbers), after)
    check(before, diff("@@\n def f0():\n+#\n") * 100, "patch_too_large")


def test_a_small_patch_cannot_ask_for_unbounded_bytes():
    copies = "".join(f"diff --git a/f b/c{n}\ncopy from f\ncopy to c{n}\n" for n in range(600))
    check({"f": bytes(1024 * 1024)}, copies, "patch_too_large")
    check({}, "diff --git a/f b/f\nnew file mode 100644\nGIT binary patch\nliteral 99999999999\n", "file_too_large")
    check({}, "\n" * (limits.MAX_PATCH_LINES + 1), "patch_too_large")


@pytest.mark.parametrize("kinds", [2, 30, 10_000])
def test_large_files_are_compared_in_pieces(monkeypatch, kinds):
    monkeypatch.setattr(lines, "MAX_LINE_PAIRS", 100)
    monkeypatch.setattr(lines, "PIECE_LINES", 7)
    chance = random.Random(kinds)
    for _ in range(50):
        old = [chance.randrange(kinds) for _ in range(80)]
        new = [line if chance.random() < 0.8 else -1 for line in old if chance.random() < 0.9]
        rebuilt = list(old)
        for start, end, new_start, new_end in reversed(lines.differences(old, new)):
            rebuilt[start:end] = new[new_start:new_end]
        assert rebuilt == new
