"""The Celery task. It is safe to deliver twice."""

from patchdiff.celery import app
from review.context.hypothesis_runs import run_hypothesis
from review.context.models import Hypothesis
from review.verify.jobs import claimed


@app.task(name=Hypothesis.task)
def hypothesis(number: int) -> None:
    with claimed(Hypothesis, number) as claim:
        if claim:
            run_hypothesis(claim)
