"""Serving a repository's requests to publish, one at a time and in the order they came."""

import contextlib
import logging
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from django.db import transaction
from django.db.models import F, QuerySet

from patchdiff import home
from patchdiff.celery import ring
from patchdiff.compiled import compiled
from patchdiff.errors import Conflict, Refusal
from patchdiff.ledger.models import Repository
from patchdiff.ledger.snapshots import difference
from patchdiff.trail.chain import SERVER
from review.changes.bases import Base
from review.changes.models import CLOSED, Change, Revision, State
from review.changes.revisions import files_of
from review.changes.states import locked, move, note
from review.decisions.gate import approvers, blockers, settle
from review.github.queries import require_not_followed
from review.policy import Policy, policy_from
from review.publish import automatic, journal
from review.publish.branches import (
    branch_for,
    make_commit,
    push_commit,
    require_free,
    require_remote,
)
from review.publish.destination import destination, require_own_branch
from review.publish.drift import steps_of
from review.publish.merge import merge
from review.publish.messages import commit_message
from review.publish.models import Journal, Mode, Publication, Request
from review.publish.rebase import follow, put, resubmit
from review.publish.workspace import plan_work
from review.verify.models import Status
from review.verify.queries import latest_verification

logger = logging.getLogger(__name__)
ADVANCE = "advance_publications"
MAX_MOVED_NAMED = 100


def waiting() -> QuerySet[Request]:
    """First come, first served. An edit, a rebase or a rejection voids a request, by moving its change on."""
    requests = Request.objects.filter(revision__change__state=State.VERIFYING)
    return requests.filter(revision__change__revision=F("revision")).order_by("pk")


def new_request(change: Change, mode: str, branch: str = "", *, push: bool = False, **asker: Any) -> Request:
    """Unsaved. Refuses what policy or the checkout would never allow."""
    require_not_followed(change)
    policy, root = policy_from(change.repository.policy), Path(change.repository.path)
    if policy.publish_to not in ("either", mode):
        message = f"This repository's policy publishes only to the {policy.publish_to}."
        raise Conflict("mode_forbidden", message, f"Publish with the mode `{policy.publish_to}`.")
    if (parent := change.parent) and parent.state != State.PUBLISHED:
        message = f"It is stacked on change {parent.pk}, which is {parent.state.replace('_', ' ')}."
        advice = "Publish that one first." if parent.is_open else "Rebase this change, which takes it off that one."
        raise Conflict("parent_unpublished", message, advice, parent=parent.pk)
    request = Request(repository=change.repository, revision=change.revision, mode=mode, **asker)
    if mode == Mode.BRANCH:
        request.branch = branch or branch_for(change, policy.branch_prefix)
        require_free(root, request.branch)
    if push:
        require_remote(root, policy.push_remote)
        request.remote = policy.push_remote
    return request


def enqueue(change: Change, request: Request) -> None:
    """The caller holds `locked(change)`."""
    Request.objects.filter(revision__change=change).delete()
    request.save()
    note(change, "publication_queued", request.by, digest=request.revision.digest, mode=request.mode, rule=request.rule)
    if change.state != State.VERIFYING:
        move(change, State.VERIFYING, request.by)


def holds(change: Change) -> bool:
    """Whether a change whose verification has just finished stays `verifying`, for `advance` to publish.

    The caller holds `locked(change)`. Whatever the answer, the requests are served once that ends.
    """
    transaction.on_commit(partial(advance, change.repository))
    if request := waiting().filter(revision=change.revision).first():
        if _is_cleared(change, request):
            return True
        request.delete()
        note(change, "publication_refused", SERVER, digest=request.revision.digest, code="combined_state")
        return False
    return _enqueue_by_rule(change, policy_from(change.repository.policy))


def _enqueue_by_rule(change: Change, policy: Policy) -> bool:
    if change.revision is None or not automatic.qualifies(change, change.revision):
        return False
    mode, _, push = policy.auto_publish.partition("_and_")
    try:
        request = new_request(change, mode, push=bool(push), rule=automatic.RULE)
    except Refusal as refusal:
        _note_refusal(change, SERVER, refusal)
        return False
    enqueue(change, request)
    return True


def _is_cleared(change: Change, request: Request) -> bool:
    if request.rule:
        return automatic.qualifies(change, request.revision)
    return not blockers(change, is_verified=True)


def advance(repository: Repository) -> None:
    """Serve each request that is due, up to one that must be verified first."""
    # A worker without the checkouts leaves the requests waiting, and the sweep beside them rings again.
    if not home.has_checkouts() or not Request.objects.filter(repository=repository).exists():
        return
    served = []
    with journal.turn(repository):
        Request.objects.filter(repository=repository).exclude(pk__in=waiting()).delete()
        while (request := _due(repository)) is not None:
            # The trail has the refusal, and the change is back with its reviewers.
            with contextlib.suppress(Refusal):
                served.append((request, serve(request.revision.change, request)))
    for request, publication in served:
        after_serving(request, publication)


def _due(repository: Repository) -> Request | None:
    request = waiting().filter(repository=repository).first()
    return request if request and not latest_verification(request.revision).is_pending else None


_with_journal = compiled(lambda: Repository.objects.filter(pk__in=Journal.objects.values("repository")))
_with_request = compiled(lambda: Repository.objects.filter(pk__in=waiting().values("repository")))


def resume() -> None:
    """The sweep: finish or undo a publication whose process died, and ring for a request that no one is serving."""
    if not home.has_checkouts():
        return
    for repository in _with_journal():
        with journal.turn(repository, wait=False) as is_ours:
            if is_ours:
                try:
                    journal.close(repository)
                except (OSError, Refusal) as error:
                    logger.warning("A publication in %s cannot be settled yet: %s", repository.name, error)
    for repository in _with_request():
        with journal.turn(repository, wait=False) as is_ours:
            if is_ours and _due(repository):
                ring(ADVANCE, repository.pk)


def serve(change: Change, request: Request) -> Publication | None:
    """Publish, or move the change to the combined state and leave the request waiting for its verification.

    The caller has the repository's turn, and calls `after_serving` once it has given that up.
    """
    try:
        journal.close(change.repository)
        with locked(change):
            entry = _prepare(change, request) if _stands(change, request) else None
        return _write(change, request, entry) if entry else None
    except OSError as error:
        message = f"{error.filename or 'A file'} could not be read or written: {error.strerror}. Nothing was changed."
        refusal: Refusal = Conflict("write_failed", message, "Mend that, and publish again.")
    except Refusal as refused:
        refusal = refused
    refuse(change, request.by, refusal)
    raise refusal


def refuse(change: Change, by: str, refusal: Refusal) -> None:
    """Put the attempt on the trail, and give a change that was waiting back to its reviewers."""
    with locked(change):
        _note_refusal(change, by, refusal)
        _release(change)


def _note_refusal(change: Change, by: str, refusal: Refusal) -> None:
    digest, said = change.revision and change.revision.digest, f"{refusal.message} {refusal.next_action}"
    note(change, "publication_refused", by, digest=digest, code=refusal.code, why=said)


def _release(change: Change) -> None:
    if (request := waiting().filter(revision__change=change).first()) is None:
        return
    request.delete()
    if not (verification := latest_verification(request.revision)).is_pending:
        move(change, State.NEEDS_WORK if verification.status == Status.FAILED else State.IN_REVIEW, SERVER)
        settle(change, SERVER)


def _stands(change: Change, request: Request) -> bool:
    """Whether nothing has happened to the change since the request that would forbid it."""
    if request.pk is None:
        if change.state != State.APPROVED or change.revision != request.revision:
            advice = "Look at the change again."
            raise Conflict("revision_outdated", "The change moved on while it was being published.", advice)
        return True
    if change.revision != request.revision or change.state != State.VERIFYING:
        return False
    if latest_verification(request.revision).is_pending:
        return False
    if not _is_cleared(change, request):
        raise Conflict("approval_required", "Something has come in its way since it was approved.", "Review it again.")
    return True


def _prepare(change: Change, request: Request) -> Journal | None:
    root, revision = Path(change.repository.path), request.revision
    if request.is_frozen:
        base = Base(revision.base, change.overlay.base_commit)
    elif (base := destination(change, revision, request.mode)).snapshot != revision.base:
        _combine(change, request, base)
        return None
    if request.mode == Mode.WORKSPACE:
        require_own_branch(change)
        work = msgspec.to_builtins(plan_work(root, steps_of(revision)))
    else:
        require_free(root, request.branch)
        message = commit_message(change.title, change.requirement, _trailers(change, revision, request))
        commit = make_commit(root, base.commit, steps_of(revision), message, change.author.name, request.by)
        work = {"branch": request.branch, "commit": commit}
    return Journal.objects.create(repository=change.repository, revision=revision, mode=request.mode, work=work)


def _combine(change: Change, request: Request, base: Base) -> None:
    earlier = request.revision
    moved = sorted(difference(earlier.base, base.snapshot))
    note(change, "tree_moved", SERVER, files=len(moved), paths=moved[:MAX_MOVED_NAMED], base=base.snapshot)
    put(change, base, merge(files_of(earlier), earlier.base, base.snapshot, {}).edits, "Move to the combined state")
    resubmit(change, request.asked_by or change.author, SERVER)
    assert change.revision is not None
    request.revision, request.is_frozen = change.revision, True
    if request.pk:
        request.save()
    else:
        enqueue(change, request)


def _trailers(change: Change, revision: Revision, request: Request) -> list[tuple[str, object]]:
    return [
        ("PatchDIFF-Change", change.pk),
        ("PatchDIFF-Digest", revision.digest),
        ("PatchDIFF-Agent", change.author.name),
        *(("Approved-by", name) for name in approvers(revision)),
        *([("PatchDIFF-Rule", request.rule)] if request.rule else []),
    ]


def _write(change: Change, request: Request, entry: Journal) -> Publication | None:
    """The transaction that records the publication is the one instant at which it comes about."""
    try:
        with locked(change):
            if not _stands(change, request):
                return None
            journal.carry_out(entry)
            return _record(change, request, entry)
    finally:
        try:
            journal.close(change.repository, was_interrupted=False)
        except (OSError, Refusal) as error:
            logger.warning("The publication of change %s is left for the sweep to settle: %s", change.pk, error)


def _record(change: Change, request: Request, entry: Journal) -> Publication:
    revision, made = request.revision, entry.work if request.mode == Mode.BRANCH else {}
    publication = Publication.objects.create(
        revision=revision, mode=request.mode, published_by=request.asked_by, rule=request.rule, **made
    )
    Request.objects.filter(revision__change=change).delete()
    said = made | ({"rule": request.rule} if request.rule else {})
    note(
        change,
        "published",
        request.by,
        digest=revision.digest,
        mode=request.mode,
        approvers=approvers(revision),
        **said,
    )
    move(change, State.PUBLISHED, request.by)
    return publication


def after_serving(request: Request, publication: Publication | None) -> None:
    """What need not hold up the next publication."""
    change = request.revision.change
    if publication is None:
        follow(change)
        return
    if request.remote:
        push_branch(publication, request.remote, request.by)
    policy = policy_from(change.repository.policy)
    if policy.auto_publish != "off":
        for child in change.children.exclude(state__in=CLOSED).order_by("pk"):
            with locked(child):
                if child.state in (State.IN_REVIEW, State.APPROVED) and _enqueue_by_rule(child, policy):
                    ring(ADVANCE, change.repository.pk)


def push_branch(publication: Publication, remote: str, by: str) -> None:
    """A failure leaves the publication standing, with git's complaint in `push_error`."""
    change = publication.revision.change
    publication.push_error = push_commit(Path(change.repository.path), remote, publication.branch, publication.commit)
    publication.pushed_to = "" if publication.push_error else remote
    with transaction.atomic():
        publication.save(update_fields=["pushed_to", "push_error"])
        kind = "push_failed" if publication.push_error else "pushed"
        note(change, kind, by, remote=remote, branch=publication.branch, commit=publication.commit)
