"""The first layer: the checks that run none of the change's code."""

import math
from collections.abc import Callable
from typing import TypeVar

from django.db import InterfaceError, OperationalError

from index.queries.search import search
from index.store.view import Index, index_of, query
from patchdiff.ledger.overlays import ChangedFile
from review.checks.plan import Plan
from review.checks.registry import RULES
from review.checks.run import Checked, run_rules
from review.checks.view import ChangeView, FileChange, Hits, Version
from review.policy import Policy
from review.verify.attribution import incomplete
from review.verify.causes import VERIFIER
from review.verify.evidence import Evidence
from review.verify.wording import counted

T = TypeVar("T")
MAX_HITS = 500


def with_view(
    work: Callable[[ChangeView], T],
    base: str,
    snapshot: str,
    files: list[ChangedFile],
    policy: Policy,
    plan: Plan | None = None,
    deadline: float = math.inf,
) -> T:
    """The view holds the locks of both indexes, so it is good only while `work` runs."""
    before, after = index_of(base), index_of(snapshot)
    before.read_ahead(file.old_path for file in files)
    after.read_ahead(file.path for file in files)
    changed = [
        FileChange(
            Version(before, file.old_path, file.before.mode if file.before else ""),
            Version(after, file.path, file.after.mode if file.after else ""),
        )
        for file in files
    ]
    view = ChangeView(
        before=before,
        after=after,
        files=changed,
        search=lambda text: _search(after, text),
        policy=policy,
        plan=plan,
        deadline=deadline,
    )
    # In one order, since a revert has the same two snapshots the other way round.
    first, second = sorted((before, after), key=lambda index: index.snapshot)
    return query(lambda _: query(lambda _: work(view))(second))(first)


def _search(index: Index, text: str) -> Hits:
    hits = search(index, text, limit=MAX_HITS)
    return Hits([(hit.path, hit.line, hit.text) for hit in hits.found], hits.cut)


def check(change: ChangeView) -> Checked:
    return run_rules(change, RULES, passing=(OperationalError, InterfaceError))


def run_checks(evidence: Evidence) -> str:
    checked = with_view(
        check, evidence.base, evidence.snapshot, evidence.files, evidence.policy, None, evidence.clock.deadline
    )
    evidence.findings += checked.findings
    evidence.not_verified += checked.not_verified
    for gap in checked.unfinished:
        incomplete(evidence, gap.what, gap.why, "Look at it yourself, or see the server's log.", cause=VERIFIER)
    return counted(len(evidence.files), "file")
