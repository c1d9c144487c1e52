"""Putting a revision's delivery note together from its evidence."""

import re
from collections.abc import Iterator

from patchdiff.wording import counted
from review.changes.models import Revision
from review.changes.revisions import files_of
from review.checks.plan import Plan
from review.decisions.gate import waivers_of
from review.notes.note import Command, Entry, Note
from review.plans.assessment import Assessment, assessment_of
from review.plans.hunks import Hunk
from review.plans.risk import LEVELS as RISK_LEVELS
from review.proof.record import CapabilityProof, Proof
from review.proof.stored import proof_of
from review.verify.attribution import SKIPPED_BECAUSE, why_skipped
from review.verify.models import Finding, Run, Status, Verification
from review.verify.queries import latest_verification
from review.verify.results import SKIPPED
from review.verify.suite import results_of
from review.wording import some

NOT_IMPLEMENTED, NOT_VERIFIED = "not implemented", "implemented but not verified"
LEVELS = {"proven": "verified", "weak": "partially verified", "unproven": NOT_VERIFIED, "failing": NOT_VERIFIED}
DOCUMENTATION = re.compile(
    r"\.(md|mdx|rst|adoc)$|(^|/)docs?/|(^|/)(readme|changelog|changes|news)(\.txt)?$", re.IGNORECASE
)
TEST_GROUPS = {"regressions": "broken", "preexisting": "already red", "fixed": "fixed", "added": "added"}
WITHOUT_EVIDENCE = {"skipped": "skipped", "preexisting": "already red"}
MAX_TESTS_NAMED = 30
TEST_LAYERS = ("mapped_tests", "tests")


def note_of(revision: Revision) -> Note:
    change, verification = revision.change, latest_verification(revision)
    assessment, proof = assessment_of(revision), proof_of(verification)
    findings, changed = list(verification.findings.order_by("pk")), list(_changed(revision, assessment.hunks))
    return Note(
        change=change.pk,
        title=change.title,
        author=change.author.name,
        revision=revision.number,
        digest=revision.digest,
        status=verification.status,
        changed=changed,
        why=list(_why(change.requirement, assessment.plan)),
        not_changed=list(_not_changed(assessment)),
        verified=list(_verified(verification, assessment, proof)),
        not_verified=list(_not_verified(verification, proof)),
        docs=[entry for entry in changed if DOCUMENTATION.search(entry.subject)]
        + [Entry("to check", found.path, found.headline) for found in findings if DOCUMENTATION.search(found.path)],
        risks=list(_risks(verification, assessment, findings)),
        commands=_commands(verification),
    )


def _changed(revision: Revision, hunks: list[Hunk]) -> Iterator[Entry]:
    by_path: dict[str, list[Hunk]] = {}
    for hunk in hunks:
        by_path.setdefault(hunk.path, []).append(hunk)
    for file in files_of(revision):
        own = by_path.get(file.path, [])
        added, removed = sum(hunk.new_count for hunk in own), sum(hunk.old_count for hunk in own)
        symbols = list(dict.fromkeys(hunk.symbol for hunk in own if hunk.symbol))
        parts = [
            f"from {file.old_path}" if file.old_path != file.path else "",
            f"(+{added} \N{MINUS SIGN}{removed})" if added or removed else "",
            f"in {some(symbols)}" if symbols else "",
        ]
        yield Entry(file.status, file.path, " ".join(filter(None, parts)))


def _why(requirement: str, plan: Plan) -> Iterator[Entry]:
    if requirement:
        yield Entry("requirement", claim=requirement)
    for action in plan.actions:
        if action.why:
            said = {"text": action.why} if plan.derived else {"claim": action.why}
            yield Entry(action.reason.replace("_", " "), _place(action.path, action.symbol), **said)
    if plan.migration_note:
        yield Entry("migration", claim=plan.migration_note)


def _place(path: str, symbol: object) -> str:
    return f"{path}:{symbol}" if symbol else path


def _not_changed(assessment: Assessment) -> Iterator[Entry]:
    for omission in assessment.plan.not_doing:
        yield Entry("left out", claim=": ".join(filter(None, (omission.what, omission.why))))
    for action in () if assessment.plan.derived else assessment.plan.actions:
        if not any(action.covers_path(hunk.path) and action.covers_symbol(hunk.symbol) for hunk in assessment.hunks):
            yield Entry("planned", _place(action.path, action.symbol), "The change does not touch it.")


def _level(proof: CapabilityProof, assessment: Assessment) -> str:
    name, hunks = proof.capability.id, assessment.by_capability
    is_planned = any(action.capability == name and action.reason != "test" for action in assessment.plan.actions)
    # Hunks that the plan gives to no capability may be this one's.
    is_absent = not proof.hunks and (is_planned or not (hunks[name] or hunks[""]))
    return NOT_IMPLEMENTED if is_absent and proof.status != "proven" else LEVELS[proof.status]


def _verified(verification: Verification, assessment: Assessment, proof: Proof) -> Iterator[Entry]:
    for one in proof.capabilities:
        yield Entry(_level(one, assessment), one.capability.id, one.reason, one.capability.claim)
    tests = verification.tests
    if ran := tests.get("ran"):
        counts = [f"{len(tests[key])} {label}" for key, label in TEST_GROUPS.items() if tests.get(key)]
        yield Entry("tests", text=", ".join([f"{counted(ran, 'test')} ran", *counts]) + ".")
    if proof.statements:
        yield Entry("coverage", text=f"Tests run {proof.covered} of {counted(proof.statements, 'changed statement')}.")
    if passed := [layer["title"] for layer in verification.layers if layer["status"] == Status.PASSED]:
        yield Entry("layers", text=f"No block came from: {', '.join(passed)}.")


def _not_verified(verification: Verification, proof: Proof) -> Iterator[Entry]:
    if verification.is_pending or verification.status == Status.CANCELLED:
        yield Entry("unfinished", text=f"The verification is {verification.status}.")
    for one in proof.capabilities:
        if one.status != "proven":
            yield Entry(one.status, one.capability.id, one.reason)
    for path, file in proof.coverage.items():
        if file.uncovered:
            lines = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in file.uncovered)
            yield Entry("not run", path, f"No test runs {'lines' if re.search('[,-]', lines) else 'line'} {lines}.")
    for what, why in verification.not_verified:
        # These are named one by one below.
        if not why.startswith(SKIPPED_BECAUSE):
            yield Entry("gap", text=f"{what}: {why}")
    reasons = _skip_reasons(verification)
    for key, label in WITHOUT_EVIDENCE.items():
        tests = verification.tests.get(key, [])
        yield from (Entry(label, test, reasons.get(test, "")) for test in tests[:MAX_TESTS_NAMED])
        if rest := tests[MAX_TESTS_NAMED:]:
            yield Entry(label, text=f"And {counted(len(rest), 'more test')}, which the verification lists.")


def _skip_reasons(verification: Verification) -> dict[str, str]:
    if not (skipped := set(verification.tests.get("skipped", ())[:MAX_TESTS_NAMED])):
        return {}
    numbers = [run["id"] for run in verification.runs if run["side"] == "change" and run["layer"] in TEST_LAYERS]
    runs = Run.objects.filter(pk__in=numbers).defer("log")
    results = (pair for run in runs for pair in (results_of(run) or {}).items())
    return {test: why_skipped(result) for test, result in results if test in skipped and result.outcome == SKIPPED}


def _risks(verification: Verification, assessment: Assessment, findings: list[Finding]) -> Iterator[Entry]:
    for level in reversed(RISK_LEVELS):
        if reasons := [reason.text for reason in assessment.risk.reasons if reason.level == level]:
            yield Entry(f"{level} risk", text=" ".join(reasons))
    if verification.sandbox_off or verification.network_on:
        how = "outside the sandbox" if verification.sandbox_off else "with the network"
        yield Entry("isolation", text=f"The tests ran {how}, as a lead chose.")
    waivers = waivers_of(verification.revision)
    for found in findings:
        if found.severity != "note":
            accepted = f" Accepted by {waivers[found.key].review.reviewer.name}." if found.key in waivers else ""
            yield Entry(found.severity, _place(found.path, found.line), found.headline + accepted)
        elif "mutated" in found.details:
            yield Entry(
                "mutant", _place(found.path, found.line), f"Its tests would pass with: {found.details['mutated']}"
            )


def _commands(verification: Verification) -> list[Command]:
    asked = dict(Run.objects.filter(pk__in=[run["id"] for run in verification.runs]).values_list("pk", "asked"))
    titles = {layer["name"]: layer["title"] for layer in verification.layers}
    return [
        Command(
            run["id"],
            titles.get(run["layer"], run["layer"]),
            run["side"],
            run["command"],
            f"only {some(tests)}" if (tests := asked[run["id"]]) else "whole",
            run["exit_code"],
            run["cached"],
        )
        for run in verification.runs
    ]
