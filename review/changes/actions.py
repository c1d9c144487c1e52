"""What an agent does to a change: open, edit, submit, abandon."""

from pathlib import Path

from django.db import transaction

from patchdiff.accounts.access import Actor, may
from patchdiff.accounts.models import Role
from patchdiff.errors import Conflict, Forbidden, Refusal
from patchdiff.git import branch_commit, current_branch
from patchdiff.ledger.manifests import check_manifest
from patchdiff.ledger.models import Overlay, Repository
from patchdiff.ledger.overlays import changed_files
from patchdiff.ledger.repositories import known_commit
from patchdiff.ledger.transactions import Logged, Proposal, commit
from review.changes.bases import at_commit, working_tree
from review.changes.models import UNTITLED, Change, State
from review.changes.revisions import create_revision
from review.changes.rewording import reword
from review.changes.states import MOVES, locked, move, note, require_state
from review.checks.plan import Plan
from review.memory.claims import planned_claims, require_unclaimed
from review.memory.failures import require_not_stopped
from review.plans.versions import add_version
from review.publish.rebase import base_on, follow
from review.publish.stacks import parent_numbered
from review.remotes.following import commit_to_build_on
from review.rounds.comparison import Comparison
from review.rounds.surveys import survey_of
from review.verify.jobs import cancel_verifications, queue_verification


def open_change(
    actor: Actor,
    repository: Repository,
    title: str,
    requirement: str = "",
    base_commit: str = "",
    plan: Plan | None = None,
    base_change: int | None = None,
    branch: str = "",
) -> Change:
    parent = parent_numbered(repository, base_change, base_commit) if base_change else None
    usual = parent.branch if parent else current_branch(Path(repository.path))
    if branch and branch != usual:
        tip = _tip_of(repository, branch, parent)
        base_commit = base_commit or tip
    branch = branch or usual
    if parent:
        base, base_commit = base_on(parent)
    elif base_commit := commit_to_build_on(repository, base_commit):
        base, base_commit = at_commit(repository, known_commit(repository, base_commit))
    else:
        base, base_commit = working_tree(repository)
    with transaction.atomic():
        overlay = Overlay.objects.create(repository=repository, base=base, base_commit=base_commit)
        change = Change.objects.create(
            overlay=overlay, title=title, requirement=requirement, author=actor.account, branch=branch, parent=parent
        )
        require_unclaimed(change, planned_claims(plan))
        note(change, "change_opened", actor.name, title=title, base=base, base_commit=base_commit, branch=branch)
        if parent:
            note(change, "stacked", actor.name, parent=parent.pk)
        if plan:
            add_version(actor, change, plan)
    return change


def _tip_of(repository: Repository, branch: str, parent: Change | None) -> str:
    if parent:
        message = f"A stacked change is for its parent's branch, {parent.branch or 'a detached HEAD'}."
        raise Refusal("branch_mismatch", message, "Leave out `branch`.")
    if found := branch_commit(Path(repository.path), branch):
        return found
    message = f"The repository {repository.name} has no branch {branch[:80]!r}."
    raise Conflict("branch_absent", message, "Name one of its local branches, or leave out `branch`.")


def edit(actor: Actor, change: Change, proposal: Proposal) -> Logged:
    with transaction.atomic():
        logged = commit(actor, change.overlay, proposal)
        if logged.refusal is None and not logged.deduplicated:
            # `commit` holds the change's lock until we leave.
            change.refresh_from_db(fields=["state", "revision"])
            back_to_draft(change, actor.name)
            if change.title == UNTITLED:
                reword(actor, change, proposal.intent.partition("\n")[0][:300])
    if logged.refusal:
        raise logged.refusal
    return logged


def back_to_draft(change: Change, by: str) -> None:
    """The caller holds `locked(change)`."""
    if change.state != State.DRAFT:
        cancel_verifications(change)
        move(change, State.DRAFT, by)


def submit(actor: Actor, change: Change, manifest: dict[str, str | None] | None = None) -> None:
    with locked(change):
        require_state(change, "submitted", State.DRAFT, State.NEEDS_WORK)
        require_not_stopped(change)
        files = changed_files(change.overlay)
        if manifest is not None:
            check_manifest(change.overlay, files, manifest)
        if not files:
            raise Refusal("change_empty", "The change does not differ from its base.", "Send a transaction first.")
        revision = change.revision = create_revision(change, files, actor.account)
        queue_verification(revision)
        note(change, "revision_submitted", actor.name, revision=revision.number, digest=revision.digest)
        move(change, State.VERIFYING, actor.name)
    # Now, so that no reviewer's page has to read every file first.
    survey_of(Comparison(change, revision))
    follow(change)


def abandon(actor: Actor, change: Change) -> None:
    with locked(change):
        require_state(change, "abandoned", *MOVES)
        is_own = change.author == actor.account or change.revisions.filter(submitted_by=actor.account).exists()
        if not is_own and not may(actor, Role.REVIEWER, change.repository.pk):
            message = f"The change is {change.author.name}'s. An agent abandons only what it opened or submitted."
            raise Forbidden("not_author", message, "Say in a comment why it should go, or ask a reviewer.")
        cancel_verifications(change)
        move(change, State.ABANDONED, actor.name)
