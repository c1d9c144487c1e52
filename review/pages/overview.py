"""The first screen: what was asked, the verdict in short, and the places that need a person."""

from collections.abc import Callable
from typing import Any, NamedTuple

from review.ambiguities.queries import open_questions
from review.changes.models import State
from review.loop.steps import usage_of
from review.memory.claims import overlaps_of
from review.memory.failures import open_stop
from review.pages.findings import test_groups
from review.pages.shown import Shown
from review.pages.timeline import moments
from review.verify.models import Finding

MAX_CONCERNS = 8
MAX_OF_A_KIND = 2
MAX_MOMENTS = 4
MAX_TESTS_NAMED = 2


class Concern(NamedTuple):
    # The badge's words, and its class.
    label: str
    tone: str
    text: str
    path: str
    line: int | None
    link: str
    # How many others like it this one stands for.
    more: int = 0


def _findings(shown: Shown) -> list[Concern]:
    """Many findings of one kind take one row, so that they cannot crowd out another kind."""
    kinds: dict[tuple[str, str], list[Finding]] = {}
    for finding in shown.to_accept:
        kinds.setdefault((finding.severity, finding.code), []).append(finding)
    concerns = []
    for (severity, _), findings in kinds.items():
        more = len(findings) - 1 if len(findings) > MAX_OF_A_KIND else 0
        for finding in findings[:1] if more else findings:
            place, link = (finding.path, finding.line), shown.link_to_finding(finding)
            concerns.append(Concern(severity.capitalize(), severity, finding.headline, *place, link, more))
    return concerns


def _threads(shown: Shown) -> list[Concern]:
    concerns = []
    for thread, place, link, _ in shown.cards([thread for thread in shown.threads if thread.is_blocking]):
        last = [comment for comment in thread.comments.all() if comment.sent_at][-1]
        text = f"{last.author.name}: {last.body.partition('```')[0].strip() or 'Suggested an edit'}"
        where = (place.path, place.line) if place else ("", None)
        concerns.append(Concern("Answered" if thread.is_answered else "Thread", "in_review", text, *where, link))
    return concerns


def _plan(shown: Shown) -> list[Concern]:
    link = f"{shown.url}/plan"
    overlaps = overlaps_of(shown.change)
    more = len(overlaps) - 1 if len(overlaps) > MAX_OF_A_KIND else 0
    concerns = []
    for one in overlaps[:1] if more else overlaps:
        what = f"{one.shared_files:,} of these files" if one.shared_files else f"`{one.label}`"
        text = f"Change {one.other.pk} has {one.theirs.how} {what} too"
        concerns.append(Concern("Overlap", "confirm", text, "", None, link, more))
    if shown.has_plan_to_read:
        concerns.insert(0, Concern("Plan", "in_review", "Read the plan before any code is written", "", None, link))
    return concerns


def _questions(shown: Shown) -> list[Concern]:
    return [
        Concern("Question", "confirm", f"{row.asked_by}: {row.text[:200]}", row.path, row.line, row.get_absolute_url())
        for row in open_questions(shown.change)
    ]


def _gaps_in_tests(shown: Shown) -> list[Concern]:
    """They block nothing, but there a fault can be caught only by reading."""
    uncovered = [(path, first) for path, file in shown.proof.coverage.items() for first, _ in file.uncovered]
    alive = [
        (mutant.path, mutant.line) for one in shown.proof.capabilities for mutant in one.mutants if mutant.is_alive
    ]
    kinds = [
        ("Untested", "No test runs this line.", uncovered),
        ("Mutant", "The tests would not notice if this line were wrong.", sorted({*alive} - {*uncovered})),
    ]
    return [
        Concern(label, "weak", text, *places[0], shown.link_to(*places[0]), len(places) - 1)
        for label, text, places in kinds
        if places
    ]


CONCERNS: list[Callable[[Shown], list[Concern]]] = [_questions, _findings, _threads, _plan, _gaps_in_tests]


def _not_verified(shown: Shown) -> list[tuple[str, list[str]]]:
    """Each reason is given once."""
    by_reason: dict[str, list[str]] = {}
    for what, why in shown.verification.not_verified if shown.verification else ():
        by_reason.setdefault(why, []).append(what)
    return list(by_reason.items())


def context(shown: Shown) -> dict[str, Any]:
    concerns = [concern for source in CONCERNS for concern in source(shown)] if shown.change.is_open else []
    verification = shown.verification
    has_verdict = verification and not verification.is_pending
    risk = shown.risk if has_verdict else None
    return {
        "stop": open_stop(shown.change) if shown.change.state in (State.DRAFT, State.NEEDS_WORK) else None,
        "risk": risk,
        "awaits_risk": has_verdict and not risk,
        "verification": verification,
        "usage": usage_of(shown.change),
        "test_groups": test_groups(shown, MAX_TESTS_NAMED),
        "not_verified": _not_verified(shown),
        "concerns": concerns[:MAX_CONCERNS],
        "unlisted": sum(1 + concern.more for concern in concerns[MAX_CONCERNS:]),
        "moments": moments(shown, MAX_MOMENTS),
    }
