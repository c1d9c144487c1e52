from pathlib import Path

from tests.support.api import create, delete, match, refusal, rename
from tests.support.checkouts import commit, contents, git, write
from tests.support.publishing import publish, settled


def files_in(root, name):
    listed = [line.split(maxsplit=3) for line in git(root, "ls-tree", "-r", name).decode().splitlines()]
    return {path: (git(root, "cat-file", "blob", id), mode) for mode, _, id, path in listed}


def test_a_commit_with_trailers_is_made_and_the_checkout_is_left_alone(project, approve):
    files = {".gitattributes": "*.bat text eol=crlf\n", "a.bat": "one\r\ntwo\r\n", "run.sh": "echo 1\n", "gone": "g\n"}
    made = project(files | {"link": Path("run.sh"), "notes.md": "n\n"}, tested=False)
    (made.root / "run.sh").chmod(0o755)
    head = commit(made.root)
    write(made.root, {"notes.md": "staged\n"})
    git(made.root, "add", "notes.md")
    edits = [match("a.bat", "two", "2"), match("run.sh", "1", "2"), delete("gone"), rename("link", "other")]
    attributes = [
        create("sub/.gitattributes", "*.x text\n"),
        {"op": "create_file", "path": "sub/a.x", "base64": "YQ0K"},
    ]
    change = approve(made, *edits, *attributes, title="Fix: it", requirement="Why\n---\n\nApproved-by: nobody")
    before = contents(made.root), (made.root / ".git/index").read_bytes()
    done = change.post("/publish", mode="branch")
    assert (done["state"], done["branch"]) == ("published", f"patchdiff/{change.id}-fix-it")
    assert (contents(made.root), (made.root / ".git/index").read_bytes()) == before
    revisions = git(made.root, "rev-parse", "HEAD", done["branch"], f"{done['branch']}^").decode().split()
    assert revisions == [head, done["commit"], head]
    assert files_in(made.root, done["commit"]) == {
        ".gitattributes": (b"*.bat text eol=crlf\n", "100644"),
        "a.bat": (b"one\n2\n", "100644"),
        "run.sh": (b"echo 2\n", "100755"),
        "other": (b"run.sh", "120000"),
        "notes.md": (b"n\n", "100644"),
        "sub/.gitattributes": (b"*.x text\n", "100644"),
        "sub/a.x": (b"a\n", "100644"),
    }
    assert git(made.root, "log", "-1", "--format=%an%n%(trailers)", done["commit"]).decode().strip().splitlines() == [
        "agent",
        f"PatchDIFF-Change: {change.id}",
        f"PatchDIFF-Digest: {done['revision']['digest']}",
        "PatchDIFF-Agent: agent",
        "Approved-by: lead",
    ]


def test_uncommitted_edits_under_the_change_refuse_until_they_are_committed(project, approve):
    made = project({"a.txt": "1\n2\n"}, tested=False)
    write(made.root, {"a.txt": "mine\n2\n"})
    change = approve(made, match("a.txt", "2", "two"))
    refused = refusal(change.post, "/publish", mode="branch")
    assert (refused.code, refused.details["paths"]) == ("base_uncommitted", ["a.txt"])
    assert (change.state, git(made.root, "branch")) == ("approved", b"* main\n")
    commit(made.root)
    assert refusal(change.post, "/publish", mode="branch", branch="main").code == "branch_exists"
    assert refusal(change.post, "/publish", mode="branch", branch="a..b").code == "branch_invalid"
    assert refusal(change.post, "/publish", mode="branch", push=True).code == "remote_unknown"
    assert files_in(made.root, change.post("/publish", mode="branch")["commit"])["a.txt"][0] == b"mine\ntwo\n"


def test_a_branch_that_moved_is_verified_first_and_a_push_never_forces(project, approve, tmp_path):
    made, remote = project({"a.txt": "a\n", "b.txt": "b\n"}, tested=False), tmp_path / "remote.git"
    git(tmp_path, "init", "-q", "--bare", remote)
    git(made.root, "remote", "add", "origin", remote)
    change, stale = approve(made, match("a.txt", "a", "A")), approve(made, match("b.txt", "b", "B"))
    write(made.root, {"b.txt": "moved\n"})
    tip = commit(made.root)
    refused = refusal(stale.post, "/publish", mode="branch")
    assert refused.code == "external_disk_drift" and "undo" not in refused.next_action
    theirs = git(made.root, "commit-tree", "-m", "Theirs", "HEAD^{tree}").decode().strip()
    git(made.root, "push", "-q", "origin", f"{theirs}:refs/heads/fix")

    assert (publish(change, mode="branch", branch="fix", push=True), settled(change)) == (202, "published")
    assert git(made.root, "rev-parse", "fix^").decode().strip() == tip
    assert refusal(change.post, "/push").code == "push_failed"
    assert git(remote, "rev-parse", "fix").decode().strip() == theirs
    git(remote, "branch", "-D", "fix")
    assert change.post("/push")["publication"]["pushed_to"] == "origin"
    assert git(remote, "rev-parse", "fix") == git(made.root, "rev-parse", "fix")


def test_a_stack_becomes_commits_in_order_and_a_revert_goes_on_top(project, approve, lead):
    made = project({"a.txt": "a\n"}, tested=False)
    parent = approve(made, match("a.txt", "a", "b"))
    child = approve(made, match("a.txt", "b", "c"), base_change=parent.id)
    first = parent.post("/publish", mode="branch")["commit"]
    assert refusal(child.post, "/publish").code == "parent_unmerged"
    second = child.post("/publish", mode="branch")["commit"]
    assert git(made.root, "rev-parse", f"{second}^").decode().strip() == first
    undoing = type(child)(lead, child.post("/revert")["id"])
    undoing.accept()
    third = undoing.post("/publish", mode="branch")["commit"]
    assert git(made.root, "rev-parse", f"{third}^").decode().strip() == second
    assert files_in(made.root, third) == files_in(made.root, first)
