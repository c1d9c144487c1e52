"""Where a change is going, and what that place holds now."""

from pathlib import Path

from patchdiff.errors import Conflict
from patchdiff.git import branch_commit, current_branch, resolve_commit
from patchdiff.ledger.models import Repository, Target
from patchdiff.ledger.repositories import checkout_root
from patchdiff.ledger.snapshots import EMPTY, derive, difference, entry_at, folders_above
from review.changes.bases import Base, at_commit, working_tree
from review.changes.models import Change, Revision, State
from review.plans.risk import PROSE
from review.policy import policy_from
from review.publish.branches import is_ancestor, staging
from review.publish.drift import drift, drifted, drifted_in, steps_of
from review.publish.models import Mode, Publication
from review.wording import some

PUBLICATIONS_READ = 20


def publication_of(change: Change) -> Publication | None:
    if change.state != State.PUBLISHED:
        return None
    return Publication.objects.select_related("published_by").get(revision=change.revision)


def branch_tip(change: Change) -> str:
    """The latest commit of the branch that the change is meant for, or else the one that it was made on."""
    tip = branch_commit(Path(change.repository.path), change.branch) if change.branch else None
    return tip or change.overlay.base_commit


def unmerged_parent(change: Change) -> Publication | None:
    """The parent's publication, if that made a commit which the change's own branch does not have yet."""
    publication = publication_of(change.parent) if change.parent else None
    root, tip = Path(change.repository.path), branch_tip(change)
    if not publication or not publication.commit or not resolve_commit(root, publication.commit):
        return None
    if tip and is_ancestor(root, publication.commit, tip):
        return None
    # A squash or a cherry-pick brings the files without the commit.
    with staging(root, tip) as staged:
        is_there = all(staged.holds(path, step.after) for path, step in steps_of(publication.revision).items())
    return None if is_there else publication


def require_own_branch(change: Change) -> None:
    root = Path(change.repository.path)
    checkout_root(root)
    if (branch := current_branch(root)) != change.branch:
        meant, found = (name or "a detached HEAD" for name in (change.branch, branch))
        raise Conflict(
            "branch_mismatch",
            f"The change is meant for {meant}, but the checkout is on {found}. Nothing was written.",
            f"Switch the checkout back to {meant}, and try again.",
            expected=change.branch,
            current=branch,
        )


def destination(change: Change, revision: Revision, mode: str) -> Base:
    """The base on which the revision's files would land: its own, unless other files have moved.

    Refuses if one of its own has.
    """
    checkout_root(Path(change.repository.path))
    return _in_workspace(change, revision) if mode == Mode.WORKSPACE else _on_branch(change, revision)


def _in_workspace(change: Change, revision: Revision) -> Base:
    require_own_branch(change)
    now = working_tree(change.repository)
    if (parent := unmerged_parent(change)) and any(
        entry_at(now.snapshot, path) != step.after for path, step in steps_of(parent.revision).items()
    ):
        message = f"Its parent, change {change.parent_id}, is only on the branch {parent.branch}."
        raise Conflict("parent_unmerged", message, "Merge that branch first, or publish this change to a branch too.")
    if paths := drifted(Path(change.repository.path), steps_of(revision)):
        raise drift(paths, published=_published_at(change.repository, now.snapshot, paths))
    return _before(revision, now)


def foreseen_drift(change: Change) -> list[str]:
    """The files for which the working tree, as it was last scanned, would refuse the change."""
    if change.state not in (State.IN_REVIEW, State.APPROVED) or change.revision is None:
        return []
    repository = change.repository
    paths = drifted_in(repository.snapshot, change.revision)
    if not paths or policy_from(repository.policy).publish_to == "branch":
        return []
    # A checkout that lacks the parent, or is on another branch, differs without anyone having edited it.
    if change.parent and (change.parent.state != State.PUBLISHED or unmerged_parent(change)):
        return []
    return paths if current_branch(Path(repository.path)) == change.branch else []


def _published_at(repository: Repository, snapshot: str, paths: list[str]) -> int | None:
    """The latest published change that left one of the paths as `snapshot` has it."""
    targets = Target.objects.filter(overlay__repository=repository, path__in=paths)
    latest = Publication.objects.filter(revision__change__in=targets.values("overlay")).order_by("-pk")
    for publication in latest.select_related("revision")[:PUBLICATIONS_READ]:
        steps = steps_of(publication.revision)
        if any(steps[path].after == entry_at(snapshot, path) for path in steps.keys() & paths):
            return int(publication.revision.change_id)
    return None


def _on_branch(change: Change, revision: Revision) -> Base:
    root, parent, steps = Path(change.repository.path), unmerged_parent(change), steps_of(revision)
    onto, made_on = parent.commit if parent else branch_tip(change), change.overlay.base_commit
    with staging(root, onto) as staged:
        differing = [path for path, step in steps.items() if not staged.holds(path, step.before)]
        staying = staged.files.keys() - steps.keys()
    if differing:
        with staging(root, made_on if resolve_commit(root, made_on) else onto) as staged:
            if uncommitted := [path for path in differing if not staged.holds(path, steps[path].before)]:
                raise Conflict(
                    "base_uncommitted",
                    f"The change builds on edits that are not committed: {some(uncommitted)}. Nothing was written.",
                    "Commit those edits and publish again, or publish to the working tree.",
                    paths=uncommitted,
                )
    added = {path for path, step in steps.items() if step.after and not step.before}
    if differing := differing or sorted(added & folders_above(staying)) or sorted(folders_above(added) & staying):
        raise drift(differing, branch=parent.branch if parent else change.branch)
    base = _before(revision, at_commit(change.repository, onto) if onto else Base(EMPTY, ""))
    # The commit lacks what was uncommitted in the base, and so is not what was verified. Notes can be done without.
    is_only_notes = all(
        PROSE.search(path) or path.endswith(".txt") for path in difference(revision.base, base.snapshot)
    )
    return Base(revision.base, onto) if onto == made_on and is_only_notes else base


def _before(revision: Revision, now: Base) -> Base:
    """Some of the revision's own paths may hold the approved bytes already, or be ignored by git."""
    own = {path: step.before for path, step in steps_of(revision).items()}
    return Base(derive(now.snapshot, own), now.commit)
