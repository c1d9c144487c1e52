"""The first screen: what was asked, the verdict in short, and the places that need a person."""

from collections.abc import Callable
from typing import Any, NamedTuple

from review.pages.findings import test_groups
from review.pages.shown import Shown
from review.pages.timeline import moments

MAX_CONCERNS = 6
MAX_MOMENTS = 4
MAX_TESTS_NAMED = 3


class Concern(NamedTuple):
    # The badge's words, and its class.
    label: str
    tone: str
    text: str
    path: str
    line: int | None
    link: str


def _findings(shown: Shown) -> list[Concern]:
    return [
        Concern(
            finding.severity.capitalize(),
            finding.severity,
            finding.headline,
            finding.path,
            finding.line,
            shown.link_to(finding.path, finding.line) if finding.path in shown.paths else f"{shown.url}/findings",
        )
        for finding in shown.to_accept
    ]


def _threads(shown: Shown) -> list[Concern]:
    concerns = []
    for thread, place, link, _ in shown.cards([thread for thread in shown.threads if thread.is_blocking]):
        last = [comment for comment in thread.comments.all() if comment.sent_at][-1]
        text = f"{last.author.name}: {last.body.partition('```')[0].strip() or 'Suggested an edit'}"
        where = (place.path, place.line) if place else ("", None)
        concerns.append(Concern("Answered" if thread.is_answered else "Thread", "in_review", text, *where, link))
    return concerns


CONCERNS: list[Callable[[Shown], list[Concern]]] = [_findings, _threads]


def context(shown: Shown) -> dict[str, Any]:
    concerns = [concern for source in CONCERNS for concern in source(shown)] if shown.change.is_open else []
    return {
        "verification": shown.verification,
        "test_groups": test_groups(shown, MAX_TESTS_NAMED),
        "concerns": concerns[:MAX_CONCERNS],
        "concern_count": len(concerns),
        "moments": moments(shown, MAX_MOMENTS),
    }
