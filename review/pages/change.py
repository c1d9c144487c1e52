"""The change page, and the part of it that follows the change live."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from patchdiff.accounts.access import Actor, may
from patchdiff.accounts.authentication import signed_in
from patchdiff.accounts.models import Role
from patchdiff.ledger.overlays import changed_files
from patchdiff.trail.chain import events_of_change
from patchdiff.web.pages import nothing_new
from review.changes.models import Change, State
from review.changes.queries import change_numbered
from review.changes.revisions import files_of, revision_digest, shown_revision
from review.decisions.actions import wrote
from review.decisions.gate import approvers, blockers, changes_requested, waivers_of
from review.pages.diff import file_sections
from review.pages.timeline import timeline
from review.verify.models import Verification
from review.verify.queries import latest_verification

SEVERITIES = ("block", "confirm", "note")
TEST_GROUPS = {
    "regressions": ("Broken", "failed"),
    "fixed": ("Fixed", "passed"),
    "added": ("Added", "added"),
    "preexisting": ("Already red", "incomplete"),
    "removed": ("Removed", "plain"),
    "skipped": ("Skipped", "plain"),
}
MAX_TESTS_LISTED = 200


@signed_in
def change_page(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    change = change_numbered(actor, number)
    revision = shown_revision(change)
    files = files_of(revision) if revision else changed_files(change.overlay)
    digest = revision.digest if revision else revision_digest(change.overlay.base, files)
    context = _status(actor, change, digest) | {"sections": file_sections(files)}
    return render(request, "review/change.html", context)


@signed_in
def status(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    """`digest` names the diff that the page shows. No action is offered on any other."""
    context = _status(actor, change_numbered(actor, number), request.GET.get("digest", ""))
    if request.headers.get("X-Seen") == context["seen"]:
        return nothing_new()
    return render(request, "review/change/live.html", context)


def _status(actor: Actor, change: Change, shown_digest: str) -> dict[str, Any]:
    revision = shown_revision(change)
    digest = revision.digest if revision else revision_digest(change.overlay.base, changed_files(change.overlay))
    verification = revision and latest_verification(revision)
    events = events_of_change(change.pk)
    context = {
        "change": change,
        "revision": revision,
        "digest": shown_digest,
        "is_stale": digest != shown_digest,
        "blockers": blockers(change),
        "timeline": timeline(events),
        "seen": f"{events.count()}-{verification and (verification.status, verification.step)}",
        "may_decide": change.is_open and may(actor, Role.REVIEWER, change.repository.pk),
    }
    return context | (_evidence(actor, change, verification) if verification else {})


def _evidence(actor: Actor, change: Change, verification: Verification) -> dict[str, Any]:
    revision = verification.revision
    waivers = waivers_of(revision)
    findings = sorted(verification.findings.order_by("pk"), key=lambda finding: SEVERITIES.index(finding.severity))
    to_accept = [finding for finding in findings if finding.severity != "note" and finding.key not in waivers]
    is_lead = may(actor, Role.LEAD, change.repository.pk)
    can_be_waived = change.state == State.NEEDS_WORK and is_lead and not changes_requested(revision)
    awaits_me = change.state == State.IN_REVIEW and (bool(to_accept) or actor.name not in approvers(revision))
    return {
        "verification": verification,
        "findings": [(finding, waivers.get(finding.key)) for finding in findings],
        "to_accept": to_accept,
        "is_author": (is_author := wrote(actor, change)),
        "may_approve": (awaits_me or can_be_waived) and not is_author,
        "test_groups": [
            {"title": title, "tone": tone, "count": len(tests), "tests": tests[:MAX_TESTS_LISTED]}
            for key, (title, tone) in TEST_GROUPS.items()
            if (tests := verification.tests.get(key))
        ],
    }
