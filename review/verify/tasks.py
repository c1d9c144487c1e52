"""The Celery tasks. Each is safe to deliver twice."""

from patchdiff.celery import app
from review.verify.drafts import run_draft
from review.verify.jobs import claimed
from review.verify.models import DraftRun, Recording, Trial, Verification
from review.verify.pipeline import run_verification
from review.verify.selection.recording import run_recording
from review.verify.trial import run_trial


@app.task(name=Verification.task)
def verify(number: int) -> None:
    with claimed(Verification, number) as claim:
        if claim:
            run_verification(claim)


@app.task(name=DraftRun.task)
def draft_run(number: int) -> None:
    with claimed(DraftRun, number) as claim:
        if claim:
            run_draft(claim)


@app.task(name=Recording.task)
def record(number: int) -> None:
    with claimed(Recording, number) as claim:
        if claim:
            run_recording(claim)


@app.task(name=Trial.task)
def trial(number: int) -> None:
    with claimed(Trial, number) as claim:
        if claim:
            run_trial(claim)
