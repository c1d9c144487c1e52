import json
import shutil
from pathlib import Path

import pytest

from patchdiff.errors import Refusal
from patchdiff.trail.chain import OPERATOR
from review.remotes.adding import follow_remote
from review.remotes.following import catch_up, remote_of
from review.remotes.models import Remote
from tests.support.api import create, refusal
from tests.support.checkouts import commit, git, make_checkout, write
from tests.support.installation import eventually


@pytest.fixture
def pushed(tmp_path):
    """Someone's checkout, whose `origin` is a bare repository."""
    root = make_checkout(tmp_path / "work", {"a.txt": "one\n"})
    git(tmp_path, "clone", "-q", "--bare", root, "upstream.git")
    git(root, "remote", "add", "origin", tmp_path / "upstream.git")
    return root


def push(root, text, *options):
    write(root, {"a.txt": text})
    tip = commit(root)
    git(root, "push", "-q", *options, "origin", "main")
    return tip


def test_changes_build_on_the_remote_and_are_pushed_to_it(server, pushed, tmp_path, agent, reviewer):
    added = server.cli("repo", "follow", "upstream.git", "--test-command=true", "--proof=off", "--json", cwd=tmp_path)
    assert json.loads(added.stdout)["name"] == "upstream", added.stderr
    tip = push(pushed, "two\n")
    Remote.objects.update(tried_at="2000-01-01T00:00Z")
    eventually(lambda: agent.get("/repos/upstream")["head"] == tip)
    assert agent.open("upstream").get("/raw", path="a.txt") == b"two\n"

    tip = push(pushed, "three\n")
    change = agent.open("upstream", base_commit=tip)
    change.verify(create("b.txt", "b\n"))
    change.by(reviewer).accept()
    assert refusal(change.by(reviewer).post, "/publish", mode="workspace").status == 409
    published = change.by(reviewer).post("/publish", push=True)
    assert git(tmp_path / "upstream.git", "rev-parse", f"{published['branch']}^").decode().strip() == tip


def test_it_follows_a_forced_push_but_overwrites_nothing(server, pushed, tmp_path):
    push(pushed, "two\n")
    repository = follow_remote(str(tmp_path / "upstream.git"), "main", "forced", {"test_command": ""}, OPERATOR)
    remote, file = remote_of(repository), Path(repository.path, "a.txt")
    git(pushed, "reset", "-q", "--hard", "HEAD^")
    assert push(pushed, "other\n", "--force") == catch_up(remote)
    assert file.read_text() == "other\n"

    file.write_text("by hand\n")
    push(pushed, "later\n")
    with pytest.raises(Refusal, match=r"a\.txt"):
        catch_up(remote)
    assert file.read_text() == "by hand\n"
    assert "a.txt" in remote_of(repository).problem

    shutil.rmtree(repository.path)
    catch_up(remote)
    assert (file.read_text(), remote_of(repository).problem) == ("later\n", "")


def test_a_wrong_address_leaves_nothing_behind(server, pushed, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "empty.git")
    for url, branch, name, given, code in [
        (tmp_path / "absent.git", "", "wrong", {}, "remote_unreachable"),
        (tmp_path / "upstream.git", "absent", "wrong", {}, "remote_unreachable"),
        (tmp_path / "empty.git", "", "wrong", {}, "branch_absent"),
        (tmp_path / "upstream.git", "", "../wrong", {}, "name_invalid"),
        (tmp_path / "upstream.git", "", "wrong", {"approvals": "many"}, "policy_invalid"),
        (f"file://me:word@{tmp_path}/upstream.git", "", "wrong", {}, "url_invalid"),
    ]:
        with pytest.raises(Refusal) as refused:
            follow_remote(str(url), branch, name, given, OPERATOR)
        assert refused.value.code == code
    assert not [path for path in (server.home / "clones").iterdir() if path.name.startswith((".", "wrong"))]
