"""Publication beside a further worker, a database that drops its connections, and a git that was killed."""

from django.db import connection

from patchdiff.server.locks import is_held
from review.changes.models import Change
from review.publish import journal, turns
from review.publish.branches import create_branch, remove_branch
from review.publish.models import Journal, Request
from tests.support.api import match
from tests.support.checkouts import commit, git, make_checkout
from tests.support.publishing import events, settled


def test_a_worker_without_the_checkout_leaves_publications_to_the_one_that_has_it(
    project, approve, tmp_path, monkeypatch
):
    made = project({"a.txt": "a\n"}, tested=False)
    change = approve(made, match("a.txt", "a", "A"))
    row = Change.objects.get(pk=change.id)
    with journal.turn(made.repository):
        with turns.locked(row):
            turns.enqueue(row, turns.new_request(row, "workspace"))
        work = {"branch": "cut-short", "commit": "1" * 40}
        Journal.objects.create(repository=made.repository, revision=row.revision, mode="branch", work=work)
        with monkeypatch.context() as elsewhere:
            elsewhere.setenv("PATCHDIFF_HOME", str(tmp_path / "further"))
            made.root.rename(tmp_path / "away")
            turns.resume()
            turns.advance(made.repository)
            (tmp_path / "away").rename(made.root)
        assert Journal.objects.filter(repository=made.repository).exists()
        assert Request.objects.filter(repository=made.repository).exists()
    assert (settled(change), (made.root / "a.txt").read_text()) == ("published", "A\n")
    assert events(change, "publication_refused") == []


def test_a_turn_outlasts_its_connection_to_the_database(project):
    repository = project({"a.txt": "a\n"}, tested=False).repository
    with journal.turn(repository):
        connection.close()
        with journal.turn(repository, wait=False) as is_ours:
            assert not is_ours
    assert not is_held(f"publication-{repository.pk}")


def test_the_lock_of_a_killed_git_does_not_bar_the_branch_for_ever(tmp_path):
    root = make_checkout(tmp_path, {"a.txt": "a\n"})
    ours, theirs = commit(root), commit(root)
    for branch, content in (("ours", ours), ("theirs", theirs)):
        (root / f".git/refs/heads/{branch}.lock").write_text(f"{content}\n")
        remove_branch(root, branch, ours)
    create_branch(root, "ours", ours)
    assert git(root, "rev-parse", "ours").decode().strip() == ours
    assert (root / ".git/refs/heads/theirs.lock").exists()
