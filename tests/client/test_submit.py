import json

import pytest

from tests.support.api import Change, refusal
from tests.support.checkouts import commit, contents, git, write


@pytest.fixture
def made(project):
    return project({"a.txt": "one\n", "b.txt": "two\n"}, tested=False)


@pytest.fixture
def submit(server, agent):
    def run(*arguments, **options):
        done = server.cli("submit", "--title", "Work", "--json", *arguments, **options)
        assert done.returncode == 0, done.stderr
        return Change(agent, json.loads(done.stdout)["id"])

    return run


def paths(change):
    return [file["path"] for file in change.get()["files"]]


def test_a_worktree_sends_its_own_work_and_not_what_landed_since(made, submit, tmp_path):
    start, worktree = git(made.root, "rev-parse", "HEAD").decode().strip(), tmp_path / "work"
    git(made.root, "worktree", "add", "-q", worktree)
    write(made.root, {"b.txt": "landed\n"})
    landed = commit(made.root)
    write(worktree, {"a.txt": "committed\n"})
    commit(worktree)
    write(worktree, {"sub/new.bin": b"\0\1", "env/pyvenv.cfg": "", "env/lib.py": ""})
    before = contents(made.root, with_git=True)
    change = submit("--from-git", cwd=worktree / "sub")
    assert (paths(change), change.get()["base_commit"]) == (["a.txt", "sub/new.bin"], start)
    assert contents(made.root, with_git=True) == before

    git(worktree, "rebase", "-q", "main")
    write(worktree, {"sub/new.bin": None})
    submit("--from-git", "--change", change.id, "--requirement", "Reworded", cwd=worktree)
    assert change.get()["requirement"] == "Reworded"
    assert (paths(change), change.get()["base_commit"], change.get()["revision"]["number"]) == (["a.txt"], landed, 2)


def test_a_change_is_for_the_branch_that_is_named(made, submit, agent, tmp_path):
    git(made.root, "worktree", "add", "-q", worktree := tmp_path / "work")
    main = git(made.root, "rev-parse", "HEAD").decode().strip()
    git(made.root, "switch", "-qc", "side")
    write(made.root, {"b.txt": "aside\n"})
    commit(made.root)
    write(worktree, {"a.txt": "more\n"})
    sent = [submit("--from-git", ref, cwd=worktree).get()["branch"] for ref in ("main", "work")]
    assert sent == ["main", "side"]
    opened = agent.open(made.name, branch="main").get()
    assert (opened["branch"], opened["base_commit"]) == ("main", main)
    assert refusal(agent.open, made.name, branch="side~1").code == "branch_absent"


@pytest.mark.parametrize("piped", [False, True])
def test_from_the_registered_checkout_where_the_edits_are_on_disk(made, submit, lead, piped):
    write(made.root, {"a.txt": "one\nmore\n"})
    change = submit(stdin=git(made.root, "diff"), cwd=made.root) if piped else submit("--from-git", cwd=made.root)
    assert b"+more" in change.get("/diff")
    change.by(lead).accept()
    change.by(lead).post("/publish")
    assert (made.root / "a.txt").read_text() == "one\nmore\n"


def test_a_patch_file_applies_to_the_working_tree_as_it_is(made, submit, tmp_path):
    write(made.root, {"a.txt": "uncommitted\n"})
    write(tmp_path, {"fix.patch": "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-uncommitted\n+patched\n"})
    for where in ({"cwd": made.root}, {"cwd": tmp_path}):
        assert submit(tmp_path / "fix.patch", "--repo", made.name, **where).get("/raw", path="a.txt") == b"patched\n"


def test_exit_codes_and_advice(made, server, agent):
    def run(*arguments, **options):
        done = server.cli("submit", "--title", "Work", *arguments, cwd=made.root, **options)
        return done.returncode, done.stdout + done.stderr

    code, said = run("--from-git")
    assert (code, "does not differ" in said) == (5, True)
    code, said = run(stdin=b"--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-absent\n+x\n")
    assert (code, "match_absent" in said) == (5, True)
    assert agent.get("/changes", repo=made.name, state="draft")["total"] == 0
    code, said = run("--wait", stdin=b"--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-one\n+x\n")
    assert (code, said.count("No test command"), "next: " in said) == (4, 1, True)
    code, said = run("--from-git", env={"PATCHDIFF_URL": f"{server.url}/other"})
    assert (code, "no token" in said) == (5, True)
