"""Properties, with the real git and diff on the other side."""

import json
import os
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patchdiff.edits.apply import apply
from patchdiff.edits.files import EXECUTABLE, REGULAR, SYMLINK, File, MemoryTree
from patchdiff.edits.operations import read_operations
from patchdiff.edits.patches.write import write_file_diff
from patchdiff.errors import Refusal
from tests.support.checkouts import commit, contents, git, make_checkout, write
from tests.support.patching import as_files, block, check, diff, envelope, patched, refused, update

TRICKY = [
    *(b"", b" ", b"-", b"- ", b"--", b"-- a/f", b"++ b/f", b"- item", b"@@ -1 +1 @@", b"diff --git a/f b/f", b"```"),
    *(b"\\ No newline at end of file", b"*** Begin Patch", b"<<<<<<< SEARCH", b"=======", b"\xef\xbb\xbfx", b"\xe9"),
    *("\xe9\u2028".encode(), b"\x0c", b"\r", b"2.39", b"one", b"two", b"three", b"a longer line, to find renames by"),
]
PATHS = ["f", "a/f", "b/f", "d", "d/e f", "x b/y", 'q"\\', "t\tab", "\xfc", " lead", "trail "]
lines = st.lists(
    st.builds(bytes.__add__, st.sampled_from(TRICKY), st.sampled_from([b"\n", b"\n", b"\r\n"])), max_size=14
)
texts = st.builds(lambda parts, cut: b"".join(parts)[: -1 if cut else None], lines, st.booleans())
files = st.one_of(
    st.builds(File, texts, st.sampled_from([REGULAR, EXECUTABLE])),
    texts.map(File),
    st.binary(max_size=200).map(lambda data: File(b"\0" + data)),
    st.builds(File, st.sampled_from([b"nowhere", b"else where"]), st.just(SYMLINK)),
)


@st.composite
def tree_pairs(draw):
    """The second tree has files of its own, and the first's: kept, moved or edited."""
    first = draw(st.dictionaries(st.sampled_from(PATHS), files, max_size=5))
    second = draw(st.dictionaries(st.sampled_from(PATHS), files, max_size=2))
    for path, file in first.items():
        for new_path in draw(st.lists(st.sampled_from([path] * 8 + PATHS), max_size=2)):
            at = draw(st.integers(0, len(file.content)))
            added = b"" if file.mode == SYMLINK else draw(st.sampled_from([b"", b"\n", *TRICKY]))
            second[new_path] = File(file.content[:at] + added + file.content[at:], file.mode)
    return [
        {path: file for path, file in tree.items() if path != "d" or "d/e f" not in tree} for tree in (first, second)
    ]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return make_checkout(tmp_path_factory.mktemp("store"), {})


def import_commits(store, *trees):
    """Make `trees` the history of the branch `pair`."""
    stream = b"reset refs/heads/pair\n"
    message = b"Work\n\nIt quotes:\n\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-no\n+such\n"
    for tree in trees:
        stream += b"commit refs/heads/pair\ncommitter T <t@example.invalid> 0 +0000\n"
        stream += b"data %d\n%s\ndeleteall\n" % (len(message), message)
        for path, (content, mode) in tree.items():
            name = json.dumps(path, ensure_ascii=False).encode()
            stream += b"M %s inline %s\ndata %d\n%s\n" % (mode.encode(), name, len(content), content)
    git(store, "fast-import", "--force", "--quiet", stdin=stream)


@given(
    tree_pairs(), st.sampled_from([["-M"], ["-C", "-C"], ["--no-renames", "-U0"], ["--no-prefix"], ["--text", "-U1"]])
)
def test_a_git_diff_of_two_trees_gives_the_second(store, pair, options):
    first, second = pair
    import_commits(store, first, second)
    if first != second:
        assert patched(first, git(store, "diff", "--binary", *options, "pair~", "pair")) == second


@settings(max_examples=25)
@given(tree_pairs(), tree_pairs())
def test_a_series_of_mails_gives_the_last_tree(store, one, other):
    import_commits(store, *one, *other)
    if mails := git(store, "format-patch", "--stdout", "pair~3..pair"):
        assert patched(one[0], mails) == other[1]


@given(tree_pairs())
def test_our_diff_applies_with_git_and_with_us(store, pair):
    first, second = pair
    changed = [path for path in sorted(first | second) if first.get(path) != second.get(path)]
    if patch := b"".join(write_file_diff(path, first.get(path), path, second.get(path)) for path in changed):
        import_commits(store, first, second)
        git(store, "read-tree", "pair~")
        git(store, "apply", "--cached", stdin=patch)
        assert git(store, "diff-index", "--cached", "pair") == b""
        assert patched(first, patch) == second


SOUND = [
    diff("@@ -1,3 +1,3 @@\n a\n-b\n+x\n c\n") + "diff --git a/g b/h\nrename from g\nrename to h\n",
    envelope("*** Add File: n\n+1\n*** Delete File: g\n") + update("@@ a\n-b\n+x\n*** End of File\n"),
    block("b\n", "x\n") + block("", "1\n", "n\n"),
    write_file_diff("n", None, "n", File(b"\0\1")).decode(),
]


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(SOUND), min_size=1, max_size=2),
    st.integers(0, 200),
    st.integers(0, 20),
    st.sampled_from(TRICKY),
)
def test_a_damaged_patch_applies_or_is_refused_and_changes_nothing(parts, at, length, inserted):
    patch = "".join(parts)
    patch = patch[:at] + inserted.decode("latin-1") + patch[at + length :]
    before = as_files({"f": "a\nb\nc\n", "g": "g\n"})
    tree = MemoryTree(dict(before))
    try:
        apply(tree, read_operations([{"op": "patch", "text": patch}]), {})
    except Refusal as refusal:
        assert refusal.message.startswith("Operation 1") or refusal.code == "path_invalid"
        assert refusal.next_action
    assert tree.files == before
    assert tree.listing("") == {"f": REGULAR, "g": REGULAR}


OLD = {"f": "".join(f"line {n}\n" for n in range(12)), "gone": "bye\n"}
NEW = {"f": OLD["f"].replace("line 3", "three").replace("line 7", "seven"), "new one": "hi\nthere\n"}


@pytest.fixture
def history(tmp_path):
    root = make_checkout(tmp_path / "new", OLD)
    shutil.copytree(root, tmp_path / "old", ignore=shutil.ignore_patterns(".git"))
    write(root, NEW | {"gone": None})
    commit(root)
    return root


def test_the_ways_to_print_one_change(history):
    for command in (
        ["show"],
        ["show", "--stat", "-p", "--color"],
        ["format-patch", "--stdout", "--cover-letter", "-1"],
        ["format-patch", "--stdout", "--attach", "-1"],
        ["-c", "diff.mnemonicPrefix=true", "-c", "diff.suppressBlankEmpty=true", "diff", "HEAD~"],
        ["diff", "-D", "HEAD~"],
    ):
        check(OLD, git(history, *command), NEW)
    command = ["diff", "-ruN", "-x", ".git", "old", "new"]
    plain = subprocess.run(command, cwd=history.parent, capture_output=True, env=os.environ | {"TZ": "EST5"}).stdout
    check(OLD, plain, {path: content for path, (content, _) in contents(history).items()})


def test_a_git_diff_cut_inside_a_hunk_never_applies_in_part(history):
    for path, before in (("f", OLD), ("new one", {})):
        patch = git(history, "diff", "HEAD~", "--", path)
        for length in range(patch.index(b"@@"), len(patch) - 1):
            try:
                after = patched(before, patch[:length])
            except Refusal as refusal:
                assert refusal.code == "patch_truncated", patch[:length]
            else:
                assert after[path].content == NEW[path].encode()


def test_a_mail_cut_between_files(history):
    mail = git(history, "format-patch", "--stdout", "-1")
    assert refused(OLD, mail[: mail.rindex(b"diff --git")]).code == "patch_truncated"
