"""What each format forgives, and what it does not."""

import pytest

from patchdiff.edits.files import EXECUTABLE, File
from tests.support.patching import block, check, diff, envelope, patched, refused, table, update

ABC = {"f": "a\nb\nc\n"}
AXC = {"f": "a\nx\nc\n"}
HUNK = "@@ -1,3 +1,3 @@\n a\n-b\n+x\n c\n"
TWO, BOTH = ABC | {"g": "a\nb\nc\n"}, AXC | {"g": "a\nx\nc\n"}
TWINS = "def north():\n    go()\n    return 0\n\ndef south():\n    go()\n    return 0\n"
EPOCH, TODAY = "\t1969-12-31 19:00:00.000000000 -0500", "\t2024-05-06 07:08:09.000000000 +0200"


@table(
    {
        "high counts": (ABC, diff(HUNK.replace(",3", ",9")), AXC),
        "high counts, then a file": (TWO, diff("@@ -1,3 +1,3 @@\n a\n-b\n+x\n") + diff(HUNK, "g"), BOTH),
        "high counts, then a gap": (TWO, diff(HUNK.replace(",3", ",4")) + "\n" + diff(HUNK, "g"), BOTH),
        "counts end before more changes": (ABC, diff("@@ -1 +1 @@\n-a\n+x\n b\n-c\n"), {"f": "x\nb\n"}),
        "counts end before a bare line": ({"f": "a\n\nc\n"}, diff("@@ -1 +1 @@\n-a\n+x\n\n-c\n"), {"f": "x\n\n"}),
        "last context lost its space": ({"f": "a\n\nb\n"}, diff("@@ -1,2 +1,2 @@\n-a\n+x\n\n"), {"f": "x\n\nb\n"}),
        "no @@ line": (ABC, diff(" a\n-b\n+x\n c\n"), AXC),
        "placeholders for numbers": (ABC, diff("@@ -X,Y +X,Y @@\n-b\n+x\n"), AXC),
        "hunks out of order": (ABC, diff("@@\n-c\n+z\n@@\n-a\n+y\n"), {"f": "y\nb\nz\n"}),
        "hunks share context": (ABC, diff("@@\n-a\n+y\n b\n\n@@\n b\n-c\n+z\n"), {"f": "y\nb\nz\n"}),
        "a hunk twice": (ABC, diff(HUNK + HUNK), "patch_malformed"),
        "stated line among twins": ({"f": "a\na\na\n"}, diff("@@ -2 +2 @@\n-a\n+x\n"), {"f": "a\nx\na\n"}),
        "wrong line among twins": ({"f": "a\nb\na\n"}, diff("@@ -2 +2 @@\n-a\n+x\n"), "match_ambiguous"),
        "no context and no line": (ABC, diff("@@\n+x\n"), "match_ambiguous"),
        "insertion past the end": (ABC, diff("@@ -9,0 +10 @@\n+x\n"), "match_absent"),
        "trailing space in the file": ({"f": "a \nb\nc\n"}, diff(HUNK), "match_absent"),
        "context lost its space": (ABC, diff("@@\n-a\n+x\nb\n-c\n"), "patch_malformed"),
        "elision in a hunk": (ABC, diff("@@\n-a\n+x\n...\n\n-c\n"), "patch_malformed"),
        "hunk of no file": (ABC, HUNK, "patch_malformed"),
        "second fence names no file": (ABC, diff(HUNK) + "\nAlso:\n```diff\n-c\n+z\n```\n", "patch_malformed"),
        "content like names": (
            {"f": "a\n-- a/f\nc\n"},
            diff("@@ -1,3 +1,3 @@\n a\n--- a/f\n+++ b/f\n c\n"),
            {"f": "a\n++ b/f\nc\n"},
        ),
        "the same before a hunk": (
            {"f": "-- x\nb\nc\n"},
            diff("@@ -1 +1 @@\n--- x\n+++ y\n@@ -3 +3 @@\n-c\n+z\n"),
            {"f": "++ y\nb\nz\n"},
        ),
        "content like a signature": ({"f": "a\n- \n"}, diff("@@ -1,2 +1 @@\n a\n-- \n"), {"f": "a\n"}),
        "content like fences": (
            {"f": "```\nb\n```\n"},
            "```diff\n" + diff("@@\n ```\n-b\n+```\n ```\n") + "```\n",
            {"f": "```\n```\n```\n"},
        ),
        "content like other formats": (
            {"f": "*** Begin Patch\n<<<<<<< SEARCH\n"},
            diff("@@\n *** Begin Patch\n+diff --git a/g b/g\n <<<<<<< SEARCH\n"),
            {"f": "*** Begin Patch\ndiff --git a/g b/g\n<<<<<<< SEARCH\n"},
        ),
        "two fences": (TWO, f"One:\n```\n{diff(HUNK)}```\nTwo:\n```\n{diff(HUNK, 'g')}```\n", BOTH),
        "three formats in turn": (
            ABC,
            diff(HUNK) + "\nThen:\n" + update("@@\n-x\n+y\n") + block("y\n", "z\n"),
            {"f": "a\nz\nc\n"},
        ),
        "edit, then rename": (ABC, diff(HUNK) + "diff --git a/f b/g\nrename from f\nrename to g\n", {"g": AXC["f"]}),
        "new file without its mode": (
            {},
            "diff --git a/f b/f\n--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+a\n",
            {"f": "a\n"},
        ),
        "new file over an old one": (ABC, "--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+a\n", "path_exists"),
        "deleting only a part": (ABC, "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "match_absent"),
        "names that disagree": (TWO, "diff --git a/f b/f\n" + diff(HUNK, "g"), "patch_malformed"),
        "the mode stays": ({"f": File(b"a\nb\nc\n", EXECUTABLE)}, diff(HUNK), {"f": File(b"a\nx\nc\n", EXECUTABLE)}),
        "diff -N creates": ({}, f"--- v1/f{EPOCH}\n+++ v2/f{TODAY}\n@@ -0,0 +1 @@\n+a\n", {"f": "a\n"}),
        "diff -N deletes": ({"f": "a\n"}, f"--- v1/f{TODAY}\n+++ v2/f{EPOCH}\n@@ -1 +0,0 @@\n-a\n", {}),
        "emptied, not deleted": ({"f": "a\n"}, diff("@@ -1 +0,0 @@\n-a\n"), {"f": ""}),
        "diff -r left a file out": (ABC, "Only in v2: g\n" + diff(HUNK), "patch_malformed"),
        "binary without its bytes": (ABC, diff(HUNK) + "Binary files a/g and b/g differ\n", "patch_malformed"),
        "merge": (ABC, "diff --cc f\n" + diff("@@@ -1 -1 +1 @@@\n"), "patch_malformed"),
        "quoted-printable mail": (
            {},
            "Subject: x\nContent-Transfer-Encoding: quoted-printable\n\n"
            "--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+a=3D=\n1\n",
            {"f": "a=1\n"},
        ),
    }
)
def test_unified(before, edit, expected):
    check(before, edit, expected)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("d/f", "d/f"),
        ("./d/f", "./d/f"),
        ("d/f.orig" + TODAY, "d/f" + TODAY),
        ("d/f", "d/f.new"),
        ("old/d/f", "new/d/f"),
        ("a/d/f", "d/f"),
        ("d/f", "b/d/f"),
        ("/tmp/copy", "d/f"),
        ("d/f  2024-05-06 07:08:09", "d/f  2024-05-06 07:08:10"),
        ("d/f\t(revision 7)", "d/f\t(working copy)"),
        ('"a/d/\\146"', '"b/d/\\146"'),
    ],
)
def test_names_in_a_plain_diff(old, new):
    check({"d/f": ABC["f"]}, f"--- {old}\n+++ {new}\n{HUNK}", {"d/f": AXC["f"]})


@table(
    {
        "add, move and delete": (
            TWO,
            envelope("*** Add File: n\n+1\n\n+2\n\n*** Delete File: g\n*** Update File: f\n*** Move to: m\n-b\n+x\n"),
            {"n": "1\n\n2\n", "m": AXC["f"]},
        ),
        "empty file": ({}, envelope("*** Add File: f\n"), {"f": ""}),
        "delete, then add": (ABC, envelope("*** Delete File: f\n*** Add File: f\n+n\n"), {"f": "n\n"}),
        "move onto a file": (TWO, update("*** Move to: g\n"), "path_exists"),
        "no such file": ({}, update("@@\n-a\n"), "path_absent"),
        "first anchor": (
            {"f": TWINS},
            update("@@ def north():\n-    return 0\n"),
            {"f": TWINS.replace("    return 0\n", "", 1)},
        ),
        "part of an anchor": (
            {"f": TWINS},
            update("@@ def south\n-    return 0\n"),
            {"f": TWINS.removesuffix("    return 0\n")},
        ),
        "anchor repeated as context": (ABC, update("@@ a\n a\n-b\n+x\n"), AXC),
        "nested anchors": (
            {"f": "class A:\n  def f():\n    1\nclass B:\n  def f():\n    1\n"},
            update("@@ class A:\n@@   def f():\n-    1\n+    2\n"),
            {"f": "class A:\n  def f():\n    2\nclass B:\n  def f():\n    1\n"},
        ),
        "no anchor": ({"f": TWINS}, update("@@\n-    return 0\n"), "match_ambiguous"),
        "twin anchors": ({"f": TWINS}, update("@@ go()\n+    x\n"), "match_ambiguous"),
        "absent anchor": ({"f": TWINS}, update("@@ def nor\n+    x\n"), "match_absent"),
        "lines above the anchor": (ABC, update("@@ c\n-a\n"), "match_absent"),
        "hunks follow each other": ({"f": "a\nb\na\n"}, update("@@\n-b\n+x\n@@\n-a\n+y\n"), {"f": "a\nx\ny\n"}),
        "end of file": ({"f": "a\nb\na\n"}, update("@@\n-a\n+x\n*** End of File\n"), {"f": "a\nb\nx\n"}),
        "line numbers": (ABC, update(HUNK), AXC),
        "gap before the end": (ABC, update("@@\n-b\n+x\n\n"), AXC),
        "indentation is content": ({"f": "  b\n"}, update("@@\n-b\n+x\n"), "match_absent"),
        "content like markers": (
            {"f": "*** End Patch\n"},
            update("@@\n *** End Patch\n+*** Delete File: f\n"),
            {"f": "*** End Patch\n*** Delete File: f\n"},
        ),
        "line without a sign": ({}, envelope("*** Add File: f\n+a\nb\n"), "patch_malformed"),
        "two envelopes": (TWO, update("-b\n+x\n") + "And:\n" + update("-b\n+x\n", "g"), BOTH),
        "first never closed": (TWO, "*** Begin Patch\n*** Delete File: f\n" + update("-b\n", "g"), "patch_truncated"),
        "empty": (ABC, envelope(""), "patch_malformed"),
    }
)
def test_envelopes(before, edit, expected):
    check(before, edit, expected)


@table(
    {
        "in turn": (ABC, block("b\n", "y\n") + "\nThen this:\n" + block("y\n", "x\n", ""), AXC),
        "two files": (TWO, block("b\n", "x\n") + block("b\n", "x\n", "g\n"), BOTH),
        "second file is missing": (ABC, block("b\n", "x\n") + block("a\n", "y\n", "g.py\n"), "path_absent"),
        "twin made by the first": (ABC, block("b\n", "a\n") + block("a\n", "x\n"), "match_ambiguous"),
        "deletion": (ABC, block("b\n", ""), {"f": "a\nc\n"}),
        "new file, then edited": ({}, block("", "a\nb\nc\n") + block("b\n", "x\n"), AXC),
        "empty search in a file": (ABC, block("", "x\n"), "path_exists"),
        "whole lines only": ({"f": "max = 1\nx = 1\n"}, block("x = 1\n", "x = 2\n"), {"f": "max = 1\nx = 2\n"}),
        "part of a line": ({"f": "max = 1\n"}, block("x = 1\n", "x = 2\n"), "match_absent"),
        "overlapping places": ({"f": "a\na\na\n"}, block("a\na\n", "x\n"), "match_ambiguous"),
        "underlined heading": (
            {"f": "Heading\n=======\nold\n"},
            block("Heading\n=======\nold\n", "Heading\n=======\nnew\n"),
            {"f": "Heading\n=======\nnew\n"},
        ),
        "wrong text under a heading": (
            {"f": "Heading\n=======\nold\n"},
            block("Heading\n=======\nwrong\n", "new\n"),
            "match_absent",
        ),
        "new heading": (ABC, block("b\n", "Heading\n=======\n"), {"f": "a\nHeading\n=======\nc\n"}),
        "conflict markers": (
            {"f": "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> work\n"},
            block("<<<<<<< HEAD\na\n=======\nb\n>>>>>>> work\n", "a\n"),
            {"f": "a\n"},
        ),
        "content like patches": (
            {},
            block("", "```\n" + diff(HUNK) + block("a\n", "b\n") + "```\n"),
            {"f": "```\n" + diff(HUNK) + block("a\n", "b\n") + "```\n"},
        ),
        "other markers": (ABC, "f\n------- SEARCH\nb\n=======\nx\n+++++++ REPLACE\n", AXC),
        "no name": (ABC, block("b\n", "x\n", ""), "patch_malformed"),
        "no divider": (ABC, "f\n<<<<<<< SEARCH\nb\n>>>>>>> REPLACE\n", "patch_malformed"),
        "opening misspelt": (ABC, block("b\n", "x\n") + block("a\n", "y\n").replace("<<<<", ""), "patch_malformed"),
    }
)
def test_blocks(before, edit, expected):
    check(before, edit, expected)


@pytest.mark.parametrize(
    "above",
    [
        "d/__f__.py\n```python\n",
        "```python\nd/__f__.py\n",
        "**d/__f__.py**\n\n",
        "### File: `d/__f__.py`\n",
        "./d/__f__.py:\n",
        "```python:d/__f__.py\n",
        "Now change `d/__f__.py` like this:\n```\n",
    ],
)
def test_the_name_above_a_block(above):
    check({"d/__f__.py": ABC["f"]}, block("b\n", "x\n", above), {"d/__f__.py": AXC["f"]})
    check({}, block("", "x\n", above), {"d/__f__.py": "x\n"})


@pytest.mark.parametrize(
    "cut",
    [
        diff(""),
        diff("@@ -1,3 +1"),
        diff("@@ -1,3 +1,3 @@\n a\n-b\n"),
        "```diff\n" + diff("@@ -1,3 +1,4 @@\n a\n-b\n+x\n") + "```\n\nDone.\n",
        diff("@@ -1,3 +1,5 @@\n a\n-b\n+x\n\n"),
        diff(HUNK) + "--- a/g\n",
        diff(HUNK) + "diff --gi",
        diff(HUNK) + "diff --git a/g b/g\n",
        "diff --git a/f b/f\nold mode 100644\n",
        "diff --git a/n b/n\nnew file mode 100644\nindex 0000000..7898192\n",
        "diff --git a/f b/moved\nsimilarity index 80%\nrename from f\nrename to moved\n",
        "diff --git a/f b/moved\nsimilarity index 100%\nrename from f\nrename to mov",
        "--- /dev/null\n+++ b/n\n@@ -0,0 +1,3 @@\n+a\n",
        diff("@@ -1,2 +1,2 @@\n-a\n+x\n lo", "g"),
        block("b\n", "x\n") + "f\n<<<<<<< SEA",
        block("b\n", "x\n")[:-4],
        update("-b\n")[:-4],
    ],
)
def test_a_patch_that_was_cut_short(cut):
    for form in (cut, cut.replace("\n", "\r\n").encode("utf-16")):
        check(ABC | {"g": "a\nlong\n"}, form, "patch_truncated")


@pytest.mark.parametrize("edit", [diff("@@\n a\n-    b\n"), update("@@\n a\n-    b\n"), block("a\n    b\n", "")])
def test_a_misfit_names_the_nearest_text(edit):
    refusal = refused({"f": "top\r\na\r\n\tb\r\n"}, edit)
    assert refusal.message.startswith("Operation 1 (patch)") and "only by a tab" in refusal.message
    assert (refusal.details["path"], refusal.details["nearest"]["line"]) == ("f", 2)


@pytest.mark.parametrize("wrap", [diff, update])
@pytest.mark.parametrize(
    ("lines", "results"), [("-a\n+x\n", ["x\nb\na\n", "a\nb\nx\n"]), ("+x\n", ["x\na\nb\na\n", "a\nb\na\nx\n"])]
)
def test_each_candidates_header_selects_it(wrap, lines, results):
    before = {"f": "a\nb\na\n"}
    candidates = refused(before, wrap("@@\n" + lines)).details["candidates"]
    assert [patched(before, wrap(f"{one['header']}\n{lines}"))["f"].content.decode() for one in candidates] == results


@pytest.mark.parametrize("name", [b"f\0", b"f\xe9"])
@pytest.mark.parametrize(
    "template",
    [
        b"--- /dev/null\n+++ b/NAME\n",
        b"*** Update File: NAME\n*** End Patch\n",
        b"diff --git a/NAME b/NAME\nBinary files a and b differ\n",
    ],
)
def test_a_refusal_can_be_stored_whatever_bytes_a_name_holds(template, name):
    refusal = refused({}, template.replace(b"NAME", name))
    assert all(str(text).isprintable() for text in (refusal.message, *refusal.details.values()))


def test_lone_carriage_returns_are_named():
    assert "lone CR" in refused(ABC, diff(HUNK).replace("\n", "\r")).message
