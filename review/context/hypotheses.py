"""A second agent's hypotheses: attaching one, and showing it."""

from typing import Any

from patchdiff.accounts.access import Actor
from patchdiff.celery import ring
from patchdiff.credentials import redacted
from patchdiff.edits.apply import apply
from patchdiff.edits.operations import read_operations
from patchdiff.errors import Conflict, Forbidden, Refusal
from patchdiff.ledger.blobs import read_blobs, store_blobs
from patchdiff.ledger.overlays import SnapshotTree
from review.changes.models import Change, Revision, State
from review.changes.revisions import shown_revision
from review.changes.states import MOVES, locked, note, require_state
from review.context.models import Hypothesis
from review.decisions.actions import outdated, wrote
from review.verify.sources import is_test_file

MAX_FOR_REVISION = 50


def submitted_revision(change: Change, to: str) -> Revision:
    if (revision := shown_revision(change)) is None:
        message = f"The change has no submitted revision to {to}."
        raise Conflict("wrong_state", message, "Wait until its author submits it.", state=change.state)
    return revision


def attach(
    actor: Actor, change: Change, statement: str, test_path: str, test_text: str, digest: str = ""
) -> Hypothesis:
    """The change stays as it is, in its state. A retry gives the same hypothesis."""
    with locked(change):
        revision = submitted_revision(change, "test")
        require_state(change, "given a hypothesis", *(state for state in MOVES if state != State.DRAFT))
        if actor.account.pk == change.author_id or wrote(actor, change):
            advice = "Add the test to the change, or have another agent verify it."
            raise Forbidden("own_change", "An author cannot be the independent verifier of its change.", advice)
        if digest and digest != revision.digest:
            raise outdated(change, digest)
        [blob] = store_blobs([_test_file(revision, test_path, test_text)])
        own = {"author": actor.account, "statement": statement, "test_path": test_path, "test_blob": blob}
        if same := Hypothesis.objects.filter(revision=revision, **own).first():
            return same
        if Hypothesis.objects.filter(revision=revision).count() >= MAX_FOR_REVISION:
            message = f"Revision {revision.number} has {MAX_FOR_REVISION} hypotheses already."
            raise Refusal("too_many_hypotheses", message, "Wait for the next revision.")
        hypothesis = Hypothesis.objects.create(revision=revision, **own)
        ring(Hypothesis.task, hypothesis.pk)
        told = {"hypothesis": hypothesis.pk, "revision": revision.number, "path": test_path, "sha256": blob}
        note(change, "hypothesis_attached", actor.name, **told)
    return hypothesis


def _test_file(revision: Revision, path: str, text: str) -> bytes:
    """A new file, so that it can displace nothing of the code or its tests."""
    operations = read_operations([{"op": "create_file", "path": path, "text": text}])
    apply(SnapshotTree(revision.base), operations, {})
    file = apply(SnapshotTree(revision.snapshot), operations, {}).files[path]
    if file is None or not is_test_file(path):
        advice = "Name it as the project names its tests, such as tests/test_hypothesis_1.py."
        raise Refusal("not_a_test", f"{path} is not the path of a test file.", advice, path=path)
    return file.content


def hypothesis_json(hypothesis: Hypothesis) -> dict[str, Any]:
    [(_, content)] = read_blobs([hypothesis.test_blob])
    return {
        "id": hypothesis.pk,
        "by": hypothesis.author.name,
        "revision": hypothesis.revision.number,
        "statement": hypothesis.statement,
        "test_path": hypothesis.test_path,
        "test_text": None if content is None else redacted(content.decode(errors="replace")),
        "result": hypothesis.result or "pending",
        "summary": hypothesis.outcome.get("summary", ""),
        "on_revision": hypothesis.outcome.get("on_revision"),
        "on_base": hypothesis.outcome.get("on_base"),
    }
