"""A revision or a draft against its plan: the plan that holds for it, its hunks, and its risk."""

import logging
from typing import NamedTuple

import msgspec
from django.db import InterfaceError, OperationalError
from django.db.models import Max

from index.queries.symbols import definition_of
from index.queries.tests import tests_in
from index.store.view import Index, index_of
from patchdiff.canonical import digest_of
from patchdiff.compiled import compiled_first
from patchdiff.ledger.overlays import ChangedFile, changed_files, freeze
from review.changes.models import Change, Revision
from review.changes.revisions import files_of, shown_revision
from review.changes.states import locked
from review.checks.plan import Plan
from review.checks.view import ChangeView
from review.plans.derived import derived_plan
from review.plans.hunks import Hunk, assigned, hunks_of
from review.plans.models import StoredAssessment
from review.plans.reach import risk_of_code, risk_of_plan
from review.plans.risk import LEVELS, Risk, unknown_risk
from review.plans.tags import tags_in
from review.plans.versions import declared_plan
from review.policy import Policy, policy_from
from review.verify.reading import with_view

logger = logging.getLogger(__name__)
MAX_DRAFTS_REMEMBERED = 16


class Assessment(NamedTuple):
    # The declared one, or else one derived from the diff.
    plan: Plan
    hunks: list[Hunk]
    risk: Risk

    @property
    def by_capability(self) -> dict[str, list[Hunk]]:
        """Every capability's id, in the plan's order, and last "" for the hunks that serve none."""
        found: dict[str, list[Hunk]] = {capability.id: [] for capability in self.plan.capabilities}
        found[""] = []
        for hunk in self.hunks:
            found[hunk.capability].append(hunk)
        return found


_drafts: dict[tuple[object, ...], Assessment] = {}


_stored = compiled_first(lambda number, settings: StoredAssessment.objects.filter(revision=number, settings=settings))


def assessment_of(revision: Revision) -> Assessment:
    """Made once, and again when a lead changes what risk means."""
    change = revision.change
    policy = policy_from(change.repository.policy)
    settings = _settings(policy)
    if row := _stored(revision.pk, settings):
        return msgspec.convert(row.document, Assessment)
    found = _assess(change, revision.base, revision.snapshot, files_of(revision), declared_plan(revision), policy)
    document = msgspec.to_builtins(found)
    values = {"risk": found.risk.level, "reasons": found.risk.reasons, "settings": settings, "document": document}
    row = StoredAssessment(revision=revision, **values)
    StoredAssessment.objects.bulk_create(
        [row], update_conflicts=True, update_fields=list(values), unique_fields=["revision"]
    )
    return found


def forget_failed(revision: Revision) -> None:
    """One that broke down has no hunks. It is kept for the pages, until the next verification."""
    row = StoredAssessment.objects.filter(revision=revision, risk="high").first()
    if row and not msgspec.convert(row.document, Assessment).hunks:
        row.delete()


def known_risk(revision: Revision) -> Risk | None:
    """None until `assessment_of` has worked it out. This costs the same whatever the change's size."""
    settings = _settings(policy_from(revision.change.repository.policy))
    row = StoredAssessment.objects.filter(revision=revision, settings=settings).values_list("risk", "reasons").first()
    return msgspec.convert(row, Risk) if row else None


def _settings(policy: Policy) -> str:
    return digest_of([policy.sensitive_areas, policy.medium_risk_files, policy.high_risk_files])


def plan_and_hunks(revision: Revision) -> tuple[Plan, list[Hunk]]:
    """For what should not wait for the risk, which takes seconds in a large repository."""
    if row := StoredAssessment.objects.filter(revision=revision).first():
        return msgspec.convert(row.document, Assessment)[:2]
    change, files = revision.change, files_of(revision)
    policy, plan = policy_from(change.repository.policy), declared_plan(revision)
    return _assess(change, revision.base, revision.snapshot, files, plan, policy, with_risk=False)[:2]


def current_assessment(change: Change) -> Assessment:
    """Of the latest revision or, for a draft, of its files and of all that its plan has still to do."""
    with locked(change):
        revision = shown_revision(change)
        files, snapshot = ([], "") if revision else (changed_files(change.overlay), freeze(change.overlay))
    if revision:
        return assessment_of(revision)
    policy = policy_from(change.repository.policy)
    # Transactions name capabilities, so one that leaves the files alone still counts.
    last = change.overlay.transactions.filter(refusal="").aggregate(last=Max("pk"))["last"]
    key = (change.pk, change.overlay.base, snapshot, change.plan_id, last, _settings(policy))
    if (found := _drafts.get(key)) is None:
        if len(_drafts) >= MAX_DRAFTS_REMEMBERED:
            _drafts.clear()
        found = _assess_draft(change, snapshot, files, policy)
        # One that broke down has no hunks, and is tried again.
        if found.hunks:
            _drafts[key] = found
    return found


def _assess_draft(change: Change, snapshot: str, files: list[ChangedFile], policy: Policy) -> Assessment:
    overlay, plan = change.overlay, declared_plan(change)
    found = _assess(change, overlay.base, snapshot, files, plan, policy)
    if plan is None:
        return found
    planned = risk_of_plan(plan, index_of(overlay.base), policy)
    is_graver = LEVELS.index(planned.level) > LEVELS.index(found.risk.level)
    return found._replace(risk=planned) if is_graver or not files else found


def _assess(
    change: Change,
    base: str,
    snapshot: str,
    files: list[ChangedFile],
    declared: Plan | None,
    policy: Policy,
    with_risk: bool = True,
) -> Assessment:
    def work(view: ChangeView) -> Assessment:
        hunks = hunks_of(view, tags_in(change.overlay, base, files))
        plan = declared or derived_plan(view, hunks, change.title, _intents(change), _tests(after, files))
        old_paths = {file.path: file.old_path for file in files}
        risk = risk_of_code(view, hunks, before) if with_risk else unknown_risk("it was not asked for")
        return Assessment(plan, assigned(hunks, plan, old_paths), risk)

    try:
        before, after = index_of(base), index_of(snapshot)
        return with_view(work, base, snapshot, files, policy, declared)
    except (OperationalError, InterfaceError):
        raise
    except Exception as error:
        # The gate asks for the risk, and must answer even so.
        logger.exception("Assessing change %s broke down", change.pk)
        return Assessment(declared or Plan(derived=True), [], unknown_risk(f"it ended in {type(error).__name__}"))


def _intents(change: Change) -> dict[str, str]:
    """Of the first transaction for each capability."""
    named = change.overlay.transactions.filter(refusal="").exclude(capability="")
    return dict(named.order_by("-pk").values_list("capability", "intent"))


def _tests(index: Index, files: list[ChangedFile]) -> dict[tuple[str, str], list[str]]:
    return {
        (file.path, definition_of(index, test).qualified): ids
        for file in files
        for test, ids in tests_in(index, file.path).items()
        if test.path == file.path
    }
