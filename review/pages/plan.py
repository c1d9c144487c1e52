"""The Plan section: what the change sets out to do against what it does, its risk, and its memory."""

from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
import yaml
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from patchdiff.accounts.access import Actor
from patchdiff.accounts.authentication import signed_in
from patchdiff.canonical import digest_of
from patchdiff.web.pages import go_to
from patchdiff.web.rest import read
from review.api.memory import Resumption
from review.api.plans import NewPlanReview
from review.changes.queries import change_numbered
from review.checks.plan import Action
from review.decisions.owners import is_barred_owner
from review.memory.actions import resume_change
from review.memory.claims import overlaps_of
from review.pages.decisions import require_reason
from review.pages.shown import Card, Shown
from review.plans.actions import is_planner, review_plan
from review.plans.assessment import assessment_of, current_assessment
from review.plans.demands import CONTRACT, demands_at
from review.plans.hunks import Hunk
from review.plans.models import PlanVersion
from review.plans.progress import Progress, progress_of, unplanned
from review.plans.versions import reviews_of, status_of
from review.policy import policy_from
from review.wording import difference_text

MAX_ROWS = 60
MAX_VERSIONS = 10
MAX_KEY = 1200


class Talk(NamedTuple):
    """The threads on one item of the plan."""

    key: str
    # For ids in the page.
    name: str
    cards: list[Card]


class Written(NamedTuple):
    """Some hunks, in short."""

    link: str
    added: int
    removed: int


def _action_key(action: Action) -> str:
    return f"{action.path}:{action.symbol}" if action.symbol else action.path


class _Items:
    """Hands each thread to the first item with its key, which outlasts the plan's versions."""

    def __init__(self, shown: Shown) -> None:
        self.shown = shown
        self.most = None if "all" in shown.request.GET else MAX_ROWS
        self.cards: dict[str, list[Card]] = {}
        for card in shown.cards([thread for thread in shown.threads if thread.plan_item]):
            self.cards.setdefault(card.thread.plan_item, []).append(card)

    def talk(self, key: str, within: str = "") -> Talk:
        key = key[:MAX_KEY].strip()
        return Talk(key, f"plan-{digest_of([key, within])[:12]}", self.cards.pop(key, []))

    def written(self, hunks: list[Hunk]) -> Written | None:
        if not hunks:
            return None
        first = hunks[0]
        line = first.new_start if first.new_count else first.old_start if first.old_count else None
        link = self.shown.link_to(first.path, line, "new" if first.new_count else "old")
        return Written(link, sum(hunk.new_count for hunk in hunks), sum(hunk.old_count for hunk in hunks))

    def group(self, progress: Progress) -> dict[str, Any]:
        capability = progress.capability
        name = capability.id if capability else ""
        return {
            "capability": capability,
            "contract": [(part, text) for part in CONTRACT if (text := getattr(capability, part, ""))],
            "status": progress.status,
            "written": self.written(progress.hunks),
            "talk": capability and self.talk(name),
            "rows": [
                (step.action, self.written(step.hunks), self.talk(_action_key(step.action), name))
                for step in progress.steps[: self.most]
            ],
            "count": len(progress.steps),
        }


def context(shown: Shown) -> dict[str, Any]:
    change, revision = shown.change, shown.whole.revision
    plan, hunks, risk = assessment_of(revision) if revision else current_assessment(change)
    version, items = (revision or change).plan, _Items(shown)
    outside: dict[tuple[str, str], list[Hunk]] = {}
    for hunk in unplanned(plan, hunks):
        outside.setdefault((hunk.path, hunk.symbol), []).append(hunk)
    may_review = shown.may_decide and version is not None and version == change.plan
    return {
        "plan": plan,
        "version": version,
        "status": version and status_of(version),
        "plan_reviews": reviews_of(version) if version else (),
        "may_review": may_review,
        "is_owner": may_review and is_barred_owner(shown.actor, change),
        "is_planner": may_review and is_planner(shown.actor, change),
        "has_code": bool(hunks),
        "groups": [items.group(progress) for progress in progress_of(plan, hunks)],
        "outside": [(*place, items.written(own)) for place, own in list(outside.items())[: items.most]],
        "outside_count": len(outside),
        "omissions": [(omission, items.talk(f"not_doing:{omission.what}")) for omission in plan.not_doing],
        "other_cards": [card for cards in items.cards.values() for card in cards],
        "risk": risk,
        "demands": demands_at(risk.level, policy_from(change.repository.policy)),
        "overlaps": overlaps_of(change)[:MAX_ROWS],
        "dead_ends": change.dead_ends.select_related("author").order_by("pk"),
        "history": _history(version) if version and version.number > 1 else (),
    }


def _history(version: PlanVersion) -> list[tuple[PlanVersion, str]]:
    """Newest first, each with how it differs from the one before."""
    versions = PlanVersion.objects.filter(change=version.change_id, number__lte=version.number)
    latest = versions.select_related("author").order_by("-number")[: MAX_VERSIONS + 1]
    texts = [
        (one, yaml.safe_dump(msgspec.to_builtins(one.plan), sort_keys=False, allow_unicode=True)) for one in latest
    ]
    return [(newer, difference_text(before, after)) for (newer, after), (_, before) in pairwise(texts)]


@require_POST
@signed_in
def review(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    shown, new = Shown(request, actor, number), read(NewPlanReview, request.POST)
    require_reason(shown, new["verdict"], new["message"])
    review_plan(actor, shown.change, **new)
    return go_to(request, f"{shown.url}/plan")


@require_POST
@signed_in
def resume(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    change = change_numbered(actor, number)
    resume_change(actor, change, **read(Resumption, request.POST))
    return go_to(request, change.get_absolute_url())
