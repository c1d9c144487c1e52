"""One verification, from claim to verdict: the checks, then the tests on base and change."""

import logging
from dataclasses import asdict, dataclass, field

from django.db import InterfaceError, OperationalError

from patchdiff.canonical import storable
from patchdiff.edits.files import SYMLINK
from patchdiff.errors import Refusal
from patchdiff.ledger.blobs import read_blob
from patchdiff.ledger.overlays import ChangedFile, entries_after
from patchdiff.syntax.grammars import language_of
from patchdiff.trail.chain import SERVER
from review.changes.models import State
from review.changes.revisions import files_of
from review.changes.states import locked, move, note
from review.checks.finding import Gap, Report
from review.checks.syntax import check_syntax
from review.decisions.gate import settle, waived_keys
from review.policy import policy_from
from review.verify.attribution import INCOMPLETE, Tests, attribute, incomplete
from review.verify.jobs import Claim
from review.verify.models import Finding, Run, Status, Verification
from review.verify.sandbox.workspace import CannotRun
from review.verify.suite import earlier_run, prepare_suite, run_suite, side_of

logger = logging.getLogger(__name__)


@dataclass
class Evidence(Report):
    tests: Tests = field(default_factory=Tests)
    tests_skipped: bool = False
    sandbox_off: bool = False
    base_run: Run | None = None
    change_run: Run | None = None


def run_verification(claim: Claim[Verification]) -> None:
    evidence = Evidence()
    try:
        if claim.is_hopeless:
            raise CannotRun("The worker died on each attempt.", "See the server's log, and submit again.")
        _gather(claim, evidence)
    except Refusal as obstacle:
        incomplete(evidence, "the tests", obstacle.message, obstacle.next_action)
    except (OperationalError, InterfaceError):
        # The job falls silent, and is taken up again when the database is back.
        raise
    except Exception as error:
        logger.exception("Verification %s broke down", claim.job.pk)
        incomplete(evidence, "the change", f"The verifier broke down: {error!r}", "See the server's log.")
    _conclude(claim, evidence)


def _gather(claim: Claim[Verification], evidence: Evidence) -> None:
    revision = claim.job.revision
    repository, files = revision.change.repository, files_of(revision)
    evidence.sandbox_off = not policy_from(repository.policy).sandbox
    claim.update(step="Checking syntax", sandbox_off=evidence.sandbox_off)
    _check_files(evidence, files)
    if _status(evidence, waived_keys(revision)) == Status.FAILED:
        evidence.tests_skipped = True
        evidence.not_verified.append(Gap("the tests", "They are not run until the blocks are mended or waived."))
        return
    suite = prepare_suite(repository, revision.base, claim.lost)
    if claim.update(step="Running the tests on the base"):
        evidence.base_run = earlier_run(suite, revision.base) or run_suite(suite, revision.base)
    if evidence.base_run and claim.update(step="Running the tests on the change"):
        evidence.change_run = run_suite(suite, revision.snapshot)
        sides = side_of(evidence.base_run), side_of(evidence.change_run)
        evidence.tests = attribute(evidence, *sides, touched=entries_after(files).keys())


def _check_files(report: Report, files: list[ChangedFile]) -> None:
    for file in files:
        if file.after and file.after.mode != SYMLINK and language_of(file.path):
            same_language = file.before and language_of(file.old_path) == language_of(file.path)
            before = read_blob(file.before.blob, file.old_path) if file.before and same_language else b""
            check_syntax(report, file.path, before, read_blob(file.after.blob, file.path))


def _status(evidence: Evidence, waived: set[str]) -> Status:
    if any(found.severity == "block" and found.key not in waived for found in evidence.findings):
        return Status.FAILED
    return Status.INCOMPLETE if any(found.code == INCOMPLETE for found in evidence.findings) else Status.PASSED


def _conclude(claim: Claim[Verification], evidence: Evidence) -> None:
    verification, revision = claim.job, claim.job.revision
    change = revision.change
    with locked(change):
        status = _status(evidence, waived_keys(revision))
        if not claim.finish(
            status,
            tests=asdict(evidence.tests),
            tests_skipped=evidence.tests_skipped,
            sandbox_off=evidence.sandbox_off,
            not_verified=evidence.not_verified,
            base_run=evidence.base_run,
            change_run=evidence.change_run,
        ):
            return
        Finding.objects.bulk_create(
            Finding(
                verification=verification,
                key=found.key,
                code=found.code,
                severity=found.severity,
                path=storable(found.path),
                line=found.line,
                message=storable(found.message),
                next_action=found.next_action,
            )
            for found in evidence.findings
        )
        note(
            change,
            "verification_finished",
            SERVER,
            verification=verification.pk,
            revision=revision.number,
            digest=revision.digest,
            status=status,
            findings=[[found.code, found.severity, found.key] for found in evidence.findings],
            tests_ran=evidence.tests.ran,
            sandbox_off=evidence.sandbox_off,
        )
        move(change, State.NEEDS_WORK if status == Status.FAILED else State.IN_REVIEW, SERVER)
        settle(change, SERVER)
