"""Keeping changes and their pull requests in step, by polling."""

import contextlib
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from patchdiff import home
from patchdiff.advisory import advisory_lock
from patchdiff.canonical import storable
from patchdiff.celery import ring
from patchdiff.errors import Refusal, Unavailable
from patchdiff.ledger.models import Repository
from patchdiff.trail.chain import SERVER
from review.changes.models import Change, State
from review.changes.states import locked, move, note
from review.decisions.gate import approvers
from review.github import heads, statuses
from review.github.api import GitHub, Pull, connect, is_configured, limited_until
from review.github.models import Poll, PullRequest
from review.policy import policy_from
from review.publish.models import Mode, Publication
from review.verify.jobs import cancel_verifications

SYNC = "sync_pull_requests"
# New pull requests that one poll takes on, so that a long list does not hold up the statuses of others.
MAX_NEW = 10


def turn(repository: Repository, *, wait: bool = True) -> contextlib.AbstractContextManager[bool]:
    """One process at a time talks to GitHub about a repository, so statuses arrive in order."""
    return advisory_lock(b"pull", repository.pk, wait=wait)


def watched(repository: Repository) -> QuerySet[PullRequest]:
    place = policy_from(repository.policy).github_repository
    return PullRequest.objects.filter(repository=repository, place=place, is_watched=True).order_by("number")


def _moved(repository: Repository) -> QuerySet[PullRequest]:
    return watched(repository).exclude(change_seen_at=F("change__updated_at"))


def _is_due(repository: Repository) -> bool:
    return not Poll.objects.filter(repository=repository, due_at__gt=timezone.now()).exists()


def ring_due() -> None:
    """The sweep."""
    if not home.has_checkouts() or not is_configured() or limited_until():
        return
    for repository in Repository.objects.all():
        if repository.policy.get("github_repository") and (_is_due(repository) or _moved(repository).exists()):
            with turn(repository, wait=False) as is_free:
                pass
            if is_free:
                ring(SYNC, repository.pk)


def sync_repository(repository: Repository) -> None:
    if not home.has_checkouts():
        # It stays due, and the sweep rings again.
        return
    policy = policy_from(repository.policy)
    with turn(repository, wait=False) as is_ours:
        if not is_ours or not policy.github_repository:
            return
        if is_due := _is_due(repository):
            due_at = timezone.now() + timedelta(seconds=settings.PATCHDIFF_GITHUB_POLL_SECONDS)
            Poll.objects.update_or_create(repository=repository, defaults={"due_at": due_at, "problem": ""})
        try:
            with connect(policy.github_repository) as github:
                for row in watched(repository) if is_due else _moved(repository):
                    # The row keeps the problem, and the next poll tries again.
                    with contextlib.suppress(Refusal):
                        sync(github, row)
                if is_due and policy.github_follow_all:
                    _follow_new(github, repository)
        except Refusal as refusal:
            Poll.objects.filter(repository=repository).update(problem=_said(refusal))


def _follow_new(github: GitHub, repository: Repository) -> None:
    known = set(watched(repository).values_list("number", flat=True))
    listed = {pull.number: pull for pull in github.open_pulls() if pull.number not in known}
    new = [pull for pull in listed.values() if not pull.draft and pull.head.repo and pull.head.repo == pull.base.repo]
    for pull in new[:MAX_NEW]:
        with contextlib.suppress(Refusal):
            sync(github, adopt(repository, github.place, pull, SERVER))


def adopt(repository: Repository, place: str, pull: Pull, by: str) -> PullRequest:
    """A pull request for a commit that we published is that change's, and is not reviewed twice."""
    published = Publication.objects.filter(revision__change__overlay__repository=repository, commit=pull.head.sha)
    taken = PullRequest.objects.filter(is_watched=True) | PullRequest.objects.exclude(state="closed")
    if publication := published.exclude(revision__change__in=taken.values("change")).first():
        return heads.tie(publication.revision.change, place, pull, by, is_followed=False)
    return heads.open_for(repository, place, pull, by)


def sync(github: GitHub, row: PullRequest) -> PullRequest:
    """Returns the row that stands for the pull request afterwards. The caller has the turn."""
    try:
        pull = github.pull(row.number)
        if pull.state == "closed":
            _close(github, row, pull)
            return row
        change = _latest(row)
        if not change.is_open and pull.head.sha != _last_head(row, change, pull):
            row = heads.open_for(row.repository, row.place, pull, SERVER)
        _read_head(row, pull)
        change = _latest(row)
        statuses.post(github, row, statuses.status_for(row, change, pull))
        row.change_seen_at = change.updated_at
        row.save(update_fields=["change_seen_at", "problem"])
    except Refusal as refusal:
        # The end of a rate limit brings the sweep back for a change that has moved; anything else waits for a poll.
        is_limited = isinstance(refusal, Unavailable) and limited_until()
        seen = {} if is_limited else {"change_seen_at": _latest(row).updated_at}
        PullRequest.objects.filter(pk=row.pk).update(problem=_said(refusal), **seen)
        raise
    return row


def _latest(row: PullRequest) -> Change:
    row.change = Change.objects.select_related("overlay__repository", "author", "revision").get(pk=row.pk)
    return row.change


def _last_head(row: PullRequest, change: Change, pull: Pull) -> str:
    """The head that a closed change was about."""
    if not row.is_followed and change.revision:
        return change.revision.publication.commit
    return statuses.Status(*row.status).commit if row.status else pull.head.sha


def _read_head(row: PullRequest, pull: Pull) -> None:
    row.problem = ""
    if (row.head, row.target) != (pull.head.sha, pull.base.ref):
        try:
            heads.take(row, pull)
        except Refusal as refusal:
            row.problem = _said(refusal)


def _said(refusal: Refusal) -> str:
    return storable(f"{refusal.message} {refusal.next_action}")


def _close(github: GitHub, row: PullRequest, pull: Pull) -> None:
    merge_commit = (pull.merged_at and pull.merge_commit_sha) or ""
    if not pull.merged_at:
        statuses.withdraw(github, row)
    state = "merged" if pull.merged_at else "closed"
    same = PullRequest.objects.filter(repository=row.repository, place=row.place, number=row.number, state="open")
    with transaction.atomic():
        for one in same.order_by("pk"):
            with locked(one.change):
                _record_end(one, pull, merge_commit)
        same.update(state=state, merge_commit=merge_commit, is_watched=False, problem="")
    row.refresh_from_db()


def _record_end(row: PullRequest, pull: Pull, merge_commit: str) -> None:
    change, facts = row.change, {"number": row.number, "url": row.url, "head": pull.head.sha}
    is_approved = statuses.is_approved(row, change, pull)
    if pull.merged_at:
        merged_by = pull.merged_by.login if pull.merged_by else ""
        verdict = "approved" if is_approved else "superseded" if not row.is_watched else "unapproved"
        note(change, "pull_request_merged", SERVER, commit=merge_commit, merged_by=merged_by, verdict=verdict, **facts)
    else:
        note(change, "pull_request_closed", SERVER, **facts)
    if not change.is_open:
        return
    if merge_commit and is_approved and change.revision:
        revision, made = change.revision, {"mode": Mode.BRANCH.value, "branch": pull.base.ref, "commit": merge_commit}
        remote = policy_from(change.repository.policy).push_remote
        Publication.objects.create(revision=revision, pushed_to=remote, **made)
        note(change, "published", SERVER, digest=revision.digest, approvers=approvers(revision), **made)
        move(change, State.PUBLISHED, SERVER)
    else:
        cancel_verifications(change)
        move(change, State.ABANDONED, SERVER)
