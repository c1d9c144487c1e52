import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchdiff.canonical import sha256_of
from patchdiff.ledger.repositories import rescan
from patchdiff.ledger.snapshots import EMPTY, Entry, derive, difference, manifest
from patchdiff.limits import MAX_FILE_BYTES
from tests.support.api import codes, create, match, refusal
from tests.support.checkouts import commit, git, make_checkout, write

paths = st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map("/".join)
trees = st.dictionaries(paths, st.builds(Entry, st.sampled_from("xy"), st.just("100644")), max_size=8).map(
    lambda tree: {path: entry for path, entry in tree.items() if not any(p.startswith(f"{path}/") for p in tree)}
)


@pytest.mark.django_db
@given(trees, trees)
def test_a_snapshot_depends_only_on_its_files(old, new):
    first = derive(EMPTY, old)
    second = derive(first, dict.fromkeys(old) | new)
    assert second == derive(EMPTY, new)
    assert manifest(second) == new
    both = {path: (old.get(path), new.get(path)) for path in old | new}
    assert difference(first, second) == {path: pair for path, pair in both.items() if pair[0] != pair[1]}


def test_what_a_snapshot_covers(project):
    made = project({".gitignore": "*.log\n", "kept.txt": "a", "gone.txt": "b", "link": Path("kept.txt"), "d/f": "c"})
    untracked = ["new.txt", "debug.log", "web/node_modules/a.js", "env/pyvenv.cfg", "env/lib/x.py", "elsewhere/f"]
    write(made.root, dict.fromkeys([*untracked, os.fsdecode(b"caf\xe9")], "x") | {"gone.txt": None, "d/f": None})
    (made.root / "d").rmdir()
    write(made.root, {"d": Path("elsewhere")})
    make_checkout(made.root / "nested", {"inner.txt": "x"})
    os.mkfifo(made.root / "pipe")
    files = manifest(rescan(made.repository))
    assert sorted(files) == [".gitignore", "caf\udce9", "d", "elsewhere/f", "kept.txt", "link", "new.txt"]
    assert files["link"] == (sha256_of(b"kept.txt"), "120000")


def test_an_edit_that_keeps_size_and_time_is_seen(project, monkeypatch):
    monkeypatch.setattr("patchdiff.ledger.scan.SETTLED_NANOSECONDS", 0)
    made = project({"a.txt": "one"})
    rescan(made.repository)
    before = (made.root / "a.txt").stat()
    write(made.root, {"a.txt": "two"})
    os.utime(made.root / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert manifest(rescan(made.repository))["a.txt"].blob == sha256_of(b"two")


def test_a_commit_is_read_as_a_checkout_would_hold_it(project, agent):
    made = project({".gitattributes": "*.bat text eol=crlf\n", "run.bat": "one\r\n", "hidden.txt": "committed\n"})
    first = git(made.root, "rev-parse", "HEAD").decode().strip()
    git(made.root, "update-index", "--assume-unchanged", "hidden.txt")
    write(made.root, {"run.bat": "two\r\n", "hidden.txt": "local\n", "later.txt": "x"})
    change = agent.open(made.name, base_commit=first)
    assert change.get("/raw", path="run.bat") == b"one\r\n"
    assert change.get("/raw", path="hidden.txt") == b"committed\n"
    assert refusal(change.get, "/raw", path="later.txt").status == 404
    assert refusal(agent.open, made.name, base_commit="f" * 40).code == "base_mismatch"


def test_submodules_links_binaries_and_huge_files_reach_the_tests(project, agent, tmp_path):
    test = (
        "from pathlib import Path\n\n\ndef test_all_there():\n"
        "    assert Path('vendor/lib/value.txt').read_text() == '7'\n"
        "    assert Path('link').read_bytes() == bytes(range(256))\n"
        f"    assert Path('data/huge.bin').stat().st_size > {MAX_FILE_BYTES}\n"
    )
    made = project({"test_all.py": test, "a.bin": bytes(range(256)), "link": Path("a.bin"), "dangling": Path("/no")})
    library = make_checkout(tmp_path / "library", {"value.txt": "7"})
    git(made.root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "vendor/lib")
    commit(made.root)
    write(made.root, {"data/huge.bin": bytes(MAX_FILE_BYTES + 1)})
    change = agent.open(made.name)
    assert refusal(change.edit, match("data/huge.bin", "a", "b")).code == "file_too_large"
    assert refusal(change.edit, create("vendor/lib/new.txt", "x")).code == "path_invalid"
    verdict = change.verify(create("data/note.txt", "x\n"))
    assert (verdict["status"], verdict["tests"]["ran"], codes(verdict)) == ("passed", 1, [])
    assert verdict["tests"]["preexisting"] == []
