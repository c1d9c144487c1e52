"""A change that keeps failing: advice the second time, and then a stop."""

from django.db.models import Exists, Max, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Concat

from patchdiff.compiled import compiled_first
from patchdiff.errors import Conflict
from patchdiff.trail.chain import SERVER
from review.changes.models import CLOSED, Change
from review.changes.states import note
from review.decisions.models import Waiver
from review.memory.models import Stop
from review.policy import policy_from
from review.verify.causes import ENVIRONMENT, VERIFIER
from review.verify.models import Finding, Status, Verification

QUESTION_THE_PREMISE = (
    "This check has failed before in this change, so question the premise before another fix: write down what"
    " your attempts assumed, test that assumption directly, and record what is ruled out as a dead end."
)
TEST_CODES = ("regression", "added_test_failing")


def open_stops() -> QuerySet[Stop]:
    """A lead who waives the blocker has answered the stop as well."""
    waived = Waiver.objects.filter(finding=OuterRef("finding"))
    return Stop.objects.filter(~Exists(waived), resumed_by=None).exclude(change__state__in=CLOSED)


_open_stop = compiled_first(lambda change: open_stops().filter(change=change).select_related("finding").order_by("pk"))


def open_stop(change: Change) -> Stop | None:
    return _open_stop(change.pk)


def require_not_stopped(change: Change) -> None:
    if stop := open_stop(change):
        raise Conflict(
            "change_stopped",
            f"The change is stopped after {stop.failures} failures on one blocker: {stop.finding.headline}",
            f"Wait until a person resumes it. Meanwhile, gather this evidence for them: {stop.evidence_needed}",
            finding=stop.finding_id,
            evidence_needed=stop.evidence_needed,
        )


def count_failure(change: Change, verification: Verification, waived: set[str]) -> None:
    """For a verification that has just failed. The caller holds the change's lock."""
    blocks = list(verification.findings.filter(severity="block").exclude(key__in=waived).order_by("pk"))
    earlier = list(_blocks_since_progress(change, verification))
    repeated = verification.findings.filter(pk__in=[block.pk for block in blocks], code__in={e.code for e in earlier})
    repeated.update(next_action=Concat("next_action", Value(f" {QUESTION_THE_PREMISE}")))
    # Lines move between revisions, and some messages have values in them: either the key or the words must agree.
    revisions: dict[object, set[int]] = {}
    for finding in [*earlier, *blocks]:
        for identity in _identities(finding):
            revisions.setdefault(identity, set()).add(finding.verification.revision_id)
    limit = policy_from(change.repository.policy).stop_after_failures
    for block in blocks if limit and not open_stop(change) else ():
        failures = len(set().union(*(revisions[identity] for identity in _identities(block))))
        if failures >= limit:
            Stop.objects.create(change=change, finding=block, failures=failures, evidence_needed=_evidence_for(block))
            note(change, "change_stopped", SERVER, code=block.code, finding=block.pk, failures=failures)
            return


def _identities(finding: Finding) -> tuple[object, object]:
    return finding.key, (finding.code, finding.path, finding.headline)


def _blocks_since_progress(change: Change, latest: Verification) -> QuerySet[Finding]:
    """The count starts again after a verification that did not fail, and after a stop."""
    own = Verification.objects.filter(revision__change=change, pk__lt=latest.pk)
    stopped = change.stops.values("finding__verification")
    fresh_start = own.filter(Q(status__in=[Status.PASSED, Status.INCOMPLETE]) | Q(pk__in=stopped))
    failed = own.filter(status=Status.FAILED, pk__gt=fresh_start.aggregate(last=Max("pk"))["last"] or 0)
    findings = Finding.objects.filter(verification__in=failed.exclude(revision=latest.revision_id), severity="block")
    return findings.select_related("verification")


def _evidence_for(finding: Finding) -> str:
    place = ":".join(str(part) for part in (finding.path, finding.line) if part) or "the change"
    cause = finding.details.get("cause")
    if cause == ENVIRONMENT:
        return f"A run of the same check on the base, which shows what the environment lacks for {place}."
    if cause == VERIFIER:
        return f"A run that shows whether the check itself is at fault at {place}, whatever the code does."
    if finding.code in TEST_CODES:
        test = finding.details.get("test") or f"the test at {place}"
        return (
            f"The smallest input on which {test} fails, its expected and"
            " actual values, and a person's word on which of the two the requirement means."
        )
    return (
        f"The lines at {place} as they are now, why each attempt left `{finding.code}` in place,"
        " and a person's word on whether the finding is right or should be waived."
    )
